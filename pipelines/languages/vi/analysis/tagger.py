"""Word boundaries and parts of speech for a whole batch, decoded from underthesea's weights."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.crf import (
    COUNT_BITS,
    DIGIT_ROW,
    EDGE,
    REACH,
    TAGS,
    TITLE_ROW,
    Model,
    Respellings,
    models,
)
from gecforge.pipelines.languages.vi.analysis.forms import ALL_DIGITS, CAPITAL, SMALL, Forms, forms_of, phrase
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, mix

LABELS = UNTAGGED = len(TAGS)


class Tagging(NamedTuple):
    """For each token: whether a word starts there, and its word's index in TAGS."""

    opens_word: np.ndarray
    tags: np.ndarray


class _Scratch(NamedTuple):
    exact: np.ndarray
    lowered: np.ndarray
    scores: np.ndarray
    bounds: np.ndarray
    best: np.ndarray


@helper
def _add(scores: np.ndarray, position: int, model: Model, row: int, labels: int) -> None:
    if row != MISSING:
        for at in range(row >> COUNT_BITS, (row >> COUNT_BITS) + (row & (1 << COUNT_BITS) - 1)):
            entry = model.entries[np.uint64(at)]
            scores[np.uint64(position * labels + entry.place)] += entry.weight


@helper
def _reset(scores: np.ndarray, length: int, model: Model, labels: int) -> None:
    """Scores are padded by REACH positions on each side, so that a row never needs clipping."""
    for position in range(length):
        here = scores[(position + REACH) * labels :]
        bias = model.bias[min(position, EDGE), min(length - 1 - position, EDGE)]
        for label in range(labels):
            here[label] = bias[label]


@helper
def _segment(model: Model, shapes: np.ndarray, scratch: _Scratch, opens_word: np.ndarray) -> None:
    length, scores = len(shapes), scratch.scores
    _reset(scores, length, model, 1)
    for start in range(length):
        exact, lowered, title = scratch.exact[start], scratch.lowered[start], True
        for extra in range(min(3, length - start)):
            if extra:
                exact, lowered = mix(exact, scratch.exact[start + extra]), mix(lowered, scratch.lowered[start + extra])
            _add(scores, start, model, lookup(model.exact, exact), 1)
            _add(scores, start, model, lookup(model.lowered, lowered), 1)
            title = title and not shapes[start + extra] & SMALL
            if title:
                _add(scores, start, model, model.flags[TITLE_ROW + extra], 1)
        if shapes[start] & ALL_DIGITS:
            _add(scores, start, model, model.flags[DIGIT_ROW], 1)
    # With two labels, Viterbi needs only the lead of "continues a word" over "starts one".
    moves, lead = model.transitions, scores[REACH:]
    for at in range(1, length):
        lead[at] += max(moves[0, 1], lead[at - 1] + moves[1, 1]) - max(moves[0, 0], lead[at - 1] + moves[1, 0])
    label = int(lead[length - 1] > 0)
    for at in range(length - 1, 0, -1):
        opens_word[at] = not label
        label = int(lead[at - 1] + moves[1, label] > moves[0, label])
    opens_word[0] = True


@helper
def _score_words(model: Model, shapes: np.ndarray, scratch: _Scratch, words: int) -> None:
    scores, bounds = scratch.scores, scratch.bounds
    _reset(scores, words, model, LABELS)
    for word in range(words):
        start, end = bounds[word], bounds[word + 1]
        _add(scores, word, model, lookup(model.exact, phrase(scratch.exact, start, end)), LABELS)
        _add(scores, word, model, lookup(model.lowered, phrase(scratch.lowered, start, end)), LABELS)
        title = CAPITAL
        for at in range(start, end):
            title &= shapes[at]
        if title:
            _add(scores, word, model, model.flags[TITLE_ROW], LABELS)
        if word + 1 < words:
            _add(scores, word, model, lookup(model.pairs, phrase(scratch.exact, start, bounds[word + 2])), LABELS)


