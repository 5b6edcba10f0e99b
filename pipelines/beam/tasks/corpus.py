"""Chunks become the cleaned corpus: partitions of distinct sentences, one file each."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from gecforge.pipelines.beam.job import TEST_SETS, Job, once_per_process
from gecforge.pipelines.beam.results import Group, Result, record
from gecforge.pipelines.beam.tasks.reading import ChunkTask, FileTask, describe_file
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT
from gecforge.pipelines.readers.documents import BAD_RECORD, documents_of
from gecforge.pipelines.readers.records import batches_by_size
from gecforge.pipelines.stages.clean import clean, longest_of
from gecforge.pipelines.stages.decontaminate import TestSets
from gecforge.pipelines.stages.deduplicate import deduplicate, range_of, slices_by_address
from gecforge.pipelines.stages.mine import clean_and_mine
from gecforge.pipelines.stages.roles import Role, roles_of
from gecforge.pipelines.text.batch import to_numpy
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.parcels import spill

_RUN_BYTES = 16 << 20  # of parcels, which one task holds at once
_FOREIGN_FILE = 20  # foreign sentences, with next to none to keep, that show a file to be in another language
_FOREIGN_PER_KEPT = 50  # A few sentences in a thousand of Portuguese or Italian look Vietnamese by chance.


def tests_of(job: Job) -> TestSets:
    """The test sets of --exclude, which the driver left in the work folder."""
    return once_per_process(job, "test sets", lambda: TestSets.unpacked(job.file(TEST_SETS).read()))


def clean_chunk(job: Job, task: ChunkTask | FileTask) -> Result:
    """Clean a chunk, and post its sentences to their partitions, or to their buckets if there are two rounds."""
    if isinstance(task, FileTask):
        return describe_file(task)
    chunk = task.load(job)
    tally = Tally()
    documents, origins = documents_of(chunk, job.reading, job.recipe.lang, tally)
    check_bad_records(job, tally)

    arguments = documents, origins, job.language, longest_of(job.recipe), tests_of(job)
    if job.proofreader:
        sentences, dropped = clean_and_mine(*arguments, once_per_process(job, "checker", job.proofreader.load))
    else:
        sentences, dropped = clean(*arguments)
    tally.update(dropped)
    tally.add("kept", chunk.file.shown, count=(roles_of(sentences) != Role.CORRECTION).sum())
    tally.add(FOREIGN_TEXT, chunk.file.shown, count=dropped.counts["dropped", FOREIGN_TEXT])

    # Copies within the chunk go now, so that a sentence repeated a million times does not flood one partition.
    sentences, copies = deduplicate(sentences.drop_columns("owner"))
    tally.update(copies)
    outbox = job.outbox(task.name, _by_partition(job, sentences, job.bucket_size))
    return Result(task.name, tally, outbox, progress=chunk.stored_bytes / max(job.input_bytes, 1))


def _by_partition(job: Job, sentences: pa.Table, together: int) -> dict[int, pa.Table]:
    """Sentences of one template meet in one partition, and so do the copies of a sentence."""
    return slices_by_address(sentences, range_of(to_numpy(sentences["template"]), job.partitions) // together)


def runs_of(name: str, results: Iterable[Result]) -> Iterator[Group]:
    """Cut what came to one address into parts that each fit in memory."""
    for run in batches_by_size(results, lambda result: result.length, _RUN_BYTES):
        yield Group(f"{name}-{run[0].name}", run)


def regroup(job: Job, run: Group) -> Result:
    """The second round of the shuffle: post a part of a bucket to that bucket's partitions."""
    tables = list(run.tables())
    if not tables:
        return Result(run.name)
    sentences, tally = deduplicate(pa.concat_tables(tables))
    return Result(run.name, tally, job.outbox(run.name, _by_partition(job, sentences, 1)), progress=1 / job.partitions)


def deduplicate_partition(job: Job, partition: Group) -> Result:
    """Keep one copy of each sentence, and store the partition as a file of the corpus."""
    tally = Tally()
    distinct: list[pa.Table] = []
    # A run at a time, since copies may be many times what is left.
    for run in runs_of(partition.name, partition.results):
        if tables := list(run.tables()):
            sentences, copies = deduplicate(pa.concat_tables([*distinct, *tables]))
            distinct = [sentences]
            tally.update(copies)
    if not distinct:
        return Result(partition.name)
    [parcel] = spill([distinct[0].drop_columns("tie").combine_chunks()], job.corpus / partition.name, "lz4")
    return Result(partition.name, tally, kept={partition.name: parcel}, progress=1 / job.partitions)


def keep_corpus(job: Job, partitions: Group) -> None:
    """Check what only the whole corpus shows, and write its index."""
    corpus = partitions.merged()
    check_bad_records(job, corpus.tally)
    _check_language(job, corpus.tally)
    if not corpus.kept:
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in corpus.tally.under("dropped").items())
        unusable = f"no usable {job.language.NAME} sentence (dropped: {reasons})"
        raise GecforgeError(f"{job.inputs}: {unusable if corpus.tally.counts['documents',] else 'the input is empty'}")
    record(corpus, job.corpus_index)


def check_bad_records(job: Job, tally: Tally) -> None:
    """Refuse more broken records than --skip-bad allows."""
    if tally.counts["dropped", BAD_RECORD] > job.most_bad_records:
        name, line, cause, _, _ = tally.keyed(BAD_RECORD)[-1]
        raise GecforgeError(
            f"{name}: line {int(line)}: {cause}; that is more than the {job.most_bad_records:,} bad records allowed"
        )


def _check_language(job: Job, tally: Tally) -> None:
    kept_by_file = tally.under("kept")
    dropped = sum(tally.under("dropped").values())
    for path, foreign in tally.under(FOREIGN_TEXT).items():
        is_most_of_the_input = not kept_by_file and 2 * foreign >= dropped
        kept = kept_by_file.get(path, 0)
        if foreign >= max(_FOREIGN_FILE, _FOREIGN_PER_KEPT * kept) or is_most_of_the_input:
            raise GecforgeError(
                f"{path}: the text is not {job.language.NAME} ({foreign:,} foreign sentences, {kept:,} to keep); "
                "check --lang and --encoding, or leave the file out"
            )
