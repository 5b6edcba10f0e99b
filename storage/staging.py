"""Put a dataset or a model together beside its folder, and move it into place whole."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of

_CLAIM_SECONDS, _COPIES_AT_ONCE = 3600, 16


class Kind(NamedTuple):
    """What a folder is for. Only a folder that `opens` without a GecforgeError is ever replaced."""

    name: str
    mark: str  # the file that says that it is whole
    opens: Callable[[Place], object]


@dataclass(frozen=True)
class Draft:
    out: Place
    shown: str  # as the user named it
    kind: Kind
    overwrite: bool
    inputs: tuple[str, ...]
    key: str

    @property
    def beside(self) -> Place:
        return self.out.parent / f".{self.out.name}.gecforge"

    @property
    def work(self) -> Place:
        """For this run's temporary files."""
        return self.beside / self.key

    @property
    def folder(self) -> Place:
        """What becomes `out`."""
        return self.work / "draft"

    def check(self) -> None:
        out, name, is_local = self.shown, self.kind.name, not self.out.is_remote
        if self.out.size() is not None:
            raise GecforgeError(f"{out}: is a file; name a folder")
        if is_local and Path.cwd().is_relative_to(self.out.path):
            raise GecforgeError(f"{out}: holds the current folder, which cannot be replaced; name a folder inside it")
        if not (any(Path(self.out.path).glob("*")) if is_local else self.out.listing()):
            return
        if (self.out / self.kind.mark).size() is None and (self.beside / "switching").size() is not None:
            return  # An earlier run died while it copied its files there.
        try:
            self.kind.opens(self.out)
        except GecforgeError:
            raise GecforgeError(f"{out}: holds files that are not a gecforge {name}; name an empty folder") from None
        if not self.overwrite:
            raise GecforgeError(f"{out}: already holds a {name}; pass --overwrite to replace it")
        for path in self.inputs:
            if Path(Place.of(path).resolved().path).is_relative_to(self.out.path):
                raise GecforgeError(f"{out}: holds the input {path}, which replacing it would delete")

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        """An object store has no locks. Each run says that it is here before it looks, so two cannot both pass."""
        claims = self.beside / "claims"
        (claims / self.key).write(b"")
        try:
            for key, (_, written) in claims.listing().items():
                if key != self.key and time.time() - written < _CLAIM_SECONDS:
                    raise GecforgeError(
                        f"{self.shown}: another gecforge is writing to it; if it has died, delete {claims / key}"
                    )
            yield
        finally:
            (claims / self.key).delete()

    def _copy(self) -> None:
        mark, files = self.kind.mark, self.folder.listing().keys()
        if (self.out / mark).size() is not None and (self.out / mark).read() == (self.folder / mark).read():
            return
        with self._claimed(), ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
            self.check()
            (self.beside / "switching").write(b"")
            (self.out / mark).delete()
            list(pool.map(lambda name: (self.out / name).delete(), self.out.listing()))
            for names in (files - {mark, "README.md"}, files & {"README.md"}, {mark}):
                list(pool.map(lambda name: (self.folder / name).copy_to(self.out / name), names))
            (self.beside / "switching").delete()

    def commit(self) -> None:
        """In an object store, where this may be repeated, the mark goes first and comes back last."""
        if self.out.is_remote:
            self._copy()
            return
        self.check()
        with suppress(FileNotFoundError):
            Path(self.out.path).rename(self.beside.path + "/replaced")
        Path(self.folder.path).rename(self.out.path)


def _clear_others(draft: Draft) -> None:
    for leftover in set(Path(draft.beside.path).glob("*")) - {Path(draft.work.path)}:
        Place(str(leftover)).delete_folder()


@contextmanager
def _locked(draft: Draft) -> Iterator[None]:
    folder, beside = Path(draft.out.path), Path(draft.beside.path)
    lock, replaced = beside.with_name(beside.name + ".lock"), beside / "replaced"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock, timeout=0):
        try:
            if replaced.exists() and not folder.exists():
                replaced.rename(folder)  # An earlier run died between the two renames.
            draft.check()
            _clear_others(draft)
            Path(draft.folder.path).mkdir(parents=True, exist_ok=True)
            yield
            _clear_others(draft)  # A killed run's workers may have outlived it.
        finally:
            if replaced.exists() and not folder.exists():
                replaced.rename(folder)
            Place(str(replaced)).delete_folder()
            for tidy in (beside.rmdir, lock.unlink):
                with suppress(OSError):
                    tidy()


@contextmanager
def staged(out: PathLike, kind: Kind, overwrite: bool, inputs: Sequence[PathLike], key: str = "") -> Iterator[Draft]:
    """A draft that becomes `out` if the block succeeds. With a key, a stopped run leaves its work for the next."""
    place = Place.of(out).resolved()
    if place.is_remote and place.path.count("/") < 3:
        raise GecforgeError(f"{out}: name a folder in the bucket")
    draft = Draft(place, str(out), kind, overwrite, tuple(map(str, inputs)), key or uuid.uuid4().hex)
    try:
        with ExitStack() as held:
            if place.is_remote:
                draft.check()
            else:
                held.enter_context(_locked(draft))
            try:
                yield draft
                draft.commit()
            except BaseException as error:
                # Bad input or a full disk would only stop it again.
                is_final = isinstance(error, GecforgeError) or (isinstance(error, OSError) and not place.is_remote)
                if not key or (is_final and not isinstance(error, Interrupted)):
                    draft.work.delete_folder()
                raise
            draft.work.delete_folder()
    except Timeout:
        raise GecforgeError(f"{out}: another gecforge is writing to it") from None
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {cause_of(error)}") from None
