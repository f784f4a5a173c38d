"""The ways to get a Polyhedron. The mesh libraries are imported lazily, as matching needs none of them."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
lazy import trimesh

from polyhedra.limits import Refusal, naming
from polyhedra.solid import Polyhedron
from polyhedra.units import unit_name
lazy from polyhedra.build import build
lazy from polyhedra.files import read
lazy from polyhedra.formats.scenes import flatten
lazy from polyhedra.geometry import area_vectors, loop_area, norm, triangulate

MESH_SUFFIXES = (".stl", ".obj", ".ply", ".off", ".glb", ".3mf", ".step", ".stp")


def load(path: str | os.PathLike[str]) -> Polyhedron:
    """The solid in a mesh or STEP file, named by the file's stem, in the file's own frame and unit.

    >>> polyhedra.load("models/tee.stl").name
    'tee'
    """
    with naming(os.fspath(path)):
        model = read(Path(path))
        return build(model.vertices, model.triangles, Path(path).stem, model.unit)


def from_mesh(mesh: trimesh.Trimesh | trimesh.Scene, name: str, unit: str | None = None) -> Polyhedron:
    """The solid of a trimesh mesh or scene, which is left as it is. `unit` labels its numbers; by default, its own.

    >>> copy = polyhedra.from_mesh(library.solids["tee"].to_trimesh(), "copy", "mm")
    """
    with naming(name):
        model = flatten(mesh)
        return build(model.vertices, model.triangles, name, unit_name(unit) if unit else model.unit)


def box(x: float, y: float, z: float, name: str = "box") -> Polyhedron:
    """A box with these sides, centred on the origin.

    >>> len(polyhedra.box(72, 50, 36).symmetries)
    4
    """
    return _raised(np.array([(-x, -y), (x, -y), (x, y), (-x, y)]) / 2, z, name, base=-z / 2, positive=(x, y))


def prism(outline: ArrayLike, height: float, name: str = "prism") -> Polyhedron:
    """A polygon (k, 2), convex or not, extruded from z = 0 to z = `height`.

    >>> wedge = polyhedra.prism([(0, 0), (56, 0), (28, 48)], 95, "wedge")
    """
    return _raised(outline, height, name)


def pyramid(outline: ArrayLike, height: float, name: str = "pyramid") -> Polyhedron:
    """A polygon (k, 2) at z = 0, joined to an apex at z = `height` above the mean of its corners.

    >>> tent = polyhedra.pyramid([(0, 0), (50, 0), (50, 50), (0, 50)], 40)
    """
    return _raised(outline, height, name, pointed=True)


def _raised(
    outline: ArrayLike, height: float, name: str, base: float = 0, pointed: bool = False, positive: tuple = ()
) -> Polyhedron:
    with naming(name):
        if not all(0 < length < np.inf for length in (height, *positive)):
            raise Refusal("its sizes must be positive numbers")
        try:
            outline = np.array(outline, dtype=float)
        except TypeError, ValueError:
            outline = np.empty(0)
        if outline.ndim != 2 or outline.shape[1] != 2 or len(outline) < 3 or not np.isfinite(outline).all():
            raise Refusal("its outline must be three or more finite points (x, y)")
        k = len(outline)
        bottom = np.c_[outline, np.full(k, base)]
        top = (np.tile(bottom.mean(axis=0), (k, 1)) if pointed else bottom) + (0, 0, height)
        area = loop_area(bottom)
        cap = triangulate(bottom, [range(k)], area)
        if norm(area_vectors(bottom[cap])).sum() > norm(area) * (1 + 1e-6):
            raise Refusal("its outline crosses itself")
        a, b = np.arange(k), np.roll(np.arange(k), -1)
        return build(
            np.r_[bottom, top], np.r_[cap[:, ::-1], cap + k, np.c_[a, b, b + k], np.c_[a, b + k, a + k]], name, None
        )
