"""Keep a fix that adds, drops, swaps or moves a negation from being applied. Learners do make such errors."""

import re

from gecforge.pipelines.languages.checking import Change, Verdict
from gecforge.pipelines.languages.zh.analysis.lexicon import count_of
from gecforge.pipelines.languages.zh.analysis.sounds import readings, toneless
from gecforge.pipelines.languages.zh.resources import data

_LISTS = data("limits.toml")["negations"]
_NEGATION = re.compile(f"[{_LISTS['characters']}]")
_OTHER_SENSE = re.compile("|".join(_LISTS["other_senses"].split()))
_TERMS = frozenset(_LISTS["terms"].split())
_LONGEST_WORD = 4
_LEAST_COUNT = 20  # The word list has many chance pairs that are rarer.


def _negations(sentence: str, start: int, end: int) -> str:
    """Give the characters of a range that negate."""
    found = list(_NEGATION.finditer(sentence, start, end))
    others = _OTHER_SENSE.finditer(sentence, max(start - _LONGEST_WORD, 0), end + _LONGEST_WORD) if found else ()
    taken = {at for other in others for at in range(*other.span())}
    return "".join(negation[0] for negation in found if negation.start() not in taken)


def _words_around(sentence: str, at: int) -> set[str]:
    """Give each run of characters that holds one of them and is as long as a word may be."""
    starts = ((start, size) for size in range(2, _LONGEST_WORD + 1) for start in range(at - size + 1, at + 1))
    return {sentence[start : start + size] for start, size in starts if 0 <= start <= len(sentence) - size}


def _sounds(char: str) -> set[str]:
    return set(map(toneless, readings().get(char, ())))


def _mends_typo(change: Change) -> bool:
    """每有 can only be 没有, and 没天 每天. But both 并为 and 并未 make sense."""
    if not _sounds(change.typed) & _sounds(change.replacement):
        return False
    if max(map(count_of, _words_around(change.sentence, change.start)), default=0) >= _LEAST_COUNT:
        return False
    made = _words_around(change.mended, change.start)
    if made & _TERMS:
        return True
    if {change.typed, change.replacement} & set(_LISTS["lookalikes_in_sense"]):
        return False
    if change.replacement in _LISTS["characters"]:
        return any(map(count_of, made))
    is_negating = change.sentence[change.end : change.end + 1] in _LISTS["often_negated"]
    return not is_negating and any(count_of(word) >= _LEAST_COUNT for word in made)


def _drops_repetition(change: Change) -> bool:
    is_doubled = change.sentence.endswith(change.typed, 0, change.start) or change.sentence.startswith(
        change.typed, change.end
    )
    return not change.replacement and is_doubled


def judge(change: Change) -> Verdict:
    """Judge a narrowed change in Simplified characters."""
    old = _negations(change.sentence, change.start, change.end)
    new = _negations(change.mended, change.start, change.start + len(change.replacement))
    if not (old or new) or change.typed == change.replacement or _drops_repetition(change):
        return Verdict.ALLOWED
    if old == new and change.typed.find(old[0]) == change.replacement.find(old[0]):
        return Verdict.ALLOWED
    return Verdict.ALLOWED if not (old and new) and _mends_typo(change) else Verdict.UNSAFE
