"""`gecforge.import_pairs`: sentences that people corrected, as a dataset of our rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.manifest import describe, manifest_of
from gecforge.pipelines.dataset.shards import shard_path, write_rows
from gecforge.pipelines.generators.recipes import DEFAULT_LANGUAGE
from gecforge.pipelines.generators.rows import aligned_table
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.readers.documents import origin_columns
from gecforge.pipelines.readers.files import PathLike, find_inputs
from gecforge.pipelines.real_errors.pairs import Pair, read_pairs
from gecforge.pipelines.stages.decontaminate import EXCLUDED, excluded_keys, holds_excluded
from gecforge.pipelines.text.batch import Text, arrow
from gecforge.pipelines.text.hashing import mixed
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.rows import ORIGIN, SPLITS, row_schema
from gecforge.storage.dataset import DATASET
from gecforge.storage.parcels import Parcel, spill
from gecforge.storage.staging import staged


def _tables(spoken: Language, batches: Iterable[list[Pair]]) -> Iterator[pa.Table]:
    variants: Counter[int] = Counter()
    for pairs in batches:
        targets, numbers = Text.of([pair.target for pair in pairs]), []
        for key in targets.hashes().tolist():
            numbers.append(variants[key])
            variants[key] += 1
        columns = (column.to_arrow(nulls=True) for column in origin_columns([pair.origin for pair in pairs]))
        ids, origin = mixed(targets.hashes(), np.array(numbers)), dict(zip(ORIGIN, columns, strict=True))
        texts, edits = [pair.text for pair in pairs], [pair.edits for pair in pairs]
        yield aligned_table(spoken, ids, texts, targets.to_arrow(), edits, origin)


def _filtered(
    batches: Iterable[list[Pair]],
    spoken: Language,
    changed_only: bool,
    longest: int | None,
    keys: np.ndarray,
    tally: Tally,
) -> Iterator[list[Pair]]:
    for pairs in batches:
        sides = [pair.text for pair in pairs], [pair.target for pair in pairs]
        texts, is_kept = Text.of(sides[0]), np.ones(len(pairs), np.bool_)
        for reason, is_dropped in {
            EXCLUDED: len(keys) > 0 and np.any([holds_excluded(side, spoken, keys) for side in sides], axis=0),
            "unchanged": np.array([changed_only and not pair.edits for pair in pairs]),
            "too-long": np.max([list(map(len, side)) for side in sides], axis=0) > (longest or np.inf),
        }.items():
            tally.drop(reason, texts.take(np.flatnonzero(is_kept & is_dropped)))
            is_kept &= np.logical_not(is_dropped)
        if is_kept.any():
            yield list(compress(pairs, is_kept))


def _held_out(keys: np.ndarray, wanted: int) -> np.ndarray:
    """The keys of `wanted` pairs. The corrections of one sentence stay together."""
    distinct, sizes = np.unique(keys, return_counts=True)
    taken = np.searchsorted(sizes.cumsum(), wanted, side="right")
    lacking = wanted - sizes[:taken].sum()
    return np.append(distinct[:taken], distinct[taken:][sizes[taken:] == 1][:lacking])


def _text_keys(table: pa.Table) -> np.ndarray:
    return Text.from_arrow(table["text"]).hashes()


def _part(parcels: list[Parcel], held: np.ndarray, is_held: bool) -> Iterator[pa.Table]:
    for table in map(Parcel.read, parcels):
        if len(rows := np.flatnonzero(np.isin(_text_keys(table), held) == is_held)):
            yield table.take(arrow(rows))


def import_pairs(
    pairs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    lang: str = DEFAULT_LANGUAGE,
    split: str = "train",
    validation: int = 0,
    changed_only: bool = False,
    longest: int | None = None,
    exclude: PathLike | Iterable[PathLike] = (),
    encoding: str = "utf-8",
    source: str | None = None,
    license: str | None = None,
    overwrite: bool = False,
) -> Manifest:
    """Write pairs of wrong and corrected sentences to the folder `out`, as one split of a dataset.

    The arguments are the options of `gecforge import`.
    """
    if split not in SPLITS:
        raise GecforgeError(f"unknown split {split!r}; choose from: {', '.join(SPLITS)}")
    if validation < 0 or (validation and split == "validation"):
        raise GecforgeError("validation must be 0 or more, and is taken from another split")
    spoken, tally = language(lang), Tally()
    (files, skipped), (keys, tests) = find_inputs(pairs), excluded_keys(exclude, spoken, encoding)
    tally.drop("not-a-data-file", Text.of(skipped))
    with staged(out, DATASET, overwrite, [file.path for file in files + tests]) as draft:
        found = read_pairs(files, spoken, encoding, source, license, tally)
        tables = _tables(spoken, _filtered(found, spoken, changed_only, longest, keys, tally))
        parcels = [spill([table], draft.work / str(at))[0] for at, table in enumerate(tables)]
        if (rows := sum(parcel.rows for parcel in parcels)) <= validation:
            lack = f"too few to set {validation:,} aside" if rows else "since all were dropped"
            raise GecforgeError(f"{', '.join(file.path for file in files)}: {rows:,} pairs are left, {lack}")
        held = _held_out(np.concatenate([_text_keys(parcel.read()) for parcel in parcels]), validation)
        for name in [split] + ["validation"] * bool(validation):
            own, schema = _part(parcels, held, name != split), row_schema(lang, spoken.TYPES)
            write_rows(draft.folder, name, shard_path(name, 0, 1), schema, own, tally)
        for file in files:
            tally.add("input", file.name, file.described().sha256)
        describe(draft.folder, manifest := manifest_of(lang, tally))
    return manifest
