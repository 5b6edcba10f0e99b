"""`gecforge.restore`: rebuild a release's withheld rows from the user's own copy of their text."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.manifest import describe, manifest_like
from gecforge.pipelines.dataset.shards import write_rows
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.documents import Reading, documents_of
from gecforge.pipelines.readers.files import Input, find_inputs
from gecforge.pipelines.readers.records import chunks_of, column_name
from gecforge.pipelines.releases.publishing import copy_dictionary
from gecforge.pipelines.releases.withholding import restored
from gecforge.pipelines.text.batch import arrow, numbers
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import MANIFEST, Shard
from gecforge.schemas.rows import row_schema
from gecforge.storage.dataset import DATASET, Dataset
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place
from gecforge.storage.staging import staged

_BATCH = 4096


class Restored(NamedTuple):
    found: int
    withheld: int


def _whole(dataset: Dataset, shard: Shard) -> pa.Table:
    dataset.verify(shard)
    with dataset.opened(shard) as file:
        return file.read()


def _sentences(
    files: Sequence[Input], options: Reading, lang: str, wanted: np.ndarray
) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Where each wanted hash stands among the sentences found, or -1; and those sentences."""
    places, found, count = np.full(len(wanted), -1), [], 0
    for chunk in (chunk for file in files for chunk in chunks_of(file, options.encoding, options.columns)):
        sentences = language(lang).clean(documents_of(chunk, options, lang, Tally())[0]).sentences
        hashes, firsts = np.unique(sentences.hashes(), return_index=True)
        at = np.minimum(np.searchsorted(wanted, hashes), len(wanted) - 1)
        is_new = (wanted[at] == hashes) & (places[at] < 0)
        places[at[is_new]], count = count + np.arange(is_new.sum()), count + is_new.sum()
        found.append(sentences.take(firsts[is_new]).to_arrow().cast(pa.large_string()))
    return places, pa.chunked_array(found, pa.large_string()).combine_chunks()


def restore(
    release: PathLike,
    inputs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    text_column: str = "text",
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Restored:
    """Write the whole dataset to `out`: the release's rows, and each withheld one whose sentence is in the inputs."""
    if configs := [
        name for name in Place.of(release).listing() if name.count("/") == 1 and name.endswith("/" + MANIFEST)
    ]:
        raise GecforgeError(
            f"{release}: holds several datasets; name one, such as {Place.of(release) / min(configs).partition('/')[0]}"
        )
    dataset, (files, _), tally = Dataset(release), find_inputs(inputs), Tally()
    manifest, spoken = dataset.manifest, language(dataset.manifest.lang)
    if not manifest.withheld:
        raise GecforgeError(f"{release}: no rows are withheld, so it is whole as it is")
    with staged(out, DATASET, overwrite, [release, *(file.path for file in files)]) as draft:
        stubs = [shard for shards in manifest.withheld.values() for shard in shards]
        wanted = np.unique(np.concatenate([numbers(_whole(dataset, shard)["hash"]) for shard in stubs]))
        places, sentences = _sentences(
            files, Reading(encoding, column_name(text_column), None, None, False), manifest.lang, wanted
        )
        if not len(sentences):
            raise GecforgeError(f"{', '.join(file.path for file in files[:3])}: holds none of the withheld sentences")
        schema, by_name = row_schema(manifest.lang, spoken.TYPES), dict[tuple[str, str], list[Shard]]()
        for split, shards in [
            *((name, own.shards) for name, own in manifest.splits.items()),
            *manifest.withheld.items(),
        ]:
            for shard in shards:
                by_name.setdefault((split, PurePosixPath(shard.path).name), []).append(shard)
        for (split, name), shards in by_name.items():
            tables = [_whole(dataset, shard) for shard in shards]
            rows, order = tables[0].cast(schema) if "text" in tables[0].column_names else schema.empty_table(), None
            if shards[-1] in stubs:
                own, taken = places[np.searchsorted(wanted, numbers(tables[-1]["hash"]))], numbers(tables[-1]["row"])
                tally.add("dropped", "not-restored", count=(own < 0).sum())
                try:
                    more = restored(
                        spoken,
                        tables[-1].take(arrow(np.flatnonzero(own >= 0))),
                        sentences.take(arrow(own[own >= 0])).cast(pa.string()),
                    )
                except ValueError as error:
                    raise GecforgeError(f"{dataset.folder / shards[-1].path}: damaged ({error})") from None
                order = np.append(np.setdiff1d(np.arange(len(rows) + len(taken)), taken)[: len(rows)], taken[own >= 0])
                rows = pa.concat_tables([rows, more]).take(arrow(np.argsort(order)))
            batches = (rows.slice(at, _BATCH) for at in range(0, len(rows), _BATCH))
            write_rows(draft.folder, split, f"data/{name}", schema, batches, tally)
        copy_dictionary(dataset, draft.folder)
        describe(draft.folder, manifest_like(manifest, tally, withheld={}))
    total = sum(shard.rows for shard in stubs)
    return Restored(total - tally.counts["dropped", "not-restored"], total)
