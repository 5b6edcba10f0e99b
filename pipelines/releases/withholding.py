"""Stubs, which stand for rows whose text may not go out.

A stub holds the row's place, 32 bits of its sentence's hash, and a sealed record of the errors. The errors cannot go
out in clear: a misspelling gives its word away, a moved phrase gives the phrase, and many variants give the sentence.
So the record is encrypted, and its key is the clean sentence. Who has the sentence can read it, and nobody else.
"""

import json
from hashlib import shake_128
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.shards import mapped
from gecforge.pipelines.generators.rows import lists
from gecforge.pipelines.releases.origins import is_plain_name
from gecforge.pipelines.text.batch import Text, arrow, offsets_of, ranges, to_numpy
from gecforge.pipelines.text.edits import edits_in, inverted
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.licenses import OTHER_TERMS
from gecforge.schemas.rows import CONTEXT, EDIT, ORIGIN, PLACE

STUB_FORMAT = 3
_SEPARATOR = b"\xff"  # between a record's fields; UTF-8 never holds this byte
_PROOF = "\0" * 8  # starts a record, and so shows that the right sentence has opened it
# A record is these fields, and then those of each of its errors.
_FORMAT_2_HEAD = ("proof", "id", "origin_check", "source", "license")
_HEAD = (*_FORMAT_2_HEAD, *PLACE)


class Opened(NamedTuple):
    """What stubs say, once their sentences are known."""

    ids: pa.Array
    errors: pa.ListArray  # the edits that turn the clean sentence into the wrong one
    origin: dict[str, pa.Array]  # the columns that the stubs know; null where they do not
    origin_checks: np.ndarray
    place: dict[str, pa.Array]  # the PLACE columns; none before format 3


def hints_of(hashes: np.ndarray) -> np.ndarray:
    """The upper half of each hash: enough to find a sentence by, and too little to work back from."""
    return hashes >> 32


def origin_checks(origin: pa.Table) -> np.ndarray:
    """A number for each row's document and address, which tells apart the documents that share a sentence."""
    documents, urls = (Text.from_arrow(origin[name].fill_null("")).hashes() for name in ("document", "url"))
    return hints_of(mixed(documents, urls))


def _joined(fields: list[pa.Array]) -> pa.Array:
    as_bytes = (field.cast(pa.string()).cast(pa.binary()) for field in fields)
    return pc.binary_join_element_wise(*as_bytes, _SEPARATOR, null_handling="replace")


def _ciphered(records: pa.Array, sentences: pa.Array, places: pa.Array, salt: str) -> pa.Array:
    """Seal the records, or open them: each is XORed with SHAKE128 of the salt, its row's place and its sentence."""
    _, offset_buffer, data = records.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(records) + 1, 4 * records.offset)
    keys = _joined([pa.repeat(salt, len(records)), places, sentences]).to_pylist()
    lengths = np.diff(offsets).tolist()
    stream = b"".join([shake_128(key).digest(length) for key, length in zip(keys, lengths, strict=True)])
    result = np.frombuffer(data or b"", np.uint8, len(stream), offsets[0]) ^ np.frombuffer(stream, np.uint8)
    buffers = [None, pa.py_buffer(offsets - offsets[0]), pa.py_buffer(result)]
    return pa.Array.from_buffers(pa.binary(), len(records), buffers)


def stubs_for(rows: pa.Table, places: np.ndarray, salt: str, dataset_format: int) -> pa.Table:
    """The stubs of rows that stand at these places of their shard. Their tokens and labels are not needed.

    Each shard must have a salt of its own. The dataset's format says how its text was cut.
    """
    # Two formats of one record under the same key would give each other away.
    salt = f"{STUB_FORMAT}-{salt}"
    edits = rows["edits"].combine_chunks()
    sentences, errors = inverted(Text.from_arrow(rows["text"]), edits_in(edits))
    names = [edits.flatten().field(name) for name in ("type", "rule")]
    fields = [arrow(errors.starts), arrow(errors.ends), errors.replacements.to_arrow(), *names]
    error_fields = lists(errors.offsets, _joined(fields))
    head = [
        pa.repeat(_PROOF, len(rows)),
        rows["id"].combine_chunks(),
        arrow(origin_checks(rows)),
        # The holder of one sentence has no right to anything longer or stranger than a name.
        mapped(rows["source"], lambda name: name if is_plain_name(name) else None),
        mapped(rows["license"], lambda name: name if is_plain_name(name) else OTHER_TERMS),
        *(rows[name].combine_chunks() for name in PLACE),
    ]
    records = pc.binary_join_element_wise(_joined(head), pc.binary_join(error_fields, _SEPARATOR), _SEPARATOR)
    row_numbers = arrow(places.astype(np.int64))
    hints = arrow(hints_of(sentences.hashes()).astype(np.int32))
    sealed = _ciphered(records, rows["target"].combine_chunks(), row_numbers, salt)
    header = {"format_version": STUB_FORMAT, "salt": salt, "dataset_format": dataset_format}
    return pa.table({"row": row_numbers, "hint": hints, "sealed": sealed}, metadata={"gecforge": json.dumps(header)})


