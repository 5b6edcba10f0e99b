"""Find the files that a user names, on a local disk or through Beam's file systems."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO

from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import MANIFEST, InputFile
from gecforge.schemas.paths import PathLike, is_remote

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
        if not is_remote(self.path):
            return Path(self.path).open("rb")
        from apache_beam.io.filesystems import FileSystems  # slow to import, so local workers never do

        return FileSystems.open(self.path, compression_type="uncompressed")

    def described(self) -> InputFile:
        digest = hashlib.sha256()
        with self.open() as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return InputFile(name=self.name, sha256=digest.hexdigest())


def text_bytes(files: Iterable[Input]) -> int:
    """An estimate: compressed text grows about five times."""
    return sum(file.size * (5 if file.compression or file.format == "parquet" else 1) for file in files)


def _is_dataset(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and any((folder / "data").glob("*.parquet"))


def _walk(folder: Path) -> Iterator[Input]:
    """A folder's files, without hidden ones and without the datasets that earlier builds left in it."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if not path.is_dir():
            yield Input(str(path), path.stat().st_size)
        elif not _is_dataset(path) and path.resolve() not in (folder.resolve(), *folder.resolve().parents):
            yield from _walk(path)


def _local(pattern: str) -> Iterator[tuple[Input, bool]]:
    matches = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    for path in map(Path, matches):
        if path.is_dir():
            yield from ((file, False) for file in _walk(path / "data" if _is_dataset(path) else path))
        elif path.is_file():
            yield Input(str(path), path.stat().st_size), matches == [pattern]
        else:
            raise GecforgeError(f"{path}: not a regular file; save the text to a file first")


def _remote(pattern: str) -> Iterator[tuple[Input, bool]]:
    from apache_beam.io.filesystems import FileSystems

    for attempt in (pattern, pattern.rstrip("/") + "/**"):
        found = [file for file in FileSystems.match([attempt])[0].metadata_list if not file.path.endswith("/")]
        if found:
            yield from ((Input(file.path, file.size_in_bytes), file.path == pattern) for file in found)
            return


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
            found = list(_remote(pattern) if is_remote(pattern) else _local(pattern))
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
