"""Find the files that a user names, on a local disk or in an object store."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import MANIFEST
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike, is_remote, listed
from gecforge.storage.places import Place, cause_of

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
# In a folder, files with these suffixes or with none are read. detection.py tells the format.
_DATA_SUFFIXES = {
    *(".txt", ".text", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".tab", ".parquet", ".xml"),
    *(".m2", ".char", ".word", ".train", ".para", ".conll", ".conllu", ".sgml"),
}
_UNREADABLE_SUFFIXES = {
    *(".doc", ".docx", ".odt", ".pdf", ".xls", ".xlsx"),
    *(".7z", ".rar", ".tar", ".tgz", ".zip"),
}
_NOT_DATA = ("readme", "license", "licence", "sha256sums")
SUPPORTED = "plain text, JSON, CSV, TSV, Parquet or a Wikipedia dump, plain or as .gz, .bz2, .xz or .zst"
_GROWTH = 5  # of compressed text, when it is unpacked


@dataclass(frozen=True)
class Input:
    """A file to read."""

    path: str
    size: int

    @property
    def shown(self) -> str:
        """The path as valid text, with escapes for any bytes that are not UTF-8."""
        return os.fsencode(self.path).decode("utf-8", "backslashreplace")

    @property
    def name(self) -> str:
        return PurePath(self.shown).name

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePath(self.path).suffix.lower())

    @property
    def suffix(self) -> str:
        """The file's suffix, without the compression's, and without the page range of a dump's part: .xml-p1p9."""
        unpacked = PurePath(self.name).stem if self.compression else self.name
        return PurePath(unpacked).suffix.lower().partition("-")[0]

    @property
    def is_parquet(self) -> bool:
        return self.suffix == ".parquet"

    @property
    def is_web_page(self) -> bool:
        """Such a file serves only as a test set, whose sentences are found inside any tags."""
        return self.suffix in (".htm", ".html")

    def stamp(self) -> str:
        """Return a value that changes with the contents. An object store keeps one, so the file is not read."""
        try:
            return Place(self.path).stamp()
        except OSError as error:
            raise GecforgeError(f"{self.shown}: {cause_of(error)}") from None


def text_bytes(files: Iterable[Input]) -> int:
    """An estimate of the files' size when unpacked."""
    return sum(file.size * (_GROWTH if file.compression or file.is_parquet else 1) for file in files)


def is_dataset(folder: PathLike | Place) -> bool:
    """Whether the folder holds a dataset of ours."""
    place = Place.of(folder)
    if (place / MANIFEST).size() is None:
        return False
    return any(name.endswith(".parquet") for part in ("data", "withheld") for name in (place / part).listing())


class _Match(NamedTuple):
    """A file, or the folder of a dataset."""

    path: str
    size: int | None  # None for a dataset
    is_named: bool  # by the user, rather than met in a folder or by a glob


def _walk(folder: Path) -> Iterator[_Match]:
    """A folder's files and datasets, without the hidden ones."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if not path.is_dir():
            yield _Match(str(path), path.stat().st_size, False)
        elif is_dataset(path):
            yield _Match(str(path), None, False)
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link upwards would never end
            yield from _walk(path)


def _local_matches(pattern: str) -> Iterator[_Match]:
    is_named = Path(pattern).exists()
    for path in map(Path, [pattern] if is_named else sorted(glob.glob(pattern, recursive=True))):  # noqa: PTH207
        if path.is_file():
            yield _Match(str(path), path.stat().st_size, is_named)
        elif not path.is_dir():
            raise GecforgeError(f"{path}: not a regular file; save the text to a file first")
        elif is_dataset(path):
            yield _Match(str(path), None, True)
        else:
            yield from _walk(path)


def _remote_matches(pattern: str) -> Iterator[_Match]:
    place = Place.of(pattern)
    size = place.size()
    if size is not None or is_dataset(place):
        yield _Match(place.path, size, True)
        return
    root = Place(re.sub(r"/[^/]*[*?\[].*", "", place.path))  # the part before any wildcard
    below_root = place.path[len(root.path) + 1 :]
    files = root.listing()
    folders = (name.removesuffix(MANIFEST) for name in files if name.endswith("/" + MANIFEST))
    datasets = tuple(folder for folder in folders if is_dataset(root / folder.rstrip("/")))
    for name, (size, _) in sorted(files.items()):
        if not _is_match(name, below_root) or any(part.startswith(".") for part in name.split("/")):
            continue
        if not name.startswith(datasets):
            yield _Match((root / name).path, size, False)
        elif name.endswith("/" + MANIFEST):
            yield _Match((root / name).parent.path, None, False)


def _is_match(name: str, pattern: str) -> bool:
    """Whether a glob matches a file or one of its folders."""
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace("**/", "*"))
    parts = name.split("/")
    wanted = pattern.split("/") if pattern else []
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))


def _shards(folder: str, is_test_set: bool) -> list[Input]:
    """List only the files of a dataset that its manifest names."""
    dataset = Dataset(folder)
    if dataset.manifest.withheld and (is_test_set or not dataset.manifest.splits):
        raise GecforgeError(f"{folder}: this release withholds the text of some rows; restore it first")
    places = [dataset.folder / shard.path for split in dataset.manifest.splits.values() for shard in split.shards]
    return [Input(place.path, place.size() or 0) for place in places]


def _is_data(file: Input, is_test_set: bool) -> bool:
    stem = file.name.lower().partition(".")[0]
    if not stem or stem in _NOT_DATA:
        return False
    return is_test_set or not file.suffix or file.suffix in _DATA_SUFFIXES


def _expand(pattern: str, is_test_set: bool) -> tuple[list[Input], list[str]]:
    """What `find_inputs` gives, for one file, folder or glob."""
    matches = list(_remote_matches(pattern) if is_remote(pattern) else _local_matches(pattern))
    if not matches and not Path(pattern).is_dir():
        raise GecforgeError(f"{pattern}: no such file or folder")
    files = []
    skipped = []
    for match in matches:
        file = Input(match.path, match.size or 0)
        if match.size is None:
            # A dataset that merely lies in a corpus's folder is the output of an earlier build.
            files += _shards(match.path, is_test_set) if match.is_named or is_test_set else []
        elif not match.is_named and not _is_data(file, is_test_set):
            skipped.append(file.name)
        elif file.suffix in _UNREADABLE_SUFFIXES or (file.is_web_page and not is_test_set):
            raise GecforgeError(f"{file.shown}: cannot read this format; use {SUPPORTED}")
        else:
            files.append(file)
    if not files:
        raise GecforgeError(f"{pattern}: no data files; use {SUPPORTED}")
    return files, skipped


def find_inputs(patterns: PathLike | Iterable[PathLike], *, is_test_set: bool = False) -> tuple[list[Input], list[str]]:
    """The files to read, each once, and the names of those that a folder or glob holds but that are not data.

    Of a dataset, every split is read. Of a test set's folder, only READMEs and licences are skipped.
    """
    files: dict[str, Input] = {}
    skipped = []
    for given in listed(patterns):
        pattern = os.path.expanduser(given)  # noqa: PTH111 - Path would drop a slash of gs://
        try:
            found, not_data = _expand(pattern, is_test_set)
        except (OSError, ValueError) as error:
            raise GecforgeError(f"{pattern}: {error}") from None
        files |= {Place(file.path).resolved().path: file for file in found}
        skipped += not_data
    if not files:
        raise GecforgeError("no input was given")
    return list(files.values()), skipped
