"""`gecforge.import_pairs`: sentences that people corrected, as a dataset of our rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Unpack

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.manifest import describe, manifest_of
from gecforge.pipelines.dataset.shards import shard_path, write_rows
from gecforge.pipelines.generators.rows import aligned_table
from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.languages.protocol import language as language_of
from gecforge.pipelines.readers.documents import origin_columns
from gecforge.pipelines.readers.labelled import find_labelled
from gecforge.pipelines.readers.options import ReadKeywords, ReadOptions
from gecforge.pipelines.real_errors.arranging import grouped_rows, held_out
from gecforge.pipelines.real_errors.pairs import Pair, language_of_pairs, read_pairs, targets_of
from gecforge.pipelines.stages.decontaminate import EXCLUDED, TestSets, read_test_sets
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import mixed
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.rows import ORIGIN, SPLITS, row_schema
from gecforge.storage.dataset import DATASET
from gecforge.storage.parcels import Parcel, spill
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place
from gecforge.storage.staging import staged


def _wanted(
    pairs: list[Pair], language: Language, tests: TestSets, changed_only: bool, longest: int | None, tally: Tally
) -> list[Pair]:
    """Drop the pairs that the user does not want, and count them."""
    texts = [pair.text for pair in pairs]
    targets = targets_of(pairs)
    is_in_tests = tests.find_in_texts(texts + targets, language, tally).reshape(2, -1).any(axis=0)
    lengths = np.maximum(list(map(len, texts)), list(map(len, targets)))
    faults = {
        EXCLUDED: is_in_tests,
        "unchanged": np.array([changed_only and not pair.edits for pair in pairs]),
        "too-long": lengths > (longest or np.inf),
    }
    is_kept = np.ones(len(pairs), np.bool_)
    for reason, is_dropped in faults.items():
        tally.drop(reason, Text.of(list(compress(texts, is_kept & is_dropped))))
        is_kept &= ~is_dropped
    return list(compress(pairs, is_kept))


def _tables(language: Language, batches: Iterable[list[Pair]]) -> Iterator[pa.Table]:
    variants: Counter[int] = Counter()  # how many rows each target has so far, which goes into their ids
    for pairs in filter(None, batches):
        targets = Text.of(targets_of(pairs))
        hashes = targets.hashes()
        variant_of_row = []
        for key in hashes.tolist():
            variant_of_row.append(variants[key])
            variants[key] += 1
        columns = origin_columns([pair.origin for pair in pairs])
        origin = {name: column.to_arrow(nulls=True) for name, column in zip(ORIGIN, columns, strict=True)}
        texts = [pair.text for pair in pairs]
        edits = [pair.edits for pair in pairs]
        yield aligned_table(language, mixed(hashes, np.array(variant_of_row)), texts, targets.to_arrow(), edits, origin)


def _rows_by_split(parcels: Sequence[Parcel], split: str, validation: int, names: str) -> dict[str, np.ndarray]:
    """For each split, whether each row is in it. `names` is for messages."""
    rows = sum(parcel.rows for parcel in parcels)
    if rows <= validation:
        lack = f"too few to set {validation:,} aside" if rows else "since all were dropped"
        raise GecforgeError(f"{names}: {rows:,} pairs are left, {lack}")
    if not validation:
        return {split: np.ones(rows, np.bool_)}
    is_held = held_out(parcels, validation)
    if not is_held.any():
        raise GecforgeError(
            f"{names}: cannot set {validation:,} pairs aside, since pairs that share a sentence stay together, "
            "and every such group is larger"
        )
    return {split: ~is_held, "validation": is_held}


def import_pairs(
    pairs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    lang: str | None = None,
    split: str = "train",
    validation: int = 0,
    changed_only: bool = False,
    longest: int | None = None,
    dense: bool | None = None,
    exclude: PathLike | Iterable[PathLike] | None = None,
    keep_script: bool = False,
    source: str | None = None,
    license: str | None = None,
    overwrite: bool = False,
    **read_keywords: Unpack[ReadKeywords],
) -> Manifest:
    """Write pairs of wrong and corrected sentences to the folder `out`, as one split of a dataset.

    The arguments are the options of `gecforge import`.
    """
    if split not in SPLITS:
        raise GecforgeError(f"unknown split {split!r}; choose from: {', '.join(SPLITS)}")
    if validation < 0 or (validation and split == "validation"):
        raise GecforgeError("validation must be 0 or more, and is taken from another split")
    if longest is not None and longest < 1:
        raise GecforgeError(f"longest must be 1 or more, not {longest}")
    reading = ReadOptions(**read_keywords, source=source, license=license, keep_script=keep_script)
    files, skipped = find_labelled(pairs, reading)
    lang = lang or language_of_pairs(files, reading)
    language = language_of(lang, keep_script=keep_script)
    tests = read_test_sets(exclude or (), language, reading.encoding)
    tally = Tally()
    tally.drop("not-a-data-file", Text.of(skipped))
    with staged(out, DATASET, overwrite, [file.path for file in (*files, *tests.files)]) as draft:
        read = read_pairs(files, language, reading, tally, dense)
        batches = (_wanted(batch, language, tests, changed_only, longest, tally) for batch in read)
        parcels = [spill([table], draft.work / str(at))[0] for at, table in enumerate(_tables(language, batches))]
        splits = _rows_by_split(parcels, split, validation, ", ".join(file.shown for file in files))
        schema = row_schema(lang, language.TYPES)
        for name, is_in_split in splits.items():
            write_rows(draft.folder, name, shard_path(name, 0, 1), schema, grouped_rows(parcels, is_in_split), tally)
        for file in files:
            tally.add("input", file.name, Place(file.path).sha256())
        manifest = manifest_of(lang, tally, keep_script=keep_script, excluded=tests.report(tally))
        return describe(draft.folder, manifest)
