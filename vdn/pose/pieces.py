"""An object's visible edges in one pose, cut into short pieces."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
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
        ("side", np.int32),  # of an outline: +1 if the object lies along the normal, -1 if against it; else 0
        # The best step of colour across it:
        ("offset", float),  # pixels along the normal
        ("strength", float),  # grey levels a pixel
        ("beside", float),  # the mean strength to either side
        ("sharpness", float),
        ("support", float),  # all of those together, from 0 to 1
    ],
    align=True,
)

# Kinds. Only the first two lie on the object's edges. The others probe past a corner, lie on a segment that crosses
# a face, and on one that leaves a corner outwards.
OUTLINE, CREASE, BEYOND, STRAY, SPUR = range(5)
OPEN, DOUBLED, OUTSIDE, BEHIND, CLAIMED = range(5)  # states: only an open piece is evidence, for or against

SHORTEST_PIECE, PIECES_ACROSS = 8.0, 22  # pixels; and pieces to the diameter of a large object
MOST_PIECES = 100  # of one edge, which only one that passes close to the camera needs
PAST = 7.0  # pixels from a corner to the probe past it
PROBED = 15.0  # pixels of an edge that has such probes
INSET = 0.02  # of an edge: a probe is hidden if the edge is, this far from its end
ALIGNED = 0.3  # sine of the angle between pieces that can be one edge


@kernel
def visible_pieces(shapes: Shapes, solid: int, pose: np.ndarray, camera: Pinhole, noise: Noise) -> np.ndarray:
    """The `PIECE`s that show in this pose, by edge, with a probe just past each end of each long edge."""
    eye = eye_of(pose)
    step = max(SHORTEST_PIECE, size_in_pixels(pose, camera) / PIECES_ACROSS)
    first, last = shapes.edge_start[solid], shapes.edge_start[solid + 1]
    lengths, room = np.empty(last - first), 0
    for e in range(first, last):
        lengths[e - first] = 0.0
        if faces_eye(shapes.normals[e], shapes.convex[e], shapes.smooth[e], shapes.edges[e, 0], eye):
            dx, dy = _projected(shapes.edges, e, pose, camera)
            length = math.sqrt(dx * dx + dy * dy)
            if length > 1:
                lengths[e - first], room = length, room + int(min(length / step, MOST_PIECES)) + 3
    pieces, points, count = np.empty(room, PIECE), np.empty((room, 3)), 0
    for e in range(first, last):
        length = lengths[e - first]
        if length == 0:
            continue
        dx, dy = _projected(shapes.edges, e, pose, camera)
        trim = noise.shortfall / length if length > 6 * noise.shortfall else 0.0  # a corner blurs the ends
        parts = max(int(min(length * (1 - 2 * trim) / step + 0.7, MOST_PIECES)), 1)
        outline = faces_eye(shapes.normals[e], shapes.convex[e], True, shapes.edges[e, 0], eye)
        side = _side(shapes.normals[e], shapes.edges[e], eye) if outline else 0
        probes = 1 if length > PROBED else 0
        for k in range(-probes, parts + probes):
            beyond, piece = k < 0 or k == parts, pieces[count]
            t = trim + (1 - 2 * trim) * (k + 0.5) / parts
            t = t if not beyond else -PAST / length if k < 0 else 1 + PAST / length
            piece.x, piece.y, piece.z = between(shapes.edges, e, t)
            points[count, 0], points[count, 1], points[count, 2] = between(
                shapes.edges, e, min(max(t, INSET), 1 - INSET)
            )
            piece.nx, piece.ny = -dy / length, dx / length
            piece.length = PAST if beyond else length * (1 - 2 * trim) / parts
            piece.edge, piece.kind, piece.side = e - first, BEYOND if beyond else OUTLINE if outline else CREASE, side
            count += 1
    behind, kept = hides(shapes, solid, pose, points[:count]), 0
    for i in range(count):
        if not behind[i]:
            pieces[kept] = pieces[i]
            kept += 1
    return pieces[:kept]


@inner
def _projected(edges: np.ndarray, e: int, pose: np.ndarray, camera: Pinhole) -> tuple[float, float]:
    (x0, y0), (x1, y1) = project(pose, camera, between(edges, e, 0.0)), project(pose, camera, between(edges, e, 1.0))
    return x1 - x0, y1 - y0


@inner
def _side(normals: np.ndarray, ends: np.ndarray, eye: np.ndarray) -> int:
    """The plane through the eye and an outline grazes the solid, which lies opposite the mean of its faces' normals."""
    first = ends[0, 0] - eye[0], ends[0, 1] - eye[1], ends[0, 2] - eye[2]
    second = ends[1, 0] - eye[0], ends[1, 1] - eye[1], ends[1, 2] - eye[2]
    outward = normals[0, 0] + normals[1, 0], normals[0, 1] + normals[1, 1], normals[0, 2] + normals[1, 2]
    return -1 if dot(cross(first, second), outward) > 0 else 1


@kernel
def eye_of(pose: np.ndarray) -> np.ndarray:
    """The camera's position in the model's frame."""
    eye = np.empty(3)
    eye[0], eye[1], eye[2] = to_model(pose, (0.0, 0.0, 0.0))
    return eye


@kernel
def hides(shapes: Shapes, solid: int, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether an object hides each of these points of its own frame."""
    vertices = shapes.vertices[shapes.vertex_start[solid] : shapes.vertex_start[solid + 1]]
    triangles = shapes.triangles[shapes.triangle_start[solid] : shapes.triangle_start[solid + 1]]
    return hidden(points, eye_of(pose), vertices, triangles, shapes.slack[solid])


@kernel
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
