"""Score a corrector."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gecforge.modeling.corrector.corrector import Corrector
from gecforge.modeling.corrector.model import Model, averaged
from gecforge.modeling.corrector.tagging import Tagging
from gecforge.modeling.corrector.vocabulary import LONGEST
from gecforge.modeling.data import Rows
from gecforge.pipelines.metrics.gold import DATASET_COLUMNS, Gold, gold_of_tables
from gecforge.pipelines.metrics.maxmatch.scoring import max_match
from gecforge.pipelines.metrics.outputs import Output
from gecforge.pipelines.metrics.score import score_output


def on_gold(corrector: Corrector, gold: Gold, metric: str | None = None) -> Any:
    """What `gecforge.score` gives its corrections of the gold's sources."""
    # As objects, so that no sentence is taken for a line of labels or of JSON.
    corrections = [{"target": correction.target} for correction in corrector(gold.sources)]
    return score_output(Output("the model's output", corrections, unit="sentence"), gold, metric).scores


def scorer(rows: Rows) -> tuple[list[str], Callable[[Sequence[str]], float]]:
    """The sentences to correct, and a function from their corrections to the F0.5 that `evaluate` prints."""
    gold = gold_of_tables(rows.windows(DATASET_COLUMNS), rows.manifests, rows.split, "the dataset")
    return gold.sources, lambda outputs: max_match(list(outputs), gold).scores.total.f05


def validate(model: Model, rows: Rows) -> tuple[float, float]:
    """The best threshold, and its F0.5."""
    texts, f05_of = scorer(rows.at_most(2000))
    rewrite = averaged([model], beam=1)
    short = [text for text in texts if len(text) <= LONGEST]
    if not isinstance(rewrite, Tagging):
        outputs = dict(zip(short, rewrite(short), strict=True))
        return model.card.threshold, f05_of([outputs.get(text, text) for text in texts])
    thresholds = np.geomspace(0.08, 0.9, 18).round(3).tolist()
    found = dict(zip(short, rewrite.proposals(short, thresholds[0]), strict=True))
    scores = [
        f05_of([rewrite.applied(text, found[text], at) if text in found else text for text in texts])
        for at in thresholds
    ]
    # Neighbouring thresholds share their evidence, so that one lucky edit does not decide.
    best = int(np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid").argmax())
    return thresholds[best], scores[best]
