"""Fit a speller's threshold on validation rows, as the Vietnamese checker's is."""

from collections.abc import Sequence
from operator import ne

import numpy as np

from gecforge.modeling.networks.speller.spelling import Fix, Spelling
from gecforge.modeling.training.thresholds import Basis, Proposals, Trial, best_threshold

_LEAST_ON_OWN_PAIRS = 0.5
# Built rows come from the training corpus, where a model raises a tenth of the false alarms that it does elsewhere.
# After an hour of training, at this threshold it changes about 4% of the right sentences of CSCD-NS.
_LEAST_ON_BUILT_ROWS = 0.95


def _judged(found: Sequence[list[Fix]], targets: Sequence[str]) -> Proposals:
    fixes = [(row, fix) for row, of_row in enumerate(found) for fix in of_row]
    return Proposals(
        np.array([row for row, _ in fixes], np.int64),
        np.array([fix.confidence for _, fix in fixes], np.float64),
        np.array([targets[row][fix.at : fix.at + 1] == fix.character for row, fix in fixes], np.bool_),
    )


def fitted_threshold(spelling: Spelling, basis: Basis, false_alarms: float) -> float:
    """By the characters that it fixes in the texts, and those that it spoils in their targets."""
    texts: list[str] = []
    targets: list[str] = []
    for table in basis.rows.windows(["text", "target"]):
        texts += table["text"].to_pylist()
        targets += table["target"].to_pylist()
    least = _LEAST_ON_BUILT_ROWS if basis.types is None else _LEAST_ON_OWN_PAIRS
    distinct = list(dict.fromkeys([*texts, *targets]))
    found = dict(zip(distinct, spelling.proposals(distinct, least), strict=True))
    wanted = [
        sum(map(ne, text, target)) if len(text) == len(target) else 1
        for text, target in zip(texts, targets, strict=True)
    ]
    on_texts, on_targets = (_judged([found[sentence] for sentence in side], targets) for side in (texts, targets))
    trial = Trial(np.array(wanted), on_texts, on_targets)
    return max(best_threshold(trial, basis.wrong_share, false_alarms, basis.slack), least)
