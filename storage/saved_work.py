"""What a run that does not finish leaves behind, and for how long.

A refused run leaves nothing new, and takes nothing away. A stopped run leaves its work in a folder named by a key of
its options. Runs with other options work beside that folder, so the stopped command can always be repeated.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.storage.places import Place

DAY = 24 * 3600
DAYS_KEPT = 30  # Work that no run has added to for so long counts as given up.


def is_refusal(error: BaseException) -> bool:
    """Whether the options or the input are at fault. After any other error, the same command may get further."""
    return isinstance(error, GecforgeError) and not isinstance(error, Interrupted)


@contextmanager
def making_folder(folder: Path) -> Iterator[None]:
    """Make a folder and those above it. If the block fails, the new ones that are still empty are removed."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        raise


def keep_unless_given_up(folders: Iterable[Place]) -> None:
    """After a run has finished, delete the old among other runs' work folders, and tell the user of the rest."""
    for folder in folders:
        files = folder.listing().values()
        last_written = max((written for _, written in files), default=0)
        if time.time() - last_written > DAYS_KEPT * DAY:
            folder.delete_folder()
            continue
        megabytes = sum(size for size, _ in files) / 1e6
        print(
            f"Kept the work of a stopped run with other options ({megabytes:,.1f} MB). "
            f"Repeat that command with --overwrite to go on, or delete {folder}",
            file=sys.stderr,
        )
