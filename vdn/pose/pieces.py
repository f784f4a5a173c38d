"""An object's visible edges in one pose, cut into short pieces."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import brief, inner, kernel, nested
from polyhedra.visibility import faces_eye, hidden
from vdn.camera.intrinsics import Pinhole
from vdn.network.models import Shapes
from vdn.picture.noise import Noise
from vdn.pose.geometry import Vector, between, cross, dot, project, size_in_pixels, to_model

PIECE = np.dtype(
    [
        *((name, float) for name in ("x", "y", "z")),  # its middle, in the model's frame
        *((name, float) for name in ("u", "v", "nx", "ny", "length")),  # in the picture: middle, normal and length
        ("depth", float),  # in the object's diameters
        *((name, np.int32) for name in ("edge", "kind", "state")),
        ("stretch", np.int32),  # numbers the straight edges, and the stretches of curves that keep about one direction
        ("form", np.int32),
        ("bend", float),  # how far the surface turns across it: the distance between its faces' unit normals
        ("convex", np.int32),
        ("side", np.int32),  # of an outline: +1 if the object lies along the normal, -1 if against it; else 0
        # The best step of colour across it:
        ("offset", float),  # pixels along the normal
        ("strength", float),  # grey levels a pixel
        ("beside", float),  # the mean strength to either side
        ("sharpness", float),
        ("support", float),  # all of those together, from 0 to 1
        ("crowded", float),  # 1 if another of the pieces lies on it, and a half if one lies beside it
    ],
    align=True,
)

# A row of the edges that is turned to the eye: its vector and length in the picture, and how many pieces it is worth.
CHORD = np.dtype([("row", np.int64), *((name, float) for name in ("dx", "dy", "length", "worth"))])

# Kinds. Only the first two lie on the object's edges. The others probe past a corner, lie on a segment that crosses
# a face, and on one that leaves a corner outwards.
OUTLINE, CREASE, BEYOND, STRAY, SPUR = range(5)
STRAIGHT, RIM, ROUND = range(3)  # forms: a sharp line, a sharp curve, and the outline of a smooth surface
OPEN, DOUBLED, OUTSIDE, BEHIND, CLAIMED = range(5)  # states: only an open piece is evidence, for or against

SHORTEST_PIECE, PIECES_ACROSS = 8.0, 22  # pixels; and pieces to the diameter of a large object
MOST_PIECES = 100  # of one edge, which only one that passes close to the camera needs
MOST_TURN, SHORTEST_ON_CURVE = 0.8, 2.5  # radians that a curve turns along a piece, unless that is under these pixels
SHORTEST_SEEN = 1.0  # pixels of an edge
PAST = 7.0  # pixels from a corner to the probe past it
PROBED = 15.0  # pixels of an edge that has such probes
INSET = 0.02  # of an edge: a probe is hidden if the edge is, this far from its end
STRETCH = 0.64  # cosine of the turn that ends a stretch of a curve
ALIGNED = 0.3  # sine of the angle between pieces that can be one edge


class _Sight(NamedTuple):
    """What laying pieces on one object in one pose needs."""

    first: int  # the object's rows of edges
    last: int
    pose: np.ndarray
    camera: Pinhole
    eye: np.ndarray
    step: float  # pixels: the usual length of a piece
    shortfall: float  # pixels at each end of an edge that its corner blurs


@kernel
def visible_pieces(shapes: Shapes, solid: int, pose: np.ndarray, camera: Pinhole, noise: Noise) -> np.ndarray:
    """The `PIECE`s that show in this pose, by edge, with a probe just past each end of each long straight edge.

    A curve is one edge, known by its first row. Its pieces follow it in order, across the joints of its chords.
    """
    first, last = shapes.edge_start[solid], shapes.edge_start[solid + 1]
    step = max(SHORTEST_PIECE, size_in_pixels(pose, camera) / PIECES_ACROSS)
    sight = _Sight(first, last, pose, camera, eye_of(pose), step, noise.shortfall)
    chords = np.empty(last - first, CHORD)
    facing, room = _find_chords(shapes, sight, chords)
    pieces, points = np.empty(room, PIECE), np.empty((room, 3))  # the points at which each is tested for being hidden
    count = _lay_pieces(shapes, sight, chords[:facing], pieces, points)
    behind, kept = hides(shapes, solid, pose, points[:count]), 0
    for i in range(count):
        if not behind[i]:
            pieces[kept] = pieces[i]
            kept += 1
    _label(shapes, sight, pieces[:kept])
    return pieces[:kept]


@inner
def _label(shapes: Shapes, sight: _Sight, pieces: np.ndarray) -> None:
    """Give the pieces their stretches, and the form and bend of their edges."""
    first = 0
    for p in range(len(pieces)):
        piece, e = pieces[p], sight.first + pieces[p].edge
        if piece.edge != pieces[first].edge or piece.nx * pieces[first].nx + piece.ny * pieces[first].ny < STRETCH:
            first = p
        a, b = shapes.normals[e, 0], shapes.normals[e, 1]
        piece.stretch, piece.bend = first, math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)
        piece.convex = shapes.convex[e]
        piece.form = ROUND if shapes.smooth[e] else RIM if _goes_on(shapes, sight, e + 1) else STRAIGHT


@inner
def _find_chords(shapes: Shapes, sight: _Sight, chords: np.ndarray) -> tuple[int, int]:
    """Write the `CHORD`s. Returns how many there are, and the most pieces that they can need."""
    count = room = 0
    for e in range(sight.first, sight.last):
        if faces_eye(shapes.normals[e], shapes.convex[e], shapes.smooth[e], shapes.edges[e, 0], sight.eye):
            chord = chords[count]
            chord.row = e
            chord.dx, chord.dy = _projected(sight, between(shapes.edges, e, 0.0), between(shapes.edges, e, 1.0))
            chord.length = math.sqrt(chord.dx**2 + chord.dy**2)
            if 0 < chord.length < np.inf:
                count, room = count + 1, room + int(min(chord.length / SHORTEST_ON_CURVE, MOST_PIECES)) + 3
    return count, room


@inner
def _lay_pieces(shapes: Shapes, sight: _Sight, chords: np.ndarray, pieces: np.ndarray, points: np.ndarray) -> int:
    """Write the pieces of each run of chords that follow one another on an edge. Returns how many."""
    count = high = 0
    while high < len(chords):
        low, length, high = high, chords[high].length, high + 1
        while high < len(chords) and chords[high].row == chords[high - 1].row + 1:
            if not _goes_on(shapes, sight, chords[high].row):
                break
            length, high = length + chords[high].length, high + 1
        if length <= SHORTEST_SEEN:
            continue
        if _goes_on(shapes, sight, chords[low].row) or _goes_on(shapes, sight, chords[low].row + 1):
            count += _lay_on_curve(shapes, sight, chords[low:high], pieces[count:], points[count:])
        else:
            count += _lay_on_line(shapes, sight, chords[low], pieces[count:], points[count:])
    return count


@inner
def _goes_on(shapes: Shapes, sight: _Sight, row: int) -> bool:
    """Whether a row carries on the curve of the row before it."""
    return row < sight.last and shapes.curves[row] != row - sight.first


@inner
def _lay_on_line(shapes: Shapes, sight: _Sight, chord: Any, pieces: np.ndarray, points: np.ndarray) -> int:
    e, length = chord.row, chord.length
    trim = sight.shortfall / length if length > 6 * sight.shortfall else 0.0
    parts = max(int(min(length * (1 - 2 * trim) / sight.step + 0.7, MOST_PIECES)), 1)
    probes, side = 1 if length > PROBED else 0, _side(shapes, e, sight.eye)
    for k in range(-probes, parts + probes):
        beyond, i = k < 0 or k == parts, k + probes
        t = trim + (1 - 2 * trim) * (k + 0.5) / parts
        t = t if not beyond else -PAST / length if k < 0 else 1 + PAST / length
        piece = pieces[i]
        piece.x, piece.y, piece.z = between(shapes.edges, e, t)
        points[i, 0], points[i, 1], points[i, 2] = between(shapes.edges, e, min(max(t, INSET), 1 - INSET))
        piece.nx, piece.ny = -chord.dy / length, chord.dx / length
        piece.length = PAST if beyond else length * (1 - 2 * trim) / parts
        piece.edge, piece.kind, piece.side = e - sight.first, BEYOND if beyond else OUTLINE if side else CREASE, side
    return parts + 2 * probes


@inner
def _lay_on_curve(shapes: Shapes, sight: _Sight, chords: np.ndarray, pieces: np.ndarray, points: np.ndarray) -> int:
    total = _weigh(chords, sight.step)
    parts = max(int(min(total + 0.7, MOST_PIECES)), 1)
    c, passed, end = 0, 0.0, between(shapes.edges, chords[0].row, 0.0)
    for i in range(parts):
        start = end
        c, passed, middle = _walk(shapes.edges, chords, c, passed, total * (i + 0.5) / parts)
        piece, chord = pieces[i], chords[c]
        c, passed, end = _walk(shapes.edges, chords, c, passed, total * (i + 1) / parts)
        # Colour is averaged along a straight piece, so its step is found at the arc's mean: Simpson's rule.
        piece.x = (start[0] + 4 * middle[0] + end[0]) / 6
        piece.y = (start[1] + 4 * middle[1] + end[1]) / 6
        piece.z = (start[2] + 4 * middle[2] + end[2]) / 6
        points[i, 0], points[i, 1], points[i, 2] = middle
        dx, dy = _projected(sight, start, end)
        if dx * dx + dy * dy < SHORTEST_SEEN**2:  # it doubles back, as a rim does when seen edge on
            dx, dy = chord.dx * SHORTEST_SEEN / chord.length, chord.dy * SHORTEST_SEEN / chord.length
        piece.length = math.sqrt(dx * dx + dy * dy)
        piece.nx, piece.ny = -dy / piece.length, dx / piece.length
        piece.edge, piece.side = shapes.curves[chord.row], _side(shapes, chord.row, sight.eye)
        piece.kind = OUTLINE if piece.side else CREASE
    return parts


@inner
def _weigh(chords: np.ndarray, step: float) -> float:
    """Set how many pieces each chord of a run is worth, by its length or by its turn. Returns the sum."""
    total = after = 0.0
    for c in range(len(chords)):
        chord, following = chords[c], chords[min(c + 1, len(chords) - 1)]
        cosine = (chord.dx * following.dx + chord.dy * following.dy) / (chord.length * following.length)
        before, after = after, math.sqrt(max(2 - 2 * cosine, 0.0))  # 2 sin(θ / 2), which is nearly θ
        by_turn = min((before + after) / 2 / MOST_TURN, chord.length / SHORTEST_ON_CURVE)
        chord.worth = max(chord.length / step, by_turn)
        total += chord.worth
    return total


@inner
def _walk(edges: np.ndarray, chords: np.ndarray, c: int, passed: float, goal: float) -> tuple[int, float, Vector]:
    """Go on from chord `c`, which has `passed` pieces before it, to the point that has `goal`. Returns all three."""
    while c + 1 < len(chords) and passed + chords[c].worth < goal:
        c, passed = c + 1, passed + chords[c].worth
    return c, passed, between(edges, chords[c].row, (goal - passed) / chords[c].worth)


@inner
def _projected(sight: _Sight, start: Vector, end: Vector) -> tuple[float, float]:
    (x0, y0), (x1, y1) = project(sight.pose, sight.camera, start), project(sight.pose, sight.camera, end)
    return x1 - x0, y1 - y0


@inner
def _side(shapes: Shapes, e: int, eye: np.ndarray) -> int:
    """The `side` of an edge's pieces.

    The plane through the eye and an outline grazes the solid, which lies opposite the mean of its faces' normals.
    """
    normals, ends = shapes.normals[e], shapes.edges[e]
    if not faces_eye(normals, shapes.convex[e], True, ends[0], eye):
        return 0
    first = ends[0, 0] - eye[0], ends[0, 1] - eye[1], ends[0, 2] - eye[2]
    second = ends[1, 0] - eye[0], ends[1, 1] - eye[1], ends[1, 2] - eye[2]
    outward = normals[0, 0] + normals[1, 0], normals[0, 1] + normals[1, 1], normals[0, 2] + normals[1, 2]
    return -1 if dot(cross(first, second), outward) > 0 else 1


@brief
def eye_of(pose: np.ndarray) -> np.ndarray:
    """The camera's position in the model's frame."""
    eye = np.empty(3)
    eye[0], eye[1], eye[2] = to_model(pose, (0.0, 0.0, 0.0))
    return eye


@nested
def hides(shapes: Shapes, solid: int, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether an object hides each of these points of its own frame."""
    vertices = shapes.vertices[shapes.vertex_start[solid] : shapes.vertex_start[solid + 1]]
    triangles = shapes.triangles[shapes.triangle_start[solid] : shapes.triangle_start[solid + 1]]
    return hidden(points, eye_of(pose), vertices, triangles, shapes.slack[solid])


