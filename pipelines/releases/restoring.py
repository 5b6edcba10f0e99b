"""`gecforge.restore`: rebuild a release's withheld rows from the user's own copy of their text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import PurePosixPath
from typing import NamedTuple, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.manifest import describe, manifest_like
from gecforge.pipelines.dataset.shards import with_column, write_rows
from gecforge.pipelines.generators.rows import Layout
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.documents import BAD_RECORD, documents_of
from gecforge.pipelines.readers.files import Input, find_inputs
from gecforge.pipelines.readers.options import ReadKeywords, ReadOptions
from gecforge.pipelines.readers.records import chunks_of
from gecforge.pipelines.releases.recounting import recount_dictionary
from gecforge.pipelines.releases.searching import Candidates, Splitter, find_candidates
from gecforge.pipelines.releases.withholding import Opened, dataset_format_of, open_stubs, stub_hints
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.edits import edits_in, inverted
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.documents import WIKIPEDIA_SOURCE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.licenses import OTHER_TERMS
from gecforge.schemas.manifest import MANIFEST, Manifest, Shard
from gecforge.schemas.rows import row_schema
from gecforge.storage.dataset import DATASET, Dataset, with_later_columns
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place
from gecforge.storage.staging import staged

_BATCH = 4096
_NOT_RESTORED = "not-restored"


class Restored(NamedTuple):
    """How many of a release's withheld rows were rebuilt."""

    found: int
    withheld: int


@contextmanager
def _verified(release: Dataset, shard: Shard) -> Iterator[pa.Table]:
    """A whole file of the release, which gets the blame if its contents make no sense."""
    table = release.verified(shard)
    try:
        yield table
    except (ValueError, KeyError) as error:
        raise GecforgeError(f"{release.folder / shard.path}: damaged ({error})") from None


def _splitters(manifest: Manifest, dataset_format: int) -> list[Splitter]:
    """The ways in which gecforge has cut text into sentences, the one for datasets of this format first."""
    cleaning = import_module(f"gecforge.pipelines.languages.{manifest.lang}.cleaning.documents")
    if manifest.keep_script:
        return [partial(cleaning.sentences_of, keep_script=True)]
    splitters = [cleaning.sentences_of, cleaning.format_1_sentences]
    return splitters[::-1] if dataset_format == 1 else splitters


def _documents(files: Sequence[Input], reading: ReadOptions, lang: str) -> Iterator[tuple[list[str], list[Text]]]:
    for file in files:
        for chunk in chunks_of(file, reading):
            yield documents_of(chunk, reading, lang, Tally())


def _rows(manifest: Manifest, opened: Opened, sentences: pa.Array, origin: dict[str, pa.Array]) -> pa.Table:
    """Make the errors in the sentences again."""
    flat = opened.errors.flatten()
    names = pc.binary_join_element_wise(flat.field("type"), flat.field("rule"), "\n").dictionary_encode()
    rules = [tuple(name.split("\n", 1)) for name in names.dictionary.to_pylist()]
    errors = edits_in(opened.errors)._replace(rules=to_numpy(names.indices))
    texts, edits = inverted(Text.from_arrow(sentences), errors)
    layout = Layout(language(manifest.lang), rules, manifest.types)
    rows = layout.table(np.zeros(len(sentences), np.int64), texts, sentences, edits, origin | opened.place)
    return with_column(rows, "id", opened.ids)


def _closed_licenses(origin: dict[str, pa.Array], in_copy: pa.Array) -> pa.Array:
    """The licences of restored rows. A row whose terms the stub could not name takes the copy's, or stays closed."""
    is_wikipedia = pc.equal(pc.utf8_lower(origin["source"]), WIKIPEDIA_SOURCE).fill_null(False)
    # With no licence, a row from Wikipedia would not have been withheld.
    is_unnamed = pc.coalesce(pc.equal(origin["license"], OTHER_TERMS), is_wikipedia)
    return pc.if_else(is_unnamed, in_copy.fill_null(OTHER_TERMS), origin["license"])


def _rebuilt(stubs: pa.Table, candidates: Candidates, manifest: Manifest) -> tuple[pa.Table, np.ndarray]:
    """The rows of the stubs whose sentences were found, and their places in the shard."""
    tried_stubs, tried_candidates = candidates.for_hints(stub_hints(stubs))
    tried = stubs.take(arrow(tried_stubs))
    sentences = candidates.sentences(tried_candidates)
    right, opened = open_stubs(tried, sentences)
    origin = candidates.origin(tried_candidates[right], opened.origin_checks)
    in_copy = origin["license"]
    for name, column in opened.origin.items():
        origin[name] = pc.coalesce(column, origin[name])
    origin["license"] = _closed_licenses(origin, in_copy)
    return _rows(manifest, opened, sentences.take(arrow(right)), origin), to_numpy(tried["row"])[right]


