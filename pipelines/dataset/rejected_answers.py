"""The worse answer of a preference pair: the target with one of the row's errors left, or with a needless change."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.arrow_text import on_one_line
from gecforge.pipelines.dataset.split_rows import SplitRows
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.text.batch import Text, arrow, offsets_of
from gecforge.pipelines.text.edits import Edits, edits_in, inverted
from gecforge.pipelines.text.hashing import mixed, uniform_draws

ERROR_LEFT, NEEDLESS_CHANGE, NO_PAIR = "error-left", "needless-change", "no-pair"
_ERROR_LEFT_SHARE = 2 / 3  # of the rows with errors. Clean rows add to the other kind.
_TRIES = 3  # for each kind
_KIND, _EDIT = range(2)  # mixed into a row's key, so that the two choices are independent


def _with_one_error_left(texts: Text, edits: Edits, left: np.ndarray) -> Text:
    """Make all of each row's edits but the one at the index `left`, which counts within the row."""
    rows = edits.rows
    [made] = (np.arange(len(rows)) - edits.offsets[rows] != left[rows]).nonzero()
    offsets = offsets_of(np.bincount(rows[made], minlength=texts.size))
    return inverted(texts, Edits(offsets, edits.starts[made], edits.ends[made], edits.replacements.take(made), made))[0]


def _pair_keys(text_hashes: np.ndarray, answers: Text) -> np.ndarray:
    return mixed(text_hashes, answers.hashes())


def _column(rows: pa.Table, name: str) -> Text:
    return Text.from_arrow(on_one_line(rows[name]))


class _Batch:
    """Some rows, while their rejected answers are being found."""

    def __init__(self, rows: pa.Table, references: np.ndarray) -> None:
        self.texts = _column(rows, "text")
        self.targets = _column(rows, "target")
        self.edits = edits_in(rows["edits"].combine_chunks())
        self._text_hashes = self.texts.hashes()
        self._target_keys = _pair_keys(self._text_hashes, self.targets)
        self._references = references
        self.keys = mixed(self._text_hashes, Text.from_arrow(rows["id"]).hashes())
        self.is_waiting = np.ones(len(rows), np.bool_)
        self._offered = [self.targets.to_arrow()]
        self._choices = np.arange(len(rows))  # for each row, an index into all that was offered

    def offer(self, rows: np.ndarray, answers: Text) -> int:
        """Give these rows their answers, but for those that are accepted corrections. Return how many were taken."""
        strings = on_one_line(answers.to_arrow())
        keys = _pair_keys(self._text_hashes[rows], Text.from_arrow(strings))
        is_reference = np.searchsorted(self._references, keys) < np.searchsorted(self._references, keys, "right")
        [taken] = ((keys != self._target_keys[rows]) & ~is_reference).nonzero()
        self._choices[rows[taken]] = sum(map(len, self._offered)) + taken
        self._offered.append(strings)
        self.is_waiting[rows[taken]] = False
        return len(taken)

    def answers(self) -> pa.Array:
        """Return each row's rejected answer, or its target if it has none."""
        return pa.concat_arrays(self._offered).take(arrow(self._choices))


class RejectedAnswers:
    """Finds each row's rejected answer, and counts them by kind. Every choice follows from the row alone."""

    def __init__(self, split: SplitRows, needless_changes: Mapping[str, Any]) -> None:
        """`needless_changes` has a recipe's `types`, and perhaps its `rules`."""
        manifest = split.dataset.manifest
        recipe = load_recipe("default", manifest.lang, clean=0, errors_per_sentence=[1], variants=1, **needless_changes)
        self._injector = Injector(recipe.model_copy(update={"usual_length": None, "noise": []}), seed=0)
        self._counts = split.counts
        # In an imported dataset, the rows with one text are its references.
        batches = () if manifest.recipe else split.batches(["text", "target"])
        keys = [_pair_keys(_column(rows, "text").hashes(), _column(rows, "target")) for rows in batches]
        self._references = np.sort(np.concatenate([np.empty(0, np.int64), *keys]))

    def _leave_errors(self, batch: _Batch, is_wanted: np.ndarray) -> None:
        edit_counts = np.diff(batch.edits.offsets)
        first_choice = (uniform_draws(batch.keys, _EDIT) * edit_counts).astype(np.int64)
        for attempt in range(_TRIES):
            [rows] = (is_wanted & batch.is_waiting & (edit_counts > attempt)).nonzero()
            if len(rows):
                left = (first_choice + attempt) % np.maximum(edit_counts, 1)
                answers = _with_one_error_left(batch.texts, batch.edits, left).take(rows)
                self._counts[ERROR_LEFT] += batch.offer(rows, answers)

    def _change_needlessly(self, batch: _Batch, is_wanted: np.ndarray, epoch: int) -> None:
        [rows] = (is_wanted & batch.is_waiting).nonzero()
        if len(rows):
            targets = Text.from_arrow(batch.targets.take(rows).to_arrow())  # The rules need them end to end.
            self._counts[NEEDLESS_CHANGE] += batch.offer(rows, self._injector.variant(targets, epoch).texts)

    def __call__(self, rows: pa.Table) -> tuple[pa.Array, np.ndarray]:
        """Return the rejected answers, and whether each row has one. Where one kind fails, the other is tried."""
        batch = _Batch(rows, self._references)
        every_row = np.ones(len(rows), np.bool_)
        self._leave_errors(batch, uniform_draws(batch.keys, _KIND) < _ERROR_LEFT_SHARE)
        self._change_needlessly(batch, every_row, epoch=0)
        self._leave_errors(batch, every_row)
        for epoch in range(1, _TRIES):
            self._change_needlessly(batch, every_row, epoch)
        self._counts[NO_PAIR] += int(batch.is_waiting.sum())
        return batch.answers(), ~batch.is_waiting
