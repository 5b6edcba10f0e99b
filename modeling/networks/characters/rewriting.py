"""What the networks that read characters give: a sentence written anew, and how sure they are of each change."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from gecforge.checking.findings import Round


class Scored(NamedTuple):
    """A range of the sentence as it was read, and the confidence of the change that was made there."""

    start: int
    end: int
    confidence: float


class Rewriting(NamedTuple):
    """An encoder-decoder scores no change."""

    text: str
    changes: Sequence[Scored] = ()
    rounds: Sequence[Round] = ()

    def then(self, sentence: str, later: "Rewriting") -> "Rewriting":
        """Add a rewriting of `self.text` to this one of `sentence`."""
        origins = [
            min(block.src_start + offset, block.src_end)
            for block in Levenshtein.opcodes(sentence, self.text)
            for offset in range(block.dest_end - block.dest_start)
        ]
        origins.append(len(sentence))
        moved = [Scored(origins[start], origins[end], confidence) for start, end, confidence in later.changes]
        return Rewriting(later.text, [*self.changes, *moved])

    def confidence_at(self, start: int, end: int) -> float | None:
        """An edit is as sure as the least sure change in it. An alignment may have moved it a little from them."""
        by_distance = [(max(change.start - end, start - change.end, -1), change.confidence) for change in self.changes]
        return min(by_distance)[1] if by_distance else None


Rewrite = Callable[[Sequence[str]], list[Rewriting]]
