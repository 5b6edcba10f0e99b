"""The error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class GecforgeError(Exception):
    """Bad input or a failed run. The message names the file and the cause."""


class Interrupted(GecforgeError):
    """A run that may go on if it is started again, so its work is kept."""


def invalid(origin: object, error: "ValidationError") -> GecforgeError:
    """One line that names each bad key of a file."""
    faults = []
    for fault in error.errors():
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        key = ".".join(map(str, fault["loc"]))
        faults.append(f"{key}: {cause}" if key else cause)
    return GecforgeError(f"{origin}: {'; '.join(faults)}")


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Name the missing extra if an import in the block fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        from gecforge.schemas.extras import command_to_add  # only now, since reading metadata would slow every start

        raise GecforgeError(f"this needs {error.name}, of the {extra} extra. Run: {command_to_add(extra)}") from None
