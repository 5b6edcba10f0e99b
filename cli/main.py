"""The `gecforge` program: set the process up, run a command of commands.py, and tell of a failure in one line."""

import atexit
import ctypes
import gc
import os
import sys

from gecforge.cli import signals
from gecforge.schemas.exceptions import GecforgeError

# Options of glibc's `mallopt`, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
# Beam and Numba import these wherever they are installed, which slows the start. Not pandas: Arrow may need it.
_OPTIONAL_LIBRARIES = ("apitools", "boto3", "google.cloud", "pymongo", "scipy")
# With one of these, a build runs a user's code, a model or another runner, which may need any library.
_OPTIONS_THAT_RUN_OTHER_CODE = {"--", "--backtranslate", "--dask", "--generator", "--proofread"}


def main() -> None:
    """The entry point."""
    try:
        signals.end_promptly_on_signals()
        _set_up()
        _hide_unused_libraries(sys.argv[1:])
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
    _reuse_freed_memory()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def _reuse_freed_memory() -> None:
    """glibc would hand each batch's arrays back to the system, and the next batch would fault them in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own allocator hands memory back too.


def _hide_unused_libraries(arguments: list[str]) -> None:
    """Make them count as not installed to a plain local build, which then starts half a second sooner."""
    options = {argument.partition("=")[0] for argument in arguments}
    if arguments[:1] == ["build"] and not options & _OPTIONS_THAT_RUN_OTHER_CODE:
        for name in _OPTIONAL_LIBRARIES:
            sys.modules.setdefault(name, None)  # type: ignore[arg-type]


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
