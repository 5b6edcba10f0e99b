"""Match one pattern outwards from its anchor. Positions lie between tokens: position `i` is just before token `i`."""

from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import CompiledPatterns, wide
from gecforge.pipelines.generators.patterns.phrases import Found, PhraseIndex
from gecforge.pipelines.languages.protocol import Analysis
from gecforge.pipelines.languages.word_sets import CLASSES_PER_TAG, EDGE_CLASS, LENGTHS
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, lookup, pair

Record = Any  # a row of one of the structured arrays in compiled_patterns.py
FORWARDS = 1
BACKWARDS = -1
NO_MATCH = -2  # as a position. One step past the sentence's first edge may be -1
_MOST_STEPS = 1000  # on one side of an anchor, so that repeats within repeats cannot take exponential time
_LONGEST_UNLESS = 8  # tokens that an `unless` phrase may start before the span


class Search(NamedTuple):
    """Compiled patterns and a batch, with room to work in."""

    phrases: PhraseIndex
    compiled: CompiledPatterns
    analysis: Analysis
    found: Found
    has_capital: np.ndarray  # by token
    token_groups: np.ndarray  # by token: a mask of the groups that have an anchor starting there
    row_groups: np.ndarray  # by row: the union of its tokens' masks
    is_scanned: np.ndarray  # by row: whether those four are filled in
    starts: np.ndarray  # the positions from which a group is being searched for
    places: np.ndarray  # after a match, element `i` lies between the positions `places[i]` and `places[i + 1]`
    taken: np.ndarray  # how many words each element has taken


class Sentence(NamedTuple):
    """A row of the batch, whose tokens are those from `start` up to `end`."""

    row: int
    start: int
    end: int


@helper
def word_class(search: Search, first: int, length: int) -> int:
    """The class of the word or phrase of `length` tokens from `first` on."""
    return search.analysis.tags[first] * CLASSES_PER_TAG + 2 * (min(length, LENGTHS) - 1) + search.has_capital[first]


@helper
def _is_boundary(analysis: Analysis, sentence: Sentence, position: int) -> bool:
    return position <= sentence.start or position >= sentence.end or analysis.opens_word[position]


@helper
def next_boundary(analysis: Analysis, sentence: Sentence, position: int, direction: int) -> int:
    """The far side of the word that lies in a direction."""
    position += direction
    while not _is_boundary(analysis, sentence, position):
        position += direction
    return position


@helper
def _longest_phrase(found: Found, position: int, direction: int) -> int:
    return found.starting[position] if direction == FORWARDS else found.ending[position - 1]


@helper
def _shorter_phrase(index: PhraseIndex, phrase: int, direction: int) -> int:
    return index.shorter_starting[phrase] if direction == FORWARDS else index.shorter_ending[phrase]


@helper
def _step(
    search: Search, sentence: Sentence, element: Record, whole_words: bool, position: int, direction: int
) -> tuple[int, int]:
    """Take one word of an element's set. Returns the position reached, and the listed phrase taken or MISSING.

    The longest listed phrase that ends with a word decides; else the word's class; else a phrase that ends inside it.
    """
    compiled = search.compiled
    analysis = search.analysis
    word_set = compiled.word_sets[element.word_set]
    if position < sentence.start or position > sentence.end:
        return NO_MATCH, MISSING
    if position == (sentence.end if direction == FORWARDS else sentence.start):
        return position + direction if compiled.classes[word_set.classes, EDGE_CLASS] else NO_MATCH, MISSING
    starts_word = not whole_words or _is_boundary(analysis, sentence, position)
    may_part_words = element.most == 1
    if not starts_word and not may_part_words:
        return NO_MATCH, MISSING

    inside_word = MISSING
    phrase = wide(_longest_phrase(search.found, position, direction))
    while phrase != MISSING:
        classes = lookup(compiled.members, pair(element.word_set, phrase))
        if classes != MISSING:
            length = search.phrases.lengths[phrase]
            reached = position + direction * length
            belongs = compiled.classes[classes, word_class(search, min(position, reached), length)]
            if not whole_words or _is_boundary(analysis, sentence, reached):
                return reached if belongs else NO_MATCH, phrase
            if belongs and may_part_words and inside_word == MISSING:
                inside_word = phrase
        phrase = _shorter_phrase(search.phrases, phrase, direction)
    if word_set.has_tags and starts_word:
        reached = next_boundary(analysis, sentence, position, direction)
        if compiled.classes[word_set.classes, word_class(search, min(position, reached), abs(reached - position))]:
            return reached, MISSING
    if inside_word == MISSING:
        return NO_MATCH, MISSING
    return position + direction * search.phrases.lengths[inside_word], inside_word


