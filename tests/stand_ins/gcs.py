"""A stand-in for Cloud Storage, which Arrow's real client talks to. gcs_server.py says how strict it is.

    with cloud_storage() as server:          # sets STORAGE_EMULATOR_HOST, which worker processes inherit
        server.put("data/in/a.txt", b"...")  # gs://data/in/a.txt
        ...
        server.requests                      # each with its operation and path

It runs in a process of its own, because Arrow makes some requests while it holds Python's interpreter lock.
"""

import pickle
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from gecforge.storage import object_stores


class Request(NamedTuple):
    operation: str  # describe, read, list, start-upload, upload, copy, delete or bucket
    path: str  # BUCKET/NAME; for a listing, BUCKET/PREFIX
    status: int | None  # None if it is never answered


class CloudStorage:
    """Controls a running server. None of this counts as a request."""

    def __init__(self, process):
        self._process = process
        self._lock = threading.Lock()
        self.address = pickle.load(process.stdout)

    def _call(self, method, *arguments):
        with self._lock:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)

    @property
    def requests(self):
        """Since the start, or since `forget_requests`."""
        return [Request(*request) for request in self._call("log")]

    def forget_requests(self):
        self._call("forget_requests")

    def put(self, path, data, encoding=None):
        """Store the object BUCKET/NAME."""
        self._call("put", path, data, encoding)

    def files(self, folder):
        """The contents of every object below BUCKET or BUCKET/FOLDER, by its relative path."""
        return self._call("files", folder)

    def fail(self, operation, path, status=403, after=0):
        """Refuse requests that match both patterns, but for the first `after`. With no status, never answer them."""
        self._call("fail", operation, path, status, after)

    def mend(self):
        """Undo every `fail`."""
        self._call("mend")


@contextmanager
def cloud_storage(buckets=("data",)):
    """A running stand-in, to which every gs:// address leads."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("gcs_server.py")), *buckets]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            server = CloudStorage(process)
            patch.setenv("STORAGE_EMULATOR_HOST", server.address)
            for name in ("CLOUD_STORAGE_EMULATOR_ENDPOINT", "CLOUD_STORAGE_TESTBENCH_ENDPOINT"):
                patch.delenv(name, raising=False)  # Google's client would put these first.
            # Before any request: it must go to the stand-in, and ask nobody for credentials.
            _, [options] = object_stores._cloud_storage(object_stores.endpoint_of("gs")).__reduce__()
            assert "http://" + options["endpoint_override"] == server.address and options["anonymous"]
            yield server
        finally:
            process.kill()
