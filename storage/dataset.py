"""A finished dataset, as every reader opens it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.manifest import FOUND, MANIFEST, Manifest, Shard
from gecforge.schemas.rows import CONTEXT
from gecforge.storage.ownership import Kind, OtherResult
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of
from gecforge.storage.release_mark import is_in_release

_DESCRIPTIONS = ("README.md", "report.html")
DICTIONARY_FILES = ("dictionary/confusions.tsv", "dictionary/syllables.tsv", "dictionary/neighbours.parquet")
SET_ASIDE = "set-aside.jsonl"
FILES_BESIDE_SHARDS = (*_DESCRIPTIONS, *DICTIONARY_FILES, SET_ASIDE)


def read_manifest(folder: PathLike | Place) -> Manifest:
    """The manifest of a finished dataset."""
    path = Place.of(folder) / MANIFEST
    try:
        return Manifest.model_validate_json(path.read())
    except OSError as error:
        raise GecforgeError(
            f"{folder}: not a gecforge dataset, or not a finished one ({MANIFEST}: {cause_of(error)})"
        ) from None
    except ValidationError as error:
        raise invalid(f"{path} is damaged, or from a later gecforge", error) from None


def dataset_files(folder: Place) -> set[str]:
    """The path of every file that gecforge wrote for the dataset in `folder`, as its manifest names or implies them."""
    manifest = read_manifest(folder)
    files = {MANIFEST, *_DESCRIPTIONS, *shard_checksums(manifest)}
    files.update(name for name in manifest.checksums if name.startswith(f"{FOUND}/"))
    if manifest.recipe:
        files.update(DICTIONARY_FILES)
    # A release, and what is restored from it, keep the count of bad records but neither their file nor the inputs.
    if "bad-record" in manifest.dropped and manifest.inputs:
        files.add(SET_ASIDE)
    return files


def shard_checksums(manifest: Manifest) -> dict[str, str]:
    """The SHA-256 of each file of rows or of stubs, by its path."""
    return {shard.path: shard.sha256 for shard in manifest.all_shards}


def checksums_of(folder: Place) -> dict[str, str]:
    """The SHA-256 of each of the dataset's files but its manifest, as they were written."""
    manifest = read_manifest(folder)
    return manifest.checksums | shard_checksums(manifest)


def _replaceable_files(folder: Place) -> set[str]:
    """A release is there to be shared, so a dataset, which holds all of its text, never takes its place."""
    files = dataset_files(folder)
    if is_in_release(folder):
        raise OtherResult(f"{folder}: holds a release, which only `gecforge publish` replaces; name another folder")
    return files


DATASET = Kind("dataset", MANIFEST, _replaceable_files, checksums=checksums_of)


def with_later_columns(rows: pa.Table, columns: list[str] | None = None) -> pa.Table:
    """Give rows of an earlier format the columns that they lack, or those among `columns`. They are null."""
    for field in CONTEXT:
        if field.name not in rows.column_names and (columns is None or field.name in columns):
            rows = rows.append_column(field, pa.nulls(len(rows), field.type))
    return rows


class Dataset:
    """Only the shards that the manifest names are read, and each must hold the rows that it says."""

    def __init__(self, folder: PathLike | Place, manifest: Manifest | None = None) -> None:
        self.folder = Place.of(folder)
        self.manifest = manifest or read_manifest(folder)

    def shards(self, split: str | None) -> list[Shard]:
        """The shards of a split; by default, of the first one."""
        split = split or next(iter(self.manifest.splits), "train")
        if split not in self.manifest.splits:
            raise GecforgeError(f"{self.folder}: no split {split!r}; it has: {', '.join(self.manifest.splits)}")
        return self.manifest.splits[split].shards

    @contextmanager
    def opened(self, shard: Shard) -> Iterator[pq.ParquetFile]:
        """The shard's file. A fault in reading it, also within the block, is raised as a GecforgeError."""
        try:
            with (self.folder / shard.path).open() as raw:
                # Reading ahead saves requests. On a disk it saves nothing, and its threads can abort an exit.
                file = pq.ParquetFile(raw, pre_buffer=self.folder.is_remote)
                if file.metadata.num_rows != shard.rows:
                    raise OSError(f"{file.metadata.num_rows:,} rows where the manifest has {shard.rows:,}")
                yield file
        except (OSError, pa.ArrowException) as error:
            raise GecforgeError(f"{self.folder / shard.path}: missing or damaged ({error})") from None

    def tables(self, shard: Shard, rows: int = 8192, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """The shard's rows, so many at a time."""
        with self.opened(shard) as file:
            for batch in file.iter_batches(rows, columns=columns, use_threads=False):
                yield with_later_columns(pa.Table.from_batches([batch]), columns)

    def verified(self, shard: Shard, columns: list[str] | None = None) -> pa.Table:
        """Read a whole shard. Raises GecforgeError unless it is, byte for byte, the one that the manifest names."""
        with self.opened(shard) as file:
            if hashlib.sha256((self.folder / shard.path).read()).hexdigest() != shard.sha256:
                raise OSError("its checksum is not the manifest's")
            return file.read(columns)
