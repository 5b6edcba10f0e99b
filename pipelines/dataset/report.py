"""report.html: one self-contained page that shows what a dataset holds."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.templates import rendered
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import numbers
from gecforge.schemas.manifest import Manifest
from gecforge.storage.dataset import Dataset

REPORT = "report.html"
_SAMPLE, _EXAMPLES, _CONFUSIONS, _BARS = 8000, 60, 8, 24
# These are not sentences, so they stand outside the funnel.
_WHOLE_RECORDS = ("empty-document", "redirect", "not-an-article", "not-a-data-file", "bad-record")


def _sample(dataset: Dataset) -> list[pa.Table]:
    """Rows stand in the order of a hash, so the first ones are a fair sample."""
    shards = [shard for split in dataset.manifest.splits.values() for shard in split.shards]
    tables = (table for shard in shards for table in dataset.tables(shard, _SAMPLE // 4))
    return list(islice(tables, 4))


def _pieces(row: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any] | None]]:
    read = 0
    for edit in row["edits"]:
        yield from ((row["text"][read : edit["start"]], None), (row["text"][edit["start"] : edit["end"]], edit))
        read = edit["end"]
    yield row["text"][read:], None


def _mix(manifest: Manifest) -> list[tuple[str, int, float, float | None]]:
    """Each share's name and count, as reached and as asked for."""
    split, recipe = next(iter(manifest.splits.items())), None if manifest.error_model else manifest.recipe
    held, errors = split[1], sum(split[1].types.values()) or 1
    mix = [("clean rows", held.clean, held.clean / held.rows, recipe and recipe.clean_of(split[0]))]
    for name in manifest.types:
        count = held.types.get(name, 0)
        mix.append((name, count, count / errors, recipe and recipe.type_shares().get(name, 0)))
    return mix  # type: ignore[return-value]


def _lengths(tables: list[pa.Table]) -> list[tuple[int, int, int]]:
    lengths = np.concatenate([np.diff(numbers(table["labels"].chunk(0).offsets)) for table in tables])
    step = int(lengths.max()) // _BARS + 1
    return [(at * step, (at + 1) * step - 1, count) for at, count in enumerate(np.bincount(lengths // step).tolist())]


def report(dataset: Dataset) -> str:
    manifest, tables = dataset.manifest, _sample(dataset)
    rows = [row for table in tables for row in table.select(["text", "edits", "source"]).to_pylist()]
    confusions = {name: Counter[tuple[str, str]]() for name in manifest.types}
    shown, examples = Counter[str](), []
    for row in rows:
        pieces, types = list(_pieces(row)), sorted({edit["type"] for edit in row["edits"]})
        for wrong, edit in pieces:
            if edit:
                confusions[edit["type"]][wrong, edit["replacement"]] += 1
        if any(shown[name] < _EXAMPLES for name in types):
            shown.update(types)
            examples.append(row | {"pieces": pieces, "types": types})
    total = sum(split.rows for split in manifest.splits.values())
    drops = {reason: drop for reason, drop in manifest.dropped.items() if reason not in _WHOLE_RECORDS}
    return rendered(
        "report.html.jinja",
        manifest=manifest,
        language=language(manifest.lang).NAME,
        total=total,
        found=total + sum(drop.count for drop in drops.values()),
        drops=drops,
        skipped={reason: drop for reason, drop in manifest.dropped.items() if reason in _WHOLE_RECORDS},
        mix=_mix(manifest) if rows else [],
        lengths=_lengths(tables) if rows else [],
        sampled=len(rows),
        confusions={name: own.most_common(_CONFUSIONS) for name, own in confusions.items() if own},
        examples=examples,
    )