def _header(schema: pa.Schema) -> dict[str, str | int]:
    header = json.loads((schema.metadata or {}).get(b"gecforge", "{}"))
    if header.get("format_version") not in range(1, STUB_FORMAT + 1):
        raise ValueError("its format is unknown; upgrade gecforge")
    return header


def dataset_format_of(stubs: pa.Table) -> int:
    """The format of the dataset whose rows they stand for."""
    header = _header(stubs.schema)
    return int(header.get("dataset_format", header["format_version"]))


def stub_hints(stubs: pa.Table) -> np.ndarray:
    """`hints_of` each stub's sentence."""
    if _header(stubs.schema)["format_version"] == 1:
        return hints_of(to_numpy(stubs["hash"]))
    return to_numpy(stubs["hint"]).astype(np.int64)


def open_stubs(stubs: pa.Table, sentences: pa.Array) -> tuple[np.ndarray, Opened]:
    """Try one sentence on each stub. Gives the indices of the stubs that it opened, and what those say."""
    header = _header(stubs.schema)
    if header["format_version"] == 1:
        return _open_unsealed(stubs, sentences)
    sealed = stubs["sealed"].combine_chunks()
    records = _ciphered(sealed, sentences, stubs["row"].combine_chunks(), str(header["salt"]))
    indices = to_numpy(pc.indices_nonzero(pc.starts_with(records, _PROOF))).astype(np.int64)
    head_names = _FORMAT_2_HEAD if header["format_version"] == 2 else _HEAD
    return indices, _parsed(records.take(arrow(indices)), head_names)


def _open_unsealed(stubs: pa.Table, sentences: pa.Array) -> tuple[np.ndarray, Opened]:
    """A stub of format 1 holds its sentence's whole hash, and its id, errors and origin in clear."""
    indices = np.flatnonzero(Text.from_arrow(sentences).hashes() == to_numpy(stubs["hash"]))
    found = stubs.take(arrow(indices))
    origin = {name: found[name].combine_chunks() for name in ORIGIN if name in found.column_names}
    errors = found["errors"].combine_chunks()
    return indices, Opened(found["id"].combine_chunks(), errors, origin, origin_checks(found), place={})


def _null_if_empty(field: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(field, ""), None, field)


def _parsed(records: pa.Array, head_names: tuple[str, ...]) -> Opened:
    split = pc.split_pattern(records, _SEPARATOR)
    fields = split.flatten().cast(pa.string())
    bounds = to_numpy(split.offsets)
    error_counts = (np.diff(bounds) - len(head_names)) // len(EDIT)
    if (error_counts < 0).any():
        raise ValueError("a record is cut short")
    head = {name: fields.take(arrow(bounds[:-1] + at)) for at, name in enumerate(head_names)}

    first_fields = bounds[:-1] + len(head_names)
    error_starts = ranges(first_fields, first_fields + error_counts * len(EDIT))[:: len(EDIT)]
    error_fields = [fields.take(arrow(error_starts + at)).cast(field.type) for at, field in enumerate(EDIT)]
    errors = lists(offsets_of(error_counts), pa.StructArray.from_arrays(error_fields, fields=list(EDIT)))
    origin = {name: _null_if_empty(head[name]) for name in ("source", "license")}
    place = {name: _null_if_empty(head[name]).cast(CONTEXT.field(name).type) for name in PLACE if name in head}
    checks = to_numpy(head["origin_check"].cast(pa.int64()))
    return Opened(head["id"], errors, origin, checks, place)
