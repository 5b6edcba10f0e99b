"""Keep a fix from changing one accepted spelling to another."""

from functools import cache

from gecforge.pipelines.languages.checking import Change
from gecforge.pipelines.languages.zh.analysis.scripts import SIMPLIFIED, script_of
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text

_Spellings = dict[tuple[str, str], list[tuple[str, int]]]  # a swap of characters -> each word and its place there


def _by_swap(entries: list[list[str]]) -> _Spellings:
    swaps: _Spellings = {}
    for entry in entries:
        for typed, meant in (entry, entry[::-1]):
            at = next(at for at in range(len(typed)) if typed[at] != meant[at])
            swaps.setdefault((typed[at], meant[at]), []).append((typed, at))
    return swaps


@cache
def _words(file: str, key: str) -> _Spellings:
    return _by_swap([entry.split("=") for entry in data(file)[key].split()])


@cache
def _characters() -> _Spellings:
    lists = data("scripts.toml")
    return _by_swap([list(pair) for pair in (lists["variants"] + lists["regional_forms"]).split()])


def _swaps(change: Change, spellings: _Spellings) -> bool:
    words = spellings.get((change.typed, change.replacement), ())
    return any(at <= change.start and change.sentence.startswith(word, change.start - at) for word, at in words)


def are_both_accepted(change: Change, simplified: Change) -> bool:
    """Tell whether a narrowed change, also given in Simplified characters, swaps two right spellings of a word."""
    if _swaps(simplified, _words("limits.toml", "accepted")):
        return True
    is_traditional_swap = _swaps(change, _characters()) or _swaps(simplified, _words("scripts.toml", "accepted"))
    return is_traditional_swap and script_of(Text.of([change.sentence]))[0] != SIMPLIFIED
