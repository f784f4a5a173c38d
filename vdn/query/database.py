"""A library's graph database. It is derived from the library, and kept in the user's cache folder.

A cached file is named KEY-CHECKSUM.lbug. The key covers the library's contents, the schema and the engine's version.
The checksum is the file's own: a damaged database can give wrong answers in silence.
"""

import contextlib
import hashlib
import inspect
import logging
import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from vdn.errors import QueryError
from vdn.network.archive import seal
from vdn.network.arrays import Frozen
from vdn.query import tables
from vdn.query.engine import LONGEST, Engine
from vdn.query.guard import reading
from vdn.report.results import Step

CACHE_BYTES = 1 << 30  # past this, the databases that were used longest ago are deleted
SLOW = 5000  # nodes; the database of a larger network takes long enough to build that people should be told
ABANDONED = 86_400  # seconds after which a half-built database is deleted
# Characters copied at once. ladybug's time for lists of lists, which only nodes hold, grows as the square of a batch.
BATCH = {"NODE": 1 << 20, "REL": 32 << 20}
_CSV = """(header=false, auto_detect=false, parallel=false, delim=',', quote='"', escape='"')"""
_NO_ENGINE = (
    "Cypher queries need the ladybug database, which is not installed. It is built for Linux, "
    'Windows on x86-64 and macOS 15 or later: there, install vdn with its extra, pip install ".[query]"'
)

log = logging.getLogger(__name__)


def engine_version() -> str | None:
    """The version of ladybug, which is not installed where it has no wheel."""
    try:
        return version("ladybug")  # not by importing it: the unrelated ladybug-core has the same top-level name
    except PackageNotFoundError:
        return None


class Database:
    def __init__(self, network: Frozen) -> None:
        self._network = network
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may inherit one that is held
        self._plain: dict[bool, Engine] = {}  # without the links to views, and with them
        self._derived: tuple[tuple[tuple[Step, ...], bool], Engine] | None = None

    def query(
        self, cypher: str, parameters: Mapping[str, Any], derivation: Sequence[Step] | None, timeout: float
    ) -> list[dict[str, Any]]:
        if not isinstance(parameters, Mapping) or not all(isinstance(name, str) for name in parameters):
            raise QueryError("parameters are a mapping from names to values")
        if not 0 < timeout <= LONGEST:
            raise QueryError(f"the time limit is above 0 and at most {LONGEST:,.0f} seconds")
        statement, values = reading(cypher, parameters), _plain(parameters)
        views = any(name in statement.upper() for name in tables.VIEW_LINKS)
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            try:
                engine = self._engine(views) if derivation is None else self._engine_with(derivation, views)
            except OSError as cause:
                raise QueryError(f"the graph database cannot be built: {cause}") from cause
            columns, rows = engine.run(statement, values, timeout)
        if len(set(columns)) < len(columns):
            raise QueryError("two columns have one name: rename one with AS")
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _engine(self, views: bool) -> Engine:
        if engine_version() is None:
            raise QueryError(_NO_ENGINE)
        if views not in self._plain or not self._plain[views].path.exists():
            folder = Path(os.environ.get("VDN_CACHE") or platformdirs.user_cache_path("vdn")).absolute() / "graphs"
            try:
                self._plain[views] = Engine(_cached(self._network, folder, views))
            except (OSError, QueryError) as cause:  # a full disk reaches us as the engine's error
                log.info("no graph database can be kept in %s: %s", folder, cause)
                self._plain[views] = self._temporary(tables.network_tables(self._network, views))
        return self._plain[views]

    def _engine_with(self, derivation: Sequence[Step], views: bool) -> Engine:
        """A private copy of the database that holds these steps too. The last one is kept for the next query."""
        if not isinstance(derivation, Sequence) or not all(isinstance(step, Step) for step in derivation):
            raise QueryError("a derivation is a sequence of steps, such as a detection's `derivation`")
        steps, labels = tuple(derivation), self._network.labels
        if self._derived is None or self._derived[0] != (steps, views):
            if strange := {step.node for step in steps}.difference(labels["ids"], labels["related_ids"]):
                raise QueryError(f"the derivation is another library's: this one has no node {min(strange)}")
            self._derived = (steps, views), self._temporary(tables.derivation_tables(steps), self._engine(views).path)
        return self._derived[1]

    def _temporary(self, added: Iterable[tables.Table], original: Path | None = None) -> Engine:
        engine = Engine(Path(tempfile.mkdtemp(prefix="vdn-"), "graph.lbug"))
        weakref.finalize(engine, _discard, engine.path.parent, os.getpid())
        if original:
            shutil.copyfile(original, engine.path)
        _fill(engine.path, added, self._network)
        return engine


def _discard(folder: Path, owner: int) -> None:
    if owner == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)


def _plain(value: Any) -> Any:
    """A parameter in Python's own types."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # as a name that is not UTF-8 is stored
    if value is None or type(value) in (bool, int, float):
        return value
    raise QueryError(f"a parameter is text, a number, a boolean, None, a list or a dict, not {type(value).__name__}")


def _cached(network: Frozen, folder: Path, views: bool) -> Path:
    recipe = {"labels": network.labels, "tables": inspect.getsource(tables), "engine": engine_version()}
    key = seal(recipe | {"views": views}, network.arrays())["digest"][:32]
    for path in folder.glob(f"{key}-*.lbug"):
        with contextlib.suppress(OSError):
            if path.stem == f"{key}-{_checksum(path)}":
                with contextlib.suppress(OSError):
                    os.utime(path)
                return path
            path.unlink()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _prune(folder)
    slow = len(network.nodes.prior) + len(network.related.nodes) > SLOW
    log.log(logging.WARNING if slow else logging.INFO, "the first query builds a database in %s, for reuse", folder)
    with tempfile.TemporaryDirectory(prefix="building-", dir=folder) as scratch:
        built = Path(scratch, "graph.lbug")
        _fill(built, tables.network_tables(network, views), network)
        return built.replace(folder / f"{key}-{_checksum(built)}.lbug")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _prune(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another process is pruning too
        for scratch in folder.glob("building-*"):
            if time.time() - scratch.stat().st_mtime > ABANDONED:
                shutil.rmtree(scratch)
        total = 0
        for path in sorted(folder.glob("*-*.lbug"), key=os.path.getmtime, reverse=True):
            if (total := total + path.stat().st_size) > CACHE_BYTES:
                path.unlink()


def _fill(path: Path, added: Iterable[tables.Table], network: Frozen) -> None:
    engine = Engine(path, writing=(64 << 20) + 8 * sum(array.nbytes for array in network.arrays().values()))
    try:
        for name, columns, rows in added:
            kind = "REL" if columns.startswith("FROM") else "NODE"
            engine.run(f"CREATE {kind} TABLE {name}({columns})")
            lines = map(tables.as_csv, rows)
            for first in lines:
                with path.with_name("rows.csv").open("w", encoding="utf-8", errors="backslashreplace", newline="") as f:
                    written = f.write(first)
                    while written < BATCH[kind] and (line := next(lines, None)):
                        written += f.write(line)
                engine.run(f"COPY {name} FROM 'rows.csv' {_CSV}")
        engine.run("CHECKPOINT")
    finally:
        engine.stop()
