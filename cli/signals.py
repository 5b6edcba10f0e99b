"""Ctrl-C and SIGTERM end a command within two seconds, whatever it is doing.

There are three stages, and each is reached only if the one before did not end the command:

1. KeyboardInterrupt is raised, and the command clears up. But Python raises it only between its own instructions, so
   not inside a kernel, a step of torch or a read from the network.
2. A thread ends the workers and the process. But it cannot run while compiled code holds the interpreter lock, as
   Arrow does for some requests.
3. A watchdog process kills them.

The watchdog hears of a signal through Python's wake-up pipe, which is written to even while the lock is held. Nothing
is lost in the later stages, since all that gecforge writes is safe against a kill.
"""

import atexit
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from gecforge.schemas.stopping import LONGEST_DELAY, is_delayed

STOPPED = 130  # the exit status that shells give a command ended by Ctrl-C
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CLEARING_UP_SECONDS = 1.1  # for stage 1
_EXITING_SECONDS = 0.4  # for stage 2; the rest of the two seconds is for the system to free the memory
_WAIT_LONGER = b"\0"  # from the thread to the watchdog; no signal has this number
_SHOW_CURSOR = b"\x1b[?25h\n"  # A progress bar hides it.

was_signalled = threading.Event()


def end_promptly_on_signals() -> None:
    """Call it first: it forks, which is safe only while there is one thread."""
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as a script's `command &` leaves SIGINT
            signal.signal(number, _interrupt)
    if hasattr(os, "fork"):
        with suppress(OSError):  # Without room for another process, stage 1 still works.
            _Watchdog().start()


def _interrupt(number: int, frame: object) -> None:
    if was_signalled.is_set():
        return  # A second one would only break off the clearing up.
    was_signalled.set()
    # Threads and finalizers that are cut off would each print a traceback.
    sys.unraisablehook = lambda _: None
    threading.excepthook = lambda _: None
    raise KeyboardInterrupt


def _children_of(parent: int) -> Iterator[int]:
    """As Linux lists them. Elsewhere there are none, and workers end when they see that their parent has."""
    for listing in Path(f"/proc/{parent}/task").glob("*/children"):
        with suppress(OSError):
            yield from map(int, listing.read_text().split())


class _Watchdog:
    """The command's side and the watchdog's side of stages 2 and 3."""

    def __init__(self) -> None:
        self._command = os.getpid()
        # Children that a shell left us, as for `> >(tee log)`, are not our workers.
        self._not_workers = set(_children_of(self._command))
        self._signals_in, self._signals_out = os.pipe()  # to the watchdog; it closes when the command ends
        self._alarm_in, self._alarm_out = os.pipe()  # to the thread
        self._watchdog = 0

    def start(self) -> None:
        self._watchdog = os.fork()
        if self._watchdog == 0:
            try:
                self._watch()
            finally:
                os._exit(0)
        self._not_workers.add(self._watchdog)
        os.close(self._signals_in)
        os.close(self._alarm_out)
        os.set_blocking(self._signals_out, False)
        signal.set_wakeup_fd(self._signals_out, warn_on_full_buffer=False)
        os.register_at_fork(after_in_child=self._detach)
        threading.Thread(target=self._await_alarm, name="watchdog", daemon=True).start()
        atexit.register(self._at_exit)

    def _detach(self) -> None:
        """In a forked worker, whose own signals must not end the command."""
        if signal.set_wakeup_fd(-1) == self._signals_out:
            os.close(self._signals_out)

    def _watch(self) -> None:
        """All that the watchdog process does."""
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # A terminal sends Ctrl-C to us too.
        self._not_workers.add(os.getpid())
        os.close(self._signals_out)
        os.closerange(0, 2)  # A pipe's other end must see it close when the command closes it.
        self._hears(bytes(_SIGNALS), None)
        self._hears(b"", _CLEARING_UP_SECONDS)
        os.write(self._alarm_out, b"!")
        if self._hears(_WAIT_LONGER, _EXITING_SECONDS):
            self._hears(b"", LONGEST_DELAY)
        self._end_workers(self._command)
        _show_cursor()
        os.kill(self._command, signal.SIGKILL)

    def _hears(self, wanted: bytes, seconds: float | None) -> bool:
        """Whether one of these bytes arrives in time. The watchdog ends here if the command has ended."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while select.select([self._signals_in], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
            byte = os.read(self._signals_in, 1)
            if not byte:
                os._exit(0)
            if byte in wanted:
                return True
        return False

    def _await_alarm(self) -> None:
        if not os.read(self._alarm_in, 1):
            return
        if is_delayed.is_set():
            os.write(self._signals_out, _WAIT_LONGER)
            while is_delayed.is_set():
                time.sleep(0.05)
            time.sleep(_EXITING_SECONDS)  # for the command to say how it went
        _show_cursor()
        self._exit_now()

    def _end_workers(self, parent: int) -> None:
        """With SIGTERM, which the trackers of shared memory ignore, so that they can still free it."""
        for child in set(_children_of(parent)) - self._not_workers:
            self._end_workers(child)
            with suppress(OSError):
                os.kill(child, signal.SIGTERM)

    def _dismiss(self) -> None:
        with suppress(OSError):
            os.kill(self._watchdog, signal.SIGKILL)
            os.waitpid(self._watchdog, 0)

    def _exit_now(self) -> NoReturn:
        self._end_workers(self._command)
        self._dismiss()
        os._exit(STOPPED)

    def _at_exit(self) -> None:
        if os.getpid() != self._command:
            return
        with suppress(OSError, ValueError):
            sys.stdout.flush()  # It may block, so the watchdog must still be there.
        signal.set_wakeup_fd(-1)
        self._dismiss()


def _show_cursor() -> None:
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
