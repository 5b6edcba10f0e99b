"""`gecforge.export`: a dataset's rows as M2, CoNLL, parallel TSV or JSON Lines."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import orjson
import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.languages.text import Text
from gecforge.pipelines.viewing import named_rows
from gecforge.schemas.dataset import Dataset
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.m2 import Annotated, TokenEdit, m2_block
from gecforge.schemas.paths import PathLike

_BREAKS = re.compile(r"[\t\n-\r\x1c-\x1e\x85\u2028\u2029]")
Tokenized = tuple[list[str], list[int], list[int]]  # the tokens, their starts and their ends


def _tokenized(spoken: Language, column: pa.ChunkedArray) -> Iterator[Tokenized]:
    text = Text.from_arrow(column)
    spans, offsets = spoken.tokenize(text)
    bases = text.starts.repeat(offsets[1:] - offsets[:-1])
    tokens, starts, ends = spans.to_strings(), (spans.starts - bases).tolist(), (spans.ends - bases).tolist()
    return ((tokens[a:b], starts[a:b], ends[a:b]) for a, b in pairwise(offsets.tolist()))


def _covered(side: Tokenized, start: int, end: int) -> tuple[int, int]:
    return bisect_right(side[2], start), max(bisect_left(side[1], end), bisect_right(side[2], start))


def _annotated(edits: list[dict[str, Any]], wrong: Tokenized, right: Tokenized) -> Annotated:
    found, shift = [], 0
    for edit in edits:
        start = edit["start"] + shift
        first, last = _covered(right, start, start + len(edit["replacement"]))
        found.append(TokenEdit(*_covered(wrong, edit["start"], edit["end"]), edit["type"], [right[0][first:last]]))
        shift += len(edit["replacement"]) - (edit["end"] - edit["start"])
    if Annotated(wrong[0], []).corrected(found) != right[0]:
        # An error changed how its neighbours are cut, so the tokens are aligned afresh.
        found = [
            TokenEdit(start, end, min(found, key=lambda own: abs(own.start - start)).type, [right[0][first:last]])
            for tag, start, end, first, last in Levenshtein.opcodes(wrong[0], right[0]).as_list()
            if tag != "equal"
        ]
    return Annotated(wrong[0], [found])


def _m2(spoken: Language, rows: pa.Table) -> Iterator[str]:
    sides = (_tokenized(spoken, rows[name]) for name in ("text", "target"))
    return map(m2_block, map(_annotated, rows["edits"].to_pylist(), *sides))


def _conll(spoken: Language, rows: pa.Table) -> Iterator[str]:
    for row in named_rows(rows.select(["tokens", "labels"])):
        yield "".join(map("{}\t{}\n".format, row["tokens"], row["labels"])) + "\n"


def _cell(text: str) -> str:
    """After a space, neither a formula's first sign nor a quotation mark means anything to a spreadsheet."""
    return " " * text.startswith(tuple('=+-@"')) + _BREAKS.sub(" ", text)


def _tsv(spoken: Language, rows: pa.Table) -> Iterator[str]:
    return map("{}\t{}\n".format, *(map(_cell, rows[name].to_pylist()) for name in ("text", "target")))


def _jsonl(spoken: Language, rows: pa.Table) -> Iterator[str]:
    return (orjson.dumps(row).decode() + "\n" for row in named_rows(rows))


FORMATS: dict[str, Callable[[Language, pa.Table], Iterator[str]]] = {
    "m2": _m2,
    "conll": _conll,
    "tsv": _tsv,
    "jsonl": _jsonl,
}


def export(folder: PathLike, format: str, split: str | None = None) -> Iterator[str]:
    """The text of one split, by default the first, in runs of whole records: `file.writelines(export(...))`."""
    if format.lower() not in FORMATS:
        raise GecforgeError(f"unknown format {format!r}; choose from: {', '.join(FORMATS)}")
    dataset = Dataset(folder)
    shards, spoken = dataset.shards(split), language(dataset.manifest.lang)
    for shard in shards:
        with dataset.opened(shard):
            pass  # A missing shard is found before any text is written.
    return ("".join(FORMATS[format.lower()](spoken, rows)) for shard in shards for rows in dataset.tables(shard))
