"""gettext's PO files. Every translation is a piece; the header, the originals and the comments are never touched.

polib and Babel give no offsets, and write a file anew, so the few rules of its grammar are here.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Self

from gecforge.checking.documents.document import Origin
from gecforge.checking.documents.passages import OBJECT, Passage
from gecforge.checking.documents.strings import (
    BETWEEN_VARIANTS,
    PLACEHOLDER,
    SIGNS,
    Span,
    StringsDocument,
    syntax_pattern,
)
from gecforge.pipelines.text.markup import LATIN
from gecforge.schemas.exceptions import GecforgeError

_COMMENTS = re.compile(r"(?:\s++|#[^\r\n]*+)*+")  # Obsolete entries are comments too.
_LITERALS = r'(?:"(?:[^"\\\r\n]++|\\.)*+"\s*+)++'
_STATEMENT = re.compile(
    rf"(domain|msgctxt|msgid_plural|msgid|msgstr\s*+\[|msgstr)(?:(?<=\[)[\s\d]++\])?\s*+({_LITERALS})"
)
_NEW_ENTRY = ("domain", "msgctxt", "msgid", "the end")
_MAY_FOLLOW = {
    "domain": _NEW_ENTRY,
    "msgctxt": ("msgid",),
    "msgid": ("msgid_plural", "msgstr"),
    "msgid_plural": ("msgstr[",),
    "msgstr": _NEW_ENTRY,
    "msgstr[": ("msgstr[", *_NEW_ENTRY),
}

_BYTE = r"\\[0-7]{1,3}|\\x[0-9a-fA-F]++"
_QUOTES = r'\A"|"\s*+(?:"|\Z)'  # around a string, and between two of its lines
_ESCAPE = re.compile(rf"(?P<byte>{_BYTE})|\\(?P<letter>.)|{_QUOTES}")
_CHARACTERS = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))

# Chinese adds the key in brackets. Within a word, the marker may as well be part of a name, so that word is an object.
_ACCELERATOR = rf"\([_&][A-Za-z0-9]\)|(?<!\w)[_&](?=[{LATIN}]++(?![_&;]))"
_WORD_WITH_MARKER = rf"(?<![{LATIN}])[{LATIN}]++(?:(?:_++|&(?![#a-zA-Z0-9]++;))[{LATIN}]++)++"


class _Translation(NamedTuple):
    span: Span  # with its quotes
    is_header: bool


def _translations(source: str, name: str) -> Iterator[_Translation]:
    """Give each msgstr, and refuse what the grammar does not allow."""
    previous = "domain"
    is_header = False
    at = 0
    while previous != "the end":
        at = _COMMENTS.match(source, at).end()  # type: ignore[union-attr]  # It matches the empty string too.
        statement = _STATEMENT.match(source, at)
        keyword = "".join(statement[1].split()) if statement else "the end"
        if keyword not in _MAY_FOLLOW[previous] or (not statement and at < len(source)):
            line = source.count("\n", 0, at) + 1
            expected = "msgid" if "msgid" in _MAY_FOLLOW[previous] else "msgstr[0]" if "_" in previous else "msgstr"
            raise GecforgeError(f"{name}: line {line}: not a valid PO file; expected {expected} and a quoted string")
        if statement:
            at = statement.end()
            if keyword == "msgid":
                is_header = previous != "msgctxt" and not _unescaped(statement[2])
            elif keyword.startswith("msgstr"):
                yield _Translation(Span(*statement.span(2)), is_header)
        previous = keyword


def _character_of(escape: re.Match[str]) -> str:
    if escape["byte"] or escape["letter"]:
        return _CHARACTERS.get(escape["letter"], OBJECT)
    return ""


def _unescaped(literals: str) -> str:
    return _ESCAPE.sub(_character_of, literals)


def _charset_of(data: bytes) -> str | None:
    """Read the header, which is ASCII where it matters. A template has the word CHARSET there."""
    source = data.decode("latin-1")
    with suppress(GecforgeError):  # The fault is reported when the file has been decoded.
        for (start, end), is_header in _translations(source, ""):
            if is_header:
                named = re.search(r"charset=(?!CHARSET)([^\s;]+)", _unescaped(source[start:end]))
                return named[1] if named else None
    return None


class Po(StringsDocument):
    """A string's span takes in all of its lines, with their quotes."""

    SYNTAX = syntax_pattern(objects=f"{PLACEHOLDER}|{_WORD_WITH_MARKER}", ends=BETWEEN_VARIANTS, hidden=_ACCELERATOR)
    COLUMN_GAP = 2  # as in the help of a command

    @classmethod
    def read(cls, data: bytes, origin: Origin) -> Self:
        """The header's charset overrides the origin's encoding."""
        charset = _charset_of(data) or origin.encoding
        try:
            codecs.lookup(charset)
        except LookupError:
            raise GecforgeError(f"{origin.name}: the charset {charset!r} is unknown; convert it with msgconv") from None
        return super().read(data, origin._replace(encoding=charset))

    def strings(self) -> Iterator[Span]:
        return (span for span, is_header in _translations(self.source, self.origin.name) if not is_header)

    def escapes_in(self, spelling: str) -> Iterator[tuple[re.Match[str], str]]:
        for escape in _ESCAPE.finditer(spelling):
            yield escape, _character_of(escape)

    def escaped(self, passage: Passage, text: str) -> str:
        return re.sub(r'["\\]', r"\\\g<0>", super().escaped(passage, text))

    def may_become(self, old: str, new: str) -> bool:
        # printf reads "% d" as a directive too, and Lisp reads "~a" as one.
        old_signs, new_signs = (re.findall(rf"(?:% *+|~)\S?|{SIGNS}", self.text_of(each)) for each in (old, new))
        has_same_bytes = re.findall(_BYTE, old) == re.findall(_BYTE, new)  # A letter could lengthen \x1b.
        return old_signs == new_signs and has_same_bytes and super().may_become(old, new)
