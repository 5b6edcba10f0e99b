"""A .docx file is a ZIP archive of XML parts, which name each other in lists of relationships."""

import io
import posixpath
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import TypeAlias
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lxml import etree

from gecforge.schemas.exceptions import GecforgeError

LARGEST_UNPACKED = 1 << 30  # bytes, with the pictures
LARGEST_XML = 100 << 20  # bytes, of all the parts that are parsed
DEEPEST_NESTING = 256  # This limit is libxml2's own.

Element: TypeAlias = etree._Element

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")  # how .doc files and encrypted .docx files start
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


class Archive:
    """Reads the parts of one file, within the limits, and writes it again with some of them changed."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._xml_size = 0
        if data.startswith(_COMPOUND_FILE) and _ENCRYPTED_STREAM in data:
            raise self.refusal("an encrypted Word file; save it without a password")
        if data.startswith(_COMPOUND_FILE):
            raise self.refusal("a file of Word 97-2003 (.doc); save it as .docx")
        with self._refusing_damage():
            self._zip = ZipFile(io.BytesIO(data))
        members = self._zip.infolist()
        self._members = {member.filename.lower(): member for member in members}  # Word minds no case in names.
        if sum(member.file_size for member in members) > LARGEST_UNPACKED:
            raise self.refusal(f"unpacks to more than the limit of {LARGEST_UNPACKED >> 20:,} MB")
        if any(member.flag_bits & 1 for member in members):
            raise self.refusal("an encrypted archive; save it without a password")
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise self.refusal("not a Word file (.docx), since Word does not use its kind of compression")

    def refusal(self, cause: str) -> GecforgeError:
        """Make the error that names this file."""
        return GecforgeError(f"{self._name}: {cause}")

    def check(self) -> None:
        """Refuse a damaged part now, rather than when the corrected file is written."""
        with self._refusing_damage():
            if damaged := self._zip.testzip():
                raise self.refusal(f"a damaged Word file: {damaged} cannot be unpacked")

    def related(self, part: str) -> Iterator[tuple[str, str]]:
        """Give the kind and the name of each part that this one refers to. The archive itself has the empty name."""
        folder, file = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing.lower() in self._members:
            for relationship in self.parsed(listing).iterfind("{*}Relationship"):
                if relationship.get("TargetMode") != "External":
                    target = posixpath.normpath(posixpath.join("/", folder, relationship.get("Target", "")))
                    yield posixpath.basename(relationship.get("Type", "")), target.lstrip("/")

    def parsed(self, part: str) -> Element:
        """Parse a part. No entity is expanded, and nothing outside the archive is read."""
        member = self._member(part)
        self._xml_size += member.file_size
        if self._xml_size > LARGEST_XML:
            raise self.refusal(f"its text unpacks to more than the limit of {LARGEST_XML >> 20} MB of XML")
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        try:
            root = etree.fromstring(self._unpacked(member), parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise self.refusal(f"{part} is nested deeper than the limit of {DEEPEST_NESTING} levels") from None
            raise self.refusal(f"a damaged Word file: {part} is not valid XML ({error.msg})") from None
        if root.getroottree().docinfo.doctype:
            raise self.refusal(f"{part} declares a document type, which no Word file does")
        return root

    def with_parts(self, roots: Mapping[str, Element]) -> bytes:
        """Give the archive with these parts in the place of the old ones."""
        changed = {self._member(part).filename: root.getroottree() for part, root in roots.items()}
        data = io.BytesIO()
        with ZipFile(data, "w") as new:
            new.comment = self._zip.comment
            for member in self._zip.infolist():
                if tree := changed.get(member.filename):
                    content = etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True)
                else:
                    content = self._unpacked(member)
                new.writestr(copy(member), content)
        return data.getvalue()

    def _member(self, part: str) -> ZipInfo:
        member = self._members.get(part.lower()) or self._members.get(unquote(part).lower())
        if member is None:
            raise self.refusal(f"a damaged Word file: it lacks {part}")
        return member

    def _unpacked(self, member: ZipInfo) -> bytes:
        """Read no more than the size that the archive states, and that the limits were held against."""
        with self._refusing_damage(), self._zip.open(member) as stream:
            return stream.read(member.file_size)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise self.refusal(f"not a Word file (.docx), or a damaged one ({error})") from None
