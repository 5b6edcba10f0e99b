"""The `gecforge` program: set the process up, run a command of commands.py, and tell of a failure in one line."""

import atexit
import gc
import os
import sys

from gecforge.cli import signals
from gecforge.schemas.exceptions import GecforgeError


def main() -> None:
    """The entry point."""
    try:
        signals.end_promptly_on_signals()
        _set_up()
        _run(sys.argv[1:])
    except BaseException as error:
        # Libraries wrap KeyboardInterrupt in errors of their own, as Numba does in SystemError.
        is_explained = isinstance(error, SystemExit)
        if isinstance(error, KeyboardInterrupt) or (signals.was_signalled.is_set() and not is_explained):
            sys.exit(signals.STOPPED)
        raise


def _set_up() -> None:
    # NumPy multiplies no large matrix here, and idle BLAS threads cost time at every start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching what imports create for garbage, again and again and at exit, would slow every short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def _run(arguments: list[str]) -> None:
    from gecforge.cli.commands import app  # only now, so that Ctrl-C during the import is handled too

    beam_options: list[str] = []
    if arguments[:1] == ["build"] and "--" in arguments:
        cut = arguments.index("--")
        beam_options = arguments[cut + 1 :]
        arguments = arguments[:cut]
    try:
        app(arguments, prog_name="gecforge", obj=beam_options)
    except GecforgeError as error:
        sys.exit(f"gecforge: {error}")
    except OSError as error:  # such as a full disk behind standard output
        sys.exit(f"gecforge: {error.filename or 'cannot write'}: {error.strerror or error}")
