"""A dask.distributed cluster as an executor. Its workers need vdn installed, and share no disk with us."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Any

from vdn.api import batch
from vdn.errors import VdnError
lazy from vdn.api.library import Library

try:
    from distributed import Client, KilledWorker, Scheduler, SchedulerPlugin, WorkerPlugin
except ImportError as cause:
    raise VdnError('a scheduler needs dask.distributed: install vdn with its extra, pip install ".[dask]"') from cause

PATIENCE = 10  # seconds to wait for the scheduler, and then for its first worker


class Cluster(Executor):
    """An executor on a dask `Client`. A job whose worker dies is run again on another.

    A thread waits for each job. dask's own executor fails a job whose worker dies just as its result is fetched.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._max_workers = max(8, sum(client.nthreads().values()))  # with room for workers that are still to join
        self._waiters = ThreadPoolExecutor(2 * self._max_workers)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._waiters.submit(self._run, functools.partial(fn, *args, **kwargs))  # dask looks inside arguments

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._waiters.shutdown(wait, cancel_futures=cancel_futures)

    def _run(self, job: Callable[[], Any]) -> Any:
        try:
            return self._client.submit(job, key=f"vdn-{uuid.uuid4().hex}").result()
        except KilledWorker as cause:
            raise VdnError("one job killed several of the cluster's workers: have they enough memory?") from cause
        except Exception as cause:
            if isinstance(cause, CancelledError) or self._client.status != "running":
                raise VdnError("the connection to the scheduler was lost") from cause
            raise

    @contextlib.contextmanager
    def share(self, token: str, library: Library) -> Iterator[None]:
        """Send the library once to each worker, and to each that joins or restarts before the block ends."""
        self._client.register_plugin(_Sweeper(token, self._client.id), name=token)
        try:
            self._client.register_plugin(_Shared(token, library), name=token)
            yield
        finally:
            with contextlib.suppress(Exception):  # a lost scheduler must not hide the error that ended the block
                self._client.unregister_worker_plugin(token)
                self._client.unregister_scheduler_plugin(token)


class _Shared(WorkerPlugin):
    def __init__(self, token: str, library: Library) -> None:
        self.token, self.library = token, library

    def setup(self, worker: Any) -> None:
        batch.keep(self.token, self.library)

    def teardown(self, worker: Any) -> None:
        batch.forget(self.token)


class _Sweeper(SchedulerPlugin):
    """Takes a library off the cluster when its client leaves without doing so, as one that is killed does."""

    def __init__(self, token: str, owner: str) -> None:
        self.token, self.owner = token, owner

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.owner:
            scheduler.remove_plugin(self.token)
            if self.token in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.token)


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
        cluster = Cluster(client)
        try:
            yield cluster
        finally:
            cluster.shutdown(wait=False, cancel_futures=True)
