"""A dask.distributed cluster as an executor. Its workers need vdn installed, and share no disk with us."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any

from vdn import batch
from vdn.errors import VdnError

try:
    from distributed import Client, KilledWorker, WorkerPlugin
    from distributed.cfexecutor import ClientExecutor
except ImportError as cause:
    raise VdnError('a scheduler needs dask.distributed: install vdn with its extra, pip install ".[dask]"') from cause

if TYPE_CHECKING:
    from vdn.library import Library

PATIENCE = 10  # seconds to wait for the scheduler, and then for its first worker


class Cluster(ClientExecutor):
    """An executor on a dask `Client`. A job whose worker dies is run again on another."""

    def __init__(self, client: Client) -> None:
        super().__init__(client, pure=False)
        self._max_workers = max(1, sum(client.nthreads().values()))

    @contextlib.contextmanager
    def share(self, token: str, library: Library) -> Iterator[None]:
        """Send the library once to each worker, and to each that joins or restarts before the block ends."""
        self._client.register_plugin(_Shared(token, library), name=token)
        try:
            yield
        finally:
            with contextlib.suppress(Exception):  # a lost scheduler must not hide the error that ended the block
                self._client.unregister_worker_plugin(token)


class _Shared(WorkerPlugin):
    def __init__(self, token: str, library: Library) -> None:
        self.token, self.library = token, library

    def setup(self, worker: Any) -> None:
        batch.keep(self.token, self.library)

    def teardown(self, worker: Any) -> None:
        batch.forget(self.token)


@contextlib.contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster whose scheduler listens at `address`, such as tcp://127.0.0.1:8786."""
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as cause:
        raise VdnError(f"{address}: no dask scheduler answers there: {cause}") from cause
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as cause:
            raise VdnError(f"{address}: the scheduler has no workers") from cause
        try:
            yield Cluster(client)
        except (KilledWorker, CancelledError) as cause:
            raise VdnError(f"{address}: the scheduler was lost, or one job killed several workers") from cause
