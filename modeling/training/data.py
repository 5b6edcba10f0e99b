"""Read datasets a few row groups at a time, in an order that follows from a seed."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.modeling.phases import counted, log
from gecforge.pipelines.generators.catalogue import noise_rules
from gecforge.pipelines.generators.redrawing import DRAWS, REDRAWN_COLUMNS, CannotRedraw, Redrawer
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.real_errors.dense_edits import are_dense
from gecforge.pipelines.text.batch import arrow, to_numpy
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Shard
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike

WINDOW = 30_000  # rows that are held, shuffled and sorted into batches together
_JUDGED_ROWS = 5000  # wrong ones, from which `are_dense` takes its sample


class _RowGroup(NamedTuple):
    dataset: Dataset
    shard: Shard
    number: int  # within the shard
    rows: int  # that are read of it
    redrawer: Redrawer | None


def _redrawers(datasets: Sequence[Dataset]) -> dict[str, Redrawer]:
    """By signature, for the built datasets that can have new errors. A line says why another built one cannot."""
    redrawers = {}
    for signature, dataset in {dataset.manifest.signature: dataset for dataset in datasets}.items():
        if dataset.manifest.recipe and "train" in dataset.manifest.splits:
            try:
                redrawers[signature] = Redrawer(dataset)
            except CannotRedraw as cause:
                log.warning(f"{dataset.folder}: every epoch has its stored errors, since {cause}.")
    return redrawers


def _row_groups(dataset: Dataset, split: str, redrawer: Redrawer | None) -> Iterator[_RowGroup]:
    for shard in dataset.shards(split) if split in dataset.manifest.splits else ():
        with dataset.opened(shard) as file:
            sizes = [file.metadata.row_group(number).num_rows for number in range(file.num_row_groups)]
        for number, size in enumerate(sizes):
            yield _RowGroup(dataset, shard, number, size, redrawer)


def _stored(group: _RowGroup, columns: list[str]) -> pa.Table:
    with group.dataset.opened(group.shard) as file:
        return file.read_row_group(group.number, columns, use_threads=False).slice(0, group.rows)


def _is_dense(dataset: Dataset) -> bool:
    """A recipe says so of its own rows. Imported pairs and a generator's rows are judged as `import` judges pairs."""
    manifest = dataset.manifest
    if manifest.recipe and noise_rules(manifest.recipe) and round(sum(manifest.generators.values()), 6) < 1:
        return True
    if manifest.recipe and not manifest.generators:
        return False
    groups = (group for split in manifest.splits for group in _row_groups(dataset, split, None))
    rows = (row for group in groups for row in _stored(group, ["text", "target"]).to_pylist())
    changed = list(islice(((row["text"], row["target"]) for row in rows if row["text"] != row["target"]), _JUDGED_ROWS))
    return bool(changed) and are_dense(language(manifest.lang), changed)


