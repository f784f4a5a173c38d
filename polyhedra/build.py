"""From triangles to a Polyhedron: repair, merge faces or take out noise, draw the edges, find the symmetries."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from polyhedra.drawing import Drawing, draw_exact, draw_scan
from polyhedra.geometry import cross, mass_of, norm
from polyhedra.limits import Refusal, check_mesh
from polyhedra.repair import closed_shells
from polyhedra.revolution import find_revolution
from polyhedra.rounds import find_rounds
from polyhedra.scans import denoised, is_scan
from polyhedra.solid import Polyhedron
from polyhedra.surface import Mesh, decimated, outer_scan, outer_surface
from polyhedra.symmetry import exact_symmetries, scan_symmetries

GAP = 5e-5  # diameters: the uncertainty of a vertex near the origin
ROUNDING = 2e-7  # more for each diameter from the origin, as most files hold single precision
TRIANGLES = 3000  # a surface with more is decimated
SLENDER = 5.0  # a part that is longer than this many times its girth has its details judged as if it were not
BALL = 0.85  # the share of the sphere around it that a solid without edges may fill


class _Surface(NamedTuple):
    """A part's surface, in the unit in which its details are judged: its diameter, unless it is slender."""

    unit: float  # in the working frame
    diameter: float
    light: Mesh
    error: float  # of the light mesh
    drawing: Drawing
    symmetries: Callable[[np.ndarray], np.ndarray]  # finds the rotations about a centre


def _diameter(points: np.ndarray) -> float:
    radius = norm(points)
    at_least = norm(points - points[radius.argmax()]).max()
    points = points[radius + radius.max() >= at_least * (1 - 1e-9)]  # only these can be further apart
    return max(float(cdist(points[k : k + 200], points[k:]).max()) for k in range(0, len(points), 200))


def _girth(points: np.ndarray) -> float:
    """The largest distance across a part, seen along its length."""
    along = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    across = cross(points, along)
    return float(norm(across - across[norm(across - across[0]).argmax()]).max())


def _sizes(points: np.ndarray) -> tuple[float, float]:
    """The unit of a part's details, and its diameter in that unit."""
    diameter = _diameter(points)
    unit = min(diameter, SLENDER * _girth(points))
    return unit, diameter / unit


def _exact(vertices: np.ndarray, shells: list[np.ndarray], gap: float) -> _Surface:
    faces, triangles = outer_surface(vertices, shells, gap)
    unit, diameter = _sizes(faces.vertices[np.unique(triangles)])
    faces = faces.scaled(1 / unit)
    rounds, (light, error) = find_rounds(faces), decimated(Mesh(faces.vertices, triangles), TRIANGLES)
    symmetries = partial(exact_symmetries, faces, rounds, light)
    return _Surface(unit, diameter, light, error, draw_exact(faces, rounds, light), symmetries)


def _scanned(vertices: np.ndarray, shells: list[np.ndarray]) -> _Surface:
    vertices, triangles = outer_scan(vertices, shells)
    unit = min(1.0, SLENDER * _girth(vertices))  # roughly: the diameter is measured once the vertices are few
    light, error = decimated(Mesh(denoised(vertices / unit, triangles), triangles), TRIANGLES)
    closer, diameter = _sizes(light.vertices)
    light = Mesh(light.vertices / closer, light.triangles)
    return _Surface(unit * closer, diameter, light, error, draw_scan(light), partial(scan_symmetries, light))


def working_frame(vertices: np.ndarray) -> tuple[np.ndarray, float, float]:
    """A part's middle and size, and the uncertainty of a vertex in that size.

    Working about the one and in the other, no threshold depends on the file's frame or unit.
    """
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    origin, size = (low + high) / 2, float(norm(high - low))
    if size < 1e-30:
        raise Refusal("it has no volume")
    return origin, size, GAP + min(ROUNDING * abs(origin).max() / size, 10 * GAP)


def build(vertices: np.ndarray, triangles: np.ndarray, name: str, unit: str | None) -> Polyhedron:
    """The solid that vertices (n, 3) and triangles (m, 3) bound. Raises Refusal."""
    check_mesh(vertices, triangles)
    used = np.bincount(triangles.ravel(), minlength=len(vertices)) > 0
    vertices, triangles = vertices[used], (np.cumsum(used) - 1)[triangles]
    origin, size, gap = working_frame(vertices)
    vertices, shells = closed_shells((vertices - origin) / size, triangles, gap)
    scan = is_scan(vertices, np.concatenate(shells), gap)
    made = _scanned(vertices, shells) if scan else _exact(vertices, shells, gap)
    (surface, triangles), drawing, scale = made.light, made.drawing, made.unit * size
    edges, skeleton = drawing.sharp + drawing.smooth, drawing.skeleton
    volume, centre = mass_of(surface[triangles])
    if len(drawing.sharp) == 0 and volume > BALL * 4 / 3 * np.pi * norm(surface - centre).max() ** 3:
        raise Refusal("it is a ball: it has no edges, and the same outline from every side")

    revolution = find_revolution(surface[triangles] - centre, drawing.sharp.points - centre)
    spin, rotations = revolution or (np.zeros(3), made.symmetries(centre))
    centre = origin + scale * centre
    symmetries = np.tile(np.eye(4), (len(rotations), 1, 1))
    symmetries[:, :3, :3], symmetries[:, :3, 3] = rotations, centre - rotations @ centre
    return Polyhedron(
        name=name,
        unit=unit,
        vertices=np.ascontiguousarray(origin + scale * surface),
        triangles=np.ascontiguousarray(triangles, np.int32),
        edges=np.ascontiguousarray(origin + scale * edges.points),
        normals=np.ascontiguousarray(edges.normals),
        convex=edges.convex,
        smooth=np.arange(len(edges)) >= len(edges) - len(drawing.smooth),
        curves=np.r_[drawing.curves, np.arange(len(drawing.sharp), len(edges))].astype(np.int32),
        corners=np.ascontiguousarray(origin + scale * drawing.corners),
        lines=np.ascontiguousarray(drawing.lines, np.int32),
        line_normals=np.ascontiguousarray(skeleton.normals),
        line_convex=skeleton.convex,
        symmetries=symmetries,
        spin=spin,
        centre=centre,
        diameter=made.diameter * scale,
        slack=float(scale * (3 * gap + (edges + skeleton).depth.max(initial=0) + made.error)),
    )
