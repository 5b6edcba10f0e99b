"""End a command promptly on Ctrl-C or SIGTERM.

Either raises KeyboardInterrupt, and the command clears up. But Python raises it only between its own instructions, so
not inside a kernel, a step of torch or a read from the network. A thread therefore ends the process if it is still
running a moment later. That thread cannot run while compiled code holds the interpreter lock, as Arrow does for some
requests, so a second Ctrl-C kills the process. All that gecforge writes is safe against a kill, and its workers end
when their parent does.
"""

import ctypes
import os
import signal
import sys
import threading
import time

from gecforge.schemas.stopping import LONGEST_DELAY, is_delayed

STOPPED = 130  # the exit status that shells give a command ended by Ctrl-C
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CLEARING_UP_SECONDS = 1.1
_SHOW_CURSOR = b"\x1b[?25h\n"  # A progress bar hides it.

was_signalled = threading.Event()


def end_promptly_on_signals() -> None:
    """Install the handler, and start the thread that ends a stuck command."""
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # A script's `command &` leaves SIGINT ignored.
            signal.signal(number, _interrupt)
    if os.name != "posix":
        return
    # Python writes each signal's number to this pipe at once, even while the main thread is in compiled code.
    reading_end, writing_end = os.pipe()
    os.set_blocking(writing_end, False)
    signal.set_wakeup_fd(writing_end, warn_on_full_buffer=False)
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))  # A child's signals are not the command's.
    threading.Thread(target=_exit_after_signal, args=[reading_end], daemon=True).start()
    _let_second_ctrl_c_kill()


def _interrupt(number: int, frame: object) -> None:
    if was_signalled.is_set():
        return  # `timeout` sends SIGTERM twice, and the second would only break off the clearing up.
    was_signalled.set()
    # Threads and finalizers that are cut off would each print a traceback.
    sys.unraisablehook = lambda _: None
    threading.excepthook = lambda _: None
    raise KeyboardInterrupt


def _let_second_ctrl_c_kill() -> None:
    """Have the system remove the handler when it first calls it, since a stuck Python could not. This needs glibc."""
    if install_for_one_signal := getattr(ctypes.CDLL(None), "sysv_signal", None):
        installed_handler = ctypes.pythonapi.PyOS_getsig
        installed_handler.restype = ctypes.c_void_p
        install_for_one_signal(signal.SIGINT, ctypes.c_void_p(installed_handler(signal.SIGINT)))


def _exit_after_signal(wakeup_pipe: int) -> None:
    while os.read(wakeup_pipe, 1)[0] not in _SIGNALS:
        pass
    deadline = time.monotonic() + LONGEST_DELAY
    time.sleep(_CLEARING_UP_SECONDS)
    while is_delayed.is_set() and time.monotonic() < deadline:
        time.sleep(_CLEARING_UP_SECONDS)
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    os._exit(STOPPED)
