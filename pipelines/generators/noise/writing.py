"""The kernel of dense noise: it walks each sentence's tokens, and writes an edit for each one that it changes."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.noise.tables import (
    CASES,
    JOIN,
    NoiseTables,
)
from gecforge.pipelines.generators.noise.tokens import (
    NONE,
    SPACE,
    Output,
    Target,
    acting_rule,
    draw_rules,
    is_letter,
    write_letters,
    write_token,
)
from gecforge.pipelines.languages.protocol import FREE
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import mix, uniform_draw
from gecforge.schemas.recipe import LONGEST_PHRASE as LONGEST_RESULT

NO_NOISE = -1
# The characters that one character of a token may become. Decomposed or in capitals, a result is longer.
MOST_GROWTH = 3 * LONGEST_RESULT + 2
_STRENGTH, _STRETCH, _OTHER_CHANGE = range(-6, -3)  # salts, beside those of tokens.py


class Kinds(NamedTuple):
    """A recipe's `[[noise]]` tables."""

    rates: np.ndarray  # [kind, rule]
    strengths: np.ndarray  # [kind, (least, most)]
    turn_rates: np.ndarray  # the chance that a stretch ends at a token; 0 if the whole row is noisy


class NoisyRows(NamedTuple):
    """What was drawn for each row of a batch."""

    kinds: np.ndarray  # or NO_NOISE
    keys: np.ndarray


class _RowNoise(NamedTuple):
    """One row's kind of noise."""

    row: int
    key: int
    rates: np.ndarray
    strength: float
    turn_rate: float
    form: int  # of the results in small letters, in the row's way of writing


@helper
def _may_join(target: Target, token: int, limit: int) -> bool:
    """Whether one space parts a word from the next, which noise may change too."""
    spans = target.analysis.tokens
    if token + 1 == limit or target.is_closed[token + 1] or spans.starts[token + 1] != spans.ends[token] + 1:
        return False
    chars = target.sentences.chars
    return is_letter(chars[spans.starts[token]]) and is_letter(chars[spans.starts[token + 1]])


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
    has_space_after = end < sentences.ends[row] and sentences.chars[end] == SPACE
    if start > free_from and sentences.chars[start - 1] == SPACE and (has_space_after or end == sentences.ends[row]):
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
    joining = NONE  # the rule that joins this token to the last, whose edit is then still open
    start = 0
    token = first
    while token < limit:
        if not _has_room(output, length, spans.ends[token] - spans.starts[token]):
            return False
        key = mix(noise.key, token - target.analysis.offsets[noise.row])
        output.is_in_stretch[0] ^= uniform_draw(key, _STRETCH) < noise.turn_rate
        strength = noise.strength * (output.is_in_stretch[0] and not target.is_closed[token])
        is_name = target.analysis.protection[token] != FREE
        if draw_rules(tables, noise.rates, strength, is_name, key, output) or joining != NONE:
            start = spans.starts[token] if joining == NONE else start
            before = length
            length, rule, token = write_token(tables, target, token, limit, noise.form, key, output, length)
            rule = rule if joining == NONE else joining
            joining = acting_rule(tables, JOIN, output.is_tried)
            if joining == NONE or not _may_join(target, token, limit):
                joining = NONE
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
    draw_rules(tables, noise.rates, noise.strength * output.is_in_stretch[0], True, key, output)
    length, _ = write_letters(tables, chars, noise.form, mix(key, _OTHER_CHANGE), output, length)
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
