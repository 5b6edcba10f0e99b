"""Count words and their neighbours, and link the characters and words that learners confuse."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, permutations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.dictionaries import confusion_table, count_table, neighbour_table
from gecforge.pipelines.languages.protocol import Counts, Dictionary
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ID_BITS, ID_MASK, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.scripts import is_traditional
from gecforge.pipelines.languages.zh.analysis.sounds import near_sounds, readings, readings_file, toneless
from gecforge.pipelines.languages.zh.analysis.words import cut, pair_keys
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.languages.zh.rules.heteronyms import SOUND_BITS, USUAL_SOUND, readings_in_words
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.compiled import cached_arrays
from gecforge.pipelines.text.hashing import MISSING, mixed, table_of

CHARACTER_RULES = ("homophone", "near-pinyin", "lookalike")
LINK_RULES = (*CHARACTER_RULES, "near-synonym")
WORD_LIST_CHARACTERS = 1_000_000  # The word list counts as this much text.
_MOST_CONFUSIONS = 10  # of one reading of a character, by one rule: a page of an input method's candidates
_PREFERENCE = 0.6  # A stand-in's weight is its frequency to this power: people pick familiar characters.
_SAME_TONE = 2.0  # times as likely as another tone
_RAREST_TYPED = 15  # per million characters. Nobody picks a rarer one, such as 菑, by its sound


class Links(NamedTuple):
    """Ids that a rule confuses, whatever their counts; and each character's share of running text."""

    sources: np.ndarray
    targets: np.ndarray
    rules: np.ndarray
    strengths: np.ndarray
    sounds: np.ndarray  # the reading of the source from which each follows
    unusual_sounds: np.ndarray  # the same as a table, without those that follow from the usual reading
    shares: np.ndarray


