"""A Dask scheduler and its workers on this machine.

Dask runs any code that it is sent. So every port is on loopback, and a client needs a key that only this user can read.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
import platformdirs
from distributed import LocalCluster, Security
from filelock import FileLock, Timeout

from gecforge.schemas.exceptions import GecforgeError

_ANY_LOOPBACK_PORT = "127.0.0.1:0"
_LOOPBACK_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:127\.0\.0\.1|localhost):(?P<port>\d+)")


def key_file_of(port: int | str) -> Path:
    """Where this user's cluster on that port keeps its key and its certificate."""
    return platformdirs.user_state_path("gecforge") / f"cluster-{port}.pem"


def _lock_of(key_file: Path) -> FileLock:
    """A cluster holds it while it runs, so the key that a killed one left is not believed."""
    return FileLock(key_file.with_suffix(".lock"), timeout=0)


@contextmanager
def _keeping_key(security: Security, port: int) -> Iterator[None]:
    key_file = key_file_of(port)
    key_file.parent.mkdir(parents=True, exist_ok=True)
    with _lock_of(key_file).acquire(timeout=-1):
        key_file.unlink(missing_ok=True)
        key_file.touch(mode=0o600, exist_ok=False)
        try:
            key_file.write_text(security.tls_client_key + security.tls_client_cert, encoding="ascii")
            yield
        finally:
            key_file.unlink(missing_ok=True)


@contextmanager
def loopback_cluster(workers: int | None, port: int) -> Iterator[str]:
    """Run a cluster during the block, and give its address."""
    security = Security.temporary()
    try:
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=port,
            security=security,
            dashboard=False,
            dashboard_address=_ANY_LOOPBACK_PORT,
            worker_dashboard_address=_ANY_LOOPBACK_PORT,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    except (RuntimeError, OSError) as error:
        raise GecforgeError(f"port {port}: {error}") from None
    with cluster, _keeping_key(security, cluster.scheduler.port):
        yield cluster.scheduler_address


def _is_running(key_file: Path) -> bool:
    if not key_file.exists():
        return False
    try:
        with _lock_of(key_file):
            return False
    except Timeout:
        return True


@contextmanager
def reaching(address: str) -> Iterator[str]:
    """Give the address to connect to. If it is that of this user's own cluster, clients have its key meanwhile."""
    local = _LOOPBACK_ADDRESS.fullmatch(address)
    if not local or not _is_running(key_file_of(local["port"])):
        yield address
        return
    key_file = str(key_file_of(local["port"]))
    with dask.config.set({"distributed.comm.tls.ca-file": key_file, "distributed.comm.tls.client.cert": key_file}):
        yield f"tls://127.0.0.1:{local['port']}"
