"""The first stages: files become chunks, and chunks become sentences that are fit to use."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.spill import Piece
from gecforge.pipelines.generators.rows import hexadecimal
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, KEPT, language
from gecforge.pipelines.readers.documents import BAD_RECORD, documents_of
from gecforge.pipelines.readers.lines import check_growth
from gecforge.pipelines.readers.records import Chunk, chunks_of
from gecforge.pipelines.stages.decontaminate import EXCLUDED, is_excluded
from gecforge.pipelines.stages.deduplicate import addressed, distinct
from gecforge.pipelines.text.batch import Text, arrow
from gecforge.pipelines.text.hashing import chances, mixed
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.documents import HOLE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import ORIGIN
from gecforge.storage.paths import is_remote

_SPLIT_SALT = 7


class Portion(NamedTuple):
    """A chunk of an input, in memory or in storage. After the last comes one without a chunk, to describe the file."""

    input: int
    number: int | None
    stored_bytes: int = 0
    chunk: Chunk | None = None

    @property
    def name(self) -> str:
        return f"{self.input}.{self.number}"


def read(job: Job, inputs: Iterable[int], is_local: bool) -> Iterator[Portion]:
    """On a cluster the chunks go through storage, since a runner may hold all that one file gives in memory."""
    for at in inputs:
        file, options = job.inputs[at], job.reading
        check_growth(file)
        for number, chunk in enumerate(chunks_of(file, options.encoding, options.columns, options.is_tolerant)):
            portion = Portion(at, number, chunk.stored_bytes, chunk if is_local else None)
            if not is_local:
                job.file(f"chunks/{portion.name}").write(chunk.packed())
            yield portion
        yield Portion(at, None)


def check_bad_records(job: Job, tally: Tally) -> None:
    if tally.counts["dropped", BAD_RECORD] > job.bad_records:
        name, number, cause, _, _ = tally.keyed(BAD_RECORD)[-1]
        raise GecforgeError(
            f"{name}: line {int(number)}: {cause}; that is more than the {job.bad_records:,} bad records allowed"
        )


def _described(job: Job, portion: Portion) -> Piece:
    file, tally = job.inputs[portion.input], Tally()
    described = file.described()
    if job.stamps[portion.input] != (file.stamp() if is_remote(file.path) else described.sha256):
        raise GecforgeError(f"{file.path}: changed while it was being read; build again when it is complete")
    tally.add("input", described.name, described.sha256)
    return Piece(portion.name, {}, tally)


def _with_holes(sentences: Text) -> np.ndarray:
    holes = np.flatnonzero(sentences.chars == ord(HOLE))
    return np.searchsorted(holes, sentences.starts) < np.searchsorted(holes, sentences.ends)


def clean(job: Job, portion: Portion) -> Piece:
    if portion.number is None:
        return _described(job, portion)
    spoken, tally = language(job.recipe.lang), Tally()
    chunk = portion.chunk or Chunk.unpacked(job.inputs[portion.input], job.file(f"chunks/{portion.name}").read())
    texts, origins = documents_of(chunk, job.reading, job.recipe.lang, tally)
    check_bad_records(job, tally)
    cleaned = spoken.clean(texts)
    cleaned.reasons[_with_holes(cleaned.sentences)] = len(spoken.DROP_REASONS)
    cleaned.reasons[is_excluded(cleaned.sentences, job.excluded)] = len(spoken.DROP_REASONS) + 1
    for reason, name in enumerate([*spoken.DROP_REASONS, "lost-markup", EXCLUDED]):
        if reason != KEPT:
            tally.drop(name, cleaned.sentences.take(np.flatnonzero(cleaned.reasons == reason)))
    kept = np.flatnonzero(cleaned.reasons == KEPT)
    tally.add("kept", chunk.file.path, count=len(kept))
    tally.add(FOREIGN_TEXT, chunk.file.path, count=tally.counts["dropped", FOREIGN_TEXT])

    # Where a document's lines break must not move it to another split.
    document_hashes = ties = cleaned.documents.hashes(newline=" ")
    for column in origins:
        ties = mixed(ties, column.hashes())
    draws, owners, sentences = chances(document_hashes, _SPLIT_SALT), cleaned.owners[kept], cleaned.sentences.take(kept)
    source, document, url, terms = origins
    named = document.to_arrow() if (document.ends > document.starts).all() else _named(document, document_hashes)
    by_document = [source.to_arrow(nulls=True), named, url.to_arrow(nulls=True), terms.to_arrow(nulls=True)]
    columns = [column.take(arrow(owners)) for column in by_document] + [sentences.to_arrow()]
    columns += map(arrow, (cleaned.templates[kept], sentences.hashes(), draws[owners], ties[owners]))
    table = pa.Table.from_arrays(columns, [*ORIGIN, "sentence", "template", "hash", "draw", "tie"])
    return addressed(job, portion.name, distinct(table, tally), tally, job.bucket_size)


def _named(ids: Text, hashes: np.ndarray) -> pa.Array:
    """A document without an id is named by its hash."""
    own = np.arange(ids.size) + np.where(ids.ends > ids.starts, 0, ids.size)
    return pa.concat_arrays([ids.to_arrow(), hexadecimal(hashes)]).take(arrow(own))
