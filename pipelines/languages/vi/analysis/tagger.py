"""Word boundaries and parts of speech for a whole batch, decoded from underthesea's weights."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.crf import (
    COUNT_BITS,
    COUNT_MASK,
    DIGIT_ROW,
    EDGE,
    LONGEST_NGRAM,
    RADIUS,
    TAGS,
    TITLE_ROW,
    WINDOW,
    Crf,
    Respellings,
    pos_tagger,
    respellings,
    segmenter,
)
from gecforge.pipelines.languages.vi.analysis.forms import ALL_DIGITS, CAPITAL, SMALL, Forms, forms_of, phrase
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text, Tokens, batches
from gecforge.pipelines.text.compiled import helper, kernel, prefetch, prefetch_all
from gecforge.pipelines.text.hashing import MISSING, lookup, mix, mixed, numbered, prefetch_key

LABELS = len(TAGS)
UNTAGGED = len(TAGS)  # the tag of a token whose sentence has not been tagged
# The features that each add a row of weights at an n-gram or a word. Only a word has _PAIR, with the word after it.
_EXACT, _LOWERED, _TITLE, _PAIR = range(4)
_FEATURES = 4
_BATCH = 16384  # sentences at a time, which bounds the memory


class Tagging(NamedTuple):
    """For each token: whether a word starts there, and its word's index in TAGS."""

    opens_word: np.ndarray
    tags: np.ndarray


class _Scratch(NamedTuple):
    """Room to work on one sentence."""

    exact: np.ndarray  # each token's hashes, under the spelling that the models know
    lowered: np.ndarray
    keys: np.ndarray  # [position, length of n-gram - 1, feature]: what to look up
    rows: np.ndarray  # the same way: what was found
    word_keys: np.ndarray  # [word, feature]
    word_rows: np.ndarray
    scores: np.ndarray  # position * labels + label
    bounds: np.ndarray  # the first token of each word
    best: np.ndarray  # for each label, the best score of a path into it


class _Models(NamedTuple):
    segmenter: Crf
    pos_tagger: Crf
    respellings: Respellings


@helper
def _reset(scores: np.ndarray, length: int, model: Crf, labels: int) -> None:
    """Start from the bias. Scores are padded by RADIUS positions on each side, so that no row needs clipping."""
    for position in range(length):
        here = scores[(position + RADIUS) * labels :]
        bias = model.bias[min(position, EDGE), min(length - 1 - position, EDGE)]
        for label in range(labels):
            here[label] = bias[label]


@helper
def _hash_ngrams(model: Crf, scratch: _Scratch, length: int) -> None:
    """The tables outgrow the CPU's cache, so all of a sentence's keys are asked for before any is read."""
    for start in range(length):
        exact = scratch.exact[start]
        lowered = scratch.lowered[start]
        for extra in range(min(LONGEST_NGRAM, length - start)):
            if extra:
                exact = mix(exact, scratch.exact[start + extra])
                lowered = mix(lowered, scratch.lowered[start + extra])
            scratch.keys[start, extra, _EXACT] = exact
            scratch.keys[start, extra, _LOWERED] = lowered
            prefetch_key(model.exact, exact)
            prefetch_key(model.lowered, lowered)


@helper
def _find_ngram_rows(model: Crf, shapes: np.ndarray, scratch: _Scratch) -> None:
    for start in range(len(shapes)):
        is_title = True
        for extra in range(LONGEST_NGRAM):
            rows = scratch.rows[start, extra]
            if start + extra >= len(shapes):
                rows[_EXACT] = rows[_LOWERED] = rows[_TITLE] = MISSING
                continue
            is_title &= not shapes[start + extra] & SMALL
            rows[_EXACT] = lookup(model.exact, scratch.keys[start, extra, _EXACT])
            rows[_LOWERED] = lookup(model.lowered, scratch.keys[start, extra, _LOWERED])
            rows[_TITLE] = model.flags[TITLE_ROW + extra] if is_title else MISSING
            prefetch(model.entries[rows[_EXACT]])
            prefetch(model.entries[rows[_LOWERED]])


