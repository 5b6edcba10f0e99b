"""Find the words that a sentence cites and does not use: a spelling that it discusses, or a line of the classics."""

import re
from collections.abc import Iterator

from gecforge.pipelines.languages.checking import Change
from gecforge.pipelines.text.unicode import normal_form

_QUOTATION = re.compile(r"""“[^“”]*”|‘[^‘’]*’|「[^「」]*」|『[^『』]*』|«[^«»]*»|"[^"]*"|(?<![a-z])'[^']*'(?![a-z])""")
_PLACE = "◇"  # stands for the words in question, in the patterns of a language's data
_OTHER = "□"  # stands for any other quotation


def _pattern(lines: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{line})" for line in lines))


def _folded(text: str) -> str:
    return normal_form("NFC", text).lower()


class Citations:
    """Its arguments are the table `citations` of a language's `data/limits.toml`, which explains them."""

    def __init__(
        self, word: str, longest_term: int, any_quotation: list[str], term: list[str], unquoted: list[str]
    ) -> None:
        self._word = re.compile(word)
        self._longest_term = longest_term
        self._any_quotation = _pattern(any_quotation)
        self._term = _pattern(term)
        self._unquoted = _pattern(unquoted)

    def cover(self, change: Change) -> bool:
        """Tell whether a change falls on cited words. Quoted speech is not cited."""
        sentence, start, end, *_ = change = change.narrowed()
        for quotation in _QUOTATION.finditer(sentence):
            if quotation.start() < start and end < quotation.end() and self._is_cited(change, *quotation.span()):
                return True
        return bool(self._unquoted.search(_folded(sentence[:start] + _PLACE + sentence[end:])))

    def _is_cited(self, change: Change, start: int, end: int) -> bool:
        before = change.sentence[:start]
        after = change.sentence[end:]
        frame = _folded(_QUOTATION.sub(_OTHER, before) + _PLACE + _QUOTATION.sub(_OTHER, after))
        if self._any_quotation.search(frame):
            return True
        if len(self._word.findall(change.sentence, start, end)) > self._longest_term:
            return False
        # A sentence that quotes both the wrong form and the right one compares them.
        mended = change.mended[start + 1 : len(change.mended) - len(after) - 1]
        is_compared = change.typed != change.replacement and _folded(mended).strip() in _quoted(before + after)
        return is_compared or bool(self._term.search(frame))


def _quoted(text: str) -> Iterator[str]:
    return (_folded(quotation[1:-1]).strip() for quotation in _QUOTATION.findall(text))
