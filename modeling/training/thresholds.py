"""Choose the confidence from which a model's marks or edits count, in either language.

Training text is mostly wrong and real text mostly right. The threshold with the best F0.5 on validation rows as they
are would flood an article with alarms, so the wrong rows and their clean targets are weighed as real text mixes them.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gecforge.modeling.training.data import Rows
from gecforge.schemas.scores import f_score

THRESHOLDS = 1 / (1 + np.exp(-np.linspace(-2, 7, 91)))  # evenly spaced in log-odds, from 0.12 to 0.999
WRONG_SHARE = 0.1  # of the sentences of real text. In Viwiki-spelling's articles it is one in twelve.

_FEWEST_WRONG_PAIRS = 50  # With fewer, one false mark more or less moves F0.5 by several points.
_FEWEST_RIGHT_SHARE = 0.1  # Pairs with fewer right sentences were picked for their errors, and are no sample of a text.
# Pairs label a type if it has this share of their errors. `import` takes a few typos for errors of other types.
_LABELLED_SHARE = 0.05
_NEIGHBOURS = np.array([1, 2, 3, 2, 1])  # Thresholds share their evidence, so that one lucky proposal does not decide.
# People's errors are subtler than built ones, and some marks on the targets are the corpus's own mistakes. So the best
# threshold for built rows is too high for real text, and one that costs them so many points of F0.5 is better.
_SLACK_ON_BUILT_ROWS = 4.0


class Basis(NamedTuple):
    """Rows to fit a threshold on."""

    rows: Rows
    wrong_share: float | None  # of the sentences of the text to fit it for. None takes the rows as they are
    types: frozenset[str] | None = None  # the types of error that a user's pairs label. None for built rows

    @property
    def slack(self) -> float:
        """The points of F0.5 that a lower threshold may cost on these rows."""
        return _SLACK_ON_BUILT_ROWS if self.types is None else 0.0


class Proposals(NamedTuple):
    """Marks or edits, down to a confidence of THRESHOLDS[0]. Each array has an item for each."""

    rows: np.ndarray
    confidences: np.ndarray
    are_right: np.ndarray  # bool; never on a target

    def take(self, which: np.ndarray) -> "Proposals":
        return Proposals(*(array[which] for array in self))


class Trial(NamedTuple):
    """What a model proposes for each row's text, and for its target."""

    wanted: np.ndarray  # for each row: its errors, in the unit of the proposals. 0 for a right one
    on_texts: Proposals
    on_targets: Proposals

    @classmethod
    def joined(cls, trials: Sequence["Trial"]) -> "Trial":
        """With the rows of each after those of the one before."""
        first_rows = np.cumsum([0, *(len(trial.wanted) for trial in trials[:-1])])

        def renumbered(parts: list[Proposals]) -> Proposals:
            shifted = [part._replace(rows=part.rows + first) for part, first in zip(parts, first_rows, strict=True)]
            return Proposals(*map(np.concatenate, zip(*shifted, strict=True)))

        return cls(
            np.concatenate([trial.wanted for trial in trials]),
            renumbered([trial.on_texts for trial in trials]),
            renumbered([trial.on_targets for trial in trials]),
        )


def _labelled_types(counts: Counter[str]) -> frozenset[str]:
    return frozenset(name for name, count in counts.items() if count >= _LABELLED_SHARE * counts.total())


def basis_of(validation: Rows, most_rows: int) -> Basis:
    """The user's own pairs if they are enough, and otherwise all rows. Give it all validation rows: it samples them."""
    imported = validation.imported().at_most(most_rows)
    wrong = 0
    types: Counter[str] = Counter()
    for table in imported.windows(["edits"]) if imported.size else ():
        wrong += sum(map(bool, pc.list_value_length(table["edits"]).to_pylist()))
        types.update(pc.struct_field(pc.list_flatten(table["edits"]), "type").to_pylist())
    if wrong < _FEWEST_WRONG_PAIRS:
        return Basis(validation.at_most(most_rows), WRONG_SHARE)
    is_sample_of_text = imported.size - wrong >= _FEWEST_RIGHT_SHARE * imported.size
    return Basis(imported, wrong / imported.size if is_sample_of_text else WRONG_SHARE, _labelled_types(types))


def basis_for_the_rest(validation: Rows, most_rows: int, first: Basis, types: Collection[str]) -> Basis | None:
    """The built rows, if there are some and a model has `types` that the user's pairs in `first` do not label."""
    built = validation.imported(False)
    if first.types is None or first.types.issuperset(types) or not built.size:
        return None
    return Basis(built.at_most(most_rows), WRONG_SHARE)


def _count_above(confidences: np.ndarray) -> np.ndarray:
    """For each of the thresholds."""
    return len(confidences) - np.searchsorted(np.sort(confidences), THRESHOLDS, side="right")


def f_scores(trial: Trial, wrong_share: float | None) -> np.ndarray:
    """F0.5 at each of THRESHOLDS, on text in which this share of the sentences is wrong; or on the rows as they are."""
    on_texts = trial.on_texts
    correct = _count_above(on_texts.confidences[on_texts.are_right])
    if wrong_share is None:
        return f_score(correct, _count_above(on_texts.confidences), trial.wanted.sum())
    is_wrong = trial.wanted > 0
    # A wrong sentence weighs 1, and all targets together stand for the right sentences that would go with them.
    target_weight = is_wrong.mean() * (1 - wrong_share) / wrong_share
    on_wrong_texts = _count_above(on_texts.confidences[is_wrong[on_texts.rows]])
    proposed = on_wrong_texts + target_weight * _count_above(trial.on_targets.confidences)
    return f_score(correct, proposed, trial.wanted.sum())


def best_threshold(trial: Trial, wrong_share: float | None, false_alarms: float, slack: float = 0.0) -> float:
    """The lowest within `slack` of the best `f_scores`, of those that touch at most `false_alarms` of the targets."""
    highest = np.zeros(len(trial.wanted))
    np.maximum.at(highest, trial.on_targets.rows, trial.on_targets.confidences)
    alarms = _count_above(highest)
    # If every threshold raises too many alarms, the quietest will have to do.
    is_quiet = alarms <= max(false_alarms * len(highest), alarms[-1])
    scores = f_scores(trial, wrong_share)
    if wrong_share is None:
        return float(THRESHOLDS[np.where(is_quiet, scores, -1).argmax()])
    smoothed = np.convolve(np.pad(scores, len(_NEIGHBOURS) // 2, "edge"), _NEIGHBOURS, "valid") / _NEIGHBOURS.sum()
    allowed = np.where(is_quiet, smoothed * (scores > 0), -np.inf)
    return float(THRESHOLDS[(allowed >= allowed.max() - slack).argmax()])
