"""Write rows as Parquet shards, and describe the finished dataset in its manifest."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gecforge.pipelines.counting import injector_of
from gecforge.pipelines.job import Job
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.text import Text, arrow, numbers
from gecforge.pipelines.selection import ShardPlan
from gecforge.pipelines.tally import Tally
from gecforge.schemas.manifest import MANIFEST, Manifest, Shard, Split
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import ORIGIN, SPLITS, label_names

_REPETITIVE = ["edits.list.element.type", "edits.list.element.rule", "tokens.list.element", "labels.list.element"]


class Written(NamedTuple):
    split: str
    shard: Shard
    tally: Tally


def _count(rows: pa.Table, split: str, tally: Tally) -> None:
    edits = rows["edits"].combine_chunks()
    tally.add("clean", split, count=int((np.diff(numbers(edits.offsets)) == 0).sum()))
    for field in ("type", "rule"):
        for found in edits.flatten().field(field).value_counts().to_pylist():
            tally.add(field, split, found["values"], count=found["counts"])


def write_rows(
    folder: Path, split: str, path: str, schema: pa.Schema, tables: Iterable[pa.Table], tally: Tally
) -> Written:
    (folder / path).parent.mkdir(exist_ok=True)
    draft, rows = folder / f".{uuid.uuid4().hex}.draft", 0
    options = {"compression": "zstd", "use_dictionary": [*_REPETITIVE, "source", "license"], "write_statistics": False}
    with pq.ParquetWriter(draft, schema, **options) as writer:
        for table in tables:
            writer.write_table(table)
            _count(table, split, tally)
            rows += table.num_rows
    with draft.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    draft.replace(folder / path)
    return Written(split, Shard(path=path, rows=rows, sha256=digest), tally)


def _planned_sentences(job: Job, plan: ShardPlan) -> tuple[pa.Table, np.ndarray]:
    """A shard's sentences, and which variants of each it wants."""
    tables, masks = [], []
    for parcel, rows in plan.pieces:
        sentences, slots = np.divmod(np.asarray(rows), job.recipe.variants)
        distinct, places = np.unique(sentences, return_inverse=True)
        masks.append(np.zeros((len(distinct), job.recipe.variants), np.bool_))
        masks[-1][places, slots] = True
        tables.append(parcel.read().take(arrow(distinct)))
    return pa.concat_tables(tables).combine_chunks(), np.concatenate(masks)


def _injected(job: Job, plan: ShardPlan, tally: Tally) -> Iterator[pa.Table]:
    injector, guards = injector_of(job), language(job.recipe.lang).GUARDS
    table, wanted = _planned_sentences(job, plan)
    for start in range(0, table.num_rows, injector.batch):
        batch, kept, tables = table.slice(start, injector.batch), wanted[start : start + injector.batch], []
        sentences, origin = Text.from_arrow(batch["sentence"]), {name: batch[name] for name in ORIGIN}
        for slot, variant in enumerate(injector.variants(sentences, job.recipe.clean_of(plan.split))):
            tally.drop("repeated-variant", variant.texts.take(np.flatnonzero(kept[:, slot] & variant.is_repeat)))
            kept[:, slot] &= ~variant.is_repeat
            is_unchanged = np.diff(variant.edits.offsets) == 0
            tally.add("refused", "no-site", count=(kept[:, slot] & is_unchanged & ~variant.is_clean).sum())
            for guard, count in zip(guards, variant.refusals, strict=True):
                tally.add("refused", guard, count=count)
            tables.append(injector.table(variant, batch["sentence"], origin))
        places, slots = kept.nonzero()
        is_all = len(tables) == 1 and kept.all()
        yield tables[0] if is_all else pa.concat_tables(tables).take(arrow(slots * batch.num_rows + places))


def write_shard(job: Job, plan: ShardPlan) -> Written:
    tally = Tally()
    return write_rows(
        job.folder, plan.split, plan.path, injector_of(job).layout.schema, _injected(job, plan, tally), tally
    )


def _shortfalls(recipe: Recipe, splits: dict[str, Split]) -> Iterator[str]:
    """Shares that are further below the recipe's than chance explains."""
    for name, split in splits.items():
        errors, clean = sum(split.types.values()), recipe.clean_of(name)
        shares = [(kind, split.types.get(kind, 0), errors, share) for kind, share in recipe.type_shares().items()]
        shares += [
            ("clean", split.clean, split.rows, clean),
            ("wrong", split.rows - split.clean, split.rows, 1 - clean),
        ]
        for kind, count, total, share in shares:
            if total * share - count > max(3 * (total * share * (1 - share)) ** 0.5, 0.05 * total * share, 1):
                what = "rows" if kind in ("clean", "wrong") else "errors"
                yield (
                    f"{name}: {count / total:.1%} of {what} are {kind}, where the recipe asks for {share:.1%} "
                    f"({round(total * share - count):,} short)"
                )


def write_manifest(
    folder: Path, lang: str, written: Sequence[Written], earlier: Tally, recipe: Recipe | None = None, **fields: Any
) -> Manifest:
    spoken, tally = language(lang), Tally.total([earlier, *(shard.tally for shard in written)])
    splits = {}
    for name in SPLITS:
        if shards := sorted((shard for split, shard, _ in written if split == name), key=lambda shard: shard.path):
            types, rules = tally.under("type", name), tally.under("rule", name)
            rows = sum(shard.rows for shard in shards)
            splits[name] = Split(rows=rows, clean=tally.counts["clean", name], types=types, rules=rules, shards=shards)
    manifest = Manifest(
        lang=lang,
        labels=label_names(spoken.TYPES),
        recipe=recipe,
        versions={name: version(name) for name in ("gecforge", "pyarrow", *spoken.LIBRARIES)},
        documents=tally.counts["documents",],
        splits=splits,
        dropped=tally.drops(),
        refused=tally.under("refused"),
        shortfalls=list(_shortfalls(recipe, splits)) if recipe else [],
        **fields,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return manifest
