"""Exchange an old result's files for a new one's, in a folder whose other files stay where they are.

The mark leaves first and arrives last, so a folder never looks whole while it is not. A journal is written before
anything moves. After a kill, the next run reads it: on a disk the old files are moved back, and in an object store,
which cannot move files, the copying of the new ones is finished.
"""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.ownership import folders_above, work_folder
from gecforge.storage.places import Place

JOURNAL = "switch-in-progress.json"
DRAFT = "draft"  # in a work folder: the new result
_REPLACED = "replaced"  # in a work folder: the old result, until the new one is whole
_REQUESTS_AT_ONCE = 16
_CARD = "README.md"  # Hugging Face's `datasets` loads the files that it names, so it arrives after them.


@dataclass(frozen=True)
class Switch:
    """One exchange. Paths are relative to `out`."""

    out: Place
    beside: Place  # holds the journal and the work folder
    key: str  # of the work folder
    mark: str
    old: list[str]
    new: dict[str, int]  # with each file's size

    @classmethod
    def unfinished(cls, out: Place, beside: Place) -> "Switch | None":
        """The exchange that a run began and did not end, if there is one."""
        try:
            return cls(out, beside, **json.loads((beside / JOURNAL).read()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError):
            raise GecforgeError(f"{beside / JOURNAL}: is damaged, or is not gecforge's; move it away") from None

    def run(self) -> None:
        """Put the draft in place. On an OSError, the old result on a disk stays as it was."""
        record = {"key": self.key, "mark": self.mark, "old": self.old, "new": self.new}
        (self.beside / JOURNAL).write(json.dumps(record).encode())
        if self.out.is_remote:
            self._copy_in()
            (self.beside / JOURNAL).delete()
            return
        try:
            for name in self._mark_last(self.old)[::-1]:
                _move(self.out / name, self._replaced / name)
            for name in self._mark_last(list(self.new)):
                _move(self._draft / name, self.out / name)
        finally:
            self.settle()

    def settle(self) -> None:
        """Leave a whole result in `out`, wherever the exchange stopped. This too may be stopped and repeated."""
        if self.out.is_remote:
            self._copy_in()
        elif self._has_arrived(self.mark):
            _remove_empty_folders(self.out, self.old)
        else:
            self._move_back()
        (self.beside / JOURNAL).delete()

    @property
    def is_draft_whole(self) -> bool:
        """Return False once someone has deleted the work folder."""
        return self.new.keys() <= self._draft.listing().keys()

    @property
    def _draft(self) -> Place:
        return work_folder(self.beside, self.key) / DRAFT

    @property
    def _replaced(self) -> Place:
        return work_folder(self.beside, self.key) / _REPLACED

    def _mark_last(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: (name == self.mark, name == _CARD, name))

    def _has_arrived(self, name: str) -> bool:
        return (self._draft / name).size() is None and (self.out / name).size() == self.new[name]

    def _move_back(self) -> None:
        for name in filter(self._has_arrived, self.new):
            _move(self.out / name, self._draft / name)
        for name in self._mark_last(self.old):
            if (self._replaced / name).size() is not None:
                _move(self._replaced / name, self.out / name)
        _remove_empty_folders(self.out, list(self.new))

    def _copy_in(self) -> None:
        last = [name for name in (_CARD, self.mark) if name in self.new]
        for name in last[::-1]:
            if name in self.old:
                (self.out / name).delete()
        stale = [name for name in self.old if name not in self.new]
        first = [name for name in self.new if name not in last]
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(lambda name: (self.out / name).delete(), stale))
            list(pool.map(lambda name: (self._draft / name).copy_to(self.out / name), first))
        for name in last:
            (self._draft / name).copy_to(self.out / name)


def _move(source: Place, target: Place) -> None:
    if os.path.lexists(target.path):
        raise GecforgeError(f"{target}: is in the way of gecforge's own {target.name}; move it away, and run again")
    Path(target.path).parent.mkdir(parents=True, exist_ok=True)
    Path(source.path).rename(target.path)


def _remove_empty_folders(out: Place, names: list[str]) -> None:
    """Remove only the folders that held one of the files `names`."""
    for folder in sorted({folder for name in names for folder in folders_above(name)}, reverse=True):
        with suppress(OSError):
            Path(out.path, folder).rmdir()


def apply_umask(folder: Place, names: list[str]) -> None:
    """Some libraries save a file for its owner alone. The folder, which we made, shows what the umask allows."""
    mode = stat.S_IMODE(Path(folder.path).stat().st_mode) & 0o666
    for name in names:
        with suppress(OSError):  # Some file systems have no modes.
            Path(folder.path, name).chmod(mode)
