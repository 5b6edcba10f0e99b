"""Fit a detector's thresholds on validation rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from gecforge.checking.detector import Detector
from gecforge.checking.proofreader import Proofreader
from gecforge.modeling.detector_scores import Scorer, as_edits, gold_labels, gold_of_rows
from gecforge.modeling.networks.tokens.model import Judged, Model
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.modeling.phases import counted, phase
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.thresholds import (
    THRESHOLDS,
    Basis,
    Proposals,
    Trial,
    basis_for_the_rest,
    basis_of,
    best_threshold,
)
from gecforge.pipelines.metrics.corrections import Edited, agreements
from gecforge.pipelines.metrics.tokens import Tokenizer
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.rows import Edit

_ROWS_AT_ONCE = 4096


def _tables(rows: Rows) -> Iterator[pa.Table]:
    for window in rows.windows(["text", "target", "labels", "edits"]):
        for start in range(0, len(window), _ROWS_AT_ONCE):
            yield window.slice(start, _ROWS_AT_ONCE)


class _Trying:
    """Runs a model on the rows of a basis. Only the types that those label are counted."""

    def __init__(self, model: Model, basis: Basis) -> None:
        self._model = model
        self._proofreader = Proofreader(TokenProposer(model, THRESHOLDS[0]), are_sentences=True)
        self._basis = basis
        self._tokenizer = Tokenizer(model.card.lang, counts_spacing=True)

    def thresholds(self) -> tuple[float, float | None]:
        """For marks, and for the suggestions that are applied."""
        marks = []
        edits = []
        for table in counted(_tables(self._basis.rows), self._basis.rows.size, "rows", len):
            marks.append(self._marks_trial(table))
            if self._model.suggests:
                edits.append(self._edits_trial(table))
        limits = self._basis.wrong_share, self._model.card.config.false_alarms, self._basis.slack
        for_edits = best_threshold(Trial.joined(edits), *limits) if edits else None
        return best_threshold(Trial.joined(marks), *limits), for_edits

    def _counts(self, error_type: str) -> bool:
        return self._basis.types is None or error_type in self._basis.types

    def _marks_trial(self, table: pa.Table) -> Trial:
        """By token."""
        model = self._model
        on_texts, on_targets = (model.judge(model.read(Text.from_arrow(table[name]))) for name in ("text", "target"))
        is_error = gold_labels(table, on_texts.tokens.spans.size) > 0
        wanted = np.diff(np.append(0, is_error.cumsum())[on_texts.tokens.offsets])
        none_right = np.zeros(len(on_targets.confidence), np.bool_)
        return Trial(wanted, self._marks(on_texts, is_error), self._marks(on_targets, none_right))

    def _marks(self, judged: Judged, are_right: np.ndarray) -> Proposals:
        lengths = np.diff(judged.tokens.offsets)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        counts = np.array([self._counts(label.partition("-")[2]) for label in self._model.card.labels])
        is_proposed = counts[judged.guesses] & (judged.confidence > THRESHOLDS[0])
        return Proposals(rows, judged.confidence, are_right).take(is_proposed)

    def _edits_trial(self, table: pa.Table) -> Trial:
        wanted = [[Edit(**edit) for edit in edits] for edits in table["edits"].to_pylist()]
        on_texts = self._edits(table["text"].to_pylist(), wanted)
        on_targets = self._edits(table["target"].to_pylist(), [[] for _ in wanted])
        return Trial(np.array(list(map(len, wanted))), on_texts, on_targets)

    def _edits(self, texts: list[str], wanted: Sequence[list[Edit]]) -> Proposals:
        found = [
            [span for span in spans if span.replacement_confidence and self._counts(span.type)]
            for spans in self._proofreader(texts)
        ]
        pairs = [
            (Edited(text, as_edits(spans)), Edited(text, edits))
            for text, spans, edits in zip(texts, found, wanted, strict=True)
        ]
        agreed = agreements(pairs, self._tokenizer)
        return Proposals(
            np.repeat(np.arange(len(found)), list(map(len, found))),
            np.array([span.replacement_confidence for spans in found for span in spans], np.float64),
            np.array([at in agreed[row].proposed for row, spans in enumerate(found) for at in range(len(spans))], bool),
        )


def _fitted_card(model: Model, validation: Rows, most_rows: int) -> DetectorCard:
    # A model that suggests nothing is one of the paper's, whose scores are on rows like those that it was trained on.
    basis = basis_of(validation, most_rows) if model.suggests else Basis(validation.at_most(most_rows), None)
    threshold, correction_threshold = _Trying(model, basis).thresholds()
    thresholds = {}
    types = [label.removeprefix("B-") for label in model.card.labels[1::2]]
    if rest := basis_for_the_rest(validation, most_rows, basis, types):
        thresholds = {name: threshold for name in types if name in (basis.types or ())}
        threshold, _ = _Trying(model, rest).thresholds()
    update = {"threshold": threshold, "thresholds": thresholds, "correction_threshold": correction_threshold}
    return model.card.model_copy(update=update)


def fit(model: Model, validation: Rows, most_rows: int) -> float:
    """Give the model's card its thresholds. The result is the F0.5 of its marks, as `evaluate` then gives it.

    `validation` has all the rows, and at most about `most_rows` of them are used.
    """
    with phase("fitting the threshold"):
        model.card = _fitted_card(model, validation, most_rows)
    with phase("scoring"):
        gold = gold_of_rows(validation.at_most(most_rows))
        scorer = Scorer(Detector(TokenProposer(model)), gold)
        chunks = [gold.sources[start : start + _ROWS_AT_ONCE] for start in range(0, len(gold.sources), _ROWS_AT_ONCE)]
        found = [spans for some in counted(chunks, len(gold.sources), "sentences", len) for spans in scorer.spans(some)]
        return scorer.of_marks(found).scores.token["any"].f05
