"""Find the phrases that are listed as wrong: the well-known misspellings, and two words of which one is too many."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.notation import sides_of
from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, SMALL
from gecforge.pipelines.languages.vi.analysis.lexicon import IN_ENTRY, VARIANTS, ids_of, lexicon_files
from gecforge.pipelines.languages.vi.plain.rule_file import FILE, list_of
from gecforge.pipelines.languages.vi.plain.words import Words, are_listed
from gecforge.pipelines.languages.vi.resources import DATA, data, items
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_on_disk
from gecforge.pipelines.text.hashing import MISSING, looked_up, mixed, table_of

_LONGEST = 4  # tokens of a wrong phrase
_FILES = ("rules/misspellings.toml", "cleaning.toml", "plain_rules.toml")


class _Entry(NamedTuple):
    rule: str  # its key in plain_rules.toml
    right: str
    wrong: str


class WrongPhraseIndex(NamedTuple):
    """The listed phrases. It is cached, since reading the lists would slow every start."""

    table: np.ndarray  # the hash of a wrong phrase's keys -> its row
    entries: np.ndarray  # [row, the fields of an _Entry]


def _are_both_accepted(right: str, wrong: str) -> bool:
    """Tell whether they differ only as sáp nhập and sát nhập do, in two accepted spellings of a syllable."""
    pairs = zip(ids_of(Text.of(right.split())), ids_of(Text.of(wrong.split())), strict=True)
    return all(are_listed(meant, typed, VARIANTS) or meant == typed for meant, typed in pairs)


def _misspellings() -> Iterator[_Entry]:
    tables = data("rules/misspellings.toml")["patterns"]
    rights = {sides_of(line)[0] for table in tables for line in table["confusions"]}
    passed_over = rights.union(list_of("well-known", "passed_over"))
    free_words = set(list_of("likely-well-known", "free_words"))
    trusted = list_of("likely-well-known", "trusted")
    for table in tables:
        is_also_right = table.get("also_right", False)
        for right, wrong in map(sides_of, table["confusions"]):
            if wrong in passed_over or (is_also_right and wrong not in trusted) or _are_both_accepted(right, wrong):
                continue
            is_doubtful = is_also_right or free_words.issuperset(wrong.split())
            yield _Entry("likely-well-known" if is_doubtful else table["name"], right, wrong)


def _extra_words() -> Iterator[_Entry]:
    phrases = items(data("cleaning.toml")["never_together"])
    for rule in FILE.rules:
        for kept in list_of(rule, "keeps"):
            yield from (_Entry(rule, kept, phrase) for phrase in phrases if phrase.startswith(f"{kept} "))


def _hashes(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Give each length from 2 up, with the hash of the phrase of that length which starts at each token."""
    hashes = keys
    for length in range(2, min(_LONGEST, len(keys)) + 1):
        hashes = mixed(hashes[:-1], keys[length - 1 :])
        yield length, hashes


@cached_on_disk(lambda: [*lexicon_files(), *(DATA / name for name in _FILES)])
def wrong_phrase_index() -> WrongPhraseIndex:
    """Index the phrases by their wrong sides. Where two entries have the same, the first counts."""
    entries = [*_misspellings(), *_extra_words()]
    words = Words(Text.of([entry.wrong for entry in entries]))
    hashes = dict(_hashes(words.keys))
    keys = [hashes[length][first] for first, length in zip(words.offsets, np.diff(words.offsets), strict=False)]
    distinct, rows = np.unique(keys, return_index=True)
    return WrongPhraseIndex(table_of(distinct, rows, room=8), np.array(entries))


def _has_listed_case(words: Words, first: int, wrong: list[str]) -> bool:
    """With other capitals than the list's it may be a name. But a sentence's first word has one anyway."""
    for at, word in enumerate(wrong, first):
        wanted = CAPITAL if word[0].isupper() else SMALL
        if not words.shapes[at] & wanted and words.gaps[at] >= 0:
            return False
    return True


def _is_in_longer_name(words: Words, first: int, end: int) -> bool:
    """Bắc Linh Đàm is not in Bắc Ninh, and Nguyễn Quang Chung is not Quang Trung."""
    goes_on = words.gaps[end] > 0 and words.shapes[end - 1] & words.shapes[end] & CAPITAL
    goes_back = words.gaps[first] > 0 and words.shapes[first - 1] & words.shapes[first] & CAPITAL
    return bool(goes_on or goes_back)


def _stands_alone(words: Words, first: int, end: int) -> bool:
    """In "phân chia sẽ" and "quan cảnh sát", a syllable belongs to another word."""
    ends_word = are_listed(words.id_before(first), words.ids[first], IN_ENTRY)
    opens_word = are_listed(words.ids[end - 1], words.id_after(end - 1), IN_ENTRY)
    return not ends_word and not opens_word


def _hit(words: Words, first: int, entry: _Entry) -> Hit:
    """Change only the syllables that differ."""
    rule = FILE.rules[entry.rule]
    right = entry.right.split()
    wrong = entry.wrong.split()
    whole = words.span(first, first + len(wrong))
    if len(right) < len(wrong):
        return Hit(rule, words.ends.item(first + len(right) - 1), whole[1], "", whole)
    changed = [at for at in range(len(wrong)) if right[at] != wrong[at]]
    replacement = " ".join(right[changed[0] : changed[-1] + 1])
    if words.shapes[first + changed[0]] & CAPITAL:
        replacement = replacement[0].upper() + replacement[1:]
    return Hit(rule, *words.span(first + changed[0], first + changed[-1] + 1), replacement, whole)


def wrong_phrases(words: Words) -> Iterator[Hit]:
    """Find those that stand by themselves, in any accepted spelling of their syllables."""
    index = wrong_phrase_index()
    for length, hashes in _hashes(words.keys):
        rows = looked_up(index.table, hashes)
        for first in np.flatnonzero(rows != MISSING).tolist():
            entry = _Entry(*index.entries[rows[first]].tolist())
            end = first + length
            if (words.gaps[first + 1 : end] <= 0).any() or not _has_listed_case(words, first, entry.wrong.split()):
                continue
            if _stands_alone(words, first, end) and not _is_in_longer_name(words, first, end):
                yield _hit(words, first, entry)
