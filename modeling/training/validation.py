"""Score a corrector between epochs, and fit its threshold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gecforge.checking.corrector import Corrector
from gecforge.modeling.corrector_scores import scorer
from gecforge.modeling.ensembles import ensemble
from gecforge.modeling.networks.characters.model import Model, averaged
from gecforge.modeling.networks.edit_tagger.tagging import Tagging
from gecforge.modeling.networks.speller.fitting import fitted_threshold
from gecforge.modeling.networks.speller.spelling import Spelling
from gecforge.modeling.phases import counted, phase
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.thresholds import Basis

_THRESHOLDS = np.geomspace(0.08, 0.9, 18).round(3).tolist()


def _tagger_threshold(tagging: Tagging, texts: list[str], score: Callable[[Sequence[str]], float]) -> float:
    # One round of proposals is enough to compare all thresholds.
    proposed = list(zip(texts, tagging.proposals(texts, _THRESHOLDS[0]), strict=True))
    scores = [
        score([tagging.applied(text, proposals, candidate).text for text, proposals in proposed])
        for candidate in counted(_THRESHOLDS, len(_THRESHOLDS), "thresholds", lambda _: 1)
    ]
    # Neighbouring thresholds share their evidence, so that one lucky edit does not decide.
    smoothed = np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid")
    return _THRESHOLDS[smoothed.argmax()]


def validate(model: Model, rows: Rows, basis: Basis) -> tuple[float, float]:
    """The threshold for the model, and the F0.5 that `gecforge evaluate` then gives it on these rows.

    A speller's is fitted on `basis`.
    """
    texts, score = scorer(rows)
    threshold = model.card.threshold
    rewrite = averaged([model])
    with phase("fitting the threshold"):
        if isinstance(rewrite, Spelling):
            threshold = fitted_threshold(rewrite, basis, model.card.config.speller.false_alarms)
        elif isinstance(rewrite, Tagging):
            threshold = _tagger_threshold(rewrite, texts, score)
    with phase("scoring"):
        corrector = Corrector(replace(ensemble([model]), threshold=threshold if model.has_threshold else None))
        return threshold, score([correction.target for correction in corrector(texts)])
