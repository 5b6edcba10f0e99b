"""Counts that travel with the data and add up, with a few samples of what was dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gecforge.pipelines.text.batch import Text
from gecforge.schemas.manifest import Drop

_SAMPLES, _SAMPLE_LENGTH = 5, 200


@dataclass
class Tally:
    counts: Counter[tuple[str, ...]] = field(default_factory=Counter)
    samples: dict[str, list[tuple[int, str]]] = field(default_factory=dict)

    def add(self, *key: str, count: int = 1) -> None:
        if count:
            self.counts[key] += int(count)

    def drop(self, reason: str, texts: Text) -> None:
        """The samples are those with the lowest hashes, so they do not depend on how the work was cut."""
        if not texts.size:
            return
        self.add("dropped", reason, count=texts.size)
        hashes, places = np.unique(texts.hashes(), return_index=True)
        strings = texts.take(places[:_SAMPLES]).to_strings()
        self._sample(reason, zip(hashes[:_SAMPLES].tolist(), (text[:_SAMPLE_LENGTH] for text in strings), strict=True))

    def _sample(self, reason: str, samples: Iterable[tuple[int, str]]) -> None:
        self.samples[reason] = sorted({*self.samples.get(reason, ()), *samples})[:_SAMPLES]

    def keyed(self, first: str) -> list[tuple[Any, ...]]:
        """The rest of each key that starts so, and its count."""
        return sorted((*key[1:], count) for key, count in self.counts.items() if key[0] == first)

    def plain(self) -> list[Any]:
        return [list(self.counts.items()), self.samples]

    @classmethod
    def of(cls, plain: list[Any]) -> "Tally":
        counts, samples = plain
        return cls(
            Counter({tuple(key): n for key, n in counts}), {key: list(map(tuple, own)) for key, own in samples.items()}
        )

    def under(self, *prefix: str) -> dict[str, int]:
        """The counts one level below a key, the largest first."""
        found = {key[-1]: count for key, count in self.counts.items() if key[:-1] == prefix}
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))

    def drops(self) -> dict[str, Drop]:
        return {
            reason: Drop(count=count, samples=[text for _, text in self.samples.get(reason, ())])
            for reason, count in self.under("dropped").items()
        }

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.counts.update(tally.counts)
            for reason, samples in tally.samples.items():
                total._sample(reason, samples)
        return total
