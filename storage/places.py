"""Files on a local disk or in an object store. A file is only ever seen whole."""

import os
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike, is_remote


@cache
def _store(scheme: str) -> Any:
    """Credentials and endpoints come from the environment, as for each cloud's own tools."""
    from pyarrow import fs

    # Arrow reads the credentials itself, but not these, and would send a private store's data to the public cloud.
    if scheme == "s3":
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        return fs.S3FileSystem(
            endpoint_override=endpoint, allow_delayed_open=True, connect_timeout=10, request_timeout=60
        )
    if scheme == "gs":
        protocol, _, host = os.environ.get("STORAGE_EMULATOR_HOST", "").rpartition("://")
        emulator = {"endpoint_override": host, "scheme": protocol or "http", "anonymous": True} if host else {}
        return fs.GcsFileSystem(retry_time_limit=timedelta(minutes=2), **emulator)
    raise GecforgeError(f"{scheme}:// is not supported; use a local path, gs:// or s3://")


@dataclass(frozen=True)
class Place:
    """A file or a folder. Faults are raised as OSError."""

    path: str

    @classmethod
    def of(cls, path: "PathLike | Place") -> "Place":
        if isinstance(path, Place):
            return path
        return cls(os.fspath(path).rstrip("/") if is_remote(path) else str(Path(path).expanduser()))

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "Place":
        return Place(f"{self.path}/{name}")

    @property
    def is_remote(self) -> bool:
        return is_remote(self.path)

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def parent(self) -> "Place":
        return Place(self.path.rpartition("/")[0] if self.is_remote else str(Path(self.path).parent))

    @property
    def _store(self) -> Any:
        return _store(self.path.partition("://")[0].lower())

    @property
    def _key(self) -> str:
        return self.path.partition("://")[2]

    def resolved(self) -> "Place":
        return self if self.is_remote else Place(os.path.realpath(self.path))

    def size(self) -> int | None:
        """None unless it is a file."""
        if self.is_remote:
            return self._store.get_file_info(self._key).size
        return Path(self.path).stat().st_size if Path(self.path).is_file() else None

    def open(self) -> BinaryIO:
        return self._store.open_input_file(self._key) if self.is_remote else Path(self.path).open("rb")

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        with self.open() as file:
            file.seek(offset)
            return file.read(length)  # type: ignore[arg-type]

    def write(self, data: Any) -> None:
        if self.is_remote:
            with self._store.open_output_stream(self._key, compression=None) as file:
                file.write(data)
            return
        draft = Path(self.path).with_name(f".{uuid.uuid4().hex}.draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def listing(self) -> dict[str, tuple[int, float]]:
        """The size and time of each file in this folder and below it, by its relative path."""
        if not self.is_remote:
            found = {path: path.stat() for path in Path(self.path).rglob("*") if path.is_file()}
            return {path.relative_to(self.path).as_posix(): (own.st_size, own.st_mtime) for path, own in found.items()}
        from pyarrow.fs import FileSelector

        files = self._store.get_file_info(FileSelector(self._key, allow_not_found=True, recursive=True))
        return {own.path[len(self._key) + 1 :]: (own.size, own.mtime.timestamp()) for own in files if own.is_file}

    def copy_to(self, other: "Place") -> None:
        """Within one store."""
        self._store.copy_file(self._key, other._key)

    def delete(self) -> None:
        if not self.is_remote:
            Path(self.path).unlink(missing_ok=True)
        elif self.size() is not None:
            self._store.delete_file(self._key)

    def delete_folder(self) -> None:
        if not self.is_remote:
            shutil.rmtree(self.path, ignore_errors=True)
            return
        with suppress(FileNotFoundError):
            self._store.delete_dir(self._key)


def cause_of(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)
