"""Chinese Wikipedia's conversion markup, read as a reader who prefers some variants sees it.

`-{zh-cn:软件;zh-tw:軟體}-` offers a choice, and `-{乾}-` keeps text from conversion. `-{H|...}-` and `{{NoteTA|1=...}}`
set a rule for the whole page. https://www.mediawiki.org/wiki/Writing_systems/Syntax describes the syntax.
"""

import re
from typing import NamedTuple

from gecforge.pipelines.text.unicode import AS_WRITTEN, HAN
from gecforge.schemas.documents import HOLE

_LONGEST_TERM = 100  # characters on either side of a rule; a longer one could blow a page up, and is not applied
_CHOICE = re.compile(r"(?:([^=]*+)=>)?\s*+(zh(?:-[a-z]++)?)\s*+:(.*)", re.DOTALL)
_NOTE_ARGUMENT = re.compile(r"\s*+(?:(\w++)\s*+=(?!>))?(.*)", re.DOTALL)


class _Rule(NamedTuple):
    shown: str  # the text that stands in the rule's own place
    replacements: dict[str, str]


def _as_written(text: str) -> str:
    """The text with a mark after each Chinese character, which the cleaner then does not convert."""
    return HAN.sub(lambda char: char[0] + AS_WRITTEN, text.replace(AS_WRITTEN, ""))


class Variants:
    """The conversion rules of one page."""

    def __init__(self, preferred: list[str]) -> None:
        self._preferred = preferred  # the variants that we read, best first
        self._replacements: dict[str, str] = {}

    def _parse(self, rule: str) -> _Rule | None:
        """Parse a rule of conversion. Return None for text that names no variant."""
        choices = [match.groups() for part in rule.split(";") if (match := _CHOICE.fullmatch(part.strip()))]
        if not choices:
            return None
        two_way = {variant: text.strip() for source, variant, text in choices if not source}
        replacements: dict[str, str] = {}
        # A script that the rule does not name is left to the ordinary conversion.
        shown = next(iter(two_way.values()), HOLE)
        for preferred in reversed(self._preferred):
            if two_way.get(preferred):
                shown = _as_written(two_way[preferred])
                replacements |= dict.fromkeys(two_way.values(), shown)
            for source, variant, text in choices:
                if source and variant == preferred:
                    shown = replacements[source.strip()] = _as_written(text.strip())
        usable = {old: new for old, new in replacements.items() if old and max(len(old), len(new)) <= _LONGEST_TERM}
        return _Rule(shown, usable)

    def markup(self, inner: str) -> str:
        """What `-{inner}-` shows. A rule for the page is noted."""
        head, bar, body = inner.partition("|")
        flags = {flag.strip() for flag in head.split(";")} if bar else set()
        text = body if bar else inner
        rule = None if "R" in flags else self._parse(text)
        if rule and flags & {"H", "A"}:
            self._replacements |= rule.replacements
        if rule and "-" in flags:
            for old in rule.replacements:
                self._replacements.pop(old, None)
        if flags & {"H", "T", "-"}:
            return ""
        if flags & {"D", "N"}:  # a description of the rule, or a variant's name
            return HOLE
        return rule.shown if rule else _as_written(text)

    def note(self, arguments: list[str]) -> None:
        """Note the numbered rules of {{NoteTA}}. T= is for the title, and G1= names a list that the page lacks."""
        for argument in arguments:
            named = _NOTE_ARGUMENT.fullmatch(argument)
            if named and (named[1] is None or named[1].isdigit()) and (rule := self._parse(named[2])):
                self._replacements |= rule.replacements

    def applied(self, text: str) -> str:
        """The text after the page's rules. Where several match at one place, the longest wins."""
        if not self._replacements:
            return text
        starts = re.compile(f"[{re.escape(''.join({old[0] for old in self._replacements}))}]")
        lengths = sorted({len(old) for old in self._replacements}, reverse=True)
        pieces = []
        copied = 0
        for match in starts.finditer(text):
            at = match.start()
            if at < copied:
                continue
            for length in lengths:
                old = text[at : at + length]
                if old in self._replacements and not text.startswith(AS_WRITTEN, at + len(old)):
                    pieces += [text[copied:at], self._replacements[old]]
                    copied = at + len(old)
                    break
        return "".join(pieces) + text[copied:]
