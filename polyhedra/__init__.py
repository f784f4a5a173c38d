"""Solids from CAD files and scans: their edges, line drawings, symmetries and visibility."""

from polyhedra.make import MESH_SUFFIXES, box, from_mesh, load, prism, pyramid
from polyhedra.solid import Polyhedron, PolyhedronError
from polyhedra.units import UNITS, unit_name
from polyhedra.visibility import visible_edges

__all__ = [
    "MESH_SUFFIXES",
    "UNITS",
    "Polyhedron",
    "PolyhedronError",
    "box",
    "from_mesh",
    "load",
    "prism",
    "pyramid",
    "unit_name",
    "visible_edges",
]
