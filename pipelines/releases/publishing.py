"""`gecforge.publish`: one or more datasets as a release, without the text that may not go out."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.card import CARD, DEFAULT, card, prefix_of
from gecforge.pipelines.dataset.manifest import describe, manifest_like
from gecforge.pipelines.dataset.shards import sources_of, write_rows, write_tables
from gecforge.pipelines.generators.dictionary_files import FILES
from gecforge.pipelines.releases.croissant import CROISSANT, croissant
from gecforge.pipelines.releases.rights import Rights, public_name, public_url
from gecforge.pipelines.releases.withholding import WITHHELD, withheld
from gecforge.pipelines.text.batch import arrow
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError, needing
from gecforge.schemas.manifest import Manifest, Shard
from gecforge.schemas.rows import row_schema
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike, listed
from gecforge.storage.places import Place, cause_of
from gecforge.storage.staging import Kind, staged

_REPO, _NAME = re.compile(r"(hf://(datasets/)?)?(\w[\w.-]*/\w[\w.-]*)"), re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


class Release(NamedTuple):
    to: str
    is_hub: bool
    configs: dict[str, Manifest]
    files: dict[str, int]  # sizes, by path


def _opens(folder: Place) -> None:
    if (folder / CROISSANT).size() is None:
        raise GecforgeError(f"{folder}: not a release")


def copy_dictionary(dataset: Dataset, folder: Place) -> None:
    """It holds counts of words and of pairs of words, and no sentence."""
    for name in FILES if dataset.manifest.recipe else ():
        try:
            stored = (dataset.folder / name).read()
        except OSError as error:
            raise GecforgeError(f"{dataset.folder / name}: {cause_of(error)}") from None
        (folder / name).write(stored)


def _mapped(rows: pa.Table, name: str, change: Callable[[str | None], str | None]) -> pa.Table:
    encoded = pc.dictionary_encode(rows[name].combine_chunks(), "encode")
    changed = pa.array(list(map(change, encoded.dictionary.to_pylist())), pa.string())
    return rows.set_column(rows.schema.get_field_index(name), name, changed.take(encoded.indices))


def _parted(rows: pa.Table, rights: Rights) -> tuple[pa.Table, np.ndarray]:
    """The rows fit to be seen, with their licences filled in; and which of them may go out."""
    sources, which = sources_of(rows)
    allowed = [rights.license(*source) for source in sources]
    terms = pa.array([own or source[1] for own, source in zip(allowed, sources, strict=True)], pa.string())
    rows = rows.set_column(rows.schema.get_field_index("license"), "license", terms.take(arrow(which)))
    for name, change in (("source", public_name), ("document", public_name), ("url", public_url)):
        rows = _mapped(rows, name, change)
    return rows, np.array([own is not None for own in allowed])[which]


def _write(dataset: Dataset, rights: Rights, folder: Place) -> Manifest:
    manifest, tally, stubs = dataset.manifest, Tally(), dict[str, list[Shard]]()
    schema = row_schema(manifest.lang, manifest.types)
    for split, shard in ((name, shard) for name, own in manifest.splits.items() for shard in own.shards):
        shown, hidden, done = [], [], 0
        for rows, is_open in (_parted(table.cast(schema), rights) for table in dataset.tables(shard)):
            shown.append(rows.take(arrow(np.flatnonzero(is_open))))
            closed = np.flatnonzero(~is_open)
            if not manifest.recipe:
                # People's corrections are their own work, and may rewrite a whole sentence.
                tally.add("dropped", "no-licence", count=len(closed))
            elif len(closed):
                hidden.append(withheld(rows.take(arrow(closed)), done + closed))
            done += len(rows)
        write_rows(folder, split, shard.path, schema, shown, tally)
        path = shard.path.replace("data/", "withheld/")
        count, digest = write_tables(folder / path, WITHHELD, hidden)
        if count:
            stubs.setdefault(split, []).append(Shard(path=path, rows=count, sha256=digest))
    # The samples of dropped text do not say whose they are, and the inputs' names are the user's own.
    drops = {reason: drop.model_copy(update={"samples": []}) for reason, drop in manifest.dropped.items()}
    public = manifest_like(manifest.model_copy(update={"dropped": drops}), tally, withheld=stubs, inputs=[])
    if public.splits or stubs:
        copy_dictionary(dataset, folder)
        describe(folder, public)
        return public
    raise GecforgeError(
        f"{dataset.folder}: none of its text may go out. If it is yours, declare a licence with --license"
    )


def _named(data: PathLike | Iterable[PathLike] | Mapping[str, PathLike]) -> dict[str, Dataset]:
    folders = listed(data.values() if isinstance(data, Mapping) else data)
    names = list(data) if isinstance(data, Mapping) else [Place.of(own).resolved().name for own in folders]
    names = [DEFAULT] if len(folders) == 1 and not isinstance(data, Mapping) else names
    if (
        not names
        or len({str(name).lower() for name in names}) < len(names)
        or not all(_NAME.fullmatch(str(name)) for name in names)
    ):
        raise GecforgeError(f"{', '.join(folders)}: each dataset needs a name of its own, in ASCII; write NAME=DIR")
    return dict(zip(map(str, names), map(Dataset, folders), strict=True))


def publish(
    data: PathLike | Iterable[PathLike] | Mapping[str, PathLike],
    *,
    to: PathLike,
    license: str | Iterable[str] = (),
    public: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
) -> Release:
    """Several datasets become configs, named by their folders or by a mapping. Keywords are the command's options."""
    datasets, match = _named(data), _REPO.fullmatch(to) if isinstance(to, str) else None
    repo = match[3] if match and (match[1] or not Path(match[3]).parent.is_dir()) else None
    sources = set[tuple[str | None, str | None]]()
    for dataset in datasets.values():
        if dataset.manifest.withheld:
            raise GecforgeError(f"{dataset.folder}: is itself a release with withheld rows; restore it first")
        for shard in (shard for split in dataset.manifest.splits.values() for shard in split.shards):
            dataset.verify(shard)
            with dataset.opened(shard) as file:
                sources.update(sources_of(file.read(["source", "license"]))[0])
    rights = Rights.of([license] if isinstance(license, str) else license, sources)
    with ExitStack() as held:
        if repo or dry_run:
            folder = Place(held.enter_context(TemporaryDirectory()))
        else:
            inputs = [dataset.folder.path for dataset in datasets.values()]
            folder = held.enter_context(staged(to, Kind("release", CROISSANT, _opens), overwrite, inputs)).folder
        manifests = {name: own.manifest for name, own in datasets.items()}
        try:
            configs = {
                name: _write(own, rights, Place.of(f"{folder}/{prefix_of(name, manifests)}"))
                for name, own in datasets.items()
            }
            title, url = Place.of(to).resolved().name, repo and f"https://huggingface.co/datasets/{repo}"
            (folder / CARD).write(card(configs).encode())
            (folder / CROISSANT).write(orjson.dumps(croissant(title, url, configs), option=orjson.OPT_INDENT_2))
        except OSError as error:
            raise GecforgeError(f"{folder}: cannot write: {cause_of(error)}") from None
        files = {name: size for name, (size, _) in sorted(folder.listing().items())}
        if repo and not dry_run:
            with needing("hub"):
                from gecforge.pipelines.releases.hub import upload

            upload(Path(folder.path), list(files), repo, public, overwrite)
    return Release(repo or str(to), bool(repo), configs, files)
