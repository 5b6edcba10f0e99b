"""A Dask scheduler and its workers on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import LocalCluster

from gecforge.schemas.exceptions import GecforgeError

_ANY_LOOPBACK_PORT = "127.0.0.1:0"


@contextmanager
def loopback_cluster(workers: int | None, port: int) -> Iterator[str]:
    """Its address. Dask runs any code that it is sent, so every port, even of its status pages, is on loopback."""
    try:
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=port,
            dashboard=False,
            dashboard_address=_ANY_LOOPBACK_PORT,
            worker_dashboard_address=_ANY_LOOPBACK_PORT,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    except (RuntimeError, OSError) as error:
        raise GecforgeError(f"port {port}: {error}") from None
    with cluster:
        yield cluster.scheduler_address
