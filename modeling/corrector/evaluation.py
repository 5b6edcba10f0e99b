"""Score a corrector on a dataset or an M2 file, and fit a tagger's threshold."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np

from gecforge.modeling.corrector.corrector import Corrector
from gecforge.modeling.corrector.model import Model, averaged
from gecforge.modeling.corrector.tagging import Tagging
from gecforge.modeling.corrector.vocabulary import LONGEST
from gecforge.modeling.data import Rows
from gecforge.pipelines.metrics.maxmatch.counts import max_match
from gecforge.schemas.m2 import Annotated, TokenEdit
from gecforge.schemas.scores import CorrectionScores

_THRESHOLDS = np.geomspace(0.08, 0.9, 18).round(3).tolist()
_MOST_VALIDATION_ROWS = 2000


def _annotated(row: dict[str, Any]) -> Annotated:
    """With characters for tokens."""
    places = list(accumulate((not char.isspace() for char in row["text"]), initial=0))
    edits = [
        TokenEdit(places[own["start"]], places[own["end"]], own["type"], [list("".join(own["replacement"].split()))])
        for own in row["edits"]
    ]
    return Annotated(list("".join(row["text"].split())), [edits])


def _records(rows: Rows) -> Iterable[dict[str, Any]]:
    return (row for table in rows.windows(["text", "target", "edits"]) for row in table.to_pylist())


def on_dataset(corrector: Corrector, rows: Rows) -> CorrectionScores:
    records = list(_records(rows))
    outputs = [found.target for found in corrector(row["text"] for row in records)]
    return max_match(outputs, list(map(_annotated, records)), "characters")


def on_m2(corrector: Corrector, gold: list[Annotated]) -> CorrectionScores:
    return max_match([found.target for found in corrector("".join(own.tokens) for own in gold)], gold, "gold")


def validate(model: Model, rows: Rows) -> tuple[float, float]:
    """The best threshold, and its F0.5. A model that makes errors is judged by how well it makes the real ones."""
    records = [row for row, _ in zip(_records(rows), range(_MOST_VALIDATION_ROWS), strict=False)]
    records = [row for row in records if max(len(row["text"]), len(row["target"])) <= LONGEST]
    if not records:
        return model.card.threshold, 0.0
    texts, gold, rewrite = [row["text"] for row in records], list(map(_annotated, records)), averaged([model], beam=1)
    if isinstance(rewrite, Tagging):
        found = list(zip(texts, rewrite.proposals(texts, _THRESHOLDS[0]), strict=True))
        scores = [
            max_match([rewrite.applied(*own, at) for own in found], gold, "characters").total.f05 for at in _THRESHOLDS
        ]
        # Neighbouring thresholds share their evidence, so that one lucky edit does not decide.
        best = int(np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid").argmax())
        return _THRESHOLDS[best], scores[best]
    return model.card.threshold, max_match(rewrite(texts), gold, "characters").total.f05
