"""What noise does to one token: which rules are tried on it, and what they write in its place."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.noise.tables import (
    CAPITALISED,
    FORMS,
    IN_CAPITALS,
    LONGEST_PHRASE,
    LOWER,
    SMALL,
    SPLIT,
    Letters,
    NoiseTables,
    Outcomes,
)
from gecforge.pipelines.languages.protocol import Analysis
from gecforge.pipelines.text.batch import Text, copy_into
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.edits import Edits
from gecforge.pipelines.text.hashing import MISSING, lookup, mix, uniform_draw
from gecforge.pipelines.text.unicode import BASIC_PLANE

NONE = -1
SPACE = ord(" ")
_FIRST_MARK = 0x300  # The combining accents lie between these two.
_LAST_MARK = 0x36F
_CASED_END = 0x2000  # past the Latin, Greek and Cyrillic letters
_EVERY_CHARACTER = np.arange(BASIC_PLANE, dtype=np.uint32).view("U1")
_LOWER_CASE = np.strings.lower(_EVERY_CHARACTER[:_CASED_END]).astype("U1").view(np.uint32)
_IS_LETTER = np.strings.isalpha(_EVERY_CHARACTER)
# Salts, which make a token's draws independent. Those from 0 on decide whether each rule is tried.
_PHRASE, _LETTER, _CUT = range(-3, 0)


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


@helper
def _lower(char: int) -> int:
    return _LOWER_CASE[char] if char < _CASED_END else char


@helper
def is_letter(char: int) -> bool:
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
    """Each rule that is tried draws among its own outcomes. Returns the first one drawn, or NONE."""
    rule = NONE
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
    return NONE


@helper
def _write_result(outcomes: Outcomes, outcome: int, form: int, written: np.ndarray, length: int) -> int:
    results = outcomes.results
    result = outcome * FORMS + form
    return copy_into(results.chars[results.starts[result] : results.ends[result]], written, length)


@helper
def _end_of_key(letters: Letters, key: int, chars: np.ndarray, at: int) -> int:
    """Where a key that matches a token from `at` ends, or NONE. A letter is never parted from its accents."""
    start = letters.keys.starts[key]
    end = at + letters.keys.ends[key] - start
    if end > len(chars) or (letters.opens_token[key] and at > 0) or (letters.closes_token[key] and end < len(chars)):
        return NONE
    for place in range(at + 1, end):
        if _lower(chars[place]) != letters.keys.chars[start + place - at]:
            return NONE
    return NONE if end < len(chars) and _is_mark(chars[end]) else end


@helper
def write_letters(
    tables: NoiseTables, chars: np.ndarray, form: int, key: int, output: Output, length: int
) -> tuple[int, int]:
    """Write a token with some of its letters replaced. Returns the new length, and the first rule that acted."""
    letters = tables.letters
    written = output.edits.replacements.chars
    rule = NONE
    at = 0
    while at < len(chars):
        first = min(_lower(chars[at]), BASIC_PLANE - 1)
        outcome = end = NONE
        for candidate in range(letters.offsets[first], letters.offsets[first + 1]):
            end = _end_of_key(letters, candidate, chars, at)
            if end != NONE:
                entry = letters.entries[candidate]
                outcome = _draw_outcome(tables.outcomes, entry, output.is_tried, mix(key + at, entry))
                if outcome != NONE:
                    break
        if outcome == NONE:
            written[length] = chars[at]
            length += 1
            at += 1
        else:
            length = _write_result(tables.outcomes, outcome, form + _case_at(chars, at), written, length)
            rule = tables.outcomes.rules[outcome] if rule == NONE else rule
            at = end
    return length, rule


@helper
def _draw_phrase(
    tables: NoiseTables, target: Target, first: int, limit: int, key: int, is_tried: np.ndarray
) -> tuple[int, int]:
    """Draw for each listed phrase that starts at a token. Returns the longest one's outcome, and its last token."""
    chosen = NONE
    last = first
    phrase = 0
    for token in range(first, min(first + LONGEST_PHRASE, limit)):
        phrase = mix(phrase, target.analysis.keys[token])
        entry = lookup(tables.phrases, phrase)
        if entry == MISSING or target.is_closed[token]:
            break
        outcome = _draw_outcome(tables.outcomes, entry, is_tried, mix(key, token - first))
        if outcome != NONE:
            chosen = outcome
            last = token
    return chosen, last


@helper
def draw_rules(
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
def acting_rule(tables: NoiseTables, action: int, is_tried: np.ndarray) -> int:
    for rule in range(len(is_tried)):
        if is_tried[rule] & tables.actions[action, rule]:
            return rule
    return NONE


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
    if cut >= end or not is_letter(written[cut]) or not is_letter(written[cut - 1]):
        return False
    for at in range(end, cut, -1):
        written[at] = written[at - 1]
    written[cut] = SPACE
    return True


@helper
def write_token(
    tables: NoiseTables, target: Target, token: int, limit: int, form: int, key: int, output: Output, length: int
) -> tuple[int, int, int]:
    """Write a token, or a phrase that ends before `limit`. Returns the new length, the rule, and the last token."""
    spans = target.analysis.tokens
    chars = target.sentences.chars[spans.starts[token] : spans.ends[token]]
    written = output.edits.replacements.chars
    start = length
    outcome, last = _draw_phrase(tables, target, token, limit, mix(key, _PHRASE), output.is_tried)
    if outcome == NONE:
        length, rule = write_letters(tables, chars, form, mix(key, _LETTER), output, length)
    else:
        length = _write_result(tables.outcomes, outcome, form + _case_at(chars, 0), written, length)
        rule = tables.outcomes.rules[outcome]
    splitting = acting_rule(tables, SPLIT, output.is_tried)
    if splitting != NONE and _split(written, start, length, key):
        length += 1
        rule = splitting
    lowering = acting_rule(tables, LOWER, output.is_tried)
    if lowering != NONE and _lowered(written, start, length) and rule == NONE:
        rule = lowering
    return length, rule, last
