"""Find the files that a user names, on a local disk or in an object store."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import BinaryIO

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import MANIFEST, InputFile
from gecforge.storage.dataset import read_manifest
from gecforge.storage.paths import PathLike, is_remote
from gecforge.storage.places import Place, cause_of

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".m2": "text",
    ".train": "text",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".xml": "xml",
}
_NOT_TEXT = (".doc", ".docx", ".htm", ".html", ".odt", ".pdf", ".rar", ".tar", ".tgz", ".xls", ".xlsx", ".xz", ".zip")
_NOT_DATA = ("readme", "license", "licence", "sha256sums")
SUPPORTED = "plain text, JSON Lines, CSV, TSV, Parquet or a Wikipedia dump, plain or as .gz, .bz2 or .zst"


@dataclass(frozen=True)
class Input:
    path: str
    size: int

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePath(self.path).suffix.lower())

    @property
    def suffix(self) -> str:
        """Without the page range of a dump's part: .xml-p1p9."""
        return PurePath(PurePath(self.path).stem if self.compression else self.path).suffix.lower().partition("-")[0]

    @property
    def format(self) -> str:
        return FORMATS.get(self.suffix, "text")

    def open(self) -> BinaryIO:
        """The bytes as stored."""
        return Place(self.path).open()

    def described(self) -> InputFile:
        digest = hashlib.sha256()
        with self.open() as file:
            while block := file.read(8 << 20):
                digest.update(block)
        return InputFile(name=self.name, sha256=digest.hexdigest())

    def stamp(self) -> str:
        """Changes with the contents. An object store keeps one, which saves the driver from reading the file."""
        if not is_remote(self.path):
            return self.described().sha256
        with self.open() as file:
            known = file.metadata()  # type: ignore[attr-defined]
        return repr([self.size, *map(known.get, ("ETag", "etag", "generation", "crc32c", "Last-Modified"))])


def stamp_of(file: Input) -> str:
    try:
        return file.stamp()
    except OSError as error:
        raise GecforgeError(f"{file.path}: {cause_of(error)}") from None


def text_bytes(files: Iterable[Input]) -> int:
    """An estimate: compressed text grows about five times."""
    return sum(file.size * (5 if file.compression or file.format == "parquet" else 1) for file in files)


def _is_dataset(folder: Place) -> bool:
    return (folder / MANIFEST).size() is not None and any(
        name.endswith(".parquet") for name in (folder / "data").listing()
    )


def _walk(folder: Path) -> Iterator[Input]:
    """A folder's files, without hidden ones and without the datasets that earlier builds left in it."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if not path.is_dir():
            yield Input(str(path), path.stat().st_size)
        elif not _is_dataset(Place.of(path)) and path.resolve() not in (folder.resolve(), *folder.resolve().parents):
            yield from _walk(path)


def _local(pattern: str) -> Iterator[tuple[Input, bool]]:
    matches = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    for path in map(Path, matches):
        if path.is_dir():
            yield from _shards(str(path)) if _is_dataset(Place.of(path)) else ((file, False) for file in _walk(path))
        elif path.is_file():
            yield Input(str(path), path.stat().st_size), matches == [pattern]
        else:
            raise GecforgeError(f"{path}: not a regular file; save the text to a file first")


def _remote(pattern: str) -> Iterator[tuple[Input, bool]]:
    place = Place.of(pattern)
    if (size := place.size()) is not None:
        yield Input(place.path, size), True
        return
    root = Place(re.sub(r"/[^/]*[*?\[].*", "", place.path))
    files, wanted = root.listing(), place.path[len(root.path) + 1 :]
    datasets = tuple(name.removesuffix(MANIFEST) for name in files if name.endswith("/" + MANIFEST))
    for name, (size, _) in sorted(files.items()):
        is_hidden = any(part.startswith(".") for part in name.split("/")) or name.startswith(datasets)
        if _is_match(name, wanted) and not is_hidden:
            yield Input((root / name).path, size), False


def _is_match(name: str, pattern: str) -> bool:
    """Whether a glob matches a file or one of its folders."""
    parts, wanted = name.split("/"), pattern.split("/") if pattern else []
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace("**/", "*"))
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))


def _shards(pattern: str) -> list[tuple[Input, bool]]:
    """Of a dataset, only the files that its manifest names."""
    files = [Place.of(pattern) / shard.path for own in read_manifest(pattern).splits.values() for shard in own.shards]
    return [(Input(file.path, file.size() or 0), False) for file in files]


def _is_data(file: Input) -> bool:
    stem = file.name.lower().partition(".")[0]
    return bool(stem) and stem not in _NOT_DATA and (file.suffix in FORMATS or not file.suffix)


def find_inputs(patterns: PathLike | Iterable[PathLike]) -> tuple[list[Input], list[str]]:
    """The files to read, each once, and the names of those that a folder or glob holds but that are not data."""
    files: dict[str, Input] = {}
    skipped = []
    for given in [patterns] if isinstance(patterns, str | os.PathLike) else patterns:
        pattern = os.path.expanduser(given)  # noqa: PTH111 - Path would drop a slash of gs://
        try:
            found = (
                _shards(pattern)
                if _is_dataset(Place.of(pattern))
                else list((_remote if is_remote(pattern) else _local)(pattern))
            )
        except (OSError, ValueError) as error:
            raise GecforgeError(f"{pattern}: {error}") from None
        if not found and not Path(pattern).is_dir():
            raise GecforgeError(f"{pattern}: no such file or folder")
        wanted = [file for file, is_named in found if is_named or _is_data(file)]
        if not wanted or wanted[0].suffix in _NOT_TEXT:
            raise GecforgeError(
                f"{pattern}: {'cannot read this format' if wanted else 'no data files'}; use {SUPPORTED}"
            )
        files |= {file.path if is_remote(file.path) else os.path.realpath(file.path): file for file in wanted}
        skipped += [file.name for file, is_named in found if not is_named and not _is_data(file)]
    if not files:
        raise GecforgeError("no input was given")
    return list(files.values()), skipped
