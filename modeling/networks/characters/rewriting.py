"""A sentence written anew, with how sure a network is of each change, and the base of all that rewrite one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rapidfuzz.distance import Levenshtein

from gecforge.checking.findings import Round
from gecforge.checking.proposals import Fix
from gecforge.modeling.batching import Budget
from gecforge.modeling.devices import device_of, is_accelerator

if TYPE_CHECKING:
    from gecforge.modeling.networks.characters.model import CharacterModel


class Rewriting(NamedTuple):
    """The new text, and the changes that made it of the sentence as it was read. An encoder-decoder lists none."""

    text: str
    changes: Sequence[Fix] = ()
    rounds: Sequence[Round] = ()

    @classmethod
    def of(cls, text: str, fixes: Sequence[Fix], threshold: float) -> "Rewriting":
        """Apply those of a sentence's fixes that reach the threshold. No two may overlap."""
        changes = [fix for fix in fixes if fix.probability >= threshold]
        for fix in sorted(changes, reverse=True):
            text = text[: fix.start] + fix.replacement + text[fix.end :]
        return cls(text, changes)

    def then(self, sentence: str, later: "Rewriting") -> "Rewriting":
        """Add a rewriting of `self.text` to this one of `sentence`."""
        origins = [
            min(block.src_start + offset, block.src_end)
            for block in Levenshtein.opcodes(sentence, self.text)
            for offset in range(block.dest_end - block.dest_start)
        ]
        origins.append(len(sentence))
        moved = [fix._replace(start=origins[fix.start], end=origins[fix.end]) for fix in later.changes]
        return Rewriting(later.text, [*self.changes, *moved])

    def confidence_at(self, start: int, end: int) -> float | None:
        """An edit is as sure as the least sure change in it. An alignment may have moved it a little from them."""
        by_distance = [(max(change.start - end, start - change.end, -1), change.probability) for change in self.changes]
        return min(by_distance)[1] if by_distance else None


Rewrite = Callable[[Sequence[str]], list[Rewriting]]


class Rewriter(ABC):
    """Rewrites sentences by the mean scores of models that have one kind, one vocabulary and one device.

    `threshold` and `beam` take the place of the models' own. A sentence that is too long to read stays as it is.
    """

    BUDGET: ClassVar[Budget]

    def __init__(
        self, models: Sequence["CharacterModel"], threshold: float | None = None, beam: int | None = None
    ) -> None:
        first = models[0]
        self._networks = [model.network for model in models]
        self._vocabulary = first.vocabulary
        lowest = fmean(model.thresholds.marks.lowest for model in models)
        self._threshold = lowest if threshold is None else threshold
        self._beam = beam or first.card.config.beam
        self._rounds = first.card.config.rounds
        self._longest = min(model.longest for model in models)
        self._device = device_of(first.network)
        self._batcher = self.BUDGET.batcher(is_accelerator(self._device), self._longest + first.frame)

    @abstractmethod
    def rewritings(self, sentences: Sequence[str]) -> list[Rewriting]: ...
