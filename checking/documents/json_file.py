"""JSON and JSON Lines. Every string value is a piece; keys are never touched."""

import json
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from gecforge.checking.documents.passages import Passage
from gecforge.checking.documents.strings import (
    BETWEEN_VARIANTS,
    PLACEHOLDER,
    SIGNS,
    Span,
    StringsDocument,
    syntax_pattern,
)
from gecforge.schemas.exceptions import GecforgeError

DEEPEST_NESTING = 200
_SAMPLE_LENGTH = 1000  # characters of a passage, from which its way of escaping is told

_TOKEN = re.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)"?(?P<colon>\s*+:)?|(?P<opener>[\[{])|[\]}]')
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")  # A surrogate pair is one character.
_DECODER = json.JSONDecoder(parse_int=str)  # Python refuses to convert a very long number.


@lru_cache(maxsize=1 << 14)
def _character_of(escape: str) -> str:
    return json.loads(f'"{escape}"')


class Json(StringsDocument):
    """The json module judges the source. It gives no offsets, so a pattern then finds the strings."""

    SYNTAX = syntax_pattern(objects=PLACEHOLDER, ends=BETWEEN_VARIANTS)

    def strings(self) -> Iterator[Span]:
        return self._values(0, len(self.source))

    def escapes_in(self, spelling: str) -> Iterator[tuple[re.Match[str], str]]:
        for escape in _ESCAPE.finditer(spelling):
            yield escape, _character_of(escape[0])

    def escaped(self, passage: Passage, text: str) -> str:
        r"""Write \u escapes where the file or this passage has them for all that is not ASCII."""
        start = passage.runs[0].start
        spelling = self.source[start : min(passage.runs[-1].end, start + _SAMPLE_LENGTH)]
        is_ascii = self._is_all_escaped or (spelling.isascii() and "\\u" in spelling)
        quoted = json.dumps(super().escaped(passage, text), ensure_ascii=is_ascii)
        return re.sub(r"\\u....|\\.|/", self._in_own_style, quoted[1:-1])

    def may_become(self, old: str, new: str) -> bool:
        old_signs, new_signs = (re.findall(SIGNS, self.text_of(spelling)) for spelling in (old, new))
        return old_signs == new_signs and super().may_become(old, new)

    @cached_property
    def _is_all_escaped(self) -> bool:
        return self.source.isascii() and re.search(r"\\u(?!00[0-7])", self.source) is not None

    @cached_property
    def _has_capital_digits(self) -> bool:
        return re.search(r"\\u\d{0,3}[A-F]", self.source) is not None and not re.search(r"\\u\d{0,3}[a-f]", self.source)

    @cached_property
    def _escapes_slashes(self) -> bool:
        return "\\/" in self.source and not re.search(r"(?<!\\)/", self.source)

    def _in_own_style(self, found: re.Match[str]) -> str:
        if found[0] == "/" and self._escapes_slashes:
            return "\\/"
        if found[0].startswith("\\u") and self._has_capital_digits:
            return "\\u" + found[0][2:].upper()
        return found[0]

    def _values(self, start: int, end: int) -> Iterator[Span]:
        """Find the string values of the one JSON value in this range of the source."""
        depth = 0
        for token in _TOKEN.finditer(self.source, start, end):
            if token["string"] is None:
                depth += 1 if token["opener"] else -1
            elif not token["colon"]:
                yield Span(*token.span("string"))
            if depth > DEEPEST_NESTING:
                raise self._refusal(token.start(), f"nested deeper than the limit of {DEEPEST_NESTING} levels")
        try:
            _DECODER.decode(self.source[start:end])
        except json.JSONDecodeError as error:
            hint = "; if each line is a record, pass --format jsonl" if self._may_be_lines(error) else ""
            raise self._refusal(start + error.pos, f"not valid JSON ({error.msg.removesuffix(' at')}){hint}") from None

    def _may_be_lines(self, error: json.JSONDecodeError) -> bool:
        return error.msg == "Extra data" and error.lineno > 1

    def _refusal(self, offset: int, cause: str) -> GecforgeError:
        return GecforgeError(f"{self.origin.name}: line {self.line_at(offset)}: {cause}")


class JsonLines(Json):
    """Each line that is not empty is one JSON value."""

    def strings(self) -> Iterator[Span]:
        for line in re.finditer(r"[^\r\n]+", self.source):
            if not line[0].isspace():
                yield from self._values(*line.span())
