"""jieba's words, frequencies and tags, as a trie. A character's id is its code point; longer strings follow."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.files import package_file
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, basic
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.compiled import cached_on_disk, helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, pair, prefetch_key, table_of

ID_BITS = 20  # enough for jieba's words and all their prefixes
FIRST_LONG = 0x10000  # the first id of a string of two characters or more
ID_MASK = (1 << ID_BITS) - 1
# A step of the trie is an id, whether a longer word starts so, and the word's cost, which is 0 for a mere prefix.
GOES_ON = 1 << ID_BITS
COST_SHIFT = ID_BITS + 1
_COST_UNIT = 1e9  # a cost is a negative log probability, held as a whole number of billionths
# The last is for every tag not named here, and for what is not Chinese.
TAGS = (
    *("n", "nr", "ns", "nt", "nz", "vn", "v", "a", "d", "m", "q", "r", "p", "c", "u", "f", "s", "t", "i", "l", "b"),
    *("z", "j", "y", "x"),
)
_SAME_TAG = {"nrt": "nr", "nrfg": "nr", "ad": "a", "an": "a", "vd": "v", "vi": "v", "df": "d", "mq": "m"}


class Lexicon(NamedTuple):
    """The trie, and what is known of each id."""

    firsts: np.ndarray  # the step to each character
    steps: np.ndarray  # a table from `pair(id, next character)`
    counts: np.ndarray  # id -> its frequency in jieba's list; 0 for a mere prefix
    tags: np.ndarray  # id -> index in TAGS
    chars: np.ndarray  # the spellings, end to end
    offsets: np.ndarray

    @property
    def spellings(self) -> Text:
        """The spelling of each id."""
        return Text.packed(self.chars, self.offsets)


def _tag_index(tag: str) -> int:
    """The index in TAGS for one of jieba's finer tags. All its particles (uj, ul, ...) are "u"."""
    coarse = _SAME_TAG.get(tag, "u" if tag[0] == "u" else tag)
    return TAGS.index(coarse if coarse in TAGS else "x")


@cached_on_disk(lambda: [package_file("jieba", "dict.txt")])
def lexicon() -> Lexicon:
    """The word list, arranged for the kernels."""
    lines = map(str.split, package_file("jieba", "dict.txt").read_text(encoding="utf-8").splitlines())
    entries = sorted(((word, int(count), tag) for word, count, tag in lines), key=lambda entry: -entry[1])
    total = sum(count for _, count, _ in entries)
    han = set(map(chr, np.flatnonzero(KINDS == HAN).tolist()))
    entries = [entry for entry in entries if han.issuperset(entry[0])]
    # Lone surrogates cannot be spelled, and no text holds one.
    spellings = [" " if 0xD800 <= code < 0xE000 else chr(code) for code in range(FIRST_LONG)]
    spellings += dict.fromkeys(word[:end] for word, _, _ in entries for end in range(2, len(word) + 1))
    ids = {spelling: number for number, spelling in enumerate(spellings)}
    counts = np.zeros(len(spellings), np.int64)
    tags = np.full(len(spellings), TAGS.index("x"), np.uint8)
    for word, count, tag in entries:
        counts[ids[word]] = count
        tags[ids[word]] = _tag_index(tag)
    parents = np.array([ids[spelling[:-1]] for spelling in spellings[FIRST_LONG:]])
    costs = (np.log(total / np.maximum(counts, 1)) * _COST_UNIT).astype(np.int64)
    costs[FIRST_LONG:] *= counts[FIRST_LONG:] > 0
    steps = np.arange(len(spellings)) | (costs << COST_SHIFT)
    steps[parents] |= GOES_ON
    text = Text.of(spellings)
    last_chars = text.chars[text.ends[FIRST_LONG:] - 1]
    table = table_of(pair(parents, last_chars), steps[FIRST_LONG:], room=2)
    return Lexicon(steps[:FIRST_LONG], table, counts, tags, text.chars, np.append(text.starts, text.ends[-1:]))


@helper
def prefetch_step(words: Lexicon, prefix: int, char: int) -> None:
    """Have `next_step` find its answer in the CPU's cache."""
    prefetch_key(words.steps, pair(prefix, char))


@helper
def next_step(words: Lexicon, prefix: int, char: int) -> int:
    """The step of the trie from the id `prefix` by one more character, or MISSING."""
    return lookup(words.steps, pair(prefix, char))


@helper
def followed(words: Lexicon, prefix: int, chars: np.ndarray) -> int:
    """The id of a prefix with these characters after it, if that is a word; else MISSING."""
    for char in chars:
        step = next_step(words, prefix, char)
        if step == MISSING:
            return MISSING
        prefix = step & ID_MASK
    return prefix if prefix < FIRST_LONG or words.counts[prefix] else MISSING


@helper
def word_id(words: Lexicon, chars: np.ndarray) -> int:
    """The id of a word or of a single character; else MISSING."""
    return followed(words, basic(chars[0]), chars[1:]) if len(chars) else MISSING


@kernel
def _identify(words: Lexicon, text: Text, ids: np.ndarray) -> None:
    for index in range(len(ids)):
        ids[index] = word_id(words, text.chars[text.starts[index] : text.ends[index]])


def ids_of(text: Text) -> np.ndarray:
    """`word_id` for each string."""
    ids = np.empty(text.size, np.int64)
    _identify(lexicon(), text, ids)
    return ids


def character_counts(ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How often each character occurs in words with these counts."""
    words = lexicon().spellings.take(ids)
    return np.bincount(
        words.chars[ranges(words.starts, words.ends)], np.repeat(counts, words.ends - words.starts), FIRST_LONG
    )


@lru_cache(200_000)
def count_of(word: str) -> int:
    """A word's frequency in jieba's list, or 0."""
    found = ids_of(Text.of([word]))[0]
    return 0 if found == MISSING else int(lexicon().counts[found])
