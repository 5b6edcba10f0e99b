"""Counts that travel with the data and add up, with a few samples of what was dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gecforge.pipelines.text.batch import Text
from gecforge.schemas.manifest import Drop

_SAMPLES = 5  # for each reason
_SAMPLE_LENGTH = 200  # characters


@dataclass
class Tally:
    """Counts under keys such as ("dropped", "duplicate") or ("type", "train", "order")."""

    counts: Counter[tuple[str, ...]] = field(default_factory=Counter)
    samples: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # by reason: a hash and its text

    def add(self, *key: str, count: int = 1) -> None:
        if count:
            self.counts[key] += int(count)

    def drop(self, reason: str, texts: Text) -> None:
        """Count dropped texts. The samples have the lowest hashes, so they do not depend on how the work was cut."""
        if not texts.size:
            return
        self.add("dropped", reason, count=texts.size)
        hashes, places = np.unique(texts.hashes(), return_index=True)
        beginnings = [text[:_SAMPLE_LENGTH] for text in texts.take(places[:_SAMPLES]).to_strings()]
        self._sample(reason, zip(hashes[:_SAMPLES].tolist(), beginnings, strict=True))

    def update(self, other: "Tally") -> None:
        """Add another tally to this one."""
        self.counts.update(other.counts)
        for reason, samples in other.samples.items():
            self._sample(reason, samples)

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.update(tally)
        return total

    def _sample(self, reason: str, samples: Iterable[tuple[int, str]]) -> None:
        self.samples[reason] = sorted({*self.samples.get(reason, ()), *samples})[:_SAMPLES]

    def keyed(self, first: str) -> list[tuple[Any, ...]]:
        """For each key that starts with `first`: the rest of the key, then its count."""
        return sorted((*key[1:], count) for key, count in self.counts.items() if key[0] == first)

    def under(self, *prefix: str) -> dict[str, int]:
        """The counts one level below a key, the largest first."""
        found = {key[-1]: count for key, count in self.counts.items() if key[:-1] == prefix}
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))

    def drops(self) -> dict[str, Drop]:
        """What was dropped, by reason, as a manifest holds it."""
        return {
            reason: Drop(count=count, samples=[text for _, text in self.samples.get(reason, ())])
            for reason, count in self.under("dropped").items()
        }

    def to_json(self) -> dict[str, Any]:
        return {"counts": list(self.counts.items()), "samples": self.samples}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tally":
        counts = Counter({tuple(key): count for key, count in stored["counts"]})
        samples = {reason: list(map(tuple, pairs)) for reason, pairs in stored["samples"].items()}
        return cls(counts, samples)
