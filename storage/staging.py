"""Put a dataset, a release or a model together beside its folder, and then move it into place.

Only the files of an earlier result are replaced. Whatever else the folder holds stays where it is, and if it stands
where a new file must go, the run is refused. So it is if the user has edited one of the result's own files.
saved_work.py says what becomes of a run that does not finish.
"""

import errno
import os
import time
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.storage.ownership import (
    Kind,
    OtherResult,
    folders_above,
    input_among,
    refuse_edited,
    work_folder,
    work_folders_in,
)
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of
from gecforge.storage.saved_work import is_refusal, keep_unless_given_up, making_folder
from gecforge.storage.switching import DRAFT, JOURNAL, Switch, apply_umask

_CLAIM_SECONDS = 3600  # Copying a result within a store takes minutes, so an older claim is a dead run's.
_COMMITTED = "committed"  # in a work folder in an object store: the draft has been copied to its place
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Draft:
    """A result on its way to `out`. Write its files under `folder`, and temporary ones under `work`."""

    out: Place
    shown: str  # as the user named it
    kind: Kind
    overwrite: bool
    inputs: tuple[str, ...]
    key: str

    @property
    def beside(self) -> Place:
        """Holds the work of every run that writes to `out`."""
        return _beside(self.out)

    @cached_property
    def work(self) -> Place:
        """The folder for this run's temporary files."""
        return work_folder(self.beside, self.key)

    @property
    def folder(self) -> Place:
        """Its files become those of `out`."""
        return self.work / DRAFT

    def check(self) -> None:
        """Refuse, before any work is done, a folder that the result may not go to."""
        if self.out.size() is not None:
            raise GecforgeError(f"{self.shown}: is a file; name a folder")
        present = self._present()
        if self._replaceable(present) or self.kind.shares_folder:
            return
        # Hidden files, such as a new repository's .git, do not make a folder someone else's.
        if visible := sorted(name for name in present if not name.startswith(".")):
            raise self._not_ours(visible[0])

    def commit(self) -> None:
        """Move the draft into place. In an object store this may be repeated, by any machine."""
        try:
            if not self.out.is_remote:
                self._move_in()
            elif not self._is_committed():
                with self._claimed():
                    self._switch(self._new_files()).run()
                    (self.work / _COMMITTED).write(b"")
        except GecforgeError as error:
            raise Interrupted(str(error)) from None  # The draft is finished, and waits until `out` is free.

    def clear(self) -> None:
        """Delete this run's work folder. It may be repeated, and never raises, lest it hide an earlier error."""
        with suppress(OSError):
            # While a journal is there, the work folder may hold the only whole result.
            if (self.beside / JOURNAL).size() is None:
                self.work.delete_folder()

    def finish_earlier_copy(self) -> None:
        """Finish a dead run's copy of another result to `out`. This run's own is copied when it commits."""
        cut_short = Switch.unfinished(self.out, self.beside)
        if cut_short and cut_short.key != self.key and cut_short.is_draft_whole:
            with self._claimed():
                cut_short.settle()
            work_folder(self.beside, cut_short.key).delete_folder()

    def _move_in(self) -> None:
        new = self._new_files()
        apply_umask(self.folder, list(new))
        if Path(self.out.path).exists():
            self._switch(new).run()
        else:
            Path(self.folder.path).rename(self.out.path)

    def _present(self) -> Collection[str]:
        """Every file of `out` in an object store. On a disk only its top, since a .git there may be huge."""
        if self.out.is_remote:
            return self.out.listing().keys()
        return {path.name for path in Path(self.out.path).glob("*")}

    def _not_ours(self, name: str) -> GecforgeError:
        return GecforgeError(
            f"{self.shown}: holds files that are not a gecforge {self.kind.name}, such as {name}; name an empty folder"
        )

    def _replaceable(self, present: Collection[str]) -> list[str]:
        """The files of the earlier result, if there is one. Raises unless they may be replaced."""
        cut_short = Switch.unfinished(self.out, self.beside) if self.out.is_remote else None
        if cut_short and (cut_short.key == self.key or self.kind.mark not in present):
            return sorted({*cut_short.old, *cut_short.new} & set(present))
        if self.kind.mark not in present:
            return []
        claimed = self._claimed_files()
        if self.out.is_remote:
            old = sorted(claimed & set(present))
        else:
            old = sorted(name for name in claimed if _is_plain_file(self.out / name))
        refuse_edited(self.out, old, self.kind.checksums(self.out), self.shown)
        return old

    def _claimed_files(self) -> set[str]:
        """Return the earlier result's files. Raise if it is not ours, was not to be replaced, or holds an input."""
        try:
            claimed = self.kind.files_in(self.out)
        except OtherResult:
            raise
        except GecforgeError:
            raise self._not_ours(self.kind.mark) from None
        if not self.overwrite:
            raise GecforgeError(f"{self.shown}: already holds a {self.kind.name}; pass --overwrite to replace it")
        if lost := input_among(self.inputs, self.out, claimed):
            raise GecforgeError(
                f"{self.shown}: holds the input {lost}, which replacing the {self.kind.name} would destroy; "
                "copy it elsewhere, or name another folder"
            )
        return claimed

    def _new_files(self) -> dict[str, int]:
        return {name: size for name, (size, _) in self.folder.listing().items() if not Place(name).is_half_written}

    def _switch(self, new: dict[str, int]) -> Switch:
        """Plan the exchange of files. This looks at `out` again, since the work may have taken hours."""
        if self.kind.mark not in new:
            raise Interrupted(f"{self.folder / self.kind.mark}: a temporary file was lost; run the command again")
        present = self._present()
        old = self._replaceable(present)
        for name in sorted(new.keys() - set(old)):
            if obstacle := self._obstacle(name, present):
                raise Interrupted(
                    f"{self.out / obstacle}: gecforge did not write it, and the new {self.kind.name} needs its place; "
                    "move it away, and run the command again"
                )
        return Switch(self.out, self.beside, self.key, self.kind.mark, old, new)

    def _obstacle(self, name: str, present: Collection[str]) -> str | None:
        """What stands where the file `name` must go, or where a folder above it must be."""
        if self.out.is_remote:
            return next((path for path in (name, *folders_above(name)) if path in present), None)
        for folder in folders_above(name):
            path = Path(self.out.path, folder)
            if path.is_symlink() or (path.exists() and not path.is_dir()):
                return folder
        return name if os.path.lexists((self.out / name).path) else None

    def _is_committed(self) -> bool:
        """A cluster's last step commits, and may clear the work folder; then its driver commits too."""
        try:
            placed = (self.out / self.kind.mark).read()
        except FileNotFoundError:
            return False
        try:
            drafted = (self.folder / self.kind.mark).read()
        except FileNotFoundError:
            return True
        return placed == drafted and (self.work / _COMMITTED).size() is not None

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
            with suppress(OSError):  # It expires, and must not hide the error that is on its way.
                (claims / self.key).delete()


