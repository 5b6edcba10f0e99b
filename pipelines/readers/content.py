"""Checks on what was read. They catch a misreading whatever its cause."""

import re
from collections.abc import Sequence
from itertools import cycle, islice, pairwise
from unicodedata import combining

from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, Language
from gecforge.pipelines.text.likeness import COMPARED_CHARACTERS, UNITS, are_close, likeness
from gecforge.pipelines.text.unicode import normal_form, unescaped
from gecforge.schemas.m2 import CANNOT_ANNOTATE, NO_ERROR

_LETTERS = re.compile(r"[^\W\d_]+")
_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")  # Surrogates are no letters.

_RESEMBLING = 0.25  # most corrections reach 0.7
_MANY_ACCENTS = 3  # A typo adds or drops at most two.

_MEAN_NO_ERROR = (
    *(NO_ERROR, "无错误", "无错", "无误", "没有语病", "无语病", "句子正确", "无需修改"),
    *("沒有錯誤", "無錯誤", "無錯", "無誤", "沒有語病", "無語病", "句子正確", "無需修改"),
    *("không có lỗi", "không lỗi", "không cần sửa", "no error", "no errors"),
)
_MEAN_NO_CORRECTION = (CANNOT_ANNOTATE, "無法標註", "無法標注", "无法修改", "無法修改", "n/a", "#n/a")
_MARKERS = dict.fromkeys(_MEAN_NO_ERROR, NO_ERROR) | dict.fromkeys(_MEAN_NO_CORRECTION, CANNOT_ANNOTATE)
_LONGEST_MARKER = 20  # characters, with its brackets and spaces

_PROBE_WORDS = 16  # enough for the language's own filter to judge, and below its limit on length
_PROBED_TEXTS = 200
_NOT_THE_LANGUAGE = (FOREIGN_TEXT, "no-accents")


def decoded(text: str) -> str:
    """The text with characters in place of HTML's entities and of the escapes that source code uses."""
    return unescaped([_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)])[0]


def marker_of(cell: str) -> str | None:
    """NO_ERROR or CANNOT_ANNOTATE, if an annotator wrote one in place of a correction."""
    return _MARKERS.get(cell.strip("。.()（）[]【】 \t\r\n\u3000").lower()) if len(cell) <= _LONGEST_MARKER else None


def may_correct(text: str, correction: str) -> bool:
    """Whether the two are as alike as most sentences and their corrections."""
    return are_close(text, correction) or marker_of(correction) is not None or likeness(text, correction) >= _RESEMBLING


def _neighbours(text: str) -> set[tuple[str, str]]:
    return set(pairwise(UNITS.findall(normal_form("NFC", text[:COMPARED_CHARACTERS].lower()))))


def _accents_in(text: str) -> int:
    return sum(map(bool, map(combining, normal_form("NFD", text[:COMPARED_CHARACTERS]))))


def direction(pairs: Sequence[tuple[str, str]]) -> float:
    """How much more often the second sides read like the other sentences than the first sides, in standard deviations.

    An error makes pairs of neighbouring words that are rarely met elsewhere, so this is positive if the second sides
    are the corrections. Near 0, there are too few pairs to tell. Words without their accents are met everywhere,
    though, so a side that has clearly fewer accents is the wrong one.
    """
    sides = [(_neighbours(first), _neighbours(second)) for first, second in dict(pairs).items()]
    undisputed = set().union(*(first & second for first, second in sides))
    votes = []
    for (first, second), (first_text, second_text) in zip(sides, dict(pairs).items(), strict=True):
        gained = _accents_in(second_text) - _accents_in(first_text)
        only_first = first - second
        only_second = second - first
        if abs(gained) >= _MANY_ACCENTS:
            votes.append(gained > 0)
        elif only_first and only_second:
            lead = len(only_second & undisputed) / len(only_second) - len(only_first & undisputed) / len(only_first)
            votes += [lead > 0] if lead else []
    return (2 * sum(votes) - len(votes)) / max(len(votes), 1) ** 0.5


def is_written_in(language: Language, texts: Sequence[str]) -> bool:
    """Return False if nearly all of the texts are in another language.

    A few words are too little to judge, so the words are run together into longer sentences.
    """
    normalised = language.normalise([text[:COMPARED_CHARACTERS] for text in texts[:_PROBED_TEXTS]])
    words = _LETTERS.findall(" ".join(normalised.to_strings()).lower())
    words = list(islice(cycle(words), max(len(words), _PROBE_WORDS)))
    probes = [" ".join(words[at : at + _PROBE_WORDS]).capitalize() + "." for at in range(0, len(words), _PROBE_WORDS)]
    reasons = [language.DROP_REASONS[reason] for reason in language.clean(probes).reasons] if probes else []
    return sum(reason in _NOT_THE_LANGUAGE for reason in reasons) <= 0.9 * len(reasons)
