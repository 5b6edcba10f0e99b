"""The cleaned corpus is parted into splits, and the counts of its training text become the dictionary."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import GIVEN_DICTIONARY, Job, once_per_process
from gecforge.pipelines.beam.results import Group, Result, record, required
from gecforge.pipelines.beam.tasks.corpus import check_bad_records
from gecforge.pipelines.generators.dictionary_files import (
    CONFUSIONS,
    SYLLABLES,
    load_confusions,
    load_dictionary,
    save_dictionary,
)
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.stages.build_dictionary import as_table, count_words, from_table, parted, summed
from gecforge.pipelines.stages.proofread import proofread
from gecforge.pipelines.stages.roles import ROLE, Role, roles_of
from gecforge.pipelines.stages.split import split
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import FOUND
from gecforge.schemas.rows import CONTEXT, SPLITS
from gecforge.storage.parcels import Parcel, spill

_COUNTS = "counts/"  # starts the names of the summed counts, among the kept files
CORRECTIONS = f"{FOUND}/"  # likewise, of the corrections that a proofreader made


@dataclass(frozen=True)
class Partition:
    """One file of the cleaned corpus."""

    name: str
    parcel: Parcel


@dataclass(frozen=True)
class Part:
    """The sentences that one partition has in one split.

    A held-out part is small, and `members` holds its sentences. The training part is nearly the whole partition, so
    `members` holds only their hashes and row numbers.
    """

    split: str
    partition: Partition
    members: Parcel

    @property
    def name(self) -> str:
        return f"{self.split}-{self.partition.name}"

    def hashes(self) -> np.ndarray:
        return to_numpy(self.members.read()["hash"])

    def sentences(self, chosen: np.ndarray) -> pa.Table:
        """Return the sentences at these places in the part, with their CONTEXT columns."""
        table = self.members.read()
        if self.split == "train":
            chosen = to_numpy(table["row"])[chosen]
            table = self.partition.parcel.read()
        return table.select([*CONTEXT.names, "sentence"]).take(arrow(chosen))


def partitions(job: Job) -> list[Partition]:
    """Return the partitions of the finished corpus, in order."""
    return [Partition(name, parcel) for name, parcel in required(job.corpus_index).kept.items()]


def parts(job: Job, prefix: str = "") -> dict[str, list[Part]]:
    """The parts of each split, in order. With the prefix CORRECTIONS, their `members` are its whole corrections."""
    kept = required(job.splits_index).kept
    whole = partitions(job)
    return {name: [Part(name, each, kept[f"{prefix}{name}/{each.name}"]) for each in whole] for name in SPLITS}


def split_and_count(job: Job, partition: Partition) -> Result:
    """Note which sentence is in which split, and post the training text's counts to those who sum them."""
    sentences = partition.parcel.read()
    texts = Text.from_arrow(sentences["sentence"])
    right, tally = proofread(sentences, texts, _wrong_phrases(job))
    columns = ["sentence", "template", "draw", *([ROLE] if job.proofreader else [])]
    # Corrections are split along with the targets, so that no template is in two splits of the two datasets.
    rows_among_right, dropped = split(sentences.select(columns).take(arrow(right)), job.recipe.splits)
    tally.update(dropped)
    is_target = roles_of(sentences)[right] == Role.TARGET
    rows = {name: right[chosen[is_target[chosen]]] for name, chosen in rows_among_right.items()}

    members = {
        name: sentences.select([*CONTEXT.names, "sentence", "hash"]).take(arrow(rows[name]))
        for name in SPLITS
        if name != "train"
    }
    members["train"] = sentences.select(["hash"]).take(arrow(rows["train"])).append_column("row", arrow(rows["train"]))
    if job.proofreader:
        for name, chosen in rows_among_right.items():
            members[CORRECTIONS + name] = sentences.take(arrow(right[chosen[~is_target[chosen]]]))
    parcels = spill(members.values(), job.splits / partition.name)
    kept = {f"{name}/{partition.name}": parcel for name, parcel in zip(members, parcels, strict=True)}

    counts = count_words(texts.take(rows["train"]), job.language)
    tables = dict(enumerate(map(as_table, parted(counts, _summers(job)))))
    return Result(partition.name, tally, job.outbox(f"counts-{partition.name}", tables), kept, 1 / job.partitions)


def _summers(job: Job) -> int:
    """How many tasks sum the counts. Each gets a parcel from every partition, so more would make the parcels tiny."""
    return isqrt(job.partitions)


def sum_counts(job: Job, group: Group) -> Result:
    """Sum one share of the keys over all partitions."""
    total = summed(map(from_table, group.tables()))
    [parcel] = spill([as_table(total)], job.splits / f"counts-{group.name}")
    return Result(group.name, kept={_COUNTS + group.name: parcel}, progress=1 / _summers(job))


def keep_splits(job: Job, sums: Group) -> None:
    """Write the index of the splits and counts."""
    splits = sums.merged()
    if not any(parcel.rows for name, parcel in splits.kept.items() if name.startswith(SPLITS)):
        marked = ", or an error that the model marked" if job.proofreader else ""
        raise GecforgeError(
            f"{job.inputs}: no usable sentence, since each holds a phrase that is listed as wrong{marked}"
        )
    record(splits, job.splits_index)


def make_dictionary(job: Job) -> None:
    """Save the dataset's dictionary: the one that the user gave, or else one from the counts."""
    check_bad_records(job, required(job.corpus_index).tally)  # A cached corpus may have had a higher --skip-bad.
    given = job.file(GIVEN_DICTIONARY)
    if (given / SYLLABLES).size() is not None:
        dictionary = load_dictionary(given)
    else:
        kept = required(job.splits_index).kept
        counts = summed(from_table(parcel.read()) for name, parcel in kept.items() if name.startswith(_COUNTS))
        dictionary = job.language.dictionary(counts, job.recipe.dictionary.floor)
        if (given / CONFUSIONS).size() is not None:
            dictionary = dictionary._replace(confusions=load_confusions(given / CONFUSIONS))
    save_dictionary(dictionary, job.draft.folder)


def _wrong_phrases(job: Job) -> WrongPhrases:
    return once_per_process(job, "wrong phrases", lambda: WrongPhrases(job.recipe))


def injector_of(job: Job) -> Injector:
    """Make the injector from the saved dictionary, so that a Corruptor that is given that one draws the same."""
    return once_per_process(
        job, "injector", lambda: Injector(job.recipe, job.seed, load_dictionary(job.draft.folder), job.generators)
    )
