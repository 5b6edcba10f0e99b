"""Find the typos that leave a real syllable, where one accent parts it from a common word: "ứng dựng", "thông bảo".

The word list cannot know every right pair, so most of what this finds is right. Only long sentences are judged by it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import SMALL
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    FIRST_SYLLABLE,
    Lexicon,
    ids_of,
    is_in_entry,
    lexicon,
    lexicon_files,
)
from gecforge.pipelines.languages.vi.cleaning.checks import Sentence, id_at
from gecforge.pipelines.languages.vi.resources import DATA, data, items, underthesea_file
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_on_disk, helper
from gecforge.pipelines.text.hashing import MISSING, lookup, pair, table_of
from gecforge.pipelines.text.unicode import normal_form


class NearWords(NamedTuple):
    """The pairs of syllables that would be a common word if one of them had other accents."""

    table: np.ndarray  # by the pair of their keys


def _keys_of(syllables: list[str]) -> list[int]:
    return lexicon().keys[ids_of(Text.of(syllables))].tolist()


def _pairs_among(phrases: list[str]) -> set[tuple[int, int]]:
    """Return the keys of those that are two syllables in small letters."""
    keys = _keys_of(
        [part for phrase in phrases if phrase.islower() and len(phrase.split()) == 2 for part in phrase.split()]
    )
    return {both for both in zip(keys[::2], keys[1::2], strict=True) if min(both) >= FIRST_SYLLABLE}


@cached_on_disk(lambda: [*lexicon_files(), DATA / "cleaning.toml"])
def near_words() -> NearWords:
    """Build the table. The commonest syllables are left out, since any other may stand beside them."""
    known = lexicon()
    commonest = set(
        _keys_of([word for name in ("function_words", "content_words") for word in items(data("common.toml")[name])])
    )
    letters = list(map(bare, known.spellings.to_strings()))
    with_letters = defaultdict(set)
    for syllable in np.flatnonzero(known.shares).tolist():
        with_letters[letters[syllable]].add(int(known.keys[syllable]))

    word_list = underthesea_file("corpus/data/Viet11K.txt").read_text(encoding="utf-8")
    near: set[tuple[int, int]] = set()
    for left, right in _pairs_among(normal_form("NFC", word_list).splitlines()):
        near.update((other, right) for other in with_letters[letters[left]])
        near.update((left, other) for other in with_letters[letters[right]])
    near -= _pairs_among(items(data("cleaning.toml")["long"]["right_pairs"]))
    keys = pair(*np.array(sorted(both for both in near if commonest.isdisjoint(both))).T)
    return NearWords(table_of(keys, np.zeros(len(keys), np.int64)))


@helper
def has_wrong_accent(sentence: Sentence, known: Lexicon, near: NearWords) -> bool:
    """Tell whether it has such a pair, of which neither syllable makes a word with a neighbour."""
    ids = sentence.ids
    for at in range(len(ids) - 1):
        if not sentence.shapes[at] & sentence.shapes[at + 1] & SMALL:
            continue
        if lookup(near.table, pair(known.keys[ids[at]], known.keys[ids[at + 1]])) == MISSING:
            continue
        if is_in_entry(known, ids[at], ids[at + 1]) or is_in_entry(known, id_at(sentence, at - 1), ids[at]):
            continue
        if not is_in_entry(known, ids[at + 1], id_at(sentence, at + 2)):
            return True
    return False