def _whole_shard(
    release: Dataset, open_rows: Shard | None, withheld: Shard | None, candidates: Candidates, tally: Tally
) -> Iterator[pa.Table]:
    """Join the files that a shard was parted into, of which one may be missing. The rows come in the build's order."""
    schema = row_schema(release.manifest.lang, release.manifest.types)
    rows = schema.empty_table()
    if open_rows:
        with _verified(release, open_rows) as table:
            rows = with_later_columns(table).cast(schema)
    if withheld:
        with _verified(release, withheld) as stubs:
            rebuilt, places = _rebuilt(stubs, candidates, release.manifest)
            tally.add("dropped", _NOT_RESTORED, count=len(stubs) - len(rebuilt))
            open_places = np.setdiff1d(np.arange(len(rows) + len(stubs)), to_numpy(stubs["row"]))[: len(rows)]
            order = np.argsort(np.append(open_places, places))
            rows = pa.concat_tables([rows, rebuilt.cast(schema)]).take(arrow(order))
    for start in range(0, len(rows), _BATCH):
        yield rows.slice(start, _BATCH)


def _opened_release(folder: Place) -> Dataset:
    if (folder / MANIFEST).size() is None:
        configs = [path.partition("/")[0] for path in folder.listing() if path.partition("/")[2] == MANIFEST]
        if configs:
            raise GecforgeError(f"{folder}: holds several datasets; name one, such as {folder / min(configs)}")
    release = Dataset(folder)
    if not any(release.manifest.withheld.values()):
        raise GecforgeError(f"{folder}: no rows are withheld, so it is whole as it is")
    return release


def _wanted(release: Dataset) -> tuple[np.ndarray, int]:
    """The hint of each withheld row, and the format of the dataset that they were in."""
    hints = []
    for shards in release.manifest.withheld.values():
        for shard in shards:
            with _verified(release, shard) as stubs:
                hints.append(stub_hints(stubs))
                dataset_format = dataset_format_of(stubs)
    return np.concatenate(hints), dataset_format


def _write(release: Dataset, candidates: Candidates, folder: Place) -> int:
    """Write the whole dataset, and return how many rows were not found."""
    manifest = release.manifest
    schema = row_schema(manifest.lang, manifest.types)
    tally = Tally()
    for split in dict.fromkeys([*manifest.splits, *manifest.withheld]):
        shards = release.shards(split) if split in manifest.splits else []
        open_rows = {PurePosixPath(shard.path).name: shard for shard in shards}
        withheld = {PurePosixPath(shard.path).name: shard for shard in manifest.withheld.get(split, [])}
        for name in sorted(open_rows | withheld):
            tables = _whole_shard(release, open_rows.get(name), withheld.get(name), candidates, tally)
            write_rows(folder, split, f"data/{name}", schema, tables, tally)
    whole = manifest_like(manifest, tally, withheld={})
    recount_dictionary(Dataset(folder, whole))
    describe(folder, whole)
    return tally.counts["dropped", _NOT_RESTORED]


def restore(
    release: PathLike,
    inputs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    source: str | None = None,
    license: str | None = None,
    overwrite: bool = False,
    **read_keywords: Unpack[ReadKeywords],
) -> Restored:
    """Write the whole dataset to `out`: the release's rows, and each withheld one whose sentence is in the inputs.

    The keywords say how to read the inputs, as for `build`.
    """
    dataset = _opened_release(Place.of(release))
    files, _ = find_inputs(inputs)
    reading = ReadOptions(
        **read_keywords,
        source=source,
        license=license,
        keep_script=dataset.manifest.keep_script,
        is_tolerant=BAD_RECORD in dataset.manifest.dropped,  # The build skipped some, so its input must do here too.
    )
    with staged(out, DATASET, overwrite, [release, *(file.path for file in files)]) as draft:
        lang = dataset.manifest.lang
        hints, dataset_format = _wanted(dataset)
        splitters = _splitters(dataset.manifest, dataset_format)
        candidates = find_candidates(lambda: _documents(files, reading, lang), splitters, hints)
        found = len(hints) - _write(dataset, candidates, draft.folder) if candidates else 0
        if not found:
            raise GecforgeError(f"{', '.join(file.path for file in files[:3])}: holds none of the withheld sentences")
    return Restored(found, len(hints))
