"""From triangles to a Polyhedron: repair, merge faces, tell rounds from edges, join lines, find symmetries."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from polyhedra.edges import Edges, Found, find_edges
from polyhedra.faces import Faces
from polyhedra.fillets import WIDTH, find_fillets
from polyhedra.geometry import SKEW, cross, mass_of, norm
from polyhedra.limits import Refusal, check_mesh
from polyhedra.repair import closed_shells
from polyhedra.revolution import find_revolution
from polyhedra.rounds import Rounds, find_rounds
from polyhedra.skeleton import SHORTEST, join, largest_drawing
from polyhedra.solid import Polyhedron
from polyhedra.surface import occluder, outer_surface
from polyhedra.symmetry import find_symmetries

GAP = 5e-5  # diameters: the uncertainty of a vertex near the origin
ROUNDING = 2e-7  # more for each diameter from the origin, as most files hold single precision
MAX_EDGES = 2000  # of each kind: only the longest are kept
SPARSE = 1.5  # diameters of connected straight edges: with fewer, wider fillets are collapsed too
SLENDER = 5.0  # a part that is longer than this many times its girth has its details judged as if it were not
BALL = 0.85  # the share of the sphere around it that a solid without edges may fill


class _Drawing(NamedTuple):
    sharp: Edges
    curves: np.ndarray  # as in `Polyhedron`, for the sharp edges
    smooth: Edges
    skeleton: Edges
    corners: np.ndarray
    lines: np.ndarray
    connected: float  # the length of the largest connected set of lines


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


def _longest(edges: Edges) -> Edges:
    return edges.turned(edges.along @ SKEW < 0)[edges.order()[:MAX_EDGES]]


def _longest_curves(curves: list[Edges]) -> list[Edges]:
    """Longest first, and by position among equals."""
    curves = sorted(curves, key=lambda c: (-norm(c.along).sum().round(3), c.points.mean(axis=(0, 1)) @ SKEW))
    return curves[: np.searchsorted(np.cumsum([len(curve) for curve in curves]), MAX_EDGES, side="right")]


def _draw(found: Found, widest: float) -> _Drawing:
    """The edges in order, and the skeleton. Fillets and chamfers up to `widest` across have been collapsed."""
    straight, curves = _longest(found.straight), _longest_curves(found.curves)
    long = norm(straight.along) > SHORTEST
    drawn = straight[long]
    corners, lines = join(drawn)
    skeleton = drawn.moved(corners[lines])
    order = skeleton.order()
    # An edge that stops just short of its corner, at a fillet or chamfer, is seen to reach it.
    close = norm(skeleton.points - drawn.points)[:, :, None] < widest
    sharp = drawn.moved(np.where(close, skeleton.points, drawn.points))[order] + straight[~long]
    sizes = np.array([1] * len(sharp) + [len(curve) for curve in curves], int)
    firsts, connected = np.repeat(np.cumsum(sizes) - sizes, sizes), largest_drawing(corners, lines)
    return _Drawing(
        sum(curves, sharp), firsts, _longest(found.smooth), skeleton[order], corners, lines[order], connected
    )


def _draw_exact(faces: Faces, triangles: np.ndarray, rounds: Rounds) -> _Drawing:
    def with_fillets(widest: float) -> _Drawing:
        return _draw(find_edges(faces, triangles, rounds, find_fillets(faces, rounds, widest)), widest)

    drawing = with_fillets(WIDTH)
    if drawing.connected < SPARSE:  # a part that is rounded all over is better drawn roughly than left bare
        rough = with_fillets(2 * WIDTH)
        return rough if rough.connected > 2 * drawing.connected else drawing
    return drawing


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
    faces, triangles = outer_surface(*closed_shells((vertices - origin) / size, triangles, gap), gap)
    points = faces.vertices[np.unique(triangles)]
    across = _diameter(points)
    detail = min(across, SLENDER * _girth(points))
    faces, scale = faces.scaled(1 / detail), detail * size

    rounds = find_rounds(faces)
    drawing = _draw_exact(faces, triangles, rounds)
    edges, skeleton = drawing.sharp + drawing.smooth, drawing.skeleton
    volume, centre = mass_of(faces.vertices[triangles])
    surface, triangles, decimation = occluder(faces.vertices, triangles)
    if len(drawing.sharp) == 0 and volume > BALL * 4 / 3 * np.pi * norm(surface - centre).max() ** 3:
        raise Refusal("it is a ball: it has no edges, and the same outline from every side")

    revolution = find_revolution(surface[triangles] - centre, drawing.sharp.points - centre)
    spin, rotations = revolution or (np.zeros(3), find_symmetries(faces, rounds, centre))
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
        diameter=across * size,
        slack=float(scale * (3 * gap + (edges + skeleton).depth.max(initial=0) + decimation)),
    )
