"""From triangles to a Polyhedron: repair, merge faces, tell rounds from edges, join lines, find symmetries."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from polyhedra.edges import Edges, find_edges
from polyhedra.faces import Faces
from polyhedra.fillets import WIDTH, find_fillets
from polyhedra.geometry import SKEW, norm
from polyhedra.limits import Refusal, check_mesh
from polyhedra.repair import closed_shells
from polyhedra.rounds import Rounds, find_rounds
from polyhedra.skeleton import SHORTEST, join, largest_drawing
from polyhedra.solid import Polyhedron
from polyhedra.surface import occluder, outer_surface
from polyhedra.symmetry import find_symmetries

GAP = 5e-5  # diameters: the uncertainty of a vertex near the origin
ROUNDING = 2e-7  # more for each diameter from the origin, as most files hold single precision
MAX_EDGES = 2000  # of each kind: only the longest are kept
LEAST_DRAWING = 0.5  # diameters of connected straight edges that make a part polyhedral
SPARSE = 1.5  # with fewer, wider fillets are collapsed too


class _Drawing(NamedTuple):
    sharp: Edges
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


def _longest(edges: Edges) -> Edges:
    return edges.turned(edges.along @ SKEW < 0)[edges.order()[:MAX_EDGES]]


def _draw(faces: Faces, triangles: np.ndarray, rounds: Rounds, widest: float) -> _Drawing:
    """The edges and the skeleton, with fillets and chamfers up to `widest` across collapsed."""
    straight, rims, outlines = map(_longest, find_edges(faces, triangles, rounds, find_fillets(faces, rounds, widest)))
    long = norm(straight.along) > SHORTEST
    drawn = straight[long]
    corners, lines = join(drawn)
    skeleton = drawn.moved(corners[lines])
    order = skeleton.order()
    # An edge that stops just short of its corner, at a fillet or chamfer, is seen to reach it.
    close = norm(skeleton.points - drawn.points)[:, :, None] < widest
    sharp = drawn.moved(np.where(close, skeleton.points, drawn.points))[order] + straight[~long] + rims
    return _Drawing(sharp, outlines, skeleton[order], corners, lines[order], largest_drawing(corners, lines))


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
    across = _diameter(faces.vertices[np.unique(triangles)])
    faces, diameter = faces.scaled(1 / across), across * size

    rounds = find_rounds(faces)
    drawing = _draw(faces, triangles, rounds, WIDTH)
    if drawing.connected < SPARSE:  # a part that is rounded all over is better drawn roughly than refused
        rough = _draw(faces, triangles, rounds, 2 * WIDTH)
        drawing = rough if rough.connected > 2 * drawing.connected else drawing
    if drawing.connected < LEAST_DRAWING:
        raise Refusal("it is not polyhedral: it has too few straight edges that meet at corners")
    edges, skeleton = drawing.sharp + drawing.smooth, drawing.skeleton

    surface, triangles, decimation = occluder(faces.vertices, triangles)
    rotations, centre = find_symmetries(faces, rounds)
    centre = origin + diameter * centre
    symmetries = np.tile(np.eye(4), (len(rotations), 1, 1))
    symmetries[:, :3, :3], symmetries[:, :3, 3] = rotations, centre - rotations @ centre
    return Polyhedron(
        name=name,
        unit=unit,
        vertices=np.ascontiguousarray(origin + diameter * surface),
        triangles=np.ascontiguousarray(triangles, np.int32),
        edges=np.ascontiguousarray(origin + diameter * edges.points),
        normals=np.ascontiguousarray(edges.normals),
        convex=edges.convex,
        smooth=np.arange(len(edges)) >= len(edges) - len(drawing.smooth),
        corners=np.ascontiguousarray(origin + diameter * drawing.corners),
        lines=np.ascontiguousarray(drawing.lines, np.int32),
        line_normals=np.ascontiguousarray(skeleton.normals),
        line_convex=skeleton.convex,
        symmetries=symmetries,
        centre=centre,
        diameter=diameter,
        slack=float(diameter * (3 * gap + max(edges.depth.max(), skeleton.depth.max()) + decimation)),
    )
