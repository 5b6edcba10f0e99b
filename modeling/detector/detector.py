"""The Vietnamese checker: the errors that a model finds in texts as they were typed."""

import os
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from gecforge.modeling.detector.inputs import Encoded
from gecforge.modeling.detector.model import Judged, Model
from gecforge.modeling.prefetching import results_ahead
from gecforge.pipelines.languages.vi.analysis.language_check import is_vietnamese
from gecforge.pipelines.languages.vi.cleaning.sentences import split
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.text.batch import Text, batches
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.model import check_threshold

_TEXTS = 8192  # that are encoded together


class Span(NamedTuple):
    """`text[start:end]` is an error."""

    start: int
    end: int
    type: str
    confidence: float


class _Prepared(NamedTuple):
    """Texts, as far as they get without the network."""

    texts: Text
    owners: np.ndarray  # the text of each sentence
    encoded: Encoded


class Detector:
    """`Detector.load(folder)(texts)` gives a list of spans for each text."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def card(self) -> DetectorCard:
        return self.model.card

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None) -> "Detector":
        """On CUDA or MPS if there is one, unless a device is named."""
        return cls(Model.load(folder, device))

    def judge(self, sentences: Text) -> Judged:
        """Every token of these sentences, which are not split further."""
        return self._judged(self.model.read(sentences))

    def __call__(self, texts: Iterable[str] | str, threshold: float | None = None) -> list[list[Span]]:
        """Texts may have any length, and offsets are into them as typed. A lower threshold marks more."""
        check_threshold(threshold)
        threshold = self.card.threshold if threshold is None else threshold
        found: list[list[Span]] = []
        jobs = (partial(self._prepare, some) for some in batches(texts, _TEXTS))
        with closing(results_ahead(jobs, depth=1)) as all_prepared:
            for prepared in all_prepared:
                found += self._spans(prepared, self._judged(prepared.encoded), threshold)
        return found

    def _prepare(self, texts: Text) -> _Prepared:
        sentences, owners, _ = split(texts)
        return _Prepared(texts, owners, self.model.read(sentences))

    def _judged(self, encoded: Encoded) -> Judged:
        judged = self.model.judge(encoded)
        # To the network, another language is one error after another.
        judged.confidence[~np.repeat(is_vietnamese(judged.tokens), np.diff(judged.tokens.offsets))] = 0
        return judged

    def _spans(self, prepared: _Prepared, judged: Judged, threshold: float) -> list[list[Span]]:
        """Of each text."""
        tokens = judged.tokens
        labels = judged.labels(threshold)
        ends_by_token = span_ends(labels, tokens.offsets)
        firsts = np.flatnonzero(ends_by_token)
        ends = ends_by_token[firsts]
        owners = prepared.owners[np.searchsorted(tokens.offsets, firsts, side="right") - 1]
        text_starts = prepared.texts.starts[owners]
        running_total = np.append(0, judged.confidence.cumsum(dtype=np.float64))
        spans = map(
            Span,
            (tokens.spans.starts[firsts] - text_starts).tolist(),
            (tokens.spans.ends[ends - 1] - text_starts).tolist(),
            [self.card.labels[label].partition("-")[2] for label in labels[firsts].tolist()],
            ((running_total[ends] - running_total[firsts]) / (ends - firsts)).round(4).tolist(),
        )
        found: list[list[Span]] = [[] for _ in range(prepared.texts.size)]
        for owner, span in zip(owners.tolist(), spans, strict=True):
            found[owner].append(span)
        return found
