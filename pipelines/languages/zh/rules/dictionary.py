"""Count words and their neighbours, and link the characters and words that learners confuse."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import Counts, Dictionary
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ID_BITS, ID_MASK, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.sounds import near_sounds, readings, readings_file, toneless
from gecforge.pipelines.languages.zh.analysis.words import cut, pair_keys
from gecforge.pipelines.languages.zh.cleaning.normalise import is_traditional
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.batch import Text, arrow, ranges
from gecforge.pipelines.text.compiled import cached_arrays
from gecforge.pipelines.text.hashing import MISSING

CHARACTER_RULES = ("homophone", "near-pinyin", "lookalike")
LINK_RULES = (*CHARACTER_RULES, "near-synonym")
WORD_LIST_CHARACTERS = 1_000_000  # The word list counts as this much text.
_MOST_CONFUSIONS, _PREFERENCE, _SAME_TONE = 10, 0.6, 2.0


class Links(NamedTuple):
    """Ids that a rule confuses, whatever their counts; and each character's share of running text."""

    sources: np.ndarray
    targets: np.ndarray
    rules: np.ndarray
    strengths: np.ndarray
    shares: np.ndarray


def _character_counts(ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    words = lexicon().spellings.take(ids)
    return np.bincount(
        words.chars[ranges(words.starts, words.ends)], np.repeat(counts, words.ends - words.starts), FIRST_LONG
    )


def _sounds(usable: np.ndarray) -> Iterator[tuple[str, str, str, float]]:
    readers = defaultdict[str, dict[str, str]](dict)
    for char in map(chr, np.flatnonzero(usable)):
        for reading in readings().get(char, ()):
            readers[toneless(reading)][char] = reading
    for sound, chars in readers.items():
        for first, second in permutations(chars, 2):
            yield first, second, "homophone", _SAME_TONE if chars[first] == chars[second] else 1.0
        for other in near_sounds(sound):
            yield from ((first, second, "near-pinyin", 1.0) for first in chars for second in readers.get(other, ()))


@cache
def same_meanings() -> frozenset[tuple[str, str]]:
    groups = data("confusions.toml")["same_meaning"].split()
    return frozenset(pair for group in groups for pair in permutations(group.split("/"), 2))


def _make_links() -> Links:
    own, known = data("confusions.toml"), lexicon()
    shares = _character_counts(np.arange(len(known.counts)), known.counts) * (KINDS == HAN) * ~is_traditional()
    found = [(*pair, "lookalike", 1.0) for group in own["lookalikes"].split() for pair in permutations(group, 2)]
    for entry in own["near_synonyms"].split():
        right, wrongs = entry.split(">")
        found += [(right, wrong, "near-synonym", 1.0) for wrong in wrongs.split("/")]
    found = [link for link in [*_sounds(shares > 0), *found] if link[:2] not in same_meanings() and link[0] != link[1]]
    rights, wrongs, rules, strengths = zip(*found, strict=True)
    columns = ids_of(Text.of(rights)), ids_of(Text.of(wrongs)), np.array(list(map(LINK_RULES.index, rules)))
    kept = (columns[0] != MISSING) & (columns[1] != MISSING)
    sources, targets, numbers = (column[kept].astype(np.int32) for column in columns)
    return Links(sources, targets, numbers, np.array(strengths, np.float32)[kept], shares / shares.sum())


@cache
def links() -> Links:
    return cached_arrays(Links, _make_links, [DATA / "confusions.toml", readings_file()])


def count(sentences: Text) -> Counts:
    """A word's key is its id, which is below that of any pair."""
    ids = cut(sentences).ids
    is_chinese = (ids >= FIRST_LONG) | (KINDS[np.minimum(ids, FIRST_LONG - 1)] == HAN)
    pairs = pair_keys(ids[:-1], ids[1:])[is_chinese[:-1] | is_chinese[1:]]
    return Counts(*np.unique(np.concatenate([ids[is_chinese], pairs]), return_counts=True))


def _confusions(ids: np.ndarray, counts: np.ndarray, floor: int) -> pa.Table:
    table, known = links(), lexicon()
    estimates = np.bincount(ids, counts, len(known.counts)) + known.counts * (WORD_LIST_CHARACTERS / known.counts.sum())
    estimates[:FIRST_LONG] = _character_counts(ids, counts) + WORD_LIST_CHARACTERS * table.shares
    is_listed, is_common = table.rules >= LINK_RULES.index("lookalike"), estimates >= floor
    kept = np.flatnonzero(is_listed | (is_common[table.sources] & is_common[table.targets]))
    frequencies = 1 + estimates[table.targets[kept]] * (1e6 / estimates[:FIRST_LONG].sum())
    weights = np.where(is_listed[kept], 1, table.strengths[kept] * frequencies**_PREFERENCE).round(2)
    groups = table.sources[kept] * len(LINK_RULES) + table.rules[kept]
    order = np.lexsort((-weights, groups))
    order = order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < _MOST_CONFUSIONS]
    kept = kept[order]
    columns = {
        "syllable": known.spellings.take(table.sources[kept]).to_arrow(),
        "confusion": known.spellings.take(table.targets[kept]).to_arrow(),
        "rule": Text.of(LINK_RULES).take(table.rules[kept]).to_arrow(),
        "count": arrow(estimates[table.targets[kept]].round().astype(np.int64)),
        "weight": arrow(weights[order]),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def dictionary(counts: Counts, floor: int) -> Dictionary:
    spellings = lexicon().spellings
    alone = np.flatnonzero(counts.keys <= ID_MASK)
    alone = alone[np.argsort(-counts.counts[alone], kind="stable")]
    # A pair seen once is as likely a slip as a phrase.
    pairs = np.flatnonzero((counts.keys > ID_MASK) & (counts.counts > 1))
    sides = [spellings.take(ids).to_arrow() for ids in (counts.keys[pairs] >> ID_BITS, counts.keys[pairs] & ID_MASK)]
    words = [spellings.take(counts.keys[alone]).to_arrow(), arrow(counts.counts[alone])]
    return Dictionary(
        _confusions(counts.keys[alone], counts.counts[alone], floor),
        pa.Table.from_arrays(words, ["syllable", "count"]),
        pa.Table.from_arrays([*sides, arrow(counts.counts[pairs])], ["left", "right", "count"]),
    )
