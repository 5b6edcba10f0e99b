"""Files on a local disk or in an object store. A file is only ever seen whole."""

import errno
import hashlib
import os
import re
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from gecforge.storage.object_stores import StoredObject
from gecforge.storage.paths import PathLike, is_remote

_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{32}\.draft")


@dataclass(frozen=True)
class Place:
    """A file or a folder: a local path, or a gs:// or s3:// address. Faults are raised as OSError."""

    path: str

    @classmethod
    def of(cls, path: "PathLike | Place") -> "Place":
        """Take a path as a user types it, with ~ or a slash at its end."""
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
    def is_half_written(self) -> bool:
        """Whether this is what `write` leaves on a disk when it is killed."""
        return bool(_HALF_WRITTEN.fullmatch(self.name))

    def resolved(self) -> "Place":
        """Return it absolute, and with every link followed."""
        return self if self.is_remote else Place(os.path.realpath(self.path))

    def size(self) -> int | None:
        """Return its size in bytes, or None unless it is a file."""
        if self.is_remote:
            return StoredObject(self.path).size()
        return Path(self.path).stat().st_size if Path(self.path).is_file() else None

    def stamp(self) -> str:
        """Return a value that changes with the contents: their SHA-256 on a disk, and a store's own version there."""
        return StoredObject(self.path).version() if self.is_remote else self.sha256()

    def sha256(self) -> str:
        """Read the whole file, and return its SHA-256."""
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    def open(self) -> BinaryIO:
        """Open it for reading. It is buffered, and seeks as a local file does."""
        return StoredObject(self.path).open() if self.is_remote else Path(self.path).open("rb")

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        """Read a part of the file, or by default all of it."""
        if self.is_remote:
            return StoredObject(self.path).read(offset, length)
        with self.open() as file:
            file.seek(offset)
            return file.read(-1 if length is None else length)

    def write(self, data: Any) -> None:
        """Make or replace the file, and the folders above it. `data` is bytes or any other buffer."""
        if self.is_remote:
            StoredObject(self.path).write(data)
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
        if self.is_remote:
            return StoredObject(self.path).listing()
        files = {}
        for path in filter(Path.is_file, Path(self.path).rglob("*")):
            status = path.stat()
            files[path.relative_to(self.path).as_posix()] = (status.st_size, status.st_mtime)
        return files

    def copy_to(self, other: "Place") -> None:
        """Copy the file within one object store."""
        StoredObject(self.path).copy_to(StoredObject(other.path))

    def delete(self) -> None:
        """Delete the file, if it exists."""
        if self.is_remote:
            StoredObject(self.path).delete()
        else:
            Path(self.path).unlink(missing_ok=True)

    def delete_folder(self) -> None:
        """Delete the folder, if it exists, with all that it holds. It must be known to be ours: see `work_folder`."""
        if self.is_remote:
            StoredObject(self.path).delete_folder()
        else:
            shutil.rmtree(self.path, ignore_errors=True)


def cause_of(error: OSError) -> str:
    """Why it failed, for a message that already names the file. A store's own words say which right is missing."""
    if error.errno == errno.ENOENT:
        return os.strerror(errno.ENOENT)
    return error.strerror or str(error)
