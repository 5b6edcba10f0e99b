"""`gecforge.export`: a dataset's rows as M2, CoNLL, parallel TSV or JSON Lines."""

from collections.abc import Callable, Iterator

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.token_edits import token_edits
from gecforge.pipelines.dataset.viewing import label_names, named_rows
from gecforge.pipelines.generators.rows import lists
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.text.batch import Text, Tokens, arrow, numbers, offsets_of
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import NOTHING
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike

_BREAKS = r"[\t-\r\x1c-\x1e\x{85}\x{2028}\x{2029}]"


def _scalar(text: str) -> pa.Scalar:
    """`pyarrow.scalar` would import pandas."""
    return Text.of([text]).to_arrow()[0]


def _each(*parts: pa.Array | str) -> pa.Array:
    """The parts of each row, one after another."""
    return pc.binary_join_element_wise(*(_scalar(own) if isinstance(own, str) else own for own in (*parts, "")))


def _grouped(offsets: np.ndarray, items: pa.Array, between: str = "") -> pa.Array:
    return pc.binary_join(lists(offsets, items), _scalar(between))


def _whole(records: pa.Array) -> str:
    return str(_grouped(offsets_of(np.array([len(records)])), records)[0].as_py())


def _spaced(tokens: Tokens) -> pa.Array:
    return _grouped(tokens.offsets, tokens.spans.to_arrow(), " ")


def _m2(spoken: Language, rows: pa.Table) -> str:
    wrong, edits = token_edits(spoken, rows)
    # A space keeps a token that is a bar apart from the bars between the fields.
    corrections = pc.replace_substring_regex(_spaced(edits.corrections), r"^\||\|$", r" \0 ")
    corrections = pc.replace_substring_regex(corrections, "^$", NOTHING, max_replacements=1)
    start, end = (arrow(own).cast(pa.string()) for own in (edits.starts, edits.ends))
    ending = f"|||REQUIRED|||{NOTHING}|||0\n"
    lines = _grouped(edits.offsets, _each("A ", start, " ", end, "|||", edits.types, "|||", corrections, ending))
    lines = pc.if_else(pc.equal(lines, _scalar("")), _scalar(f"A -1 -1|||noop|||{NOTHING}{ending}"), lines)
    return _whole(_each("S ", _spaced(wrong), "\n", lines, "\n"))


def _conll(spoken: Language, rows: pa.Table) -> str:
    tokens, labels = (rows[name].combine_chunks() for name in ("tokens", "labels"))
    names = Text.of(label_names(rows)).to_arrow().take(labels.flatten())
    lines = _each(tokens.flatten(), "\t", names, "\n")
    return _whole(_each(_grouped(offsets_of(numbers(tokens.value_lengths())), lines), "\n"))


def _cells(column: pa.ChunkedArray) -> pa.Array:
    """After a space, neither a formula's first sign nor a quotation mark means anything to a spreadsheet."""
    cells = pc.replace_substring_regex(column.combine_chunks(), _BREAKS, " ")
    return pc.if_else(pc.match_substring_regex(cells, '^[-=+@"]'), _each(" ", cells), cells)


def _tsv(spoken: Language, rows: pa.Table) -> str:
    return _whole(_each(_cells(rows["text"]), "\t", _cells(rows["target"]), "\n"))


def _jsonl(spoken: Language, rows: pa.Table) -> str:
    return "".join(orjson.dumps(row).decode() + "\n" for row in named_rows(rows))


# Each format's writer, and the columns that it reads.
FORMATS: dict[str, tuple[Callable[[Language, pa.Table], str], list[str] | None]] = {
    "m2": (_m2, ["text", "target", "edits"]),
    "conll": (_conll, ["tokens", "labels"]),
    "tsv": (_tsv, ["text", "target"]),
    "jsonl": (_jsonl, None),
}


def export(folder: PathLike, format: str, split: str | None = None) -> Iterator[str]:
    """The text of one split, by default the first, in runs of whole records: `file.writelines(export(...))`."""
    if format.lower() not in FORMATS:
        raise GecforgeError(f"unknown format {format!r}; choose from: {', '.join(FORMATS)}")
    dataset, (written, columns) = Dataset(folder), FORMATS[format.lower()]
    shards, spoken = dataset.shards(split), language(dataset.manifest.lang)
    for shard in shards:
        with dataset.opened(shard):
            pass  # A missing shard is found before any text is written.
    return (written(spoken, rows) for shard in shards for rows in dataset.tables(shard, 2048, columns))
