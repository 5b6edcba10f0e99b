"""Count words and their neighbours, and weigh the links between characters and words by those counts."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.dictionaries import confusion_table, count_table, neighbour_table
from gecforge.pipelines.languages.protocol import Counts, Dictionary
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ID_MASK, character_counts, lexicon
from gecforge.pipelines.languages.zh.analysis.scripts import to_simplified
from gecforge.pipelines.languages.zh.analysis.words import cut, pair_keys
from gecforge.pipelines.languages.zh.cleaning.normalise import has_traditional
from gecforge.pipelines.languages.zh.rules.links import (
    LINK_RULES,
    MOST_STAND_INS,
    link_facts,
    link_weights,
    links,
    strongest,
    taken,
)
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import unpaired

WORD_LIST_CHARACTERS = 1_000_000  # The word list counts as this much text.
_RAREST_TYPED = 8  # per million characters. Nobody picks a rarer one, such as 菑
_STAND_INS_IF_RARE = 3  # by each rule, for what is seen less often than the recipe's floor


def are_chinese(ids: np.ndarray) -> np.ndarray:
    """Which ids are of Chinese words or characters."""
    return (ids >= FIRST_LONG) | (KINDS[np.minimum(ids, FIRST_LONG - 1)] == HAN)


def count(sentences: Text) -> Counts:
    """Count words as one in both scripts. A word's key is its id, which is below that of any pair."""
    ids = cut(to_simplified(sentences)).ids
    is_chinese = are_chinese(ids)
    pairs = pair_keys(ids[:-1], ids[1:])[is_chinese[:-1] | is_chinese[1:]]
    return Counts(*np.unique(np.concatenate([ids[is_chinese], pairs]), return_counts=True))


def _confusions(ids: np.ndarray, counts: np.ndarray, floor: int) -> pa.Table:
    known = lexicon()
    estimates = np.bincount(ids, counts, len(known.counts)) + known.counts * (WORD_LIST_CHARACTERS / known.counts.sum())
    per_million = estimates * (1e6 / estimates.sum())
    estimates[:FIRST_LONG] = character_counts(ids, counts) + WORD_LIST_CHARACTERS * link_facts().shares
    per_million[:FIRST_LONG] = estimates[:FIRST_LONG] * (1e6 / estimates[:FIRST_LONG].sum())

    table = links()
    is_typed = (table.targets >= FIRST_LONG) | ((per_million >= _RAREST_TYPED) & (estimates >= floor))[table.targets]
    table = taken(table, table.is_listed | is_typed)
    weights = link_weights(table, per_million)
    has_all = table.is_listed | (estimates[table.sources] >= floor)
    kept = strongest(table, weights, np.where(has_all, MOST_STAND_INS[table.rules], _STAND_INS_IF_RARE))
    return confusion_table(
        rights=known.spellings.take(table.sources[kept]),
        wrongs=known.spellings.take(table.targets[kept]),
        rules=Text.of(LINK_RULES).take(table.rules[kept]),
        counts=estimates[table.targets[kept]],
        weights=weights[kept],
    )


def dictionary(counts: Counts, floor: int) -> Dictionary:
    """The tables that follow from the summed results of `count`."""
    spellings = lexicon().spellings
    is_word = counts.keys <= ID_MASK
    words = counts.keys[is_word]
    lefts, rights = unpaired(counts.keys[~is_word])
    return Dictionary(
        _confusions(words, counts.counts[is_word], floor),
        count_table(spellings.take(words), counts.counts[is_word]),
        neighbour_table(spellings.take(lefts), spellings.take(rights), counts.counts[~is_word]),
    )


def readable_confusions(table: pa.Table) -> pa.Table:
    """A table of confusions in Simplified characters. A user may have added rows in Traditional ones."""
    columns = {name: Text.from_arrow(table[name]) for name in ("syllable", "confusion")}
    is_added = np.logical_or.reduce([has_traditional(words) for words in columns.values()])
    if not is_added.any():
        return table
    for name, words in columns.items():
        readable = words.joined(to_simplified(words)).take(np.arange(words.size) + words.size * is_added).to_arrow()
        table = table.set_column(table.schema.get_field_index(name), name, readable)
    return table
