"""The last stage: say what a dataset holds in its card, its report and, last of all, its manifest."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from gecforge.pipelines.dataset.card import CARD, DEFAULT, card
from gecforge.pipelines.dataset.report import REPORT, report
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.manifest import MANIFEST, MANIFEST_FORMAT, InputFile, Manifest, Shard, Source, Split
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import SPLITS, label_names
from gecforge.storage.dataset import Dataset
from gecforge.storage.places import Place

_MOST_SOURCES = 200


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


def manifest_of(lang: str, tally: Tally, recipe: Recipe | None = None, **fields: Any) -> Manifest:
    spoken, splits = language(lang), {}
    for name in SPLITS:
        if shards := [
            Shard(path=path, sha256=digest, rows=rows)
            for own, path, digest, rows in tally.keyed("shard")
            if own == name
        ]:
            types, rules = tally.under("type", name), tally.under("rule", name)
            rows = sum(shard.rows for shard in shards)
            splits[name] = Split(rows=rows, clean=tally.counts["clean", name], types=types, rules=rules, shards=shards)
    sources = [
        Source(name=name or None, license=terms or None, rows=rows) for name, terms, rows in tally.keyed("source")
    ]
    return Manifest(
        lang=lang,
        labels=label_names(spoken.TYPES),
        recipe=recipe,
        versions={name: version(name) for name in ("gecforge", "pyarrow", *spoken.LIBRARIES)},
        inputs=[InputFile(name=name, sha256=digest) for name, digest, _ in tally.keyed("input")],
        documents=tally.counts["documents",],
        splits=splits,
        dropped=tally.drops(),
        refused=tally.under("refused"),
        shortfalls=list(_shortfalls(recipe, splits)) if recipe and not fields.get("error_model") else [],
        sources=sorted(sources, key=lambda source: -source.rows)[:_MOST_SOURCES],
        **fields,
    )


def manifest_like(earlier: Manifest, tally: Tally, **fields: Any) -> Manifest:
    """Of a dataset that holds other rows of the same build."""
    own = manifest_of(earlier.lang, tally)
    changed = {
        "format_version": MANIFEST_FORMAT,
        "splits": own.splits,
        "sources": own.sources,
        "dropped": earlier.dropped | own.dropped,
    }
    return earlier.model_copy(update=changed | fields)


def describe(folder: Place, manifest: Manifest) -> None:
    (folder / CARD).write(card({DEFAULT: manifest}).encode())
    (folder / REPORT).write(report(Dataset(folder, manifest)).encode())
    (folder / MANIFEST).write(manifest.model_dump_json(indent=2).encode() + b"\n")
