"""A finished dataset, as every reader opens it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.manifest import MANIFEST, Manifest, Shard
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of
from gecforge.storage.staging import Kind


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


DATASET = Kind("dataset", MANIFEST, read_manifest)


class Dataset:
    """Only the shards that the manifest names are read, and each must hold the rows that it says."""

    def __init__(self, folder: PathLike | Place, manifest: Manifest | None = None) -> None:
        self.folder, self.manifest = Place.of(folder), manifest or read_manifest(folder)

    def shards(self, split: str | None) -> list[Shard]:
        """By default, of the first split."""
        split = split or next(iter(self.manifest.splits), "train")
        if split not in self.manifest.splits:
            raise GecforgeError(f"{self.folder}: no split {split!r}; it has: {', '.join(self.manifest.splits)}")
        return self.manifest.splits[split].shards

    @contextmanager
    def opened(self, shard: Shard) -> Iterator[pq.ParquetFile]:
        try:
            with (self.folder / shard.path).open() as raw:
                file = pq.ParquetFile(raw)
                if file.metadata.num_rows != shard.rows:
                    raise OSError(f"{file.metadata.num_rows:,} rows where the manifest has {shard.rows:,}")
                yield file
        except (OSError, pa.ArrowException) as error:
            raise GecforgeError(f"{self.folder / shard.path}: missing or damaged ({error})") from None

    def tables(self, shard: Shard, rows: int = 8192, columns: list[str] | None = None) -> Iterator[pa.Table]:
        with self.opened(shard) as file:
            for batch in file.iter_batches(rows, columns=columns, use_threads=False):
                yield pa.Table.from_batches([batch])

    def verify(self, shard: Shard) -> None:
        with self.opened(shard):
            if hashlib.sha256((self.folder / shard.path).read()).hexdigest() != shard.sha256:
                raise OSError("its checksum is not the manifest's")
