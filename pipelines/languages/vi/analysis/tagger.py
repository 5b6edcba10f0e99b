"""Word boundaries and parts of speech for a whole batch, decoded from underthesea's weights."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.crf import (
    COUNT_BITS,
    COUNT_MASK,
    DIGIT_ROW,
    EDGE,
    LONGEST_NGRAM,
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

LABELS = len(TAGS)
UNTAGGED = len(TAGS)  # the tag of a token whose sentence has not been tagged


class Tagging(NamedTuple):
    """For each token: whether a word starts there, and its word's index in TAGS."""

    opens_word: np.ndarray
    tags: np.ndarray


class _Scratch(NamedTuple):
    """Room to work on one sentence."""

    exact: np.ndarray  # each token's hashes, under the spelling that the models know
    lowered: np.ndarray
    scores: np.ndarray  # position * labels + label
    bounds: np.ndarray  # the first token of each word
    best: np.ndarray  # for each label, the best score of a path into it


class _Models(NamedTuple):
    segmenter: Model
    pos_tagger: Model
    respellings: Respellings


@helper
def _add_row(scores: np.ndarray, position: int, model: Model, row: int, labels: int) -> None:
    """Add the weights of an n-gram that starts at `position` to the scores around it."""
    if row != MISSING:
        first = row >> COUNT_BITS
        for at in range(first, first + (row & COUNT_MASK)):
            entry = model.entries[np.uint64(at)]
            scores[np.uint64(position * labels + entry.place)] += entry.weight


@helper
def _reset(scores: np.ndarray, length: int, model: Model, labels: int) -> None:
    """Start from the bias. Scores are padded by REACH positions on each side, so that no row needs clipping."""
    for position in range(length):
        here = scores[(position + REACH) * labels :]
        bias = model.bias[min(position, EDGE), min(length - 1 - position, EDGE)]
        for label in range(labels):
            here[label] = bias[label]


@helper
def _segment(model: Model, shapes: np.ndarray, scratch: _Scratch, opens_word: np.ndarray) -> None:
    """Mark the tokens that start a word."""
    length = len(shapes)
    scores = scratch.scores
    _reset(scores, length, model, 1)
    for start in range(length):
        exact = scratch.exact[start]
        lowered = scratch.lowered[start]
        title = True
        for extra in range(min(LONGEST_NGRAM, length - start)):
            if extra:
                exact = mix(exact, scratch.exact[start + extra])
                lowered = mix(lowered, scratch.lowered[start + extra])
            _add_row(scores, start, model, lookup(model.exact, exact), 1)
            _add_row(scores, start, model, lookup(model.lowered, lowered), 1)
            title = title and not shapes[start + extra] & SMALL
            if title:
                _add_row(scores, start, model, model.flags[TITLE_ROW + extra], 1)
        if shapes[start] & ALL_DIGITS:
            _add_row(scores, start, model, model.flags[DIGIT_ROW], 1)
    # With two labels, Viterbi needs only the lead of "continues a word" over "starts one".
    moves = model.transitions
    lead = scores[REACH:]
    for at in range(1, length):
        lead[at] += max(moves[0, 1], lead[at - 1] + moves[1, 1]) - max(moves[0, 0], lead[at - 1] + moves[1, 0])
    label = int(lead[length - 1] > 0)
    for at in range(length - 1, 0, -1):
        opens_word[at] = not label
        label = int(lead[at - 1] + moves[1, label] > moves[0, label])
    opens_word[0] = True


@helper
def _score_words(model: Model, shapes: np.ndarray, scratch: _Scratch, words: int) -> None:
    """Score every tag for every word, before transitions."""
    scores = scratch.scores
    bounds = scratch.bounds
    _reset(scores, words, model, LABELS)
    for word in range(words):
        start = bounds[word]
        end = bounds[word + 1]
        _add_row(scores, word, model, lookup(model.exact, phrase(scratch.exact, start, end)), LABELS)
        _add_row(scores, word, model, lookup(model.lowered, phrase(scratch.lowered, start, end)), LABELS)
        title = CAPITAL
        for at in range(start, end):
            title &= shapes[at]
        if title:
            _add_row(scores, word, model, model.flags[TITLE_ROW], LABELS)
        if word + 1 < words:
            _add_row(scores, word, model, lookup(model.pairs, phrase(scratch.exact, start, bounds[word + 2])), LABELS)


