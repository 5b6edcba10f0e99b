"""Which characters and words people take for one another, before any corpus says how common each is."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, codes
from gecforge.pipelines.languages.zh.analysis.heteronyms import SOUND_BITS, USUAL_SOUND, readings_in_words, word_pinyin
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, character_counts, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.likeness import (
    FUZZY,
    LOOKALIKE,
    NEAR,
    OTHER_TONE,
    SAME,
    SLIPPED,
    components_file,
    listed_lookalikes,
    shape_likeness,
    shapes,
    sounds,
)
from gecforge.pipelines.languages.zh.analysis.scripts import forms
from gecforge.pipelines.languages.zh.analysis.sounds import fuzzy_sounds, readings, readings_file
from gecforge.pipelines.languages.zh.analysis.words import pair_keys
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_on_disk
from gecforge.pipelines.text.hashing import MISSING, mixed, table_of

SOUND_RULES = ("homophone", "near-pinyin", "slipped-key")
CHARACTER_RULES = (*SOUND_RULES, "lookalike", "commonly-confused")
LINK_RULES = (*CHARACTER_RULES, "homophone-word", "de-typo", "near-synonym")
HOMOPHONE, NEAR_PINYIN, SLIPPED_KEY, LOOKS_ALIKE, COMMONLY_CONFUSED, HOMOPHONE_WORD, DE_TYPO, NEAR_SYNONYM = range(8)
# The rule that each relation of two readings belongs to.
RULE_OF_RELATION = {SLIPPED: SLIPPED_KEY, NEAR: NEAR_PINYIN, FUZZY: NEAR_PINYIN, OTHER_TONE: HOMOPHONE, SAME: HOMOPHONE}
# For each of LINK_RULES, the most stand-ins of one reading of a character, or of one word.
MOST_STAND_INS = np.array([18, 8, 6, 6, 10, 5, 2, 10])
RARE_WORD = 20  # In the lexicon below this count, a string is more often a misspelling than a word.

# A stand-in's weight is its strength times its frequency to this power: people pick what is familiar.
_PREFERENCE = 0.6
_STRENGTH_OF_RELATION = {SLIPPED: 1.0, NEAR: 0.3, FUZZY: 1.0, OTHER_TONE: 1.0, SAME: 2.5}
_ALSO_LOOKS_ALIKE = 6.0  # times as strong: nobody notices 迅 for 讯
_ALIKE_BY_SHAPE_ALONE = 0.57  # Below this likeness, the shared component is a small one: 村, 过.
_LISTED_LOOKALIKE = 4.0  # times as strong as one that only shares a component
_LISTED_WORD = 6.0  # enough for a misspelling that is rare in the lexicon, such as 自已
_FUZZY_WORD = 0.15  # the strength of a word that sounds nearly the same
_KINDRED_WORD = 0.4  # of one that shares a character and the part of speech, and so may mean nearly the same
_SPARE = 1.5  # times MOST_STAND_INS are linked, since a corpus may rank them otherwise
_RAREST_LINKED = 2  # per million characters of the lexicon, for a stand-in
_LAST_BASIC = "座".encode("gb2312")  # GB 2312 starts with its 3,755 everyday characters, and this is the last
_OFFERED_WORD = 150  # the lexicon's count from which a keyboard offers a word that shares no character
_LONGEST_TYPED_WORD = 4  # characters


class Links(NamedTuple):
    """Ids that a rule confuses, whatever their counts."""

    sources: np.ndarray
    targets: np.ndarray
    rules: np.ndarray
    strengths: np.ndarray
    sounds: np.ndarray  # the reading of the source from which each follows
    is_listed: np.ndarray  # in confusions.toml, and so kept however rare its two sides are


class LinkFacts(NamedTuple):
    """What rules and dictionaries need to know beside the links."""

    unusual_sounds: np.ndarray  # a table from `link_keys` to `Links.sounds`, where that is not the usual one
    interchangeable: np.ndarray  # a table of the `pair_keys` of characters that often mean the same
    shares: np.ndarray  # each character's, of running text


def link_keys(rules: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One key for each link."""
    return mixed(mixed(rules.astype(np.int64), sources), targets)


def group_keys(table: Links) -> np.ndarray:
    """Equal for the links of one rule from one reading of a character, or from one word."""
    return ((table.sources.astype(np.int64) * len(LINK_RULES) + table.rules) << SOUND_BITS) | table.sounds


def link_weights(table: Links, per_million: np.ndarray) -> np.ndarray:
    """Weigh links by the frequency of each id. Listed pairs of a rule that has no others are all as likely."""
    by_frequency = table.strengths * (1 + per_million[table.targets]) ** _PREFERENCE
    return np.where(np.isin(table.rules, (COMMONLY_CONFUSED, DE_TYPO, NEAR_SYNONYM)), 1, by_frequency)


