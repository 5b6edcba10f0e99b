"""Turn what a network makes of each token into proposals: runs of wrong tokens, each with its fixes."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gecforge.checking.proposals import Fix, Proposal
from gecforge.checking.thresholds import ByType, Thresholds
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.checker.suggesting import Marks
from gecforge.modeling.networks.tokens.inputs import Encoded
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import normal_form

if TYPE_CHECKING:
    from gecforge.modeling.networks.tokens.model import TokenModel

_WORD_OR_MARK = re.compile(r"[\w\u0300-\u036f]+|.", re.DOTALL)
# A second opinion takes as long as the network does for dozens of sentences, and seldom saves a mark below this.
_LEAST_FOR_SECOND_OPINION = 0.5


def _shared_words(typed: Sequence[str], meant: Sequence[str], most: int) -> int:
    """Count the words and marks at their start that are the same, within `most` characters."""
    count = 0
    for old, new in zip(typed, meant, strict=False):
        most -= len(old)
        if most < 0 or normal_form("NFC", old) != new:
            break
        count += 1
    return count


def _narrowed(fix: Fix, mark: Proposal, chars: np.ndarray) -> Fix:
    """Make the fix cover the mark, and only what it changes beside it."""
    old = _WORD_OR_MARK.findall(chars[fix.start : fix.end].tobytes().decode("utf-32-le"))
    new = _WORD_OR_MARK.findall(fix.replacement)
    before = _shared_words(old, new, mark.start - fix.start)
    after = _shared_words(old[before:][::-1], new[before:][::-1], fix.end - mark.end)
    start = fix.start + sum(map(len, old[:before]))
    end = fix.end - sum(map(len, old[len(old) - after :]))
    return Fix(start, end, "".join(new[before : len(new) - after]), fix.probability)


class TokenProposer:
    """A checker or a token tagger, as the path takes it. A `threshold` takes the place of those on its card."""

    only_replaces = False

    def __init__(self, model: "TokenModel", threshold: float | None = None) -> None:
        self.model = model
        self.lang: str = model.card.lang
        self.suggests = model.suggests
        self.reads_noise = model.card.dense_noise
        self.types = [label.removeprefix("B-") for label in model.card.labels[1::2]]
        self.thresholds = model.thresholds if threshold is None else Thresholds.all_at(threshold)
        self.second_opinion = model.second_opinion
        self._label_types = [label.partition("-")[2] for label in model.card.labels]
        least = ByType(_LEAST_FOR_SECOND_OPINION) if self.second_opinion else self.thresholds.marks
        self._thresholds = np.array([least.of(name) for name in self._label_types])

    def with_threshold(self, threshold: float) -> "TokenProposer":
        return TokenProposer(self.model, threshold)

    def prepare(self, sentences: Text) -> Encoded:
        return self.model.read(sentences)

    def propose(self, prepared: Encoded) -> list[Proposal]:
        judged = within_memory(self.model.network, partial(self.model.judge, prepared))
        labels = judged.guesses * (judged.confidence > self._thresholds[judged.guesses])
        if not labels.any():
            return []  # as for most single sentences, at no further cost
        tokens = judged.tokens
        ends_by_token = span_ends(labels, tokens.offsets)
        firsts = np.flatnonzero(ends_by_token)
        token_ends = ends_by_token[firsts]
        running_total = np.append(0, judged.confidence.cumsum(dtype=np.float64))
        proposals = map(
            Proposal,
            (np.searchsorted(tokens.offsets, firsts, side="right") - 1).tolist(),
            tokens.spans.starts[firsts].tolist(),
            tokens.spans.ends[token_ends - 1].tolist(),
            [self._label_types[label] for label in labels[firsts].tolist()],
            ((running_total[token_ends] - running_total[firsts]) / (token_ends - firsts)).tolist(),
        )
        if not self.suggests:
            return list(proposals)
        suggestions = self.model.suggest(judged, Marks(firsts, token_ends, labels[firsts]))
        return [
            proposal._replace(fixes=[_narrowed(fix, proposal, tokens.spans.chars) for fix in fixes])
            for proposal, fixes in zip(proposals, suggestions, strict=True)
        ]
