"""`gecforge.export`: a dataset's rows as M2, CoNLL, TSV, JSON Lines, line-aligned text or conversations."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.arrow_text import (
    concatenated,
    joined,
    json_objects,
    on_one_line,
    scalar,
    truths,
    utf8_of,
)
from gecforge.pipelines.dataset.chat import chat_records, preference_records
from gecforge.pipelines.dataset.shards import with_column
from gecforge.pipelines.dataset.split_rows import BATCH_ROWS, SplitRows
from gecforge.pipelines.dataset.token_edits import TokenEdits, token_edits
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.text.batch import Text, Tokens, arrow, list_offsets
from gecforge.pipelines.text.edits import edits_in
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import NOTHING
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike

_SPREADSHEET_SIGNS = '^[-=+@"]'  # that start a formula or a quotation


def _column(rows: pa.Table, name: str) -> pa.Array:
    return rows[name].combine_chunks()


def _spaced(tokens: Tokens) -> pa.Array:
    return joined(tokens.offsets, tokens.spans.to_arrow(), " ")


def _lines(name: str, split: SplitRows, *, tokenized: bool = False) -> Iterator[pa.Array]:
    for rows in split.batches([name]):
        lines = on_one_line(rows[name])
        if tokenized:
            lines = _spaced(language(split.dataset.manifest.lang).tokenize(Text.from_arrow(lines)))
        yield concatenated(lines, "\n")


def _spreadsheet_cells(rows: pa.Table, name: str) -> pa.Array:
    """After a space, neither a formula's first sign nor a quotation mark means anything to a spreadsheet."""
    cells = on_one_line(rows[name])
    return pc.if_else(pc.match_substring_regex(cells, _SPREADSHEET_SIGNS), concatenated(" ", cells), cells)


def _tsv(split: SplitRows) -> Iterator[pa.Array]:
    for rows in split.batches(["text", "target"]):
        yield concatenated(_spreadsheet_cells(rows, "text"), "\t", _spreadsheet_cells(rows, "target"), "\n")


def _named_labels(rows: pa.Table, split: SplitRows) -> pa.ListArray:
    labels = _column(rows, "labels")
    names = Text.of(split.dataset.manifest.labels).to_arrow().take(labels.flatten())
    return pa.ListArray.from_arrays(arrow(list_offsets(labels)), names)


def _conll(split: SplitRows) -> Iterator[pa.Array]:
    for rows in split.batches(["tokens", "labels"]):
        tokens = _column(rows, "tokens")
        lines = concatenated(tokens.flatten(), "\t", _named_labels(rows, split).flatten(), "\n")
        yield concatenated(joined(list_offsets(tokens), lines), "\n")


def _jsonl(split: SplitRows) -> Iterator[pa.Array]:
    for rows in split.batches():
        named = with_column(rows, "labels", _named_labels(rows, split))
        yield json_objects(rows.column_names, [_column(named, name) for name in rows.column_names], ending="\n")


def _m2_corrections(edits: TokenEdits, row_language: Language) -> pa.Array:
    corrections = _spaced(edits.corrections)
    if pc.any(pc.match_substring(corrections, "||")).as_py():
        raise GecforgeError("a correction holds '||', which parts the fields of M2; choose another format")
    # A space keeps a token that is a bar apart from the bars between the fields.
    corrections = pc.replace_substring_regex(corrections, r"^\||\|$", r" \0 ")
    # Both compare the field as text. For a deletion, ERRANT leaves it empty and ChERRANT writes -NONE-.
    deletion = "" if row_language.IS_SPACED else NOTHING
    return pc.if_else(pc.equal(corrections, scalar("")), scalar(deletion), corrections)


def _m2_records(rows: pa.Table, row_language: Language, annotators: np.ndarray, is_last: np.ndarray) -> pa.Array:
    """Each row's edits. The first annotator of a sentence has its S line before them, and the last an empty line."""
    stored = _column(rows, "edits")
    edits = token_edits(
        row_language.tokenize, Text.from_arrow(rows["text"]), Text.from_arrow(rows["target"]), edits_in(stored)
    )
    types = stored.flatten().field("type").take(arrow(edits.origins))
    endings = concatenated(f"|||REQUIRED|||{NOTHING}|||", arrow(annotators).cast(pa.string()), "\n")
    spans = concatenated(arrow(edits.starts).cast(pa.string()), " ", arrow(edits.ends).cast(pa.string()))
    edit_endings = endings.take(arrow(np.repeat(np.arange(len(rows)), np.diff(edits.offsets))))
    edit_lines = concatenated("A ", spans, "|||", types, "|||", _m2_corrections(edits, row_language), edit_endings)
    noop_lines = concatenated(f"A -1 -1|||noop|||{NOTHING}", endings)
    return concatenated(
        pc.if_else(truths(annotators == 0), concatenated("S ", _spaced(edits.tokens), "\n"), scalar("")),
        pc.if_else(truths(np.diff(edits.offsets) > 0), joined(edits.offsets, edit_lines), noop_lines),
        pc.if_else(truths(is_last), scalar("\n"), scalar("")),
    )


