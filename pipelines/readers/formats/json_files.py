"""JSON Lines, and files that are one whole JSON document."""

import codecs
from collections.abc import Iterator
from typing import Any

import orjson

from gecforge.pipelines.readers.columns import TEXT, Fields, Record, broken
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import column_name
from gecforge.schemas.exceptions import GecforgeError

# Lists that are part of one record: the labels of VSEC, Viwiki-spelling, YACLC and our own rows, and a tagger's tokens.
_PARTS_OF_A_RECORD = ("annotations", "mistakes", "sentence_annos", "edits", "tokens")


def _fields(item: dict[str, Any]) -> Fields:
    return {column_name(key): value for key, value in item.items()}


def parsed_line(line: bytes) -> Fields:
    """One line of JSON Lines."""
    try:
        item = orjson.loads(line.removeprefix(codecs.BOM_UTF8))  # files that were joined keep their marks
    except orjson.JSONDecodeError as error:
        return broken(f"broken JSON ({error.msg}); each line must hold one whole object", line.decode())
    if not isinstance(item, dict):
        return broken("each line must hold one JSON object, in braces", line.decode())
    return _fields(item)


def _keyed_items(document: Fields) -> list[Any] | None:
    """Objects under their ids, as FCGEC has them; or columns of cells under their rows' numbers, as pandas has them."""
    if not all(isinstance(value, dict) for value in document.values()):
        return None
    first = next(iter(document.values()))
    if all(map(str.isdecimal, first)):
        return [{name: column.get(row) for name, column in document.items()} for row in first]
    return [{"id": key} | value for key, value in document.items()]


def _wrapped_items(document: Fields) -> list[Any] | None:
    """{"version": 2, "data": [{...}, {...}]}"""
    lists = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    has_own_text = any(isinstance(document.get(name), str) for name in (TEXT, "source", "sentence"))
    return lists[0] if len(lists) == 1 and not has_own_text else None


def _rows_under_names(document: Fields) -> list[Any] | None:
    """pandas' orient="split": {"columns": [...], "data": [[...], [...]]}"""
    names = document.get("columns")
    rows = document.get("data")
    if not isinstance(names, list) or not isinstance(rows, list):
        return None
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return None
    return [dict(zip(map(str, names), row, strict=True)) for row in rows]


def _column_lists(document: Fields) -> list[Any] | None:
    """{"text": [...], "target": [...]}"""
    columns = list(document.values())
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return None
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def items_in(document: Any) -> list[Any] | None:
    """The records that a JSON document holds, or None if it is one record itself."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if not document or any(part in document for part in _PARTS_OF_A_RECORD):
        return None
    for layout in (_keyed_items, _wrapped_items, _rows_under_names, _column_lists):
        if (items := layout(document)) is not None:
            return items
    return None


def json_records(source: OpenFile) -> Iterator[Record]:
    """The items of a file that is one JSON document."""
    try:
        document = orjson.loads(source.whole_text())
    except orjson.JSONDecodeError as error:
        raise GecforgeError(
            f"{source.name}: line {error.lineno}: broken JSON ({error.msg}); for one object a line, pass --format jsonl"
        ) from None
    items = items_in(document)
    for number, item in enumerate([document] if items is None else items, 1):
        if isinstance(item, dict):
            yield number, _fields(item)
        elif isinstance(item, str):
            yield number, {source.reading.text_column or TEXT: item}
        elif isinstance(item, list):
            yield number, {str(column): value for column, value in enumerate(item, 1)}
        else:
            yield number, broken("expected a JSON object, in braces", item)
