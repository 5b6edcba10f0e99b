"""Say in one line that a disk has no room: before a run if that can be known, and otherwise when a write fails."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gecforge.schemas.exceptions import GecforgeError, Interrupted

# safetensors and tokenizers give the system's error only within a message, in Rust's words. shutil does so in Python's.
_ERROR_NUMBER = re.compile(r"(?:\(os error|\[Errno) (\d+)")


def error_number(error: BaseException) -> int | None:
    """Give the number of the system's error behind an exception of any library, if there is one."""
    if isinstance(error, OSError) and error.errno:
        return error.errno
    found = _ERROR_NUMBER.search(str(error))
    return int(found[1]) if found else None


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a write that the system refuses into one line. `folder` holds the checkpoints of the run."""
    try:
        yield
    except Exception as error:  # tokenizers raises no narrower type.
        number = error_number(error)
        if number is None or isinstance(error, GecforgeError):
            raise
        raise Interrupted(
            f"{folder}: cannot write: {os.strerror(number)}. "
            "Make room, and repeat the command: it goes on from its last checkpoint"
        ) from None


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def check_room(folder: Path, need: int) -> None:
    """Refuse a run whose folder will not have room for so many bytes. What it holds already counts towards them."""
    held = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    usage = shutil.disk_usage(nearest)
    # Some network file systems give no size at all.
    if usage.total and usage.free < need - held:
        raise Interrupted(
            f"{nearest}: too little space on this disk: the model and its checkpoints need {_megabytes(need - held)}, "
            f"and {_megabytes(usage.free)} are free. Make room, or name a folder on another disk"
        )
