"""Tell a file's format from its first lines and its name. Where they leave a doubt, the user is asked."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import orjson

from gecforge.pipelines.languages.wrapping import has_open_line, is_ragged, is_wrapped
from gecforge.pipelines.readers.formats.json_files import items_in
from gecforge.pipelines.readers.formats.plain_text import LINE_NUMBER
from gecforge.pipelines.readers.formats.subtitles import subtitle_kind, subtitles_refused
from gecforge.pipelines.readers.formats.tables import find_header
from gecforge.pipelines.readers.formats.tokenised import CONLLU_COLUMNS, TOKEN_LABEL, conll_cells
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose
from gecforge.schemas.exceptions import GecforgeError

_BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xml": "wikipedia",
    ".m2": "m2",
    ".conll": "conll",
    ".conllu": "conllu",
}
_PARQUET_MAGIC = b"PAR1\x15"
_JSON_START = re.compile(r'\{\s*("|$)|\[\s*([{"\[]|$)')
_M2_EDIT = re.compile(r"A -?\d+ -?\d+\|\|\|")
_TAG = re.compile(r"</?[A-Za-z?!][^<>]*>")
_STRAY_HTML = re.compile(r"</?(br|p|b|i)\b", re.IGNORECASE)  # left in prose; cleaning drops such sentences
_CGED_SENTENCE = re.compile(r"<(TEXT|SENTENCE|PASSAGE) id\b|<LOCATION>\d", re.IGNORECASE)
_LONGEST_TOKEN = 60  # characters
_LONGEST_TOKEN_LINE = 400


def _share(lines: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(line)) for line in lines) / max(len(lines), 1)


def _parsed(line: str) -> object:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return None


def _json_format(source: OpenFile, lines: list[str]) -> str | None:
    is_named_lines = source.file.suffix in (".jsonl", ".ndjson")
    first = _parsed(lines[0])
    if isinstance(first, dict):
        is_cirrus = list(first) == ["index"]  # Its next line may be too long for the head.
        return "json" if len(lines) == 1 and not is_cirrus and items_in(first) is not None else "jsonl"
    if lines[0] in ("[", "{"):
        return "json"
    has_objects = _share(lines[1:7], lambda line: isinstance(_parsed(line), dict)) >= 0.5
    if is_named_lines or lines[0].startswith("{'") or (has_objects and not lines[0].startswith("[")):
        return "jsonl"  # whose first line is broken
    if _JSON_START.match(lines[0]) and (first or source.file.suffix == ".json" or lines[0].startswith(("[{", '{"'))):
        return "json"
    return None


def _markup_format(source: OpenFile, lines: list[str]) -> str | None:
    if not _TAG.match(lines[0]) or _STRAY_HTML.match(lines[0]):
        return None
    if any("<mediawiki" in line or "<page>" in line for line in lines):
        return "wikipedia"
    if any(map(_CGED_SENTENCE.search, lines)):
        return "cged"
    if source.purpose is Purpose.ALL_TEXT:
        return "text"  # A test set's sentences are found inside any tags.
    if lines[0].startswith("<doc id="):
        return "wikiextractor"
    if source.file.suffix != ".xml" and _share(lines, _TAG.match) >= 0.3:
        raise GecforgeError(
            f"{source.name}: markup of an unknown kind ({lines[0]:.40}); take the text out of it, "
            "or name its format with --format"
        )
    return None


def _subtitle_format(source: OpenFile, lines: list[str]) -> str | None:
    kind = subtitle_kind(lines)
    if kind and source.purpose is Purpose.CLEAN_TEXT:
        raise subtitles_refused(source.name, kind)
    return "text" if kind and source.purpose is Purpose.ALL_TEXT else None


def _is_m2(source: OpenFile, lines: list[str]) -> bool:
    has_only_sentences = len(lines) > 1 and all(line.startswith("S ") and "\t" not in line for line in lines)
    is_named_m2 = ".m2." in source.file.name.lower() and lines[0].startswith("S ")  # as gold.m2.char is
    return has_only_sentences or is_named_m2 or any(map(_M2_EDIT.match, lines))


def _tokenised_format(source: OpenFile, lines: list[str]) -> str | None:
    """M2, or a format with a token on each line."""
    if _is_m2(source, lines):
        return "m2"
    if max(map(len, lines)) > _LONGEST_TOKEN_LINE and not lines[0].startswith("#"):
        return None
    rows = [cells for line in lines if (cells := conll_cells(line))]
    if not rows or any(len(cells[0]) > _LONGEST_TOKEN for cells in rows):
        return None
    is_treebank = all(len(cells) == CONLLU_COLUMNS and len(cells[1]) <= _LONGEST_TOKEN for cells in rows)
    if is_treebank and rows[0][0].startswith("1") and any("_" in cells for cells in rows):
        return "conllu"
    is_labelled = all(len(cells) > 1 and TOKEN_LABEL.fullmatch(cells[-1]) for cells in rows)
    return "conll" if is_labelled and len(rows) > 1 else None


def _plain_format(source: OpenFile, lines: list[str]) -> str:
    """Tell the format of a file whose name says nothing."""
    if _share(lines, lambda line: "\t" in line) >= 0.5:
        return "tsv"
    header = find_header(source)
    if (header and len(header.names) > 1) or source.reading.target_columns:
        return "csv"
    numbers = [int(prefix[1]) for line in lines if (prefix := LINE_NUMBER.match(line))]
    if len(numbers) > 1 and len(numbers) >= 0.9 * len(lines):
        if all(later == earlier + 1 for earlier, later in pairwise(numbers)):
            return "numbered"
        if len(numbers) > 2 and source.purpose is Purpose.CLEAN_TEXT:
            raise GecforgeError(
                f"{source.name}: its lines start with numbers; pass --format numbered if those are ids, "
                "or --format text if they belong to the sentences"
            )
        if source.purpose is Purpose.ALL_TEXT:
            return "text"  # Joining its lines would put their numbers inside the sentences.
    is_in_doubt = source.purpose is Purpose.CLEAN_TEXT and (has_open_line(source.head) or is_ragged(source.head))
    return "paragraphs" if is_in_doubt or is_wrapped(source.head) else "text"


def detect(source: OpenFile) -> str:
    """A key of FORMATS. What a file holds counts for more than its name."""
    if source.file.is_parquet or source.first_block.startswith(_PARQUET_MAGIC):
        return "parquet"
    lines = [line.strip() for line in source.head if line.strip()]
    by_suffix = _BY_SUFFIX.get(source.file.suffix)
    if not lines:
        return by_suffix or "text"
    for format_by_content in (_json_format, _subtitle_format, _markup_format, _tokenised_format):
        if name := format_by_content(source, lines):
            return name
    return by_suffix or _plain_format(source, lines)
