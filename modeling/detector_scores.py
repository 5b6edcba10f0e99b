"""Score a detector's marks, and its corrections."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa

from gecforge.checking.detector import Detector
from gecforge.checking.findings import Finding
from gecforge.checking.proofreader import Proofreader
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.metrics.corrections import Edited, with_corrections
from gecforge.pipelines.metrics.counting import Counted
from gecforge.pipelines.metrics.gold import DATASET_COLUMNS, Gold, gold_of_tables
from gecforge.pipelines.metrics.gold_labels import GoldLabels, Mark
from gecforge.pipelines.text.batch import to_numpy
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import check_threshold
from gecforge.schemas.rows import Edit
from gecforge.schemas.scores import Evaluation, LabelScores


def gold_labels(table: pa.Table, tokens: int) -> np.ndarray:
    """The labels of all rows, which must be as many as the tokens that the model reads in them."""
    labels = to_numpy(table["labels"].combine_chunks().flatten())
    if len(labels) != tokens:
        raise GecforgeError("the dataset's labels do not match the tokens of its text; build or import it again")
    return labels


def card_of(detector: Detector) -> DetectorCard:
    proposer = detector.proofreader.proposer
    if not isinstance(proposer, TokenProposer):
        raise GecforgeError("this model labels no tokens")
    return proposer.card


def as_edits(findings: Iterable[Finding]) -> list[Edit]:
    return [Edit(found.start, found.end, found.replacement or "", found.type, found.rule) for found in findings]


def gold_of_rows(rows: Rows) -> Gold:
    """What `evaluate` would read of these rows."""
    return gold_of_tables(rows.windows(DATASET_COLUMNS), rows.manifests, rows.split, "the dataset")


class Scorer:
    """Scores one detector on one gold."""

    def __init__(self, detector: Detector, gold: Gold) -> None:
        self._proposer = detector.proofreader.proposer
        self._proofreader = Proofreader(
            self._proposer, detector.proofreader.terms, are_sentences=gold.kind == "dataset"
        )
        self._gold = gold
        self._answers = GoldLabels(gold, types=[label.removeprefix("B-") for label in card_of(detector).labels[1::2]])

    @property
    def clean_sentences(self) -> list[str]:
        """Those in which a mark is a false alarm."""
        if self._gold.kind != "conll":
            return self._gold.reference_texts
        are_right = self._answers.are_right()
        return [source for source, is_right in zip(self._gold.sources, are_right, strict=True) if is_right]

    def spans(self, sentences: Sequence[str], threshold: float | None = None) -> list[list[Finding]]:
        """A dataset's sentences are not split again."""
        return self._proofreader.with_threshold(threshold)(sentences)

    def of_marks(self, found: Sequence[Sequence[Finding]], types: Collection[str] = ()) -> Counted[LabelScores]:
        """For the spans of each source: all of them, or those of these types."""
        marks = (
            [Mark.in_text(source, span.start, span.end, span.type) for span in _of_types(spans, types)]
            for source, spans in zip(self._gold.sources, found, strict=True)
        )
        return self._answers.scores([self._answers.labels_of(row, of_row) for row, of_row in enumerate(marks)])

    def of_marks_and_edits(
        self, found: Sequence[Sequence[Finding]], threshold: float | None, types: Collection[str] = ()
    ) -> LabelScores:
        """With the scores of the suggestions that `correct` would apply."""
        counted = self.of_marks(found, types)
        if not self._proposer.suggests:
            return counted.scores
        edits = (as_edits(span for span in _of_types(spans, types) if span.is_safe) for spans in found)
        return with_corrections(counted, list(map(Edited, self._gold.sources, edits)), self._answers).scores


def _of_types(spans: Sequence[Finding], types: Collection[str]) -> Sequence[Finding]:
    return [span for span in spans if span.type in types] if types else spans


def on_gold(detector: Detector, gold: Gold, threshold: float | None = None) -> Evaluation:
    """The scores that `score --metric labels` gives its predictions, and its false alarms on the references."""
    check_threshold(threshold)
    scorer = Scorer(detector, gold)
    scores = scorer.of_marks_and_edits(scorer.spans(gold.sources, threshold), threshold)
    clean = scorer.clean_sentences
    is_own = threshold is None
    return Evaluation(
        split=gold.split,
        rows=scores.sentences,
        threshold=card_of(detector).threshold if threshold is None else threshold,
        false_alarms=100 * sum(map(bool, scorer.spans(clean, threshold))) / max(len(clean), 1),
        token=scores.token,
        span=scores.span,
        signature=scores.signature,
        thresholds=(card_of(detector).thresholds or None) if is_own else None,
        correction=scores.correction,
        correction_threshold=(detector.proofreader.proposer.correction_threshold if is_own else threshold)
        if scores.correction
        else None,
    )


def on_dataset(detector: Detector, rows: Rows, threshold: float | None = None) -> Evaluation:
    """`on_gold`, for rows that are already open."""
    return on_gold(detector, gold_of_rows(rows), threshold)
