"""How the command behaves as a process: what it says on standard error, and how it stops."""

import atexit
import contextlib
import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

lazy from numba.core import event

from vdn.support import files
from vdn.support.terminal import printable

INTERRUPTED = 128 + signal.SIGINT
_REPORTS = 10.0  # seconds between lines of progress
_GRACE = 0.4  # seconds for a command to unwind after Ctrl-C
_ours = threading.Event()


def say(message: object) -> None:
    """A line on standard error, which is where all but results go."""
    bar = sys.modules.get("tqdm")
    with bar.tqdm.external_write_mode(sys.stderr) if bar else contextlib.nullcontext():
        print(f"vdn: {printable(message)}", file=sys.stderr, flush=True)


def may_fork() -> bool:
    """Not a caller's process, whose threads may hold locks; nor on other systems, whose own libraries may."""
    return _ours.is_set() and sys.platform == "linux"


def take_over() -> None:
    """Settings for a process that is ours alone."""
    _ours.set()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # names come in any script, and terminals do not
    warnings.filterwarnings("ignore", module="PIL")  # we have our own limit on pixels, and errors for damage
    warnings.filterwarnings("ignore", "A worker was restarted")  # loky takes a large picture for a leak
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")  # loky's, as it tidies up after a kill
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: a damaged video gets one line of ours
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and idle BLAS threads spin
    # Loading numba makes many objects and no garbage: do not sweep them again and again, nor once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _watch_for_interrupt()
    _announce_kernels()


@contextlib.contextmanager
def warnings_said() -> Iterator[None]:
    """Say the packages' logged warnings, each once."""
    handler = _Once(logging.WARNING)
    with contextlib.ExitStack() as stack:
        for logger in map(logging.getLogger, ("vdn", "polyhedra")):
            logger.addHandler(handler)
            stack.callback(logger.removeHandler, handler)
        yield


class _Once(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            say(f"warning: {message}")


def stop_now(status: int) -> None:
    """Exit without waiting for running kernels or workers, and leave no half-written file."""
    if pools := sys.modules.get("multiprocessing"):
        for child in pools.active_children():
            child.kill()
    files.discard_unfinished()
    os._exit(status)


def _watch_for_interrupt() -> None:
    """Python raises KeyboardInterrupt only between its own instructions, never in a long kernel. A thread can act."""
    listen, tell = socket.socketpair()
    tell.setblocking(False)
    signal.set_wakeup_fd(tell.detach())
    if hasattr(os, "register_at_fork"):  # workers leave Ctrl-C to us
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))

    def watch() -> None:
        while listen.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE)
        stop_now(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def _announce_kernels() -> None:
    class FirstCompile(event.Listener):
        started: float | None = None
        done, due = 0, _REPORTS

        def on_start(self, event: Any) -> None:
            if self.started is None:
                self.started, kept = time.monotonic(), event.data["dispatcher"].stats.cache_path
                later = "later runs reuse them" if kept else "to keep them, set NUMBA_CACHE_DIR to a writable folder"
                say(f"compiling kernels for this machine, which takes a minute or two; {later}")

        def on_end(self, event: Any) -> None:
            self.done += 1
            if self.started is not None and (seconds := time.monotonic() - self.started) > self.due:
                self.due = seconds + _REPORTS
                say(f"compiling kernels: {self.done} functions done in {seconds:.0f} s")

    event.register("numba:compile", FirstCompile())  # which a kernel found in the cache does not raise
