"""The kernel of dense noise: it walks each sentence's tokens, and writes an edit for each one that it changes."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.noise.tables import (
    CAPITALISED,
    CASES,
    FORMS,
    IN_CAPITALS,
    JOIN,
    LONGEST_PHRASE,
    LOWER,
    SMALL,
    SPLIT,
    Letters,
    NoiseTables,
    Outcomes,
)
from gecforge.pipelines.languages.protocol import FREE, Analysis
from gecforge.pipelines.text.batch import Text, copy_into
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.edits import Edits
from gecforge.pipelines.text.hashing import MISSING, lookup, mix, uniform_draw
from gecforge.pipelines.text.unicode import BASIC_PLANE
from gecforge.schemas.recipe import LONGEST_PHRASE as LONGEST_RESULT

NO_NOISE = -1
# The characters that one character of a token may become. Decomposed or in capitals, a result is longer.
MOST_GROWTH = 3 * LONGEST_RESULT + 2
_NONE = -1
_SPACE = ord(" ")
_FIRST_MARK = 0x300  # The combining accents lie between these two.
_LAST_MARK = 0x36F
_CASED_END = 0x2000  # past the Latin, Greek and Cyrillic letters
_EVERY_CHARACTER = np.arange(BASIC_PLANE, dtype=np.uint32).view("U1")
_LOWER_CASE = np.strings.lower(_EVERY_CHARACTER[:_CASED_END]).astype("U1").view(np.uint32)
_IS_LETTER = np.strings.isalpha(_EVERY_CHARACTER)
# Salts, which make a token's draws independent. Those from 0 on decide whether each rule is tried.
_STRENGTH, _STRETCH, _PHRASE, _LETTER, _CUT, _OTHER_CHANGE = range(-6, 0)


class Kinds(NamedTuple):
    """A recipe's `[[noise]]` tables."""

    rates: np.ndarray  # [kind, rule]
    strengths: np.ndarray  # [kind, (least, most)]
    turn_rates: np.ndarray  # the chance that a stretch ends at a token; 0 if the whole row is noisy


class NoisyRows(NamedTuple):
    """What was drawn for each row of a batch."""

    kinds: np.ndarray  # or NO_NOISE
    keys: np.ndarray


class Target(NamedTuple):
    """A batch, and what noise may do to it."""

    sentences: Text
    analysis: Analysis
    is_closed: np.ndarray  # by token: noise leaves it alone
    edits: Edits  # the changes of the other rules, which noise goes around


class Output(NamedTuple):
    """The edits so far. Their replacements lie end to end, and the one in progress follows them."""

    edits: Edits  # `rules` has an index of a rule of noise as `first_rule` plus that index
    first_rule: int
    is_tried: np.ndarray  # scratch, by rule: whether it is tried on the present token
    is_in_stretch: np.ndarray  # scratch, of one item: whether the present token is in a noisy stretch


class _RowNoise(NamedTuple):
    """One row's kind of noise."""

    row: int
    key: int
    rates: np.ndarray
    strength: float
    turn_rate: float
    form: int  # of the results in small letters, in the row's way of writing


@helper
def _lower(char: int) -> int:
    return _LOWER_CASE[char] if char < _CASED_END else char


@helper
def _is_letter(char: int) -> bool:
    return char < BASIC_PLANE and _IS_LETTER[char]


@helper
def _is_mark(char: int) -> bool:
    return _FIRST_MARK <= char <= _LAST_MARK


@helper
def _case_at(chars: np.ndarray, at: int) -> int:
    """The case in which to write what replaces a token from this character on."""
    if _lower(chars[at]) == chars[at]:
        return SMALL
    other = at - 1 if at else len(chars) - 1
    while other > 0 and _is_mark(chars[other]):
        other -= 1
    return IN_CAPITALS if other != at and _lower(chars[other]) != chars[other] else CAPITALISED


