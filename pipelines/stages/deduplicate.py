"""Bring the copies of each sentence together, and keep one. What is left is the cleaned corpus."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.spill import Piece
from gecforge.pipelines.text.batch import Text, arrow, numbers
from gecforge.pipelines.text.tally import Tally
from gecforge.storage.parcels import spill

SENTENCES = "sentences"
_RUN_BYTES = 16 << 20


class Group(NamedTuple):
    """Pieces that are worked on together."""

    name: str
    pieces: Sequence[Piece]

    def table(self) -> pa.Table:
        return pa.concat_tables(parcel.read() for piece in self.pieces for parcel in piece.parcels.values())

    def tally(self) -> Tally:
        return Tally.total(piece.tally for piece in self.pieces)


def distinct(table: pa.Table, tally: Tally) -> pa.Table:
    """In the order of templates. The copy with the highest draw stays: whatever the shares, training text wins."""
    templates, hashes, draws, ties = (numbers(table[name]) for name in ("template", "hash", "draw", "tie"))
    order = np.lexsort((ties, -draws, hashes, templates))
    is_first = np.ones(len(order), np.bool_)
    is_first[1:] = hashes[order[1:]] != hashes[order[:-1]]
    tally.drop("duplicate", Text.from_arrow(table["sentence"].take(arrow(order[~is_first]))))
    return table.take(arrow(order[is_first]))


def addressed(job: Job, name: str, table: pa.Table, tally: Tally, together: int) -> Piece:
    """Spill distinct sentences by partition, `together` partitions to a parcel.

    Partitions are ranges of templates, so their number does not change the order of the whole.
    """
    addresses = (((numbers(table["template"]) >> 32) + 2**31) * job.partitions >> 32) // together
    filled, starts, sizes = (array.tolist() for array in np.unique(addresses, return_index=True, return_counts=True))
    parcels = spill(map(table.slice, starts, sizes), job.file(f"spill/{name}"))
    return Piece(name, {f"{address:08}": parcel for address, parcel in zip(filled, parcels, strict=True)}, tally)


def posted(piece: Piece) -> Iterator[tuple[str, Piece]]:
    """Each parcel under its address. The counts travel with the first, or alone."""
    tally = piece.tally
    for address in piece.parcels or [f"{0:08}"]:
        yield address, Piece(piece.name, {address: piece.parcels[address]} if piece.parcels else {}, tally)
        tally = Tally()


def runs_of(bucket: Group) -> Iterator[Group]:
    """Parts of a bucket that each fit in memory."""
    sizes = np.cumsum([sum(parcel.length for parcel in piece.parcels.values()) for piece in bucket.pieces])
    starts = np.unique(sizes // _RUN_BYTES, return_index=True)[1].tolist()
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        yield Group(f"{bucket.name}-{start}", bucket.pieces[start:end])


def regroup(job: Job, run: Group) -> Piece:
    tally = run.tally()
    if not any(piece.parcels for piece in run.pieces):
        return Piece(run.name, {}, tally)
    return addressed(job, run.name, distinct(run.table(), tally), tally, 1)


def deduplicate(job: Job, partition: Group) -> Piece:
    tally, kept = partition.tally(), list[pa.Table]()
    # A run at a time, since the copies of one sentence all come here.
    for run in runs_of(partition):
        if any(piece.parcels for piece in run.pieces):
            kept = [distinct(pa.concat_tables([*kept, run.table()]), tally)]
    tables = [table.drop_columns(["hash", "tie"]).combine_chunks() for table in kept]
    parcels = spill(tables, job.corpus / partition.name, "lz4")
    return Piece(partition.name, {SENTENCES: parcels[0]} if parcels else {}, tally)