@helper
def _score_tokens(model: Crf, shapes: np.ndarray, scratch: _Scratch) -> None:
    """Add the weights of the n-grams that start at each token to the scores around it."""
    _reset(scratch.scores, len(shapes), model, 1)
    for start in range(len(shapes)):
        digit_row = model.flags[DIGIT_ROW] if shapes[start] & ALL_DIGITS else MISSING
        for place in range(WINDOW):
            score = scratch.scores[start + place]
            for extra in range(LONGEST_NGRAM):
                for feature in range(_EXACT, _TITLE + 1):
                    score += model.entries[scratch.rows[start, extra, feature], place]
            scratch.scores[start + place] = score + model.entries[digit_row, place]


@helper
def _segment(model: Crf, shapes: np.ndarray, scratch: _Scratch, opens_word: np.ndarray) -> None:
    """Mark the tokens that start a word."""
    length = len(shapes)
    scores = scratch.scores
    _hash_ngrams(model, scratch, length)
    _find_ngram_rows(model, shapes, scratch)
    _score_tokens(model, shapes, scratch)
    # With two labels, Viterbi needs only the lead of "continues a word" over "starts one".
    moves = model.transitions
    lead = scores[RADIUS:]
    for at in range(1, length):
        lead[at] += max(moves[0, 1], lead[at - 1] + moves[1, 1]) - max(moves[0, 0], lead[at - 1] + moves[1, 0])
    label = int(lead[length - 1] > 0)
    for at in range(length - 1, 0, -1):
        opens_word[at] = not label
        label = int(lead[at - 1] + moves[1, label] > moves[0, label])
    opens_word[0] = True


@helper
def _key_of(scratch: _Scratch, feature: int, start: int, end: int) -> int:
    """The _EXACT or _LOWERED hash of a run of tokens. Most are n-grams that the segmenter has hashed."""
    if end - start <= LONGEST_NGRAM:
        return scratch.keys[start, end - start - 1, feature]
    return phrase(scratch.exact, start, end) if feature == _EXACT else phrase(scratch.lowered, start, end)


@helper
def _hash_words(model: Crf, scratch: _Scratch, words: int) -> None:
    bounds = scratch.bounds
    for word in range(words):
        keys = scratch.word_keys[word]
        keys[_EXACT] = _key_of(scratch, _EXACT, bounds[word], bounds[word + 1])
        keys[_LOWERED] = _key_of(scratch, _LOWERED, bounds[word], bounds[word + 1])
        keys[_PAIR] = _key_of(scratch, _EXACT, bounds[word], bounds[min(word + 2, words)])
        prefetch_key(model.exact, keys[_EXACT])
        prefetch_key(model.lowered, keys[_LOWERED])
        prefetch_key(model.pairs, keys[_PAIR])


@helper
def _find_word_rows(model: Crf, shapes: np.ndarray, scratch: _Scratch, words: int) -> None:
    for word in range(words):
        title = shapes[scratch.bounds[word]] & CAPITAL
        if title:
            for at in range(scratch.bounds[word], scratch.bounds[word + 1]):
                title &= shapes[at]
        keys = scratch.word_keys[word]
        rows = scratch.word_rows[word]
        rows[_EXACT] = lookup(model.exact, keys[_EXACT])
        rows[_LOWERED] = lookup(model.lowered, keys[_LOWERED])
        rows[_TITLE] = model.flags[TITLE_ROW] if title else MISSING
        rows[_PAIR] = lookup(model.pairs, keys[_PAIR]) if word + 1 < words else MISSING
        for feature in (_EXACT, _LOWERED, _PAIR):
            prefetch(model.entries[rows[feature] >> COUNT_BITS :])


@helper
def _score_words(model: Crf, scratch: _Scratch, words: int) -> None:
    """Score every tag for every word, before transitions."""
    _reset(scratch.scores, words, model, LABELS)
    for word in range(words):
        window = scratch.scores[word * LABELS :]
        for feature in range(_FEATURES):
            row = max(scratch.word_rows[word, feature], 0)  # MISSING has no entries
            first = row >> COUNT_BITS
            for at in range(first, first + (row & COUNT_MASK)):
                entry = model.entries[np.uint64(at)]
                window[np.uint64(entry.place)] += entry.weight


@helper
def _best_paths(model: Crf, scratch: _Scratch, words: int) -> None:
    """Viterbi's forward pass: each score becomes that of the best path which ends there."""
    scores = scratch.scores[RADIUS * LABELS :]
    moves = model.transitions.flat  # so that the compiler knows how far apart its rows are
    for word in range(1, words):
        before = scores[(word - 1) * LABELS :]
        here = scores[word * LABELS :]
        for label in range(len(scratch.best)):  # With no branch inside, this loop becomes vector instructions.
            best = before[0] + moves[label]
            for previous in range(1, LABELS):
                through = before[previous] + moves[previous * LABELS + label]
                best = through if through > best else best
            scratch.best[label] = best
        for label in range(LABELS):
            here[label] += scratch.best[label]


