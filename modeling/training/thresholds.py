"""Choose the confidence from which a model's marks or edits count, in either language.

Training text is mostly wrong and real text mostly right. The threshold with the best F0.5 on validation rows as they
are would flood an article with alarms, so the wrong rows and their clean targets are weighed as real text mixes them.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gecforge.modeling.training.data import Rows
from gecforge.schemas.scores import f_score

THRESHOLDS = 1 / (1 + np.exp(-np.linspace(-2.5, 7, 96)))  # evenly spaced in log-odds, from 0.08 to 0.999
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
        return _SLACK_ON_BUILT_ROWS if self.types is None and self.wrong_share is not None else 0.0


class Verdict(NamedTuple):
    """A sentence's marks or edits, judged by one of its references."""

    errors: int  # that the reference has, in the same unit
    proposed: list[tuple[float, bool]]  # each one's confidence, and whether it is right

    @property
    def merit(self) -> tuple[int, int]:
        return sum(is_right for _, is_right in self.proposed), -self.errors


class Trial:
    """The confidences of what a model proposes in some rows, by outcome."""

    def __init__(self) -> None:
        self.errors: list[int] = []  # of each text
        self.right: list[float] = []
        self.in_wrong_texts: list[float] = []
        self.in_right_texts: list[float] = []
        self.in_targets: list[float] = []
        self.surest_of_targets: list[float] = []  # one for each target

    def add_text(self, verdicts: Iterable[Verdict]) -> None:
        """Of a text's references, the one that agrees best with the model counts."""
        errors, proposed = max(verdicts, key=lambda verdict: verdict.merit)
        self.errors.append(errors)
        self.right += [confidence for confidence, is_right in proposed if is_right]
        (self.in_wrong_texts if errors else self.in_right_texts).extend(confidence for confidence, _ in proposed)

    def add_target(self, confidences: list[float]) -> None:
        self.in_targets += confidences
        self.surest_of_targets.append(max(confidences, default=0))


def basis_of(validation: Rows, most_rows: int) -> Basis:
    """Sample the user's own pairs if they are enough, and otherwise all validation rows."""
    imported = validation.imported().at_most(most_rows)
    wrong = 0
    types: Counter[str] = Counter()
    for table in imported.windows(["edits"]) if imported.size else ():
        wrong += sum(map(bool, pc.list_value_length(table["edits"]).to_pylist()))
        types.update(pc.struct_field(pc.list_flatten(table["edits"]), "type").to_pylist())
    if wrong < _FEWEST_WRONG_PAIRS:
        return Basis(validation.at_most(most_rows), WRONG_SHARE)
    is_sample_of_text = imported.size - wrong >= _FEWEST_RIGHT_SHARE * imported.size
    labelled = frozenset(name for name, count in types.items() if count >= _LABELLED_SHARE * types.total())
    return Basis(imported, wrong / imported.size if is_sample_of_text else WRONG_SHARE, labelled)


def basis_for_the_rest(validation: Rows, most_rows: int, first: Basis, types: Collection[str]) -> Basis | None:
    """Sample the built rows, if there are some and a model has `types` that the pairs in `first` do not label."""
    built = validation.imported(False)
    if first.types is None or first.types.issuperset(types) or not built.size:
        return None
    return Basis(built.at_most(most_rows), WRONG_SHARE)


def _count_above(confidences: list[float]) -> np.ndarray:
    """Count them for each of the thresholds."""
    return len(confidences) - np.searchsorted(np.sort(confidences), THRESHOLDS, side="right")


def f_scores(trial: Trial, wrong_share: float | None, beta: float = 0.5) -> np.ndarray:
    """Give F-beta at each of THRESHOLDS: on text with this share of wrong sentences, or on the rows as they are."""
    errors = np.array(trial.errors)
    if wrong_share is None:
        in_right_sentences = _count_above(trial.in_right_texts)
    else:
        # A wrong sentence weighs 1, and all targets together stand for the right sentences that would go with them.
        target_weight = (errors > 0).mean() * (1 - wrong_share) / wrong_share
        in_right_sentences = target_weight * _count_above(trial.in_targets)
    proposed = _count_above(trial.in_wrong_texts) + in_right_sentences
    return f_score(_count_above(trial.right), proposed, errors.sum(), beta)


def best_threshold(
    trial: Trial, wrong_share: float | None, false_alarms: float, slack: float = 0.0, beta: float = 0.5
) -> float:
    """Choose the lowest within `slack` of the best score, of those that touch at most `false_alarms` of the targets."""
    alarms = _count_above(trial.surest_of_targets)
    # If every threshold raises too many alarms, the quietest will have to do.
    is_quiet = alarms <= max(false_alarms * len(trial.surest_of_targets), alarms[-1])
    scores = f_scores(trial, wrong_share, beta)
    smoothed = np.convolve(np.pad(scores, len(_NEIGHBOURS) // 2, "edge"), _NEIGHBOURS, "valid") / _NEIGHBOURS.sum()
    allowed = np.where(is_quiet, smoothed * (scores > 0), -np.inf)
    return float(THRESHOLDS[(allowed >= allowed.max() - slack).argmax()])