@helper
def _extend(search: Search, sentence: Sentence, pattern: Record, direction: int) -> bool:
    """Match the elements on one side of the anchor, one after another, by backtracking.

    Each element first takes as few words as it can. When one fails, the one before it takes one more, if it may.
    `places[near]` is an element's end towards the anchor, and `places[far]` its other end, which moves as it grows.
    """
    places = search.places
    taken = search.taken
    past_last = pattern.size if direction == FORWARDS else -1
    at = pattern.anchor + direction
    must_grow = False  # whether this element is being tried again, because a later one failed
    for _ in range(_MOST_STEPS):
        if at == pattern.anchor:
            break
        near = at + (direction == BACKWARDS)
        far = near + direction
        if at == past_last:
            if not pattern.whole_words or _is_boundary(search.analysis, sentence, places[near]):
                return True
            at -= direction
            must_grow = True
            continue
        element = search.compiled.elements[pattern.elements + at]
        if not must_grow:
            places[far] = places[near]
            taken[at] = 0
        if must_grow or element.fewest:
            reached = NO_MATCH
            if taken[at] < element.most:
                reached = _step(search, sentence, element, pattern.whole_words, places[far], direction)[0]
            if reached == NO_MATCH:
                at -= direction
                must_grow = True
                continue
            places[far] = reached
            taken[at] += 1
        must_grow = taken[at] < element.fewest
        if not must_grow:
            at += direction
    return False


@helper
def _is_ruled_out(search: Search, sentence: Sentence, pattern: Record) -> bool:
    """Whether one of the pattern's `unless` phrases overlaps the span."""
    first = search.places[pattern.first]
    for start in range(max(first - _LONGEST_UNLESS, sentence.start), search.places[pattern.end]):
        phrase = search.found.starting[start]
        while phrase != MISSING and start + search.phrases.lengths[phrase] > first:
            if lookup(search.compiled.members, pair(pattern.unless, phrase)) > 0:
                return True
            phrase = search.phrases.shorter_starting[phrase]
    return False


@helper
def matches(search: Search, sentence: Sentence, pattern: Record, position: int, phrase: int) -> bool:
    """Whether a pattern matches with its anchor at a position, as this phrase or, for MISSING, by its class."""
    anchor = search.compiled.elements[pattern.elements + pattern.anchor]
    reached, taken_phrase = _step(search, sentence, anchor, pattern.whole_words, position, FORWARDS)
    if reached == NO_MATCH or taken_phrase != phrase:
        return False
    search.places[pattern.anchor] = position
    search.places[pattern.anchor + 1] = reached
    for direction in (BACKWARDS, FORWARDS):
        if not _extend(search, sentence, pattern, direction):
            return False
    if search.places[pattern.first] < sentence.start or search.places[pattern.end] > sentence.end:
        return False
    return pattern.unless == MISSING or not _is_ruled_out(search, sentence, pattern)


@helper
def may_match(search: Search, sentence: Sentence, pattern: Record, position: int, phrase: int) -> bool:
    """Whether the listed phrases beside the anchor are there. This needs no tags, and never misses a match."""
    for direction in (BACKWARDS, FORWARDS):
        at = pattern.anchor + direction
        beside = position + search.phrases.lengths[phrase] * (direction == FORWARDS)
        if not 0 <= at < pattern.size or beside == (sentence.end if direction == FORWARDS else sentence.start):
            continue
        element = search.compiled.elements[pattern.elements + at]
        if not element.fewest or search.compiled.word_sets[element.word_set].has_tags:
            continue
        neighbour = _longest_phrase(search.found, beside, direction)
        while neighbour != MISSING and lookup(search.compiled.members, pair(element.word_set, neighbour)) == MISSING:
            neighbour = _shorter_phrase(search.phrases, neighbour, direction)
        if neighbour == MISSING:
            return False
    return True
