"""The ways to get a Polyhedron. Each imports the mesh libraries only when called, as matching needs none of them."""

from pathlib import Path
from typing import Any

import numpy as np

from polyhedra.solid import Polyhedron

MESH_SUFFIXES = (".stl", ".obj", ".ply", ".off", ".glb", ".3mf", ".step", ".stp")


def load(path: str | Path) -> Polyhedron:
    import trimesh

    return from_mesh(trimesh.load_mesh(path, process=False), Path(path).stem)


def from_mesh(mesh: Any, name: str, unit: str | None = None) -> Polyhedron:
    from polyhedra.build import build

    return build(np.asarray(mesh.vertices), np.asarray(mesh.faces), name, unit)


def box(x: float, y: float, z: float, name: str = "box") -> Polyhedron:
    import trimesh

    return from_mesh(trimesh.creation.box((x, y, z)), name)


def prism(outline: Any, height: float, name: str = "prism") -> Polyhedron:
    import mapbox_earcut
    import trimesh

    outline = np.array(outline, float)
    faces = mapbox_earcut.triangulate_float64(outline, np.array([len(outline)], np.uint32)).reshape(-1, 3)
    return from_mesh(trimesh.creation.extrude_triangulation(outline, faces, height), name)


def pyramid(outline: Any, height: float, name: str = "pyramid") -> Polyhedron:
    import trimesh

    base = np.c_[outline, np.zeros(len(outline))]
    return from_mesh(trimesh.convex.convex_hull(np.r_[base, [base.mean(axis=0) + (0, 0, height)]]), name)
