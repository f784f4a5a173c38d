"""What users hand to the compiler -> solids with distinct names, in one unit."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polyhedra
from polyhedra import MESH_SUFFIXES, UNITS, Polyhedron, PolyhedronError
from vdn.errors import ModelError
from vdn.support.files import naming
from vdn.support.progress import tracked
from vdn.support.terminal import printable

type Sources = Any  # a path, a folder, a trimesh mesh or a polyhedron; several of them; or a mapping from names to them

log = logging.getLogger(__name__)


def read_solids(sources: Sources, skip_bad: bool, progress: bool) -> list[Polyhedron]:
    """Read every source before any is compiled, so that one message names all the bad ones."""
    named = list(_named(sources))
    origins = defaultdict(list)
    for name, source in named:
        origins[name].append(os.fspath(source) if isinstance(source, str | os.PathLike) else "a model in memory")
    if clashes := [
        f"{' and '.join(paths)} would {'both' if len(paths) == 2 else 'all'} be named {name!r}: keep one of them"
        for name, paths in origins.items()
        if len(paths) > 1
    ]:
        raise ModelError("\n".join(map(printable, clashes)))
    solids, faults = [], []
    for name, source in tracked(named, "reading", "model", progress):
        try:
            if isinstance(source, str | os.PathLike):
                source = polyhedra.load(Path(source))
            solids.append(source.renamed(name) if isinstance(source, Polyhedron) else polyhedra.from_mesh(source, name))
        except PolyhedronError as error:
            faults.append(str(error))
    report(faults, len(solids), skip_bad)
    if not solids:
        raise ModelError("no models were given")
    return solids


def report(faults: list[str], good: int, skip: bool) -> None:
    """Raise the faults, or only log them if they are to be skipped and some models are `good`."""
    if faults and not (skip and good):
        advice = [f"--skip-bad (skip_bad=True in Python) goes on with the other {good}"] if good else []
        raise ModelError("\n".join(map(printable, faults + advice)))
    for fault in faults:
        log.warning("skipped %s", fault)


def _named(sources: Sources) -> Iterator[tuple[str, Any]]:
    if isinstance(sources, Mapping):
        yield from ((str(name), source) for name, source in sources.items())
        return
    several = isinstance(sources, Iterable) and not isinstance(sources, str | os.PathLike)
    for number, source in enumerate(sources if several else [sources], 1):
        if isinstance(source, Polyhedron):
            yield source.name, source
        elif isinstance(source, str | os.PathLike):
            yield from ((path.stem, path) for path in _files(Path(source)))
        elif hasattr(source, "metadata"):  # trimesh
            yield (
                Path(source.metadata.get("file_name") or source.metadata.get("name") or f"model_{number}").stem,
                source,
            )
        else:
            raise ModelError(f"a model is a path, a trimesh mesh or a Polyhedron, not {type(source).__name__}")


def _files(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    with naming(path, ModelError):
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in MESH_SUFFIXES and file.name[0] != ".")
        if not files:
            raise ModelError(f"the folder holds no models ({' '.join(MESH_SUFFIXES)})")
    return files


def checked_unit(unit: str | None) -> str | None:
    """The usual spelling of a unit that the user named."""
    try:
        return None if unit is None else polyhedra.unit_name(unit)
    except PolyhedronError as error:
        raise ModelError(str(error)) from None


def in_one_unit(solids: list[Polyhedron], unit: str | None, present: list[Polyhedron]) -> list[Polyhedron]:
    """All the solids in the unit of the library that they make or join. `unit` is that of those that declare none."""
    every = present + solids
    declared, bare = (next((s for s in every if (s.unit is None) == kind), None) for kind in (False, True))
    if declared and bare and not unit:
        raise ModelError(
            f"{bare.name} declares no unit, while {declared.name} has one: "
            f"say what unit {bare.name} is in with --unit (unit= in Python)"
        )
    target = (present and present[0].unit) or unit or (declared and "mm")
    return [
        s.scaled(UNITS[s.unit or unit or ""] / UNITS[target], target) if target and s.unit != target else s
        for s in every
    ]