@helper
def _best_paths(model: Model, scratch: _Scratch, words: int) -> None:
    """Viterbi's forward pass: each score becomes that of the best path which ends there."""
    scores = scratch.scores[REACH * LABELS :]
    best = scratch.best
    moves = model.transitions
    for word in range(1, words):
        before = scores[(word - 1) * LABELS :]
        here = scores[word * LABELS :]
        leader = 0
        for label in range(LABELS):
            best[label] = -np.inf
            leader = label if before[label] > before[leader] else leader
        for previous in range(LABELS):
            score = before[previous]
            move = moves[previous]
            if score + model.gains[leader, previous] < before[leader]:
                continue  # No transition makes up for this label's lag, which is true of most.
            for label in range(LABELS):
                through = score + move[label]
                best[label] = through if through > best[label] else best[label]
        for label in range(LABELS):
            here[label] += best[label]


@helper
def _trace_back(model: Model, scratch: _Scratch, words: int, tags: np.ndarray) -> None:
    """Viterbi's backward pass: give each token the tag that its word has on the best path."""
    scores = scratch.scores[REACH * LABELS :]
    moves = model.transitions
    following = MISSING
    for word in range(words - 1, -1, -1):
        winner = 0
        top = -np.inf
        for label in range(LABELS):
            score = scores[word * LABELS + label] + (0.0 if following == MISSING else moves[label, following])
            if score > top:
                winner = label
                top = score
        following = winner
        for at in range(scratch.bounds[word], scratch.bounds[word + 1]):
            tags[at] = winner


@kernel
def _tag(
    trained: _Models,
    forms: Forms,
    offsets: np.ndarray,
    sentences: np.ndarray,
    scratch: _Scratch,
    tagging: Tagging,
) -> None:
    respellings = trained.respellings
    for sentence in sentences:
        start = offsets[sentence]
        end = offsets[sentence + 1]
        if start == end:
            continue
        for at in range(start, end):
            row = lookup(respellings.table, forms.exact[at])
            scratch.exact[at - start] = forms.exact[at] if row == MISSING else respellings.exact[row]
            scratch.lowered[at - start] = forms.lowered[at] if row == MISSING else respellings.lowered[row]
        shapes = forms.shapes[start:end]
        opens_word = tagging.opens_word[start:end]
        _segment(trained.segmenter, shapes, scratch, opens_word)
        words = 0
        for at in range(end - start):
            scratch.bounds[words] = at
            words += opens_word[at]
        scratch.bounds[words] = end - start
        _score_words(trained.pos_tagger, shapes, scratch, words)
        _best_paths(trained.pos_tagger, scratch, words)
        _trace_back(trained.pos_tagger, scratch, words, tagging.tags[start:end])


def tag_into(tagging: Tagging, forms: Forms, offsets: np.ndarray, sentences: np.ndarray) -> None:
    """Tag the sentences with these indices. `offsets` gives each sentence's tokens, as in `Tokens`."""
    longest = int(np.diff(offsets).max(initial=0))
    scratch = _Scratch(
        exact=np.empty(longest, np.int64),
        lowered=np.empty(longest, np.int64),
        scores=np.zeros((longest + 2 * REACH) * LABELS, np.float32),
        bounds=np.empty(longest + 1, np.int64),
        best=np.empty(LABELS, np.float32),
    )
    _tag(_Models(*models()), forms, offsets, sentences, scratch, tagging)


def untagged(tokens: Tokens) -> Tagging:
    """A `Tagging` for `tag_into` to fill in."""
    return Tagging(np.ones(tokens.spans.size, np.bool_), np.full(tokens.spans.size, UNTAGGED, np.uint8))


def words_and_tags(sentences: Text) -> tuple[Tokens, np.ndarray]:
    """Words as spans of the caller's own text, and each one's index in TAGS."""
    tokens = tokenize(sentences)
    tagging = untagged(tokens)
    tag_into(tagging, forms_of(tokens.spans), tokens.offsets, np.arange(sentences.size))
    bounds = np.append(np.flatnonzero(tagging.opens_word), tokens.spans.size)
    words = Text(sentences.chars, tokens.spans.starts[bounds[:-1]], tokens.spans.ends[bounds[1:] - 1])
    return Tokens(words, np.searchsorted(bounds, tokens.offsets).astype(np.int32)), tagging.tags[bounds[:-1]]