def strongest(table: Links, weights: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The indices of each group's `most` heaviest links, by group and then by weight."""
    groups = group_keys(table)
    order = np.lexsort((-weights, groups))
    rank_in_group = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[rank_in_group < most[order]]


def taken(table: Links, which: np.ndarray) -> Links:
    """Some of the links."""
    return Links(*(column[which] for column in table))


def _links_of(rule: int, sources: np.ndarray, targets: np.ndarray, strengths: np.ndarray | float = 1.0) -> Links:
    count = len(sources)
    return Links(
        sources=sources.astype(np.int32),
        targets=targets.astype(np.int32),
        rules=np.full(count, rule, np.int8),
        strengths=np.broadcast_to(strengths, count).astype(np.float32),
        sounds=np.full(count, USUAL_SOUND, np.int8),
        is_listed=np.zeros(count, np.bool_),
    )


def _links_by_sound(usable: np.ndarray, familiar: np.ndarray) -> Iterator[Links]:
    """Each way in which a character is read links it to those that are usually read so, or nearly so."""
    reading_ids = {reading: number for number, reading in enumerate(sounds().readings.tolist())}
    never_mistyped = data("confusions.toml")["never_mistyped"].split()
    sources, source_sounds, source_readings = np.transpose(
        [
            (code, sound, reading_ids[reading])
            for code in usable.tolist()
            for sound, reading in readings_in_words(chr(code)).items()
            if sound != USUAL_SOUND or chr(code) not in never_mistyped
        ]
    )
    targets, target_readings = np.transpose(
        [(code, reading_ids[reading]) for code in familiar.tolist() for reading in readings().get(chr(code), ())]
    )
    relations = sounds().relations[source_readings][:, target_readings]
    for relation, rule in reversed(RULE_OF_RELATION.items()):
        rights, wrongs = np.nonzero(relations == relation)
        strengths = np.full(len(rights), _STRENGTH_OF_RELATION[relation])
        if rule != SLIPPED_KEY:
            strengths[shape_likeness(sources[rights], targets[wrongs]) >= LOOKALIKE] *= _ALSO_LOOKS_ALIKE
        found = _links_of(rule, sources[rights], targets[wrongs], strengths)
        yield found._replace(sounds=source_sounds[rights].astype(np.int8))


def _links_by_shape(usable: np.ndarray, familiar: np.ndarray) -> Links:
    """Characters that have the same main component, and little else to tell them apart."""
    main = shapes().components[:, 0]
    rights, wrongs = np.nonzero(main[usable[:, None]] == main[familiar])
    likeness = shape_likeness(usable[rights], familiar[wrongs])
    kept = likeness >= _ALIKE_BY_SHAPE_ALONE
    return _links_of(LOOKS_ALIKE, usable[rights[kept]], familiar[wrongs[kept]], likeness[kept])


@cache
def _interchangeable() -> set[tuple[str, str]]:
    groups = [*language_rules("zh").synonyms, *data("confusions.toml")["interchangeable"].split()]
    return {pair for group in groups for pair in permutations(group, 2)}


def _pronunciations(pinyin: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], float]]:
    """A word's own syllables, and those with one fuzzy sound, each with its strength."""
    yield pinyin, 1.0
    for place, sound in enumerate(pinyin):
        yield from (((*pinyin[:place], other, *pinyin[place + 1 :]), _FUZZY_WORD) for other in fuzzy_sounds(sound))


def _word_strength(source: int, target: int, spellings: dict[int, str]) -> float:
    """How readily one word is taken for another of its sound; 0 if the result may well be right."""
    known = lexicon()
    differing = [pair for pair in zip(spellings[source], spellings[target], strict=True) if pair[0] != pair[1]]
    if _interchangeable().issuperset(differing) or (spellings[source], spellings[target]) in _interchangeable():
        return 0
    if len(differing) > 1:
        return float(known.counts[target] >= _OFFERED_WORD)
    # Longer words that differ in one character are mostly two accepted spellings: 莫名其妙, 莫明其妙.
    if len(spellings[source]) > 2:
        return 0
    return _KINDRED_WORD if known.tags[source] == known.tags[target] else 1