@helper
def _decode(model: Model, scratch: _Scratch, words: int, tags: np.ndarray) -> None:
    scores, best, moves = scratch.scores[REACH * LABELS :], scratch.best, model.transitions
    for word in range(1, words):
        before, here = scores[(word - 1) * LABELS :], scores[word * LABELS :]
        leader = 0
        for label in range(LABELS):
            best[label] = -np.inf
            leader = label if before[label] > before[leader] else leader
        for previous in range(LABELS):
            score, move = before[previous], moves[previous]
            if score + model.gains[leader, previous] < before[leader]:
                continue  # No transition makes up for this label's lag, which is true of most.
            for label in range(LABELS):
                through = score + move[label]
                best[label] = through if through > best[label] else best[label]
        for label in range(LABELS):
            here[label] += best[label]
    following = MISSING
    for word in range(words - 1, -1, -1):
        winner, top = 0, -np.inf
        for label in range(LABELS):
            score = scores[word * LABELS + label] + (0.0 if following == MISSING else moves[label, following])
            if score > top:
                winner, top = label, score
        following = winner
        for at in range(scratch.bounds[word], scratch.bounds[word + 1]):
            tags[at] = winner


@kernel
def _tag(
    segmenter: Model,
    pos_tagger: Model,
    respellings: Respellings,
    forms: Forms,
    offsets: np.ndarray,
    sentences: np.ndarray,
    scratch: _Scratch,
    tagging: Tagging,
) -> None:
    for sentence in sentences:
        start, end = offsets[sentence], offsets[sentence + 1]
        if start == end:
            continue
        for at in range(start, end):
            row = lookup(respellings.table, forms.exact[at])
            scratch.exact[at - start] = forms.exact[at] if row == MISSING else respellings.exact[row]
            scratch.lowered[at - start] = forms.lowered[at] if row == MISSING else respellings.lowered[row]
        shapes, opens_word = forms.shapes[start:end], tagging.opens_word[start:end]
        _segment(segmenter, shapes, scratch, opens_word)
        words = 0
        for at in range(end - start):
            scratch.bounds[words] = at
            words += opens_word[at]
        scratch.bounds[words] = end - start
        _score_words(pos_tagger, shapes, scratch, words)
        _decode(pos_tagger, scratch, words, tagging.tags[start:end])


def tag_into(tagging: Tagging, forms: Forms, offsets: np.ndarray, sentences: np.ndarray) -> None:
    """Fill in the tokens of the sentences named."""
    longest = int(np.diff(offsets).max(initial=0))
    scratch = _Scratch(
        np.empty(longest, np.int64),
        np.empty(longest, np.int64),
        np.zeros((longest + 2 * REACH) * LABELS, np.float32),
        np.empty(longest + 1, np.int64),
        np.empty(LABELS, np.float32),
    )
    _tag(*models(), forms, offsets, sentences, scratch, tagging)


def untagged(tokens: Tokens) -> Tagging:
    return Tagging(np.ones(tokens.spans.size, np.bool_), np.full(tokens.spans.size, UNTAGGED, np.uint8))


def words_and_tags(sentences: Text) -> tuple[Tokens, np.ndarray]:
    """Words as spans of the caller's own text, and each one's index in TAGS."""
    tokens = tokenize(sentences)
    tagging = untagged(tokens)
    tag_into(tagging, forms_of(tokens.spans), tokens.offsets, np.arange(sentences.size))
    bounds = np.append(np.flatnonzero(tagging.opens_word), tokens.spans.size)
    words = Text(sentences.chars, tokens.spans.starts[bounds[:-1]], tokens.spans.ends[bounds[1:] - 1])
    return Tokens(words, np.searchsorted(bounds, tokens.offsets).astype(np.int32)), tagging.tags[bounds[:-1]]