def saved_work(out: PathLike | Place, kind: Kind) -> list[Place]:
    """The work folder of each unfinished run that was writing this kind of result to `out`, and that can go on."""
    folders = work_folders_in(_beside(Place.of(out).resolved()))
    return [folder for folder in folders if folder.name.startswith(_key_prefix(kind))]


def _key_prefix(kind: Kind) -> str:
    return f"{kind.name}_"


def _beside(out: Place) -> Place:
    name = f".{out.name}.gecforge"
    return out / name if _stands_alone(out) else out.parent / name


def _stands_alone(folder: Place) -> bool:
    """Whether files cannot be made beside a folder and renamed into it, as with a container's volume or a home."""
    if folder.is_remote or not Path(folder.path).is_dir():
        return False
    return os.path.ismount(folder.path) or not os.access(folder.parent.path, os.W_OK)


def _is_plain_file(file: Place) -> bool:
    """We write no links, and what is reached through one lies in another folder."""
    return file.resolved() == Place.of(file.path) and file.size() is not None


def _clear_useless_work(draft: Draft) -> None:
    """Delete the work that no run can use. On a disk only: in an object store, another run may be alive.

    A run without a key cannot go on, and no result of another kind may replace this one.
    """
    useful = saved_work(draft.out, draft.kind)
    for leftover in work_folders_in(draft.beside):
        if leftover not in useful:
            leftover.delete_folder()
    for path in Path(draft.beside.path).glob(".*.draft"):
        if Place(path.name).is_half_written:
            path.unlink()


@contextmanager
def _locked(draft: Draft) -> Iterator[None]:
    """Hold a local folder for this run alone. What killed runs left is cleared only if this one succeeds."""
    beside = Path(draft.beside.path)
    lock = beside.with_name(beside.name + ".lock")
    was_left_by_a_kill = lock.exists()
    with making_folder(beside.parent), FileLock(lock, timeout=0):
        try:
            if cut_short := Switch.unfinished(draft.out, draft.beside):
                cut_short.settle()
            yield
            _clear_useless_work(draft)
            was_left_by_a_kill = False
        finally:
            with suppress(OSError):
                beside.rmdir()
            if not was_left_by_a_kill:
                with suppress(OSError):
                    lock.unlink()


@contextmanager
def _working(draft: Draft, can_go_on: bool) -> Iterator[None]:
    """Make the run's work folder, and delete it afterwards unless the same command could go on from it."""
    was_saved = can_go_on and bool(draft.work.listing())
    try:
        if not draft.out.is_remote:
            Path(draft.folder.path).mkdir(parents=True, exist_ok=True)
        yield
    except BaseException as error:
        if not can_go_on or (is_refusal(error) and not was_saved):
            draft.clear()
        elif isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise Interrupted(
                f"{draft.shown}: cannot write: {cause_of(error)}; "
                f"make room and repeat the command to go on, or delete {draft.work}"
            ) from None
        raise
    draft.clear()


@contextmanager
def staged(out: PathLike, kind: Kind, overwrite: bool, inputs: Sequence[PathLike], key: str = "") -> Iterator[Draft]:
    """A draft whose files go to `out` if the block succeeds. No file or folder among `inputs` is ever replaced.

    With a key, a run that is stopped leaves its work for the next run with that key.
    """
    place = Place.of(out).resolved()
    if place.is_remote and place.path.count("/") < 3:
        raise GecforgeError(f"{out}: name a folder in the bucket")
    work_key = _key_prefix(kind) + key if key else uuid.uuid4().hex
    draft = Draft(place, str(out), kind, overwrite, tuple(map(str, inputs)), work_key)
    try:
        with ExitStack() as held:
            if place.is_remote:
                draft.finish_earlier_copy()
            else:
                held.enter_context(_locked(draft))
            draft.check()
            with _working(draft, can_go_on=bool(key)):
                yield draft
                draft.commit()
            with suppress(OSError):  # The result is in place, so the run has succeeded.
                keep_unless_given_up(folder for folder in saved_work(place, kind) if folder != draft.work)
    except Timeout:
        raise GecforgeError(f"{out}: another gecforge is writing to it") from None
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {cause_of(error)}") from None
