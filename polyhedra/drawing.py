"""A surface's edges, in the order in which a Polyhedron holds them, and its skeleton. Lengths are in diameters."""

from typing import NamedTuple

import numpy as np

from polyhedra.creases import AROUND, find_creases
from polyhedra.distances import nearest_segments
from polyhedra.edges import NO_EDGES, Edges, Found, find_edges
from polyhedra.faces import Faces
from polyhedra.fillets import WIDTH, find_fillets
from polyhedra.geometry import SKEW, norm
from polyhedra.outlines import coarse_outlines, missing_outlines
from polyhedra.rounds import Rounds
from polyhedra.skeleton import SHORTEST, join, largest_drawing
from polyhedra.surface import Mesh, subdivided

MAX_EDGES = 2000  # of each kind: only the longest are kept
MAX_OUTLINES = 600  # more smooth edges than this are replaced by those of a coarser surface,
LONG_OUTLINE = 0.1  # except for those that are this long
SPARSE = 1.5  # diameters of connected straight edges: with fewer, wider fillets are collapsed too

SCAN_RADIUS, FILLET_RADIUS = 0.05, 0.03  # of the widest round that is a crease: of a scan, and of an exact surface
LEAST_FILLETS = 0.1  # fillets that no edge follows are traced if they are this long, for each length of sharp edge


class Drawing(NamedTuple):
    sharp: Edges  # the skeleton's lines as far as they show, the shorter straight edges, and then the curves
    curves: np.ndarray  # as in `Polyhedron`, for the sharp edges
    smooth: Edges
    skeleton: Edges
    corners: np.ndarray
    lines: np.ndarray
    connected: float  # the length of the largest connected set of lines


def draw_exact(faces: Faces, rounds: Rounds, light: Mesh) -> Drawing:
    """The drawing of a surface of exact faces. `light` is the same surface in few triangles."""

    def with_fillets(widest: float) -> tuple[Found, Drawing, float]:
        found = find_edges(faces, rounds, find_fillets(faces, rounds, widest))
        return found, _arranged(found, widest), widest

    found, drawing, widest = with_fillets(WIDTH)
    if not rounds.smooth.any():
        return drawing
    if drawing.connected < SPARSE:  # a part that is rounded all over is better drawn roughly than left bare
        rough = with_fillets(2 * WIDTH)
        if rough[1].connected > 2 * drawing.connected:
            found, drawing, widest = rough
    if _bare_fillets(faces, rounds, drawing.sharp) > LEAST_FILLETS * norm(drawing.sharp.along).sum():
        traced = [crease for crease in _traced(light, FILLET_RADIUS) if _is_new(crease, drawing.sharp)]
        drawing = _arranged(_with_creases(found, traced), widest)

    smooth = found.smooth
    if len(smooth) <= MAX_OUTLINES:
        smooth += missing_outlines(faces, drawing.sharp + smooth)
    if len(smooth) > MAX_OUTLINES:
        smooth = _longest(found.smooth[norm(found.smooth.along) > LONG_OUTLINE])[:MAX_OUTLINES]
        smooth += coarse_outlines(light, drawing.sharp + smooth)
    return drawing._replace(smooth=_longest(smooth))


def draw_scan(light: Mesh) -> Drawing:
    """The drawing of a scan, once its noise is taken out."""
    drawing = _arranged(_with_creases(Found(NO_EDGES, [], NO_EDGES), _traced(light, SCAN_RADIUS)), WIDTH)
    return drawing._replace(smooth=_longest(coarse_outlines(light, drawing.sharp)))


def _traced(light: Mesh, radius: float) -> list[Edges]:
    return find_creases(*subdivided(light, 0.8 * AROUND), radius)


def _with_creases(found: Found, creases: list[Edges]) -> Found:
    straight = sum((crease for crease in creases if len(crease) == 1), found.straight)
    return Found(straight, found.curves + [crease for crease in creases if len(crease) > 1], found.smooth)


def _is_new(crease: Edges, sharp: Edges) -> bool:
    """Whether most of a crease is away from these edges."""
    away = nearest_segments(crease.points.mean(axis=1), sharp.points)[0] > WIDTH / 3
    return bool(np.average(away, weights=norm(crease.along)) > 0.5)


def _bare_fillets(faces: Faces, rounds: Rounds, sharp: Edges) -> float:
    """The length of the tight convex rounds that have no edge near them, counting a right angle as a whole."""
    radius = np.minimum(faces.width[faces.face], faces.width[faces.other]) / np.radians(faces.bend + 1e-9)
    tight = np.flatnonzero(rounds.smooth & faces.convex & (faces.face < faces.other) & (radius < FILLET_RADIUS))
    every = 1 + len(tight) // 2000  # a sample is enough
    tight = tight[::every]
    bare = tight[nearest_segments(faces.points[tight].mean(axis=1), sharp.points)[0] > WIDTH / 2]
    return every * float(faces.length[bare] @ faces.bend[bare]) / 90


def _longest(edges: Edges) -> Edges:
    return edges.turned(edges.along @ SKEW < 0)[edges.order()[:MAX_EDGES]]


def _longest_curves(curves: list[Edges]) -> list[Edges]:
    """Longest first, and by position among equals."""
    curves = sorted(curves, key=lambda c: (-norm(c.along).sum().round(3), c.points.mean(axis=(0, 1)) @ SKEW))
    return curves[: np.searchsorted(np.cumsum([len(curve) for curve in curves]), MAX_EDGES, side="right")]


def _arranged(found: Found, widest: float) -> Drawing:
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
    return Drawing(
        sum(curves, sharp), firsts, _longest(found.smooth), skeleton[order], corners, lines[order], connected
    )