def _character_counts(ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    words = lexicon().spellings.take(ids)
    return np.bincount(
        words.chars[ranges(words.starts, words.ends)], np.repeat(counts, words.ends - words.starts), FIRST_LONG
    )


class _Link(NamedTuple):
    right: str
    wrong: str
    rule: str
    strength: float = 1.0
    sound: int = USUAL_SOUND


def _links_by_sound(usable: np.ndarray) -> Iterator[_Link]:
    """Each way in which a character is read links it to those that are usually read so, or nearly so."""
    characters = list(map(chr, np.flatnonzero(usable)))
    readers = defaultdict[str, dict[str, str]](dict)
    for char in characters:
        for reading in readings().get(char, ()):
            readers[toneless(reading)][char] = reading
    near = {sound: list(near_sounds(sound)) for sound in readers}
    never_mistyped = data("confusions.toml")["never_mistyped"].split()
    for char in characters:
        for number, reading in readings_in_words(char).items():
            if char in never_mistyped and number == USUAL_SOUND:
                continue
            for other, its_reading in readers.get(toneless(reading), {}).items():
                yield _Link(char, other, "homophone", _SAME_TONE if reading == its_reading else 1.0, number)
            for sound in near.get(toneless(reading), ()):
                yield from (_Link(char, other, "near-pinyin", sound=number) for other in readers.get(sound, ()))


def _listed_links() -> Iterator[_Link]:
    lists = data("confusions.toml")
    for group in lists["lookalikes"].split():
        yield from (_Link(right, wrong, "lookalike") for right, wrong in permutations(group, 2))
    for entry in lists["near_synonyms"].split():
        right, wrongs = entry.split(">")
        yield from (_Link(right, wrong, "near-synonym") for wrong in wrongs.split("/"))


def _make_links() -> Links:
    counts = lexicon().counts
    shares = _character_counts(np.arange(len(counts)), counts) * (KINDS == HAN) * ~is_traditional()
    synonyms = {pair for group in language_rules("zh").synonyms for pair in permutations(group, 2)}
    found: dict[tuple[str, str, str], _Link] = {}
    for link in chain(_links_by_sound(shares > 0), _listed_links()):
        if link.right != link.wrong and (link.right, link.wrong) not in synonyms:
            found.setdefault((link.right, link.wrong, link.rule), link)
    rights, wrongs, rule_names, strengths, sounds = zip(*found.values(), strict=True)
    sources = ids_of(Text.of(rights)).astype(np.int32)
    targets = ids_of(Text.of(wrongs)).astype(np.int32)
    kept = (sources != MISSING) & (targets != MISSING)
    rules = np.array([LINK_RULES.index(name) for name in rule_names], np.int32)[kept]
    sound_numbers = np.array(sounds, np.int32)[kept]
    is_unusual = sound_numbers != USUAL_SOUND
    keys = link_keys(rules, sources[kept], targets[kept])
    return Links(
        sources=sources[kept],
        targets=targets[kept],
        rules=rules,
        strengths=np.array(strengths, np.float32)[kept],
        sounds=sound_numbers,
        unusual_sounds=table_of(keys[is_unusual], sound_numbers[is_unusual]),
        shares=shares / shares.sum(),
    )


def link_keys(rules: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The keys of `Links.unusual_sounds`."""
    return mixed(mixed(rules.astype(np.int64), sources), targets)


@cache
def links() -> Links:
    """Every link that a dictionary could hold."""
    return cached_arrays(Links, _make_links, [DATA / "confusions.toml", DATA / "patterns.toml", readings_file()])


def count(sentences: Text) -> Counts:
    """A word's key is its id, which is below that of any pair."""
    ids = cut(sentences).ids
    is_chinese = (ids >= FIRST_LONG) | (KINDS[np.minimum(ids, FIRST_LONG - 1)] == HAN)
    pairs = pair_keys(ids[:-1], ids[1:])[is_chinese[:-1] | is_chinese[1:]]
    return Counts(*np.unique(np.concatenate([ids[is_chinese], pairs]), return_counts=True))


def _confusions(ids: np.ndarray, counts: np.ndarray, floor: int) -> pa.Table:
    table = links()
    known = lexicon()
    estimates = np.bincount(ids, counts, len(known.counts)) + known.counts * (WORD_LIST_CHARACTERS / known.counts.sum())
    estimates[:FIRST_LONG] = _character_counts(ids, counts) + WORD_LIST_CHARACTERS * table.shares
    per_million = estimates * (1e6 / estimates[:FIRST_LONG].sum())
    is_listed = table.rules >= LINK_RULES.index("lookalike")
    is_common = estimates >= floor
    is_typed = is_common & (per_million >= _RAREST_TYPED)
    kept = np.flatnonzero(is_listed | (is_common[table.sources] & is_typed[table.targets]))
    by_sound = table.strengths[kept] * (1 + per_million[table.targets[kept]]) ** _PREFERENCE
    weights = np.where(is_listed[kept], 1, by_sound).round(2)

    groups = ((table.sources[kept] * len(LINK_RULES) + table.rules[kept]) << SOUND_BITS) | table.sounds[kept]
    order = np.lexsort((-weights, groups))
    rank_in_group = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    order = order[rank_in_group < _MOST_CONFUSIONS]
    kept = kept[order]
    return confusion_table(
        rights=known.spellings.take(table.sources[kept]),
        wrongs=known.spellings.take(table.targets[kept]),
        rules=Text.of(LINK_RULES).take(table.rules[kept]),
        counts=estimates[table.targets[kept]],
        weights=weights[order],
    )


def dictionary(counts: Counts, floor: int) -> Dictionary:
    """The tables that follow from the summed results of `count`."""
    spellings = lexicon().spellings
    is_word = counts.keys <= ID_MASK
    words = counts.keys[is_word]
    pairs = counts.keys[~is_word]
    return Dictionary(
        _confusions(words, counts.counts[is_word], floor),
        count_table(spellings.take(words), counts.counts[is_word]),
        neighbour_table(spellings.take(pairs >> ID_BITS), spellings.take(pairs & ID_MASK), counts.counts[~is_word]),
    )