@helper
def _trace_back(model: Crf, scratch: _Scratch, words: int, tags: np.ndarray) -> None:
    """Viterbi's backward pass: give each token the tag that its word has on the best path."""
    scores = scratch.scores[RADIUS * LABELS :]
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


@helper
def _prefetch_forms(forms: Forms, offsets: np.ndarray, sentence: int) -> None:
    tokens = slice(offsets[sentence], offsets[sentence + 1])
    prefetch_all(forms.exact[tokens])
    prefetch_all(forms.lowered[tokens])
    prefetch_all(forms.shapes[tokens])


@kernel
def _tag(
    trained: _Models,
    forms: Forms,
    offsets: np.ndarray,
    sentences: np.ndarray,
    scratch: _Scratch,
    tagging: Tagging,
) -> None:
    respelt = trained.respellings
    for index, sentence in enumerate(sentences):
        _prefetch_forms(forms, offsets, sentences[min(index + 1, len(sentences) - 1)])
        start = offsets[sentence]
        end = offsets[sentence + 1]
        if start == end:
            continue
        for at in range(start, end):
            prefetch_key(respelt.table, forms.exact[at])
        for at in range(start, end):
            row = lookup(respelt.table, forms.exact[at])
            scratch.exact[at - start] = forms.exact[at] if row == MISSING else respelt.exact[row]
            scratch.lowered[at - start] = forms.lowered[at] if row == MISSING else respelt.lowered[row]
        shapes = forms.shapes[start:end]
        opens_word = tagging.opens_word[start:end]
        _segment(trained.segmenter, shapes, scratch, opens_word)
        words = 0
        for at in range(end - start):
            scratch.bounds[words] = at
            words += opens_word[at]
        scratch.bounds[words] = end - start
        _hash_words(trained.pos_tagger, scratch, words)
        _find_word_rows(trained.pos_tagger, shapes, scratch, words)
        _score_words(trained.pos_tagger, scratch, words)
        _best_paths(trained.pos_tagger, scratch, words)
        _trace_back(trained.pos_tagger, scratch, words, tagging.tags[start:end])


def tag_into(tagging: Tagging, forms: Forms, offsets: np.ndarray, sentences: np.ndarray) -> None:
    """Tag the sentences with these indices. `offsets` gives each sentence's tokens, as in `Tokens`."""
    longest = int(np.diff(offsets).max(initial=0))
    scratch = _Scratch(
        exact=np.empty(longest, np.int64),
        lowered=np.empty(longest, np.int64),
        keys=np.empty((longest, LONGEST_NGRAM, _LOWERED + 1), np.int64),
        rows=np.empty((longest, LONGEST_NGRAM, _TITLE + 1), np.int32),
        word_keys=np.empty((longest, _FEATURES), np.int64),
        word_rows=np.empty((longest, _FEATURES), np.int32),
        scores=np.zeros((longest + 2 * RADIUS) * LABELS, np.float32),
        bounds=np.empty(longest + 1, np.int64),
        best=np.empty(LABELS, np.float32),
    )
    _tag(_Models(segmenter(), pos_tagger(), respellings()), forms, offsets, sentences, scratch, tagging)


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


def tag(sentences: Iterable[str] | str) -> list[list[tuple[str, str]]]:
    """The (word, tag) pairs of each Vietnamese sentence, as underthesea's models give them. Words stay as typed."""
    tagged = []
    for batch in batches(sentences, _BATCH):
        words, tags = words_and_tags(batch)
        # Making Python objects costs as much as tagging, so equal pairs share one.
        distinct, which = numbered(mixed(words.spans.hashes(), tags))
        spellings = words.spans.take(distinct).to_strings()
        tag_names = map(TAGS.__getitem__, tags[distinct].tolist())
        pairs = zip(spellings, tag_names, strict=True)
        flat = np.fromiter(pairs, object, len(distinct))[which].tolist()
        tagged += [flat[start:end] for start, end in pairwise(words.offsets.tolist())]
    return tagged