@helper
def _draw_outcome(outcomes: Outcomes, entry: int, is_tried: np.ndarray, key: int) -> int:
    """Each rule that is tried draws among its own outcomes. Returns the first one drawn, or _NONE."""
    rule = _NONE
    left = 0.0
    for outcome in range(outcomes.offsets[entry], outcomes.offsets[entry + 1]):
        if not is_tried[outcomes.rules[outcome]]:
            continue
        if outcomes.rules[outcome] != rule:
            rule = outcomes.rules[outcome]
            left = uniform_draw(key, rule)
        left -= outcomes.chances[outcome]
        if left < 0:
            return outcome
    return _NONE


@helper
def _write_result(outcomes: Outcomes, outcome: int, form: int, written: np.ndarray, length: int) -> int:
    results = outcomes.results
    result = outcome * FORMS + form
    return copy_into(results.chars[results.starts[result] : results.ends[result]], written, length)


@helper
def _end_of_key(letters: Letters, key: int, chars: np.ndarray, at: int) -> int:
    """Where a key that matches a token from `at` ends, or _NONE. A letter is never parted from its accents."""
    start = letters.keys.starts[key]
    end = at + letters.keys.ends[key] - start
    if end > len(chars) or (letters.opens_token[key] and at > 0) or (letters.closes_token[key] and end < len(chars)):
        return _NONE
    for place in range(at + 1, end):
        if _lower(chars[place]) != letters.keys.chars[start + place - at]:
            return _NONE
    return _NONE if end < len(chars) and _is_mark(chars[end]) else end


@helper
def _write_letters(
    tables: NoiseTables, chars: np.ndarray, form: int, key: int, output: Output, length: int
) -> tuple[int, int]:
    """Write a token with some of its letters replaced. Returns the new length, and the first rule that acted."""
    letters = tables.letters
    written = output.edits.replacements.chars
    rule = _NONE
    at = 0
    while at < len(chars):
        first = min(_lower(chars[at]), BASIC_PLANE - 1)
        outcome = end = _NONE
        for candidate in range(letters.offsets[first], letters.offsets[first + 1]):
            end = _end_of_key(letters, candidate, chars, at)
            if end != _NONE:
                entry = letters.entries[candidate]
                outcome = _draw_outcome(tables.outcomes, entry, output.is_tried, mix(key + at, entry))
                if outcome != _NONE:
                    break
        if outcome == _NONE:
            written[length] = chars[at]
            length += 1
            at += 1
        else:
            length = _write_result(tables.outcomes, outcome, form + _case_at(chars, at), written, length)
            rule = tables.outcomes.rules[outcome] if rule == _NONE else rule
            at = end
    return length, rule


@helper
def _draw_phrase(
    tables: NoiseTables, target: Target, first: int, limit: int, key: int, is_tried: np.ndarray
) -> tuple[int, int]:
    """Draw for each listed phrase that starts at a token. Returns the longest one's outcome, and its last token."""
    chosen = _NONE
    last = first
    phrase = 0
    for token in range(first, min(first + LONGEST_PHRASE, limit)):
        phrase = mix(phrase, target.analysis.keys[token])
        entry = lookup(tables.phrases, phrase)
        if entry == MISSING or target.is_closed[token]:
            break
        outcome = _draw_outcome(tables.outcomes, entry, is_tried, mix(key, token - first))
        if outcome != _NONE:
            chosen = outcome
            last = token
    return chosen, last


@helper
def _draw_rules(
    tables: NoiseTables, rates: np.ndarray, strength: float, is_name: bool, key: int, output: Output
) -> bool:
    """Decide which rules are tried on a token. Returns whether any is."""
    is_any = False
    for rule in range(len(rates)):
        is_tried = uniform_draw(key, rule) < rates[rule] * strength
        output.is_tried[rule] = is_tried & ~(is_name & tables.spares_names[rule])
        is_any |= is_tried
    return is_any


@helper
def _acting_rule(tables: NoiseTables, action: int, is_tried: np.ndarray) -> int:
    for rule in range(len(is_tried)):
        if is_tried[rule] & tables.actions[action, rule]:
            return rule
    return _NONE


@helper
def _lowered(written: np.ndarray, start: int, end: int) -> bool:
    """Put a word in lower case. Returns whether that changed it."""
    is_changed = False
    for at in range(start, end):
        is_changed |= _lower(written[at]) != written[at]
        written[at] = _lower(written[at])
    return is_changed


