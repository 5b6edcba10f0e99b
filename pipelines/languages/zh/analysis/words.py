"""Cut sentences into words as jieba does without its model of unknown words, and into characters."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import DIGIT, HAN, LATIN, SPACE, basic, codes, kind
from gecforge.pipelines.languages.zh.analysis.lexicon import COST_SHIFT, GOES_ON, ID_BITS, ID_MASK, Lexicon, lexicon
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup

EDGE, NUMBER, FOREIGN, BREAK = codes("\n0a。")


class Words(NamedTuple):
    """The words of sentence `i` are `offsets[i]` to `offsets[i + 1]`. The first and the last are empty: EDGE."""

    chars: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


@helper
def _best_routes(known: Lexicon, chars: np.ndarray, routes: np.ndarray) -> None:
    """From each place: the least cost of the rest, and the end and id of the word that starts it."""
    routes[len(chars), 0] = 0
    for start in range(len(chars) - 1, -1, -1):
        step, end = known.firsts[basic(chars[start])], start + 1
        best, best_end, best_id = (step >> COST_SHIFT) + routes[end, 0], end, step & ID_MASK
        while step & GOES_ON and end < len(chars):
            step = lookup(known.steps, (step & ID_MASK) << 16 | basic(chars[end]))
            if step == MISSING:
                break
            end += 1
            if step >> COST_SHIFT and (step >> COST_SHIFT) + routes[end, 0] <= best:
                best, best_end, best_id = (step >> COST_SHIFT) + routes[end, 0], end, step & ID_MASK
        routes[start, 0], routes[start, 1], routes[start, 2] = best, best_end, best_id


@helper
def _put(words: Words, count: int, start: int, end: int, word: int) -> int:
    words.starts[count], words.ends[count], words.ids[count] = start, end, word
    return count + 1


@kernel
def _cut(known: Lexicon, text: Text, routes: np.ndarray, words: Words) -> None:
    count = 0
    for row in range(len(text.starts)):
        base = text.starts[row]
        chars = text.chars[base : text.ends[row]]
        _best_routes(known, chars, routes)
        count, at = _put(words, count, base, base, EDGE), 0
        while at < len(chars):
            end, word = routes[at, 1], routes[at, 2]
            if kind(chars[at]) & (DIGIT | LATIN):
                word = NUMBER if kind(chars[at]) & DIGIT else FOREIGN
                while end < len(chars) and (
                    kind(chars[end]) & (DIGIT | LATIN)
                    or (chars[end] in (44, 46, 58) and end + 1 < len(chars) and kind(chars[end + 1]) & DIGIT)
                ):
                    end += 1
            count, at = _put(words, count, base + at, base + end, word), end
        count = _put(words, count, base + at, base + at, EDGE)
        words.offsets[row + 1] = count


def cut(text: Text) -> Words:
    starts, ends, ids = np.empty((3, text.total_length + 2 * text.size), np.int32)
    words = Words(text.chars, starts, ends, ids, np.zeros(text.size + 1, np.int32))
    _cut(lexicon(), text, np.empty(((text.ends - text.starts).max(initial=0) + 1, 3), np.int64), words)
    count = words.offsets[-1]
    return Words(text.chars, starts[:count], ends[:count], ids[:count], words.offsets)


@helper
def pair_key(left: int, right: int) -> int:
    """Of two neighbours. All punctuation is one."""
    first = left if left > 0xFFFF or kind(left) & (HAN | DIGIT | LATIN) else BREAK
    second = right if right > 0xFFFF or kind(right) & (HAN | DIGIT | LATIN) else BREAK
    return np.int64(first) << ID_BITS | second  # type: ignore[return-value]


@kernel
def _pair_keys(left: np.ndarray, right: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        keys[index] = pair_key(left[index], right[index])


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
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
    starts, offsets = np.empty(sentences.total_length + 1, np.int32), np.zeros(sentences.size + 1, np.int32)
    _characters(sentences, starts, offsets)
    return Tokens(Text(sentences.chars, starts[: offsets[-1]], starts[: offsets[-1]] + 1), offsets)
