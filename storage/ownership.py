"""Which files in a folder gecforge wrote. No other is ever replaced or deleted."""

import os
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

_FILES_NAMED = 5  # in one message


class OtherResult(GecforgeError):
    """The folder is gecforge's, but holds a result of another kind."""


@dataclass(frozen=True)
class Kind:
    """A kind of result that is written to a folder: a dataset, a release, a model.

    `files` is given a folder that holds the file `mark`. It returns the relative path of every file that gecforge
    wrote there, as the result itself records or implies them; paths that do not exist are ignored. It raises
    GecforgeError if the mark is not gecforge's. `checksums` gives the SHA-256 of those files as they were written,
    as far as the result records it.
    """

    name: str  # as messages call it
    mark: str  # the file that says that the result is whole
    files: Callable[[Place], Iterable[str]]
    shares_folder: bool = False  # whether a first result may go to a folder that already holds other files
    checksums: Callable[[Place], Mapping[str, str]] = lambda folder: {}

    def files_in(self, folder: Place) -> set[str]:
        """The paths that the result in `folder` claims. Those that lead out of it are ignored."""
        return {name for name in self.files(folder) if _stays_inside(name)} | {self.mark}


def _is_unchanged(file: Place, checksum: str) -> bool:
    if file.is_remote and file.name.endswith(".parquet"):
        return True  # A store keeps no SHA-256, and downloading a dataset in order to replace it would cost too much.
    return file.sha256() == checksum


def refuse_edited(folder: Place, names: Iterable[str], checksums: Mapping[str, str], shown: str) -> None:
    """Raise if one of the files `names` is no longer as gecforge wrote it. It then holds its user's work."""
    edited = [name for name in names if name in checksums and not _is_unchanged(folder / name, checksums[name])]
    if edited:
        raise Interrupted(
            f"{shown}: --overwrite would lose the changes made to {', '.join(edited[:_FILES_NAMED])}; "
            "move away or delete what was changed, and run the command again"
        )


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return name == str(path) and not path.is_absolute() and ".." not in path.parts and "\\" not in name


def folders_above(name: str) -> list[str]:
    """Return a/b and then a, for a/b/c.txt."""
    return [str(parent) for parent in PurePosixPath(name).parents[:-1]]


def input_among(inputs: Iterable[PathLike], folder: Place, names: Collection[str]) -> str | None:
    """The first input that is one of the files `names` of `folder`, or is `folder` or a part of it that holds one."""
    paths = {folder.path} if names else set()
    paths |= {(folder / part).path for name in names for part in (name, *folders_above(name))}
    return next((os.fspath(path) for path in inputs if Place.of(path).resolved().path in paths), None)


def check_output_file(out: PathLike, overwrite: bool, inputs: Iterable[PathLike]) -> None:
    """Refuse to write one file over a folder or an input, or without `overwrite` over any file."""
    file = Place.of(out).resolved()
    if not file.is_remote and Path(file.path).is_dir():
        raise GecforgeError(f"{out}: is a folder; name a file")
    if any(Place.of(path).resolved() == file for path in inputs):
        raise GecforgeError(f"{out}: is also an input, which writing it would destroy; name another file")
    if not overwrite and file.size() is not None:
        raise GecforgeError(f"{out}: already exists; pass --overwrite to replace it")


def work_folder(parent: Place, key: str) -> Place:
    """A folder for temporary files. Its name ends in a checksum of its key, which proves later that it is ours.

    A tag file would not do: a kill can come before it is written, and a stray worker can make the folder anew.
    """
    checksum = zlib.crc32(f"gecforge {key}".encode(errors="surrogateescape"))
    return parent / f"{key}-{checksum:08x}"


def work_folders_in(parent: Place) -> list[Place]:
    """The folders that `work_folder` has named in `parent`."""
    if parent.is_remote:
        names = {name.partition("/")[0] for name in parent.listing() if "/" in name}
    else:
        names = {path.name for path in Path(parent.path).glob("*-*") if path.is_dir() and not path.is_symlink()}
    return [parent / name for name in sorted(names) if work_folder(parent, name.rpartition("-")[0]).name == name]