@helper
def _split(written: np.ndarray, start: int, end: int, key: int) -> bool:
    """Put a space between two letters of a word, if the place that is drawn has two."""
    cut = start + 1 + int(uniform_draw(key, _CUT) * (end - start - 1))
    if cut >= end or not _is_letter(written[cut]) or not _is_letter(written[cut - 1]):
        return False
    for at in range(end, cut, -1):
        written[at] = written[at - 1]
    written[cut] = _SPACE
    return True


@helper
def _write_token(
    tables: NoiseTables, target: Target, token: int, limit: int, form: int, key: int, output: Output, length: int
) -> tuple[int, int, int]:
    """Write a token, or a phrase that ends before `limit`. Returns the new length, the rule, and the last token."""
    spans = target.analysis.tokens
    chars = target.sentences.chars[spans.starts[token] : spans.ends[token]]
    written = output.edits.replacements.chars
    start = length
    outcome, last = _draw_phrase(tables, target, token, limit, mix(key, _PHRASE), output.is_tried)
    if outcome == _NONE:
        length, rule = _write_letters(tables, chars, form, mix(key, _LETTER), output, length)
    else:
        length = _write_result(tables.outcomes, outcome, form + _case_at(chars, 0), written, length)
        rule = tables.outcomes.rules[outcome]
    splitting = _acting_rule(tables, SPLIT, output.is_tried)
    if splitting != _NONE and _split(written, start, length, key):
        length += 1
        rule = splitting
    lowering = _acting_rule(tables, LOWER, output.is_tried)
    if lowering != _NONE and _lowered(written, start, length) and rule == _NONE:
        rule = lowering
    return length, rule, last


@helper
def _may_join(target: Target, token: int, limit: int) -> bool:
    """Whether one space parts a word from the next, which noise may change too."""
    spans = target.analysis.tokens
    if token + 1 == limit or target.is_closed[token + 1] or spans.starts[token + 1] != spans.ends[token] + 1:
        return False
    chars = target.sentences.chars
    return _is_letter(chars[spans.starts[token]]) and _is_letter(chars[spans.starts[token + 1]])


@helper
def _commit(target: Target, row: int, start: int, end: int, rule: int, output: Output, length: int) -> None:
    """Accept the replacement in progress for a span of the batch's characters, unless it changes nothing."""
    edits = output.edits
    count = edits.offsets[row + 1]
    first = edits.replacements.starts[count]
    is_same = length - first == end - start
    for at in range(end - start if is_same else 0):
        is_same &= edits.replacements.chars[first + at] == target.sentences.chars[start + at]
    if not is_same:
        edits.starts[count] = start - target.sentences.starts[row]
        edits.ends[count] = end - target.sentences.starts[row]
        edits.rules[count] = rule
        edits.replacements.ends[count] = length  # This is also where the next one starts.
        edits.offsets[row + 1] += 1


@helper
def _with_its_space(target: Target, row: int, start: int, end: int, is_last: bool, output: Output) -> tuple[int, int]:
    """What is dropped from between two spaces, or from an end of the sentence, takes one space with it.

    After the last token that noise may change, the space may belong to another rule's change.
    """
    sentences = target.sentences
    count = output.edits.offsets[row + 1]
    free_from = sentences.starts[row] + (output.edits.ends[count - 1] if count > output.edits.offsets[row] else 0)
    has_space_after = end < sentences.ends[row] and sentences.chars[end] == _SPACE
    if start > free_from and sentences.chars[start - 1] == _SPACE and (has_space_after or end == sentences.ends[row]):
        return start - 1, end
    return start, end + (has_space_after and start == sentences.starts[row] and not is_last)


@helper
def _has_room(output: Output, length: int, characters: int) -> bool:
    return length + characters * MOST_GROWTH < len(output.edits.replacements.chars)


@helper
def _length(output: Output, row: int) -> int:
    """The length of all the replacements so far."""
    return output.edits.replacements.starts[output.edits.offsets[row + 1]]


