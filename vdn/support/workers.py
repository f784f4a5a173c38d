"""Worker processes that end with the process that started them, however it ends."""

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from multiprocessing.connection import Connection, wait

import cv2
import loky


@contextlib.contextmanager
def local_pool(count: int | None = None) -> Iterator[Executor]:
    """By default a process for each core. Unlike the standard pool, loky's does not run the caller's script again."""
    # Nothing is sent down this pipe. Only we hold its writing end, which the system closes even if we are killed.
    lifeline, held = multiprocessing.Pipe(duplex=False)
    with lifeline, held:
        pool = loky.ProcessPoolExecutor(count, initializer=_end_with, initargs=(lifeline,))
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _end_with(lifeline: Connection) -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    cv2.setNumThreads(1)  # the other cores have workers of their own
    threading.Thread(target=watch, daemon=True).start()
