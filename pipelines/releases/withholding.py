"""Rows without their text: a sentence's hash and origin, and the errors that were made in it. And the way back."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.rows import Edits, Layout, lists
from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.batch import Text, arrow, numbers, offsets_of, ranges
from gecforge.schemas.rows import EDIT, ORIGIN

# `row` is its place in the whole shard. `errors` turn the clean sentence into the wrong one.
WITHHELD = pa.schema(
    [("row", pa.int64()), ("id", pa.string()), ("hash", pa.int64()), ("errors", pa.list_(EDIT))]
    + [(name, pa.string()) for name in ORIGIN],
    metadata={"gecforge": '{"format_version": 1}'},
)


def _undone(texts: Text, edits: pa.ListArray) -> tuple[Text, Edits]:
    """The texts with their edits made, and the edits that lead back."""
    flat, offsets = edits.flatten(), numbers(edits.offsets)
    offsets -= offsets[0]
    rows = np.repeat(np.arange(texts.size), np.diff(offsets))
    starts, ends = (numbers(flat.field(name)) + texts.starts[rows] for name in ("start", "end"))
    if ((starts < texts.starts[rows]) | (ends < starts) | (ends > texts.ends[rows])).any() or (
        starts[1:] < ends[:-1]
    ).any():
        raise ValueError("an edit lies outside its sentence")
    both = texts.joined(Text.from_arrow(flat.field("replacement")))
    # Each row is a kept piece, and for each edit its replacement and another kept piece.
    firsts, replaced = 2 * offsets + np.arange(len(offsets)), 2 * np.arange(len(rows)) + rows + 1
    begin, finish = np.empty((2, firsts[-1]), np.int32)
    begin[firsts[:-1]], finish[firsts[1:] - 1] = texts.starts, texts.ends
    finish[replaced - 1], begin[replaced + 1] = starts, ends
    begin[replaced], finish[replaced] = both.starts[texts.size :], both.ends[texts.size :]
    bounds = offsets_of(finish - begin)
    chars = both.chars[ranges(begin, finish)]
    bases, originals = bounds[firsts[rows]], Text(texts.chars, starts, ends)
    back = Edits(offsets, bounds[replaced] - bases, bounds[replaced + 1] - bases, originals, np.empty(0, np.int32))
    return Text.packed(chars, bounds[firsts]), back


def withheld(rows: pa.Table, places: np.ndarray) -> pa.Table:
    edits = rows["edits"].combine_chunks()
    targets, back = _undone(Text.from_arrow(rows["text"]), edits)
    fields = [arrow(back.starts), arrow(back.ends), back.replacements.to_arrow(), *edits.flatten().flatten()[3:]]
    errors = lists(back.offsets, pa.StructArray.from_arrays(fields, fields=list(EDIT)))
    columns = [
        arrow(places.astype(np.int64)),
        rows["id"],
        arrow(targets.hashes()),
        errors,
        *(rows[name] for name in ORIGIN),
    ]
    return pa.Table.from_arrays(columns, schema=WITHHELD)


def restored(spoken: Language, stubs: pa.Table, sentences: pa.Array) -> pa.Table:
    errors = stubs["errors"].combine_chunks()
    texts, edits = _undone(Text.from_arrow(sentences), errors)
    named = list(zip(*(errors.flatten().field(name).to_pylist() for name in ("type", "rule")), strict=True))
    rules = {rule: number for number, rule in enumerate(dict.fromkeys(named))}
    edits = edits._replace(rules=np.array([rules[rule] for rule in named], np.int32))
    rows = Layout(spoken, list(rules)).table(
        np.zeros(len(stubs), np.int64), texts, sentences, edits, {name: stubs[name] for name in ORIGIN}
    )
    return rows.set_column(0, rows.schema.field(0), stubs["id"])