@helper
def _write_tokens(
    tables: NoiseTables, target: Target, noise: _RowNoise, first: int, limit: int, output: Output
) -> bool:
    """Write the edits of the tokens from `first` up to `limit`. Returns False if they need more room."""
    spans = target.analysis.tokens
    length = _length(output, noise.row)
    joining = _NONE  # the rule that joins this token to the last, whose edit is then still open
    start = 0
    token = first
    while token < limit:
        if not _has_room(output, length, spans.ends[token] - spans.starts[token]):
            return False
        key = mix(noise.key, token - target.analysis.offsets[noise.row])
        output.is_in_stretch[0] ^= uniform_draw(key, _STRETCH) < noise.turn_rate
        strength = noise.strength * (output.is_in_stretch[0] and not target.is_closed[token])
        is_name = target.analysis.protection[token] != FREE
        if _draw_rules(tables, noise.rates, strength, is_name, key, output) or joining != _NONE:
            start = spans.starts[token] if joining == _NONE else start
            before = length
            length, rule, token = _write_token(tables, target, token, limit, noise.form, key, output, length)
            rule = rule if joining == _NONE else joining
            joining = _acting_rule(tables, JOIN, output.is_tried)
            if joining == _NONE or not _may_join(target, token, limit):
                joining = _NONE
                end = spans.ends[token]
                if length == before:
                    start, end = _with_its_space(target, noise.row, start, end, token + 1 == limit, output)
                _commit(target, noise.row, start, end, output.first_rule + rule, output, length)
                length = _length(output, noise.row)
        token += 1
    return True


@helper
def _write_other_change(tables: NoiseTables, target: Target, noise: _RowNoise, edit: int, output: Output) -> bool:
    """Its letters get the noise too. Or else the only accents of a row would show where its other errors are."""
    others = target.edits
    chars = others.replacements.chars[others.replacements.starts[edit] : others.replacements.ends[edit]]
    length = _length(output, noise.row)
    if not _has_room(output, length, len(chars)):
        return False
    key = mix(mix(noise.key, _OTHER_CHANGE), edit - others.offsets[noise.row])
    _draw_rules(tables, noise.rates, noise.strength * output.is_in_stretch[0], True, key, output)
    length, _ = _write_letters(tables, chars, noise.form, mix(key, _LETTER), output, length)
    offset = target.sentences.starts[noise.row]
    start = offset + others.starts[edit]
    _commit(target, noise.row, start, offset + others.ends[edit], others.rules[edit], output, length)
    return True


@helper
def _write_row(tables: NoiseTables, target: Target, noise: _RowNoise, output: Output) -> bool:
    """Write a row's edits in their order: noise up to each change of another rule, and then that change."""
    spans = target.analysis.tokens
    others = target.edits
    offset = target.sentences.starts[noise.row]
    token = target.analysis.offsets[noise.row]
    end = target.analysis.offsets[noise.row + 1] if noise.strength else token
    last_edit = others.offsets[noise.row + 1]
    for edit in range(others.offsets[noise.row], last_edit + 1):
        first = token
        while token < end and (edit == last_edit or spans.ends[token] <= offset + others.starts[edit]):
            token += 1
        if not _write_tokens(tables, target, noise, first, token, output):
            return False
        if edit < last_edit and not _write_other_change(tables, target, noise, edit, output):
            return False
        while token < end and spans.starts[token] < offset + others.ends[edit]:
            token += 1
    return True


@kernel
def write_noise(tables: NoiseTables, kinds: Kinds, rows: NoisyRows, target: Target, output: Output) -> bool:
    """Write the edits of every row. Returns False if their replacements need more room."""
    for row in range(len(rows.kinds)):
        kind = rows.kinds[row]
        key = rows.keys[row]
        least = kinds.strengths[kind, 0]
        strength = least + uniform_draw(key, _STRENGTH) * (kinds.strengths[kind, 1] - least)
        form = CASES * (target.analysis.writing[row] == 1)
        noise = _RowNoise(row, key, kinds.rates[kind], strength * (kind != NO_NOISE), kinds.turn_rates[kind], form)
        output.is_in_stretch[0] = noise.turn_rate == 0 or uniform_draw(key, _STRETCH) < 0.5
        output.edits.offsets[row + 1] = output.edits.offsets[row]
        if not _write_row(tables, target, noise, output):
            return False
    return True
