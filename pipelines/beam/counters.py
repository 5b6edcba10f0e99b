"""A tally as Beam's counters, which a runner shows while the job runs."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.manifest import FOUND

NAMESPACE = "gecforge"


def counters_of(tally: Tally) -> dict[str, int]:
    """The counts that are worth watching, by the names of their counters. None is named by a file or a source."""
    counters: Counter[str] = Counter()
    for (kind, *rest), count in tally.counts.items():
        if kind in ("documents", "rows", "bad-elements"):
            counters[kind] += count
        elif kind == "kept":
            counters["sentences"] += count
        elif kind in ("dropped", "refused", "bad"):
            counters[f"{kind}-{rest[0]}"] += count
        elif kind == "type":
            counters[f"errors-{rest[-1]}"] += count
        elif kind == FOUND and rest[0] in ("shard", "rows"):
            counters["found-rows"] += count
        elif kind == FOUND and rest[0] == "type":
            counters[f"found-{rest[-1]}"] += count
        elif kind == "shard":
            counters[f"{rest[0]}-rows"] += count
    return counters


def increment(counters: Mapping[str, int]) -> None:
    """Add to the counters of the step that is running."""
    for name, count in counters.items():
        _counter(name).inc(count)


@cache
def _counter(name: str) -> Any:
    from apache_beam.metrics import Metrics  # The local pool's workers use this module, but never import Beam.

    return Metrics.counter(NAMESPACE, name)
