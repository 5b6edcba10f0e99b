"""What the path gives: one record for a marked error, and for the edit that mends it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

NO_RULE = "suggestion"


class Round(NamedTuple):
    """A sentence after this many rounds of the fluency boost."""

    number: int
    text: str
    fluency: float


@dataclass(frozen=True, slots=True)
class Finding:
    """`text[start:end]` is an error, which `replacement` in its place would mend."""

    start: int
    end: int
    type: str
    confidence: float | None = None  # that this is an error. An encoder-decoder has none
    replacement: str | None = None  # None if the model has no suggestion. Empty if the text should go
    alternatives: list[str] = field(default_factory=list, hash=False)  # other replacements, the likeliest first
    replacement_confidence: float | None = None  # that this is an error, and that `replacement` mends it
    rule: str = NO_RULE  # the rule that would make this error, where the language can tell
    is_safe: bool = False  # whether `correct` applies it
    rounds: Sequence[Round] = field(default=(), repr=False, compare=False)  # of its sentence, if it is the first there

    def __iter__(self) -> Iterator[int | str | float | None]:
        """Unpack into the place, the type and the confidence."""
        return iter((self.start, self.end, self.type, self.confidence))

    def _asdict(self) -> dict[str, Any]:
        """Give the fields that `--json` prints, as a named tuple would."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


def corrected(text: str, findings: Iterable[Finding]) -> str:
    """Apply the safe findings, which are in order and do not overlap."""
    parts = []
    copied_to = 0
    for finding in findings:
        if finding.is_safe and finding.replacement is not None:
            parts += [text[copied_to : finding.start], finding.replacement]
            copied_to = finding.end
    return "".join([*parts, text[copied_to:]])
