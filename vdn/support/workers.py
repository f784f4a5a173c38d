"""Worker processes that end with the process that started them, however it ends."""

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing.connection import Connection, wait

import cv2
import loky


@contextlib.contextmanager
def local_pool(count: int | None = None) -> Iterator[Executor]:
    """By default a process for each core. Unlike the standard pool, loky's does not run the caller's script again."""
    with _lifeline() as (lifeline, _):
        pool = loky.ProcessPoolExecutor(count, initializer=_end_with, initargs=(lifeline,))
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def forked_pool(count: int) -> Iterator[Executor]:
    """Workers that start at once, with this process's kernels and memory. It must have no busy threads."""
    cv2.setNumThreads(0)  # a fork would copy OpenCV's pool without its threads
    with _lifeline() as ends:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _end_with, ends)
        try:
            yield pool
        except BaseException:
            ends[1].close()  # rather than wait for the pictures in hand
            raise
        finally:
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _lifeline() -> Iterator[tuple[Connection, Connection]]:
    """Nothing is sent down this pipe. Only we hold its writing end, which the system closes even if we are killed."""
    lifeline, held = multiprocessing.Pipe(duplex=False)
    with lifeline, held:
        yield lifeline, held


def _end_with(lifeline: Connection, inherited: Connection | None = None) -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    if inherited:
        inherited.close()
    cv2.setNumThreads(1)  # the other cores have workers of their own
    threading.Thread(target=watch, daemon=True).start()
