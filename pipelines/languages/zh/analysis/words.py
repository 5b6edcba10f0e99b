"""Cut sentences into words as jieba does without its model of unknown words, and into characters."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import DIGIT, HAN, LATIN, SPACE, basic, codes, kind
from gecforge.pipelines.languages.zh.analysis.lexicon import (
    COST_SHIFT,
    FIRST_LONG,
    GOES_ON,
    ID_MASK,
    Lexicon,
    lexicon,
    next_step,
    prefetch_step,
)
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import pair

# Ids for what is no Chinese word. Each borrows the code point of a character of its kind.
EDGE = ord("\n")
NUMBER = ord("0")
FOREIGN = ord("a")
BREAK = ord("。")

_WITHIN_NUMBERS = tuple(codes(",.:"))  # 3,500 and 2.5 and 8:30
# The columns of `routes`.
_COST = 0
_END = 1
_WORD = 2
_PAIR = 3  # the step of the trie to the two characters from here, or 0


class Words(NamedTuple):
    """The words of sentence `i` are `offsets[i]` to `offsets[i + 1]`. The first and the last are empty: EDGE."""

    chars: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


@helper
def _look_up_pairs(known: Lexicon, chars: np.ndarray, routes: np.ndarray) -> None:
    """The trie is too large for the CPU's cache. Here the look-ups of a sentence wait for memory together."""
    for at in range(len(chars) - 1):
        prefetch_step(known, basic(chars[at]), chars[at + 1])
    for at in range(len(chars) - 1):
        step = max(next_step(known, basic(chars[at]), chars[at + 1]), 0)
        routes[at, _PAIR] = step
        # Where no word goes on, one fixed place is fetched, which costs less than a branch.
        goes_on = (step & GOES_ON) > 0
        prefetch_step(known, goes_on * (step & ID_MASK), goes_on * chars[min(at + 2, len(chars) - 1)])
    routes[max(len(chars) - 1, 0), _PAIR] = 0


@helper
def _best_routes(known: Lexicon, chars: np.ndarray, routes: np.ndarray) -> None:
    """Find, from each place, the least cost of the rest, and the end and id of the word that starts it."""
    routes[len(chars), _COST] = 0
    for start in range(len(chars) - 1, -1, -1):
        step = known.firsts[basic(chars[start])]
        best = (step >> COST_SHIFT) + routes[start + 1, _COST]
        best_end = start + 1
        best_id = step & ID_MASK
        step = routes[start, _PAIR]
        end = min(start + 2, len(chars))
        while True:
            cost = (step >> COST_SHIFT) + routes[end, _COST]
            is_better = (step >> COST_SHIFT > 0) & (cost <= best)
            best = cost if is_better else best
            best_end = end if is_better else best_end
            best_id = step & ID_MASK if is_better else best_id
            if not step & GOES_ON or end == len(chars):
                break
            step = max(next_step(known, step & ID_MASK, chars[end]), 0)
            end += 1
        routes[start, _COST] = best
        routes[start, _END] = best_end
        routes[start, _WORD] = best_id


@helper
def _add_word(words: Words, count: int, start: int, end: int, word: int) -> int:
    words.starts[count] = start
    words.ends[count] = end
    words.ids[count] = word
    return count + 1


@helper
def _alphanumeric_end(chars: np.ndarray, end: int) -> int:
    """Where a run of digits and Latin letters ends."""
    while end < len(chars):
        is_before_digit = end + 1 < len(chars) and (kind(chars[end + 1]) & DIGIT) > 0
        if not (kind(chars[end]) & (DIGIT | LATIN) or (is_before_digit and chars[end] in _WITHIN_NUMBERS)):
            break
        end += 1
    return end


@kernel
def _cut(known: Lexicon, text: Text, routes: np.ndarray, words: Words) -> None:
    count = 0
    for row in range(len(text.starts)):
        base = text.starts[row]
        chars = text.chars[base : text.ends[row]]
        _look_up_pairs(known, chars, routes)
        _best_routes(known, chars, routes)
        count = _add_word(words, count, base, base, EDGE)
        at = 0
        while at < len(chars):
            end = routes[at, _END]
            word = routes[at, _WORD]
            if kind(chars[at]) & (DIGIT | LATIN):
                word = NUMBER if kind(chars[at]) & DIGIT else FOREIGN
                end = _alphanumeric_end(chars, end)
            count = _add_word(words, count, base + at, base + end, word)
            at = end
        count = _add_word(words, count, base + at, base + at, EDGE)
        words.offsets[row + 1] = count


def cut(text: Text) -> Words:
    """The likeliest words of each sentence."""
    starts, ends, ids = np.empty((3, text.total_length + 2 * text.size), np.int32)
    words = Words(text.chars, starts, ends, ids, np.zeros(text.size + 1, np.int32))
    longest = (text.ends - text.starts).max(initial=0)
    _cut(lexicon(), text, np.empty((longest + 1, 4), np.int64), words)
    count = words.offsets[-1]
    return Words(text.chars, starts[:count], ends[:count], ids[:count], words.offsets)


@helper
def unit_of(word: int) -> int:
    """Return the id under which a word is counted. All punctuation counts as BREAK."""
    return word if word >= FIRST_LONG or kind(word) & (HAN | DIGIT | LATIN) else BREAK


@helper
def pair_key(left: int, right: int) -> int:
    """One key for the ids of two neighbouring words."""
    return pair(unit_of(left), unit_of(right))


@kernel
def _pair_keys(left: np.ndarray, right: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        keys[index] = pair_key(left[index], right[index])


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`pair_key` over two arrays."""
    keys = np.empty(len(left), np.int64)
    _pair_keys(left.astype(np.int64), right.astype(np.int64), keys)
    return keys


@kernel
def _characters(text: Text, starts: np.ndarray, offsets: np.ndarray) -> None:
    count = 0
    for row in range(len(text.starts)):
        for at in range(text.starts[row], text.ends[row]):
            starts[count] = at
            count += kind(text.chars[at]) != SPACE
        offsets[row + 1] = count


def tokenize(sentences: Text) -> Tokens:
    """Each character but a space is a token."""
    starts = np.empty(sentences.total_length + 1, np.int32)
    offsets = np.zeros(sentences.size + 1, np.int32)
    _characters(sentences, starts, offsets)
    return Tokens(Text(sentences.chars, starts[: offsets[-1]], starts[: offsets[-1]] + 1), offsets)
