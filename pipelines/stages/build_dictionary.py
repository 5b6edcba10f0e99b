"""The stages that part the cleaned corpus into splits, and turn the training text's counts into the dictionary."""

from collections.abc import Iterable, Sequence
from threading import Lock

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.corpus_cache import INDEX
from gecforge.pipelines.beam.job import GIVEN_DICTIONARY, Job
from gecforge.pipelines.beam.spill import Piece, record, run_once
from gecforge.pipelines.generators.dictionary_files import (
    CONFUSIONS,
    SYLLABLES,
    load_confusions,
    load_dictionary,
    save_dictionary,
)
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, Counts, language
from gecforge.pipelines.stages.clean import check_bad_records
from gecforge.pipelines.stages.deduplicate import SENTENCES, Group
from gecforge.pipelines.text.batch import Text, arrow, numbers
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Splits
from gecforge.schemas.rows import ORIGIN, SPLITS
from gecforge.storage.parcels import spill

TOTALS = "done/totals"
_COUNTS, _COUNT_BATCH = "counts", 20_000
_FOREIGN_FILE = 20  # foreign sentences, with none to keep, that show a file to be in another language
_injectors: dict[str, Injector] = {}
_making = Lock()


def _check_corpus(job: Job, tally: Tally) -> None:
    name, kept = language(job.recipe.lang).NAME, tally.under("kept")
    for path, foreign in tally.under(FOREIGN_TEXT).items():
        is_all = not kept and 2 * foreign >= sum(tally.under("dropped").values())
        if path not in kept and (foreign >= _FOREIGN_FILE or is_all):
            raise GecforgeError(
                f"{path}: the text is not {name} ({foreign:,} foreign sentences, none to keep); "
                "check --lang and --encoding, or leave the file out"
            )
    if not kept:
        files = ", ".join(file.path for file in job.inputs[:3]) + ", ..." * (len(job.inputs) > 3)
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in tally.under("dropped").items())
        cause = (
            f"no usable {name} sentence (dropped: {reasons})" if tally.counts["documents",] else "the input is empty"
        )
        raise GecforgeError(f"{files}: {cause}")


def keep_corpus(job: Job, partitions: Group) -> Sequence[Piece]:
    """Its index, written last, says that it is whole."""
    check_bad_records(job, partitions.tally())
    _check_corpus(job, partitions.tally())
    record(partitions.pieces, job.corpus / INDEX)
    return partitions.pieces


def summed(parts: Iterable[Counts]) -> Counts:
    """The sum of counts whose keys are sorted. Memory holds about twice the sum."""
    held = [Counts(*np.empty((2, 0), np.int64))]

    def merged() -> Counts:
        keys, counts = map(np.concatenate, zip(*held, strict=True))
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        return Counts(keys[firsts], np.add.reduceat(counts[order], firsts))

    for part in parts:
        held.append(part)
        if 2 * sum(len(own.keys) for own in held[1:]) >= len(held[0].keys):
            held = [merged()]
    return merged()


def _splits(draws: np.ndarray, splits: Splits) -> np.ndarray:
    """Test comes first, so that it stays the same when the share of validation changes."""
    held_out = [draws < splits.test.share, draws < splits.test.share + splits.validation.share]
    return np.select(held_out, [SPLITS.index("test"), SPLITS.index("validation")], SPLITS.index("train"))


def count(job: Job, partition: Piece) -> Piece:
    """Keep each template in one split, then count the training text."""
    tally = Tally.total([partition.tally])
    if not partition.parcels:
        return partition
    table = partition.parcels[SENTENCES].read()
    sentences, splits = Text.from_arrow(table["sentence"]), _splits(numbers(table["draw"]), job.recipe.splits)
    _, starts, sizes = np.unique(numbers(table["template"]), return_index=True, return_counts=True)
    wins = splits == np.repeat(np.minimum.reduceat(splits, starts), sizes)
    tally.drop("template-in-another-split", sentences.take(np.flatnonzero(~wins)))

    members = [np.flatnonzero(wins & (splits == split)) for split in range(len(SPLITS))]
    training = members[SPLITS.index("train")]
    batches = (training[at : at + _COUNT_BATCH] for at in range(0, len(training), _COUNT_BATCH))
    counts = summed(language(job.recipe.lang).count(sentences.take(batch)) for batch in batches)
    tables = [table.select([*ORIGIN, "sentence"]).take(arrow(rows)) for rows in members]
    tables.append(pa.Table.from_arrays(list(map(arrow, counts)), Counts._fields))
    parcels = spill(tables, job.file(f"splits/{partition.name}"))
    return Piece(partition.name, dict(zip([*SPLITS, _COUNTS], parcels, strict=True)), tally)


def _dictionary(job: Job, partitions: Group) -> Piece:
    tally, given = partitions.tally(), job.file(GIVEN_DICTIONARY)
    check_bad_records(job, tally)
    if (given / SYLLABLES).size() is not None:
        dictionary = load_dictionary(given)
    else:
        parts = (piece.parcels[_COUNTS].read().columns for piece in partitions.pieces if piece.parcels)
        counts = summed(Counts(*map(numbers, columns)) for columns in parts)
        dictionary = language(job.recipe.lang).dictionary(counts, job.recipe.dictionary.floor)
        if (given / CONFUSIONS).size() is not None:
            dictionary = dictionary._replace(confusions=load_confusions(given / CONFUSIONS))
    save_dictionary(dictionary, job.draft.folder)
    return Piece("totals", {}, tally)


def make_dictionary(job: Job, partitions: Group) -> list[Piece]:
    """Save it and the counts so far, and hand the partitions on."""
    run_once(job.file(TOTALS), _dictionary, job, partitions)
    return [piece._replace(tally=Tally()) for piece in partitions.pieces if piece.parcels]


def injector_of(job: Job) -> Injector:
    """Made once in each process, from the saved dictionary, so that a Corruptor given that one draws the same."""
    with _making:
        if job.token not in _injectors:
            _injectors.clear()
            _injectors[job.token] = Injector(job.recipe, job.seed, load_dictionary(job.draft.folder))
        return _injectors[job.token]
