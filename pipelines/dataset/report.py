"""report.html: one self-contained page that shows what a dataset holds."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.templates import rendered
from gecforge.pipelines.languages.protocol import language, scripts_of
from gecforge.pipelines.text.batch import to_numpy
from gecforge.schemas.manifest import Manifest
from gecforge.storage.dataset import Dataset

REPORT = "report.html"
# The sample is read in parts, since a shard may be smaller than it. 8,000 rows show a share to within about a point.
_SAMPLE_PARTS = 4
_ROWS_PER_PART = 2000
_EXAMPLES_PER_TYPE = 60
_CONFUSIONS_PER_TYPE = 8
_HISTOGRAM_BARS = 24
# These are not sentences, so they stand outside the funnel.
_WHOLE_RECORDS = ("empty-document", "redirect", "not-an-article", "not-a-data-file", "bad-record")

Row = dict[str, Any]


class _Share(NamedTuple):
    name: str
    number: int
    reached: float
    asked: float | None


class _Bar(NamedTuple):
    """How many sentences have from `shortest` to `longest` tokens."""

    shortest: int
    longest: int
    sentences: int


def _sample(dataset: Dataset) -> list[pa.Table]:
    """Rows stand in the order of a hash, so the first ones are a fair sample."""
    shards = [shard for split in dataset.manifest.splits.values() for shard in split.shards]
    columns = ["text", "edits", "labels", "source"]
    tables = (table for shard in shards for table in dataset.tables(shard, _ROWS_PER_PART, columns))
    return list(islice(tables, _SAMPLE_PARTS))


def _pieces(row: Row) -> Iterator[tuple[str, Row | None]]:
    """The text cut at its edits: each piece, with the edit that changes it."""
    read = 0
    for edit in row["edits"]:
        yield row["text"][read : edit["start"]], None
        yield row["text"][edit["start"] : edit["end"]], edit
        read = edit["end"]
    yield row["text"][read:], None


def _mix(manifest: Manifest) -> list[_Share]:
    """The shares of clean rows and of each type of error, in the first split."""
    split_name, split = next(iter(manifest.splits.items()))
    recipe = None if manifest.generators or manifest.error_model else manifest.recipe  # They follow no shares.
    # Nor does noise follow those of the types, and a release's recipe lacks the types and the noise of its author.
    type_shares = recipe.type_shares() if recipe and not recipe.noise and not manifest.omitted.own_rules else None
    errors = sum(split.types.values()) or 1
    mix = [_Share("clean rows", split.clean, split.clean / split.rows, recipe.clean_of(split_name) if recipe else None)]
    for name in manifest.types:
        count = split.types.get(name, 0)
        mix.append(_Share(name, count, count / errors, type_shares.get(name, 0) if type_shares else None))
    return mix


def _length_histogram(tables: list[pa.Table]) -> list[_Bar]:
    lengths = np.concatenate([np.diff(to_numpy(table["labels"].chunk(0).offsets)) for table in tables])
    width = int(lengths.max()) // _HISTOGRAM_BARS + 1
    counts = np.bincount(lengths // width).tolist()
    return [_Bar(at * width, (at + 1) * width - 1, count) for at, count in enumerate(counts)]


def _commonest_confusions(rows: list[Row], types: list[str]) -> dict[str, list[tuple[tuple[str, str], int]]]:
    """For each type that occurs: pairs of a wrong and a right text, with their counts."""
    counts = {name: Counter[tuple[str, str]]() for name in types}
    for row in rows:
        for edit in row["edits"]:
            counts[edit["type"]][row["text"][edit["start"] : edit["end"]], edit["replacement"]] += 1
    return {name: pairs.most_common(_CONFUSIONS_PER_TYPE) for name, pairs in counts.items() if pairs}


def _examples(rows: list[Row]) -> Iterator[Row]:
    shown: Counter[str] = Counter()
    for row in rows:
        types = sorted({edit["type"] for edit in row["edits"]})
        if any(shown[name] < _EXAMPLES_PER_TYPE for name in types):
            shown.update(types)
            rules = dict.fromkeys(f"{edit['type']}: {edit['rule']}" for edit in row["edits"])
            yield row | {"pieces": list(_pieces(row)), "types": types, "rules": list(rules)}


def _language_tag(manifest: Manifest, sentences: list[str]) -> str:
    """Browsers choose their fonts by it."""
    scripts = scripts_of(manifest.lang) if manifest.keep_script else None
    return scripts.SECOND_TAG if scripts and scripts.is_mostly_second(sentences) else manifest.lang


def report(dataset: Dataset) -> str:
    """The page, from the dataset's manifest and a sample of its rows."""
    manifest = dataset.manifest
    tables = _sample(dataset)
    rows = [row for table in tables for row in table.drop_columns("labels").to_pylist()]
    total = sum(split.rows for split in manifest.splits.values())
    withheld = manifest.withheld_rows
    drops = {reason: drop for reason, drop in manifest.dropped.items() if reason not in _WHOLE_RECORDS}
    return rendered(
        "report.html.jinja",
        manifest=manifest,
        language=language(manifest.lang).NAME,
        tag=_language_tag(manifest, [row["text"] for row in rows]),
        total=total,
        withheld=withheld,
        found=total + withheld + sum(drop.count for drop in drops.values()),
        drops=drops,
        skipped={reason: drop.count for reason, drop in manifest.dropped.items() if reason in _WHOLE_RECORDS},
        mix=_mix(manifest) if rows else [],
        lengths=_length_histogram(tables) if rows else [],
        sampled=len(rows),
        confusions=_commonest_confusions(rows, manifest.types),
        examples=list(_examples(rows)),
    )