@brief
def covers(shapes: Shapes, solid: int, pose: np.ndarray, camera: Pinhole, pixels: np.ndarray) -> np.ndarray:
    """Whether each of the pixels (n, 2) lies inside the object's outline."""
    points = np.empty((len(pixels), 3))
    for i in range(len(pixels)):
        points[i, 0], points[i, 1], points[i, 2] = on_ray(pose, camera, pixels[i, 0], pixels[i, 1], pose[2, 3] + 1)
    return hides(shapes, solid, pose, points)


@inner
def on_ray(pose: np.ndarray, camera: Pinhole, u: float, v: float, depth: float) -> Vector:
    """The point of the model's frame that shows at a pixel, at this depth."""
    return to_model(pose, ((u - camera.cx) / camera.fx * depth, (v - camera.cy) / camera.fy * depth, depth))


@inner
def bounds(pieces: np.ndarray) -> tuple[float, float, float, float]:
    """Left, top, right and bottom, in the picture."""
    left, top, right, bottom = 1e9, 1e9, -1e9, -1e9
    for piece in pieces:
        left, top, right, bottom = min(left, piece.u), min(top, piece.v), max(right, piece.u), max(bottom, piece.v)
    return left, top, right, bottom


@inner
def coincide(pieces: np.ndarray, p: int, others: np.ndarray, o: int, apart: float) -> bool:
    """Whether piece `p` lies on piece `o`, to within `apart` pixels."""
    dx, dy = pieces[p].u - others[o].u, pieces[p].v - others[o].v
    nx, ny = others[o].nx, others[o].ny
    if abs(dx * nx + dy * ny) > apart or abs(dx * ny - dy * nx) > others[o].length / 2 + 0.5:
        return False
    return abs(pieces[p].nx * ny - pieces[p].ny * nx) < ALIGNED
