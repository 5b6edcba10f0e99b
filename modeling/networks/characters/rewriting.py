"""What the networks that read characters give: a sentence written anew, and how sure they are of each change."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from gecforge.checking.findings import Round
from gecforge.checking.proposals import Fix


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
