"""A marked error, and how a model's suggestions for it are fitted into the text."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from gecforge.modeling.networks.tokens.model import Suggested
from gecforge.pipelines.text.unicode import normal_form

MOST_ALTERNATIVES = 3
_PIECE = re.compile(r"[\w\u0300-\u036f]+|.", re.DOTALL)  # a word, or one other character


class _Mark(NamedTuple):
    start: int
    end: int
    type: str
    confidence: float


class Span(_Mark):
    """`text[start:end]` is an error, which `replacement` in its place would mend.

    It unpacks and compares as (start, end, type, confidence). As with `os.stat_result`, the rest is read by name.
    """

    replacement: str | None  # None if the model has no suggestion. Empty if the text should go
    alternatives: list[str]  # other replacements, the likeliest first
    replacement_confidence: float | None  # that this is an error, and that `replacement` is its correction

    def __new__(
        cls,
        start: int,
        end: int,
        type: str,
        confidence: float,
        *,
        replacement: str | None = None,
        alternatives: Sequence[str] = (),
        replacement_confidence: float | None = None,
    ) -> Self:
        span = super().__new__(cls, start, end, type, confidence)
        span.replacement = replacement
        span.alternatives = list(alternatives)
        span.replacement_confidence = replacement_confidence
        return span

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)

    def __repr__(self) -> str:
        return f"Span({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"


class Fix(NamedTuple):
    """Put `replacement` in place of the characters from `start` to `end`."""

    start: int
    end: int
    replacement: str
    probability: float

    def widened(self, start: int, end: int, read: Callable[[int, int], str]) -> "Fix":
        """The same change, as one of a range around it."""
        return Fix(start, end, read(start, self.start) + self.replacement + read(self.end, end), self.probability)


def _shared_pieces(typed: Sequence[str], meant: Sequence[str], most: int) -> int:
    """How many pieces at their start are the same, within `most` characters."""
    count = 0
    for old, new in zip(typed, meant, strict=False):
        most -= len(old)
        if most < 0 or normal_form("NFC", old) != new:
            break
        count += 1
    return count


def narrowest_fixes(suggested: Suggested, start: int, end: int, typed: str) -> list[Fix]:
    """Each covers the mark from `start` to `end`, and only what it changes beside it. `typed` is what they replace."""
    old = _PIECE.findall(typed)
    fixes = []
    for meant, probability in zip(suggested.replacements, suggested.probabilities, strict=True):
        new = _PIECE.findall(meant)
        before = _shared_pieces(old, new, start - suggested.start)
        after = _shared_pieces(old[before:][::-1], new[before:][::-1], suggested.end - end)
        first = suggested.start + sum(map(len, old[:before]))
        last = suggested.end - sum(map(len, old[len(old) - after :]))
        fixes.append(Fix(first, last, "".join(new[before : len(new) - after]), probability))
    return fixes


def of_one_range(fixes: Sequence[Fix], read: Callable[[int, int], str]) -> list[Fix]:
    """The first fix and its alternatives. A mark takes in a space for an alternative's sake, but never a word."""
    best = fixes[0]
    kept = [fix for fix in fixes if not (read(fix.start, best.start) + read(best.end, fix.end)).strip()]
    kept = kept[: 1 + MOST_ALTERNATIVES]
    start = min(fix.start for fix in kept)
    end = max(fix.end for fix in kept)
    return [fix.widened(start, end, read) for fix in kept]
