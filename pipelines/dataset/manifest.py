"""Say what a dataset holds: in its card, its report and, last of all, its manifest."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from gecforge.pipelines.dataset.card import CARD, DEFAULT, Credit, card
from gecforge.pipelines.dataset.report import REPORT, report
from gecforge.pipelines.generators.catalogue import noise_rules, types_of
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.manifest import FOUND, MANIFEST, MANIFEST_FORMAT, InputFile, Manifest, Shard, Source, Split
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import SPLITS, label_names
from gecforge.storage.dataset import FILES_BESIDE_SHARDS, Dataset, checksums_of
from gecforge.storage.places import Place

_MOST_SOURCES = 200  # A corpus may name another source in every document.
_LEAST_SHORTFALL = 0.05  # of what was asked for; in a large build, chance alone would excuse almost nothing


def manifest_of(lang: str, tally: Tally, recipe: Recipe | None = None, **fields: Any) -> Manifest:
    """Make a manifest from the tally of all that was read, dropped and written. `fields` are further keys."""
    splits = {name: split for name in SPLITS if (split := _split(name, tally)).shards}
    return Manifest(
        lang=lang,
        labels=label_names(types_of(recipe) if recipe else language(lang).TYPES),
        recipe=recipe,
        versions={name: version(name) for name in ("gecforge", "pyarrow", *language(lang).LIBRARIES)},
        inputs=[InputFile(name=name, sha256=checksum) for name, checksum, _ in tally.keyed("input")],
        documents=tally.counts["documents",],
        splits=splits,
        dropped=tally.drops(),
        refused=tally.under("refused"),
        shortfalls=list(_shortfalls(recipe, splits)) if recipe else [],
        sources=_sources(tally),
        **fields,
    )


def manifest_like(earlier: Manifest, tally: Tally, **fields: Any) -> Manifest:
    """Make the manifest of a dataset that holds other rows of the same build, such as a release."""
    written = manifest_of(earlier.lang, tally)
    changed = {
        "format_version": MANIFEST_FORMAT,
        "splits": written.splits,
        "sources": written.sources,
        "dropped": earlier.dropped | written.dropped,
    }
    return earlier.model_copy(update=changed | fields)


def describe(folder: Place, manifest: Manifest, credit: Credit | None = None) -> Manifest:
    """Write the card, the report and the manifest beside the shards. Gives the manifest as it was stored."""
    (folder / CARD).write(card({DEFAULT: manifest}, credit).encode())
    (folder / REPORT).write(report(Dataset(folder, manifest)).encode())
    files = [name for name in FILES_BESIDE_SHARDS if (folder / name).size() is not None]
    checksums = {name: (folder / name).sha256() for name in files}
    if manifest.found_rows:  # That dataset's files are this one's too, so --overwrite replaces both.
        inner = checksums_of(folder / FOUND) | {MANIFEST: (folder / FOUND / MANIFEST).sha256()}
        checksums |= {f"{FOUND}/{name}": checksum for name, checksum in inner.items()}
    stored = manifest.model_copy(update={"checksums": checksums})
    (folder / MANIFEST).write(stored.model_dump_json(indent=2).encode() + b"\n")
    return stored


def _sources(tally: Tally) -> list[Source]:
    """The largest sources by name. The others are added up by licence, so that no licence goes unmentioned."""
    found = sorted(tally.keyed("source"), key=lambda source: -source[-1])
    rows: Counter[tuple[str, str]] = Counter()
    for place, (name, license, count) in enumerate(found):
        rows[name if place < _MOST_SOURCES else "", license] += count
    return [Source(name=name or None, license=license or None, rows=count) for (name, license), count in rows.items()]


def _split(name: str, tally: Tally) -> Split:
    shards = [
        Shard(path=path, sha256=checksum, rows=rows)
        for split, path, checksum, rows in tally.keyed("shard")
        if split == name
    ]
    return Split(
        rows=sum(shard.rows for shard in shards),
        clean=tally.counts["clean", name],
        types=tally.under("type", name),
        rules=tally.under("rule", name),
        shards=shards,
    )


def _shortfalls(recipe: Recipe, splits: dict[str, Split]) -> Iterator[str]:
    """A line for each share that is further below the recipe's than chance explains."""
    # Generators and noise follow neither the shares of the types nor the number of errors in a sentence.
    type_shares = {} if any(recipe.generators.values()) or noise_rules(recipe) else recipe.type_shares()
    for name, split in splits.items():
        clean_share = recipe.clean_of(name)
        errors = sum(split.types.values())
        for error_type, share in type_shares.items():
            yield from _shortfall(name, f"errors are {error_type}", split.types.get(error_type, 0), errors, share)
        yield from _shortfall(name, "rows are clean", split.clean, split.rows, clean_share)
        if not recipe.noise:  # At a low rate for each word, some rows rightly get none.
            yield from _shortfall(name, "rows are wrong", split.rows - split.clean, split.rows, 1 - clean_share)
        if type_shares:
            yield from _too_few_errors(name, errors, split.rows - split.clean, recipe.errors_per_sentence)


def _too_few_errors(split: str, errors: int, wrong_rows: int, weights: list[float]) -> Iterator[str]:
    """Short sentences cannot take as many errors as a recipe may ask for."""
    shares = {count: weight / sum(weights) for count, weight in enumerate(weights, 1)}
    mean = sum(count * share for count, share in shares.items())
    variance = sum((count - mean) ** 2 * share for count, share in shares.items())
    expected = mean * wrong_rows
    if expected - errors > max(3 * (variance * wrong_rows) ** 0.5, _LEAST_SHORTFALL * expected, 1):
        yield f"{split}: {errors / wrong_rows:.2f} errors in a wrong row, where the recipe asks for {mean:.2f}"


def _shortfall(split: str, what: str, count: int, total: int, share: float) -> Iterator[str]:
    expected = total * share
    by_chance = 3 * (expected * (1 - share)) ** 0.5  # standard deviations of a binomial count
    if expected - count > max(by_chance, _LEAST_SHORTFALL * expected, 1):
        yield (
            f"{split}: {count / total:.1%} of {what}, where the recipe asks for {share:.1%} "
            f"({round(expected - count):,} short)"
        )
