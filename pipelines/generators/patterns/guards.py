"""Tell whether a pattern's change might leave a right sentence, or touch what is protected."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import (
    BOTH,
    EITHER,
    LEFT,
    UNATTESTED,
    UNGUARDED,
    WORDS,
    wide,
)
from gecforge.pipelines.generators.patterns.letters import is_capital
from gecforge.pipelines.generators.patterns.matching import Record, Search, Sentence
from gecforge.pipelines.languages.bigrams import Bigrams, spells_word, times_seen
from gecforge.pipelines.languages.notation import REPLACE, REVERSE, SWAP, TWICE
from gecforge.pipelines.languages.protocol import (
    ANOTHER_WORD,
    FITS_NEIGHBOURS,
    FIXED,
    FREE,
    NO_EVIDENCE,
    SYNONYM,
    Analysis,
)
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, lookup, pair

ALLOWED = -1


class Span(NamedTuple):
    """The tokens that change: from `first` up to `end`. A swap turns them at `turn`."""

    first: int
    turn: int
    end: int


class _Joint(NamedTuple):
    """Two units that a change puts side by side, and how often the pair that they replace is seen."""

    left: int
    right: int
    old_count: int


@helper
def _parts_protected(analysis: Analysis, sentence: Sentence, position: int, mildest: int) -> bool:
    """Whether a position lies between two tokens that are more protected than `mildest`."""
    is_inside = sentence.start < position < sentence.end
    return is_inside and min(analysis.protection[position - 1], analysis.protection[position]) > mildest


@helper
def is_protected(analysis: Analysis, sentence: Sentence, span: Span, action: int, changes_names: bool) -> bool:
    """Whether an action would change a protected token, or come between two."""
    mildest = FIXED - 1 if changes_names else FREE
    for at in range(span.first, span.end):
        if analysis.protection[at] > (FIXED - 1 if action == SWAP else mildest):
            return True
    if action != SWAP:
        return span.first == span.end and _parts_protected(analysis, sentence, span.first, mildest)
    # A name that opens the sentence may be no name at all, and would then carry a stray capital with it.
    opens_with_name = span.first == sentence.start and analysis.protection[span.first] > mildest
    if opens_with_name and is_capital(analysis.tokens.chars[analysis.tokens.starts[span.first]]):
        return True
    for position in span:
        if _parts_protected(analysis, sentence, position, mildest):
            return True
    return False


@helper
def _unit_at(analysis: Analysis, bigrams: Bigrams, sentence: Sentence, at: int) -> int:
    return wide(analysis.units[at] if sentence.start <= at < sentence.end else bigrams.edge)


@helper
def _joints(
    analysis: Analysis, bigrams: Bigrams, sentence: Sentence, span: Span, action: int, new_units: np.ndarray
) -> tuple[_Joint, _Joint]:
    """The left and the right joint of a change. One that makes a single joint has it on both sides."""
    before = _unit_at(analysis, bigrams, sentence, span.first - 1)
    first = _unit_at(analysis, bigrams, sentence, span.first)
    last = _unit_at(analysis, bigrams, sentence, span.end - 1)
    after = _unit_at(analysis, bigrams, sentence, span.end)
    old_left = times_seen(bigrams, before, first)
    old_right = times_seen(bigrams, last, after)
    if action in (SWAP, REVERSE):
        joint = _Joint(last, first, times_seen(bigrams, analysis.units[span.turn - 1], analysis.units[span.turn]))
        return joint, joint
    if action == TWICE:
        joint = _Joint(last, first, max(old_left, old_right))
        return joint, joint
    if new_units[0] == MISSING:
        return _Joint(before, after, old_left), _Joint(before, after, old_right)
    return _Joint(before, wide(new_units[0]), old_left), _Joint(wide(new_units[1]), after, old_right)


@helper
def _judge_joint(bigrams: Bigrams, pattern: Record, joint: _Joint, is_unknown: bool) -> int:
    if not is_unknown and times_seen(bigrams, joint.left, joint.right) > pattern.ratio * joint.old_count:
        return FITS_NEIGHBOURS
    if pattern.guard == UNATTESTED:
        return ALLOWED
    expected = bigrams.counts[joint.left] * bigrams.counts[joint.right] / max(bigrams.total, 1.0)
    is_telling = joint.old_count >= max(pattern.least_old, 1) and (is_unknown or expected >= pattern.least_expected)
    return ALLOWED if is_telling else NO_EVIDENCE


@helper
def phrase_at(search: Search, span: Span) -> int:
    """The listed phrase that a span spells, or MISSING."""
    phrase = search.found.starting[span.first] if span.first < span.end else MISSING
    while phrase != MISSING and search.phrases.lengths[phrase] != span.end - span.first:
        phrase = search.phrases.shorter_starting[phrase]
    return phrase


@helper
def judge(
    search: Search,
    bigrams: Bigrams,
    sentence: Sentence,
    pattern: Record,
    span: Span,
    output: Record,
    new_units: np.ndarray,
) -> int:
    """ALLOWED, or the guard that refuses an output. `new_units` are those of its phrase's first and last token."""
    if pattern.guard == UNGUARDED or output.action not in (REPLACE, SWAP, REVERSE, TWICE):
        return ALLOWED
    if output.phrase != MISSING and lookup(search.compiled.synonyms, pair(phrase_at(search, span), output.phrase)) > 0:
        return SYNONYM
    left, right = _joints(search.analysis, bigrams, sentence, span, output.action, new_units)
    for joint in (left, right):
        if spells_word(bigrams, joint.left, joint.right):
            return ANOTHER_WORD
    if pattern.guard == WORDS:
        return ALLOWED
    has_phrase = new_units[0] != MISSING
    left_verdict = _judge_joint(bigrams, pattern, left, has_phrase and new_units[0] == bigrams.unknown)
    right_verdict = _judge_joint(bigrams, pattern, right, has_phrase and new_units[1] == bigrams.unknown)
    if pattern.side == EITHER:
        return min(left_verdict, right_verdict)
    if pattern.side == BOTH:
        return max(left_verdict, right_verdict)
    return left_verdict if pattern.side == LEFT else right_verdict
