"""ladybug, in a child process. A query that crashes it or never ends then costs only that query, and forks are safe."""

import contextlib
import os
import pickle
import subprocess
import sys
import time
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vdn.errors import QueryError

LONGEST = 86_400.0  # seconds for one statement


class Engine:
    """One thread at a time may use it. It starts when it is first needed, and again after it has been stopped."""

    def __init__(self, path: Path, writing: int = 0) -> None:
        """`writing` is how many bytes may be added to the database. With none, it is opened read-only."""
        self.path = path
        self._arguments = [path, "write" if writing else "read", str(writing)]
        self._child: subprocess.Popen[bytes] | None = None

    def run(
        self, statement: str, parameters: Mapping[str, Any] | None = None, seconds: float = LONGEST
    ) -> tuple[list[str], list[list[Any]]]:
        """A statement's columns and rows."""
        request = pickle.dumps((statement, dict(parameters or {}), seconds))
        child, started = self._started(), time.monotonic()
        assert child.stdin and child.stdout
        try:
            child.stdin.write(request)
            child.stdin.flush()
            reply = pickle.load(child.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            status = child.wait()
            self.stop()
            if status == 1 and time.monotonic() - started >= seconds:
                raise QueryError(f"the query was stopped at its time limit of {seconds:g} s") from None
            raise QueryError("the database engine crashed on this query, or ran out of memory") from None
        except BaseException:  # such as Ctrl-C: the reply that is still to come must not answer the next query
            self.stop()
            raise
        if isinstance(reply, str):
            raise QueryError(reply.partition("\n")[0][:500])
        return reply

    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._owner != os.getpid() or self._child.poll() is not None:
            self.stop()
            self._child = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("worker.py"), *self._arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self.path.parent,  # so that no statement holds a path, which ladybug would read as a pattern
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
            self._owner: int = os.getpid()
            self._end = weakref.finalize(self, _end, self._child, self._owner)
        return self._child

    def stop(self) -> None:
        if self._child is not None:
            self._end()
            self._child = None


def _end(child: subprocess.Popen[bytes], owner: int) -> None:
    if owner == os.getpid():  # a fork leaves its parent's engine alone
        with contextlib.suppress(OSError), child:
            child.kill()