def _links_of_words() -> Links:
    """The other words that a keyboard offers for a word's pinyin."""
    known = lexicon()
    ids = np.flatnonzero((known.counts > 0) & np.isin(np.diff(known.offsets), range(2, _LONGEST_TYPED_WORD + 1)))
    traditional = set(map(chr, np.flatnonzero(forms().is_traditional)))
    words = zip(ids.tolist(), known.spellings.take(ids).to_strings(), strict=True)
    spellings = {word: spelling for word, spelling in words if traditional.isdisjoint(spelling)}
    pinyin = {
        word: word_pinyin(spelling)
        for word, spelling in spellings.items()
        if len(spelling) == 2 or known.counts[word] >= RARE_WORD
    }
    offered = defaultdict[tuple[str, ...], list[int]](list)
    for word in pinyin:
        if known.counts[word] >= RARE_WORD:
            offered[pinyin[word]].append(word)
    found = [
        (source, target, strength * _word_strength(source, target, spellings))
        for source in pinyin
        for typed, strength in _pronunciations(pinyin[source])
        if strength == 1 or known.counts[source] >= RARE_WORD
        for target in offered.get(typed, ())
    ]
    return _links_of(HOMOPHONE_WORD, *np.transpose(found))


def _pairs_of(listing: str) -> list[tuple[str, str]]:
    """Parse entries such as "right>wrong/wrong". In "one=other", each side is taken for the other."""
    pairs: list[tuple[str, str]] = []
    for entry in listing.split():
        right, _, wrongs = entry.partition(">")
        pairs += product([right], wrongs.split("/")) if wrongs else permutations(entry.split("="), 2)
    return pairs


def _listed_links() -> Iterator[Links]:
    lists = data("confusions.toml")
    for rule, pairs, strength in (
        (LOOKS_ALIKE, listed_lookalikes(), _LISTED_LOOKALIKE),
        (COMMONLY_CONFUSED, _pairs_of(lists["commonly_confused"]), 1),
        (HOMOPHONE_WORD, _pairs_of(lists["confused_words"]), _LISTED_WORD),
        (DE_TYPO, _pairs_of(lists["de_typos"]), 1),
        (NEAR_SYNONYM, [pair for pair in _pairs_of(lists["near_synonyms"]) if pair not in _interchangeable()], 1),
    ):
        rights, wrongs = (ids_of(Text.of(side)) for side in zip(*pairs, strict=True))
        yield _links_of(rule, rights, wrongs, strength)._replace(is_listed=np.ones(len(pairs), np.bool_))


def _character_shares() -> np.ndarray:
    counts = lexicon().counts
    found = character_counts(np.arange(len(counts)), counts) * (KINDS == HAN) * ~forms().is_traditional
    return found / found.sum()


def _is_usable(table: Links) -> np.ndarray:
    """Mark all but links to nothing, and those that would only give another number or another pronoun."""
    is_usable = (table.sources != table.targets) & (np.minimum(table.sources, table.targets) != MISSING)
    for members in map(codes, data("confusions.toml")["never_exchanged"]):
        is_usable &= ~(np.isin(table.sources, members) & np.isin(table.targets, members))
    return is_usable & (table.strengths > 0)


def _inputs() -> list[Path]:
    return [DATA / "confusions.toml", DATA / "patterns.toml", readings_file(), components_file()]


@cached_on_disk(_inputs)
def links() -> Links:
    """Every link that a dictionary could hold."""
    per_million = lexicon().counts * (1e6 / lexicon().counts.sum())
    per_million[:FIRST_LONG] = 1e6 * _character_shares()
    usable = np.flatnonzero(per_million[:FIRST_LONG])
    # jieba's counts overrate some local place names and wrongly decoded characters, such as 浠 and 熷.
    is_basic = np.array([b"" < chr(code).encode("gb2312", "ignore") <= _LAST_BASIC for code in usable.tolist()])
    familiar = usable[is_basic & (per_million[usable] >= _RAREST_LINKED)]
    parts = [*_listed_links(), *_links_by_sound(usable, familiar), _links_by_shape(usable, familiar), _links_of_words()]
    table = Links(*map(np.concatenate, zip(*parts, strict=True)))
    table = taken(table, _is_usable(table))
    # A dictionary's row does not name its reading, so a link that two readings share goes with the usual one.
    table = taken(table, np.argsort(table.sounds, kind="stable"))
    table = taken(table, np.unique(link_keys(table.rules, table.sources, table.targets), return_index=True)[1])
    weights = np.where(table.is_listed, np.inf, link_weights(table, per_million))
    return taken(table, strongest(table, weights, _SPARE * MOST_STAND_INS[table.rules]))


@cached_on_disk(_inputs)
def link_facts() -> LinkFacts:
    """What the rules need to know of the links, whatever the dictionary."""
    unusual = taken(links(), links().sounds != USUAL_SOUND)
    pairs = np.array([codes(right + wrong) for right, wrong in _interchangeable() if len(right + wrong) == 2], np.int64)
    return LinkFacts(
        unusual_sounds=table_of(link_keys(unusual.rules, unusual.sources, unusual.targets), unusual.sounds),
        interchangeable=table_of(np.sort(pair_keys(*pairs.T)), np.ones(len(pairs))),
        shares=_character_shares(),
    )
