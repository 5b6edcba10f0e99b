"""Lets one step outlast the two seconds in which a command ends after Ctrl-C."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_DELAY = 30.0  # seconds; enough to fetch a token and call a cloud's API on a slow line
is_delayed = threading.Event()


@contextmanager
def delaying_exit() -> Iterator[None]:
    """Protect a clean-up whose loss would harm the user, such as cancelling a job that is billed by the minute."""
    is_delayed.set()
    try:
        yield
    finally:
        is_delayed.clear()
