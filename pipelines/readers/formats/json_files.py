"""JSON Lines, and files that are one whole JSON document."""

import codecs
from collections.abc import Iterator
from typing import Any

import orjson

from gecforge.pipelines.readers.columns import TEXT, Fields, Record, broken
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import column_name
from gecforge.schemas.exceptions import GecforgeError

# Lists of objects that are part of one record: the labels of VSEC, Viwiki-spelling, YACLC and our own rows.
_PARTS_OF_A_RECORD = ("annotations", "mistakes", "sentence_annos", "edits")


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


def items_in(document: Any) -> list[Any] | None:
    """The records that a JSON document holds, or None if it is one record itself."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    values = list(document.values())
    if not values or any(part in document for part in _PARTS_OF_A_RECORD):
        return None
    if all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in values[0]):  # as pandas saves a table: by column, then by row
            return [{name: column.get(row) for name, column in document.items()} for row in values[0]]
        return [{"id": key} | value for key, value in document.items()]  # as FCGEC has them
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1 and not any(isinstance(document.get(name), str) for name in (TEXT, "source", "sentence")):
        return lists[0]  # {"version": 2, "data": [...]}
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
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
