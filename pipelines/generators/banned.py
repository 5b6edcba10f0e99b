"""A weight of 0 means never: take back a change that makes such a pair, whichever rule made it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.phrases import find_phrases, phrase_index
from gecforge.pipelines.languages.protocol import Analysis, Dictionary, Language
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.text.batch import to_numpy
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.hashing import MISSING
from gecforge.schemas.recipe import Recipe


def banned_pairs(recipe: Recipe, dictionary: Dictionary) -> list[tuple[str, str]]:
    """The right and the wrong side of each confusion that weighs 0. In the dictionary, all its rows must."""
    pairs = [(entry.right, entry.wrong) for entry in recipe.confusions if entry.weight == 0]
    table = dictionary.confusions
    weights = to_numpy(table["weight"])
    if not weights.all():
        rows = list(zip(table["syllable"].to_pylist(), table["confusion"].to_pylist(), strict=True))
        wanted = {row for row, weight in zip(rows, weights.tolist(), strict=True) if weight}
        pairs += [row for row in rows if row not in wanted]
    return [(plain(right), plain(wrong)) for right, wrong in pairs]


class Site(NamedTuple):
    """The characters of a right phrase, and the wrong phrases that it must not become."""

    start: int
    end: int
    wrongs: set[str]


class BannedPairs:
    """Finds the right sides of some banned pairs."""

    def __init__(self, lang: Language, pairs: list[tuple[str, str]]) -> None:
        self._index, phrases = phrase_index(lang, [right for right, _ in pairs])
        self._wrongs: dict[int, set[str]] = defaultdict(set)
        for phrase, (right, wrong) in zip(phrases.tolist(), pairs, strict=True):
            # Case counts only where it is the mistake.
            written = wrong if wrong.lower() == right.lower() else wrong.lower()
            self._wrongs[phrase].update(map(plain, lang.writings(written)))

    def sites(self, analysis: Analysis) -> dict[int, list[Site]]:
        """Return the sites of each row that has any."""
        firsts, phrases = find_phrases(self._index, analysis.keys, analysis.offsets)
        rows = np.searchsorted(analysis.offsets, firsts, side="right") - 1
        sites: dict[int, list[Site]] = defaultdict(list)
        for row, first, phrase in zip(rows.tolist(), firsts.tolist(), phrases.tolist(), strict=True):
            while phrase != MISSING:
                end = analysis.tokens.ends[first + self._index.lengths[phrase] - 1]
                sites[row].append(Site(int(analysis.tokens.starts[first]), int(end), self._wrongs[phrase]))
                phrase = int(self._index.shorter_starting[phrase])
        return dict(sites)


def _string(chars: np.ndarray) -> str:
    return "".join(map(chr, chars.tolist()))


def _makes_banned_pair(chars: np.ndarray, site: Site, changes: Changes, row: int) -> bool:
    """Whether a row's last change turns this site into one of its wrong phrases."""
    last = changes.counts[row] - 1
    start = int(changes.starts[row, last])
    end = int(changes.ends[row, last])
    if end < site.start or site.end < start:
        return False
    left = min(start, site.start)
    right = max(end, site.end)
    letters = changes.letters[row, last, : changes.lengths[row, last]]
    old = plain(_string(chars[left:right]))
    new = plain(_string(chars[left:start]) + _string(letters) + _string(chars[end:right]))
    if any(word in site.wrongs for word in set(new.lower().split()) - set(old.lower().split())):
        return True
    before = _string(chars[left : site.start])
    after = _string(chars[site.end : right])
    for wrong in site.wrongs:
        banned = plain(before + wrong + after)
        is_case_slip = banned.lower() == old.lower()
        if new == banned if is_case_slip else new.lower() == banned.lower():
            return True
    return False


def take_back(chars: np.ndarray, sites: dict[int, list[Site]], rows: np.ndarray, changes: Changes) -> None:
    """Undo the last change of each of these rows if it makes a banned pair. Its rule counts one refusal."""
    for row in sites.keys() & set(rows.tolist()):
        if any(_makes_banned_pair(chars, site, changes, row) for site in sites[row]):
            changes.counts[row] -= 1
            changes.refused_rules[changes.rules[row, changes.counts[row]]] += 1
