"""Score a corrector."""

from collections.abc import Callable, Sequence
from typing import Any

from gecforge.checking.corrector import Corrector
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.metrics.gold import DATASET_COLUMNS, Gold, gold_of_tables
from gecforge.pipelines.metrics.maxmatch.scoring import max_match
from gecforge.pipelines.metrics.outputs import Output
from gecforge.pipelines.metrics.score import score_output


def on_gold(corrector: Corrector, gold: Gold, metric: str | None = None) -> Any:
    """What `gecforge.score` gives its corrections of the gold's sources."""
    # As objects, so that no sentence is taken for a line of labels or of JSON.
    corrections = [{"target": correction.target} for correction in corrector(gold.sources)]
    metric = metric or ("spelling" if corrector.proofreader.proposer.only_replaces else "maxmatch")
    return score_output(Output("the model's output", corrections, unit="sentence"), gold, metric).scores


def scorer(rows: Rows) -> tuple[list[str], Callable[[Sequence[str]], float]]:
    """The sentences to correct, and a function from their corrections to the F0.5 that `evaluate` prints."""
    gold = gold_of_tables(rows.windows(DATASET_COLUMNS), rows.manifests, rows.split, "the dataset")
    return gold.sources, lambda outputs: max_match(list(outputs), gold).scores.total.f05
