"""Check a file or standard input, and write its corrected copy.

Plain text is answered as it arrives, and may have any size. Any other format is read whole.
"""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath

from gecforge.checking.documents.document import Origin
from gecforge.checking.documents.formats import check_is_text, format_of, parser_of
from gecforge.checking.documents.plain_text import Lines
from gecforge.checking.proofreader import Checked, Proofreader
from gecforge.pipelines.languages.recognition import language_of, named
from gecforge.pipelines.readers.lines import Decoder
from gecforge.pipelines.readers.streaming import Stream
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.ownership import check_output_file
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of

LARGEST_DOCUMENT = 256 << 20  # bytes of a file that is read whole
_SAMPLE = 400  # passages of each part that show its language
_log = logging.getLogger("gecforge")


def _whole(blocks: Iterable[bytes], name: str) -> bytes:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > LARGEST_DOCUMENT:
            raise GecforgeError(f"{name}: it is over the limit of {LARGEST_DOCUMENT >> 20} MB; split it")
    return bytes(data)


def _whole_lines(text: str) -> str:
    """A carriage return at the very end may be half of a line break."""
    return text[: max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1]


def _in_parts(
    proofreader: Proofreader, parser: type[Lines], blocks: Iterable[bytes], origin: Origin
) -> Iterator[Checked]:
    """Hold back whatever the lines to come could still change."""
    decoder = Decoder(origin.name, origin.encoding)
    text = ""
    for block in chain(blocks, [b""]):
        is_last = not block
        text += decoder.decode(block, is_last)
        if origin.first_line == 1:
            origin = origin._replace(encoding=decoder.encoding, byte_order_mark=decoder.byte_order_mark)
        length = len(text) if is_last else parser.settled_length(_whole_lines(text), origin)
        if length or is_last:
            [checked] = proofreader.check([parser(text[:length], origin._replace(later_text=text[length:]))])
            if is_last or not checked.surroundings.wants_more:
                yield checked
                lines = text.count("\n", 0, length) + text.count("\r", 0, length) - text.count("\r\n", 0, length)
                prose = checked.surroundings.for_next_part()
                origin = origin._replace(first_line=origin.first_line + lines, byte_order_mark="", earlier_prose=prose)
                text = text[length:]
        if len(text) > LONGEST_TEXT:
            cause = f"line {origin.first_line} starts a paragraph over the limit of {LONGEST_TEXT:,} characters"
            raise GecforgeError(f"{origin.name}: {cause}")


def checked_parts(
    proofreader: Proofreader, file: PathLike | None, format: str | None = None, encoding: str = "utf-8"
) -> Iterator[Checked]:
    """Give the parts of a file in order, each with its findings. No path, or "-", means standard input."""
    stream = Stream(file)
    parser = parser_of(format_of(stream.name, stream.suffix, format))
    origin = proofreader.origin._replace(name=stream.name, encoding=encoding)
    blocks = stream.blocks()
    parts: Iterator[Checked]
    if issubclass(parser, Lines):
        start = next(blocks, b"")
        check_is_text(stream.name, start)
        parts = _in_parts(proofreader, parser, chain(filter(None, [start]), blocks), origin)
    else:
        parts = proofreader.check([parser.read(_whole(blocks, stream.name), origin)])
    lang = proofreader.proposer.lang
    seen: set[str | None] = set()
    for checked in parts:
        checked.warn()
        if lang not in seen and (passages := checked.document.passages):
            sample = [passage.text for passage in passages[:: len(passages) // _SAMPLE + 1]]
            seen.add(language_of(sample) if checked.surroundings.has_unread else lang)
        yield checked
    # The model passes over the other language, which must not look like a text without errors.
    if lang not in seen and (other := next(filter(None, seen), None)):
        _log.warning(f"{stream.name}: the text is in {named(other)}, but this model checks only {named(lang)}")


def check_keeps_format(file: PathLike, out: PathLike, format: str | None) -> None:
    """Refuse to write a Word file under another suffix, or anything else under that one: nothing would open it."""
    stream = Stream(file)
    is_word_file = format_of(stream.name, stream.suffix, format) == "docx"
    suffix = PurePath(out).suffix.lower()
    if suffix and (suffix == ".docx") != is_word_file:
        raise GecforgeError(f"{out}: a corrected file keeps its format, so give it the suffix of {stream.name}")


def correct_into(out: PathLike, parts: Iterable[Checked], file: PathLike | None, overwrite: bool) -> int:
    """Write the corrected parts of `file` to `out`, all or nothing. Gives the number of edits."""
    check_output_file(out, overwrite, [file] if file else [])
    written = bytearray()
    edits = 0
    for checked in parts:
        written += checked.document.written(checked.findings)
        edits += sum(finding.is_safe for finding in checked.findings)
    try:
        Place.of(out).resolved().write(written)
    except OSError as error:
        raise GecforgeError(f"{out}: {cause_of(error)}") from None
    return edits