def _first_rows(split: SplitRows) -> np.ndarray:
    """For each row, the first row of its sentence. In an imported dataset, rows with one text are its references."""
    if split.dataset.manifest.recipe is not None:
        return np.arange(sum(shard.rows for shard in split.shards))
    hashes = [Text.from_arrow(rows["text"]).hashes() for rows in split.batches(["text"])]
    _, firsts, sentences = np.unique(np.concatenate([np.empty(0, np.int64), *hashes]), True, True)
    return firsts[sentences]


def _m2(split: SplitRows) -> Iterator[pa.Array]:
    batches = split.batches(["text", "target", "edits"])
    first_rows = _first_rows(split)
    if (np.diff(first_rows) < 0).any():
        # In an older dataset, the references of a sentence may lie apart. It is read whole, to bring them together.
        order = np.argsort(first_rows, kind="stable")
        together = pa.concat_tables(batches).take(arrow(order))
        batches = (together.slice(start, BATCH_ROWS) for start in range(0, len(order), BATCH_ROWS))
        first_rows = first_rows[order]
    annotators = np.arange(len(first_rows)) - np.searchsorted(first_rows, first_rows)
    is_last = np.append(annotators[1:] == 0, True)
    row_language = language(split.dataset.manifest.lang)
    start = 0
    for rows in batches:
        end = start + len(rows)
        yield _m2_records(rows, row_language, annotators[start:end], is_last[start:end])
        start = end


class _Format(NamedTuple):
    """A writer, which gives the records of a split a batch at a time, and the options that it takes."""

    write: Callable[..., Iterator[pa.Array]]
    options: tuple[str, ...] = ()


FORMATS = {
    "m2": _Format(_m2),
    "conll": _Format(_conll),
    "tsv": _Format(_tsv),
    "jsonl": _Format(_jsonl),
    "source": _Format(partial(_lines, "text"), ("tokenized",)),
    "target": _Format(partial(_lines, "target"), ("tokenized",)),
    "chat": _Format(chat_records, ("instruction", "explanations")),
    "preference": _Format(preference_records, ("instruction",)),
}


class Export(Iterator[str]):
    """The text of an export, in runs of whole lines. It can be read once, either so or from `utf8` as bytes."""

    def __init__(self, records: Iterator[pa.Array], counts: Counter[str]) -> None:
        self.utf8 = map(utf8_of, records)
        self.counts = counts  # of the rows read so far; only the format `preference` has any

    def __next__(self) -> str:
        return next(self.utf8).decode()


def _given_options(format: str, **options: Any) -> dict[str, Any]:
    """Return the options that were given, and refuse one that the format does not take."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    for name in given:
        if name not in FORMATS[format].options:
            suited = " or ".join(other for other, each in FORMATS.items() if name in each.options)
            raise GecforgeError(f"--{name} is for --format {suited}, not for {format}")
    return given


def export(
    folder: PathLike,
    format: str,
    split: str | None = None,
    *,
    tokenized: bool = False,
    instruction: str | None = None,
    explanations: str | bool | None = None,
) -> Export:
    """Give the text of one split, by default the first: `file.writelines(export(...))`.

    The keywords are the options of `gecforge export`. `explanations=True` gives them in the language of the text.
    """
    if format.lower() not in FORMATS:
        raise GecforgeError(f"unknown format {format!r}; choose from: {', '.join(FORMATS)}")
    options = _given_options(format.lower(), tokenized=tokenized, instruction=instruction, explanations=explanations)
    rows = SplitRows.of(Dataset(folder), split)
    for shard in rows.shards:
        with rows.dataset.opened(shard):
            pass  # A missing shard is found before any text is written.
    return Export(FORMATS[format.lower()].write(rows, **options), rows.counts)
