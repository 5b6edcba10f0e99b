"""The first stages: documents become sentences in splits, each sentence once."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.exclusion import EXCLUDED, is_excluded
from gecforge.pipelines.job import Job
from gecforge.pipelines.languages.hashing import chances, mixed
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, KEPT, Counts, language
from gecforge.pipelines.languages.text import LONGEST_TEXT, Text, arrow, numbers
from gecforge.pipelines.records import Chunk
from gecforge.pipelines.rows import hexadecimal
from gecforge.pipelines.spill import Parcel, spill
from gecforge.pipelines.tally import Tally
from gecforge.pipelines.wiki.dumps import SKIPPED
from gecforge.schemas.documents import HOLE
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.recipe import Splits
from gecforge.schemas.rows import ORIGIN, SPLITS

_SPLIT_SALT = 7
_COUNT_BATCH = 20_000


class CleanedChunk(NamedTuple):
    parcels: list[tuple[int, Parcel]]  # by partition
    tally: Tally


class Partition(NamedTuple):
    number: int
    sentences: list[Parcel]  # one for each of SPLITS
    counts: Parcel
    tally: Tally


def origin_of(record: dict[str, Any], source: str | None, license: str | None) -> list[str]:
    """The ORIGIN fields of a record; empty where it has none."""
    document = record.get("document", record.get("id"))
    terms = record.get("license") or record.get("licence") or license
    fields = record.get("source") or source, document, record.get("url"), terms
    return ["" if value is None else str(value).strip() for value in fields]


def origin_columns(origins: Sequence[Sequence[str]]) -> list[Text]:
    return [Text.of([origin[at] for origin in origins]) for at in range(len(ORIGIN))]


def _documents(job: Job, chunk: Chunk, tally: Tally) -> tuple[list[str], list[Text]]:
    texts, origins = [], []
    for number, record in chunk.records(job.text_column, job.recipe.lang):
        if SKIPPED in record:
            tally.add("dropped", record[SKIPPED])
            continue
        if job.text_column not in record:
            raise job.columns.missing(chunk.place(number), record)
        text = record[job.text_column]
        if not isinstance(text, str | None):
            raise GecforgeError(f"{chunk.place(number)}: {job.text_column!r} holds {type(text).__name__}, not text")
        if not text or text.isspace():
            tally.add("dropped", "empty-document")
        elif len(text) > LONGEST_TEXT:
            raise GecforgeError(f"{chunk.place(number)}: longer than the limit of {LONGEST_TEXT:,} characters")
        else:
            texts.append(record.pop(job.text_column))
            origins.append(origin_of(record, job.source, job.license))
    tally.add("documents", count=len(texts))
    return texts, origin_columns(origins)


def _splits(document_hashes: np.ndarray, splits: Splits) -> np.ndarray:
    """Test comes first, so that it stays the same when the share of validation changes."""
    draws = chances(document_hashes, _SPLIT_SALT)
    held_out = [draws < splits.test.share, draws < splits.test.share + splits.validation.share]
    return np.select(held_out, [SPLITS.index("test"), SPLITS.index("validation")], SPLITS.index("train"))


def _distinct(templates: np.ndarray, hashes: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest-ranked copy of each sentence, in the order of templates; and the other copies."""
    order = np.lexsort((ranks, hashes, templates))
    is_first = np.ones(len(order), np.bool_)
    is_first[1:] = hashes[order[1:]] != hashes[order[:-1]]
    return order[is_first], order[~is_first]


def _with_holes(sentences: Text) -> np.ndarray:
    holes = np.flatnonzero(sentences.chars == ord(HOLE))
    return np.searchsorted(holes, sentences.starts) < np.searchsorted(holes, sentences.ends)


def clean(job: Job, chunk: Chunk) -> CleanedChunk:
    spoken, tally = language(job.recipe.lang), Tally()
    texts, origins = _documents(job, chunk, tally)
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
    # The split is in a rank's top bits, so training text wins. The rest breaks ties whatever the input's order.
    ranks = _splits(document_hashes, job.recipe.splits) << 56 | ties & (1 << 56) - 1
    sentences, owners, templates = cleaned.sentences.take(kept), cleaned.owners[kept], cleaned.templates[kept]
    hashes = sentences.hashes()
    first, copies = _distinct(templates, hashes, ranks[owners])
    tally.drop("duplicate", sentences.take(copies))

    source, document, url, terms = origins
    named = document.to_arrow() if (document.ends > document.starts).all() else _named(document, document_hashes)
    by_document = [source.to_arrow(nulls=True), named, url.to_arrow(nulls=True), terms.to_arrow(nulls=True)]
    columns = [column.take(arrow(owners[first])) for column in by_document]
    columns += [sentences.take(first).to_arrow(), *map(arrow, (templates[first], hashes[first], ranks[owners[first]]))]
    table = pa.Table.from_arrays(columns, [*ORIGIN, "sentence", "template", "hash", "rank"])
    # Partitions are ranges of templates, so their number does not change the order of the whole.
    partitions = ((templates[first] >> 32) + 2**31) * job.partitions >> 32
    filled, starts, sizes = (array.tolist() for array in np.unique(partitions, return_index=True, return_counts=True))
    return CleanedChunk(list(zip(filled, spill(map(table.slice, starts, sizes), job.scratch), strict=True)), tally)


def _named(ids: Text, hashes: np.ndarray) -> pa.Array:
    """A document without an id is named by its hash."""
    own = np.arange(ids.size) + np.where(ids.ends > ids.starts, 0, ids.size)
    return pa.concat_arrays([ids.to_arrow(), hexadecimal(hashes)]).take(arrow(own))


def summed(parts: Iterable[Counts]) -> Counts:
    """The sum of counts whose keys are sorted. Memory holds the sum and one part."""
    total = Counts(*np.empty((2, 0), np.int64))
    for part in parts:
        keys, counts = map(np.concatenate, zip(total, part, strict=True))
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        total = Counts(keys[firsts], np.add.reduceat(counts[order], firsts))
    return total


def deduplicate(job: Job, group: tuple[int, list[Parcel]]) -> Partition:
    """Keep each sentence once and each template in one split, then count the training text."""
    number, parcels = group
    table, tally = pa.concat_tables(parcel.read() for parcel in parcels), Tally()
    sentences = Text.from_arrow(table["sentence"])
    templates, hashes, ranks = (numbers(table[name]) for name in ("template", "hash", "rank"))
    first, copies = _distinct(templates, hashes, ranks)
    tally.drop("duplicate", sentences.take(copies))
    splits = ranks[first] >> 56
    _, starts, sizes = np.unique(templates[first], return_index=True, return_counts=True)
    wins = splits == np.repeat(np.minimum.reduceat(splits, starts), sizes)
    tally.drop("template-in-another-split", sentences.take(first[~wins]))

    members = [first[wins & (splits == split)] for split in range(len(SPLITS))]
    training = members[SPLITS.index("train")]
    batches = (training[at : at + _COUNT_BATCH] for at in range(0, len(training), _COUNT_BATCH))
    counts = summed(language(job.recipe.lang).count(sentences.take(batch)) for batch in batches)
    kept = table.select([*ORIGIN, "sentence"]).combine_chunks()
    tables = [kept.take(arrow(rows)) for rows in members]
    *by_split, counted = spill([*tables, pa.Table.from_arrays(list(map(arrow, counts)), Counts._fields)], job.scratch)
    return Partition(number, by_split, counted, tally)