class Rows:
    """One split of one or more datasets.

    The datasets may know different types of error. `labels` names those of them all, and numbers the column `labels`.
    With `fresh_errors`, the training rows of built datasets get new errors whenever they are read with a shuffler.
    `redrawn` has the signatures of those datasets, for a model's card.
    """

    def __init__(self, folders: Sequence[PathLike], split: str, lang: str, *, fresh_errors: bool = False) -> None:
        self.lang = lang
        datasets = [Dataset(folder) for folder in folders]
        for dataset in datasets:
            if dataset.manifest.lang != lang:
                raise GecforgeError(
                    f"{dataset.folder}: the dataset is in {dataset.manifest.lang}, but this model is for {lang}"
                )
            if dataset.manifest.withheld and not dataset.manifest.splits:
                raise GecforgeError(f"{dataset.folder}: every row of this release is withheld; restore it first")
        self._datasets = datasets
        self.split = split
        self.manifests = [dataset.manifest for dataset in datasets]
        self.signatures = [manifest.signature for manifest in self.manifests]
        # Each label stands where it is first met, so those of the first dataset keep their numbers.
        self.labels = list(dict.fromkeys(label for manifest in self.manifests for label in manifest.labels))
        redrawers = _redrawers(datasets) if fresh_errors and split == "train" else {}
        self.redrawn = list(redrawers)
        self._groups = [
            group
            for dataset, signature in zip(datasets, self.signatures, strict=True)
            for group in _row_groups(dataset, split, redrawers.get(signature))
        ]
        if not self.size:
            hint = "; build from more documents, or import with --validation N" if split == "validation" else ""
            raise GecforgeError(f"{', '.join(map(str, folders))}: no {split} rows{hint}")

    @property
    def size(self) -> int:
        return sum(group.rows for group in self._groups)

    @cached_property
    def are_dense(self) -> bool:
        """Whether some of the datasets are of dense noise."""
        return any(map(_is_dense, self._datasets))

    def imported(self) -> "Rows":
        """Only the rows that people corrected, which a model's found errors are not. There may be none."""
        rows = copy.copy(self)
        rows._groups = [group for group in self._groups if group.dataset.manifest.is_labelled_by_people]
        return rows

    def at_most(self, size: int) -> "Rows":
        """A sample of about this size: the same share from the start of every shard, and so from every dataset.

        The references of one sentence are neighbouring rows of one shard, and stay together.
        """
        if self.size <= size:
            return self
        shards = [list(groups) for _, groups in groupby(self._groups, lambda group: (group.dataset, group.shard.path))]
        taken_so_far = np.cumsum([groups[0].shard.rows for groups in shards]) * size // self.size
        rows = copy.copy(self)
        rows._groups = []
        for groups, share in zip(shards, np.diff(taken_so_far, prepend=0).tolist(), strict=True):
            missing = self._end_of_references(groups, share) if share else 0
            for group in groups:
                if missing > 0:
                    rows._groups.append(group._replace(rows=min(group.rows, missing)))
                missing -= group.rows
        return rows

    def _end_of_references(self, shard: Sequence[_RowGroup], count: int) -> int:
        """`count`, or more if the rows after so many have the same text as the last of them."""
        texts = (text for group in shard for text in _stored(group, ["text"])["text"].to_pylist())
        _, same_text = next(groupby(islice(texts, count - 1, None)))
        return count - 1 + len(list(same_text))

    def windows(self, columns: list[str], shuffler: np.random.Generator | None = None) -> Iterator[pa.Table]:
        """Tables of whole row groups, each with at least WINDOW rows unless it is the last.

        The shuffler decides their order and their new errors. Without one, they are the stored rows in their order.
        """
        order = shuffler.permutation(len(self._groups)) if shuffler else range(len(self._groups))
        tables: list[pa.Table] = []
        for group in counted((self._groups[at] for at in order), self.size, "rows", lambda group: group.rows):
            if sum(map(len, tables)) >= WINDOW:
                yield pa.concat_tables(tables)
                tables = []
            tables.append(self._read(group, columns, shuffler))
        if tables:
            yield pa.concat_tables(tables)

    def _read(self, group: _RowGroup, columns: list[str], shuffler: np.random.Generator | None) -> pa.Table:
        if shuffler and group.redrawer:
            kept = _stored(group, list({"target", *columns}.difference(REDRAWN_COLUMNS)))
            new = group.redrawer.rows(kept["target"], int(shuffler.integers(1, DRAWS)))
            table = pa.table({name: (new if name in REDRAWN_COLUMNS else kept)[name] for name in columns})
        else:
            table = _stored(group, columns)
        stored_labels = group.dataset.manifest.labels
        if "labels" not in columns or stored_labels == self.labels[: len(stored_labels)]:
            return table
        new_numbers = np.array([self.labels.index(label) for label in stored_labels], np.int64)
        stored = table["labels"].combine_chunks()
        renumbered = pa.ListArray.from_arrays(stored.offsets, arrow(new_numbers[to_numpy(stored.values)]), stored.type)
        return table.set_column(table.column_names.index("labels"), "labels", renumbered)
