"""An object's visible edges cut into short pieces, and what the picture shows across each."""

import math
from typing import Any

import numpy as np

from polyhedra.jit import inner, kernel
from polyhedra.visibility import faces_eye, hidden
from vdn.network.models import Shapes
from vdn.verify.solve import Pinhole, between, cross, dot, project, rotate, to_model

PIECES = np.dtype(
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
STEP = 8.0  # pixels, on an object of ordinary size
PAST = 7.0  # pixels from a corner to the probe past it


@kernel
def lay(shapes: Shapes, solid: int, pose: np.ndarray, camera: Pinhole, probes: bool) -> np.ndarray:
    """The pieces that show in this pose, by edge. `probes` adds one just past each end of each long edge."""
    eye = np.empty(3)
    eye[0], eye[1], eye[2] = to_model(pose, (0.0, 0.0, 0.0))
    step = max(STEP, camera[0] / pose[2, 3] / 22)
    first, last = shapes.edge_start[solid], shapes.edge_start[solid + 1]
    pieces = np.empty(min(8 * (last - first) + 400, 4000), PIECES)
    points = np.empty((len(pieces), 3))
    count = 0
    for e in range(first, last):
        if not faces_eye(shapes.normals[e], shapes.convex[e], shapes.smooth[e], shapes.edges[e, 0], eye):
            continue
        x0, y0 = project(pose, camera, between(shapes.edges, e, 0.0))
        x1, y1 = project(pose, camera, between(shapes.edges, e, 1.0))
        length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        if not 1 < length < 100 * step:
            continue
        trim = 1.5 / length if length > 9 else 0.0  # a corner blurs the ends
        parts = int(length * (1 - 2 * trim) / step + 0.7) if length > step else 1
        outline = faces_eye(shapes.normals[e], shapes.convex[e], True, shapes.edges[e, 0], eye)
        side = _side(shapes.normals[e], shapes.edges[e], eye) if outline else 0
        extra = int(probes and length > 15)
        for k in range(-extra, min(parts + extra, len(pieces) - count - 1)):
            beyond = k < 0 or k == parts
            t = trim + (1 - 2 * trim) * (k + 0.5) / parts
            t = t if not beyond else -PAST / length if k < 0 else 1 + PAST / length
            pieces[count].x, pieces[count].y, pieces[count].z = between(shapes.edges, e, t)
            points[count, 0], points[count, 1], points[count, 2] = between(shapes.edges, e, min(max(t, 0.02), 0.98))
            pieces[count].nx, pieces[count].ny = (y0 - y1) / length, (x1 - x0) / length
            pieces[count].length = PAST if beyond else length * (1 - 2 * trim) / parts
            pieces[count].edge, pieces[count].kind = e - first, BEYOND if beyond else OUTLINE if outline else CREASE
            pieces[count].side = side
            count += 1
    behind = hides(shapes, solid, points[:count], eye)
    kept = 0
    for i in range(count):
        if not behind[i]:
            pieces[kept] = pieces[i]
            kept += 1
    return pieces[:kept]


@inner
def _side(normals: np.ndarray, ends: np.ndarray, eye: np.ndarray) -> int:
    """The plane through the eye and an outline grazes the solid, which lies opposite the mean of its faces' normals."""
    first = ends[0, 0] - eye[0], ends[0, 1] - eye[1], ends[0, 2] - eye[2]
    second = ends[1, 0] - eye[0], ends[1, 1] - eye[1], ends[1, 2] - eye[2]
    outward = normals[0, 0] + normals[1, 0], normals[0, 1] + normals[1, 1], normals[0, 2] + normals[1, 2]
    return -1 if dot(cross(first, second), outward) > 0 else 1


@kernel
def hides(shapes: Shapes, solid: int, points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Whether an object hides each of these points of its own frame."""
    vertices = shapes.vertices[shapes.vertex_start[solid] : shapes.vertex_start[solid + 1]]
    triangles = shapes.triangles[shapes.triangle_start[solid] : shapes.triangle_start[solid + 1]]
    return hidden(points, eye, vertices, triangles, shapes.slack[solid])


@inner
def look(
    image: np.ndarray,
    pose: np.ndarray,
    camera: Pinhole,
    reach: int,
    spread: float,
    pieces: np.ndarray,
    profile: np.ndarray,
) -> None:
    """Project each piece, and find its best step within `reach` pixels: strong, and near on the scale of `spread`.

    Colour is averaged along the piece before it is differenced, so a faint edge adds up while noise, and texture
    that crosses the piece, cancel.
    """
    height, width, channels = image.shape
    flat, span = image.reshape(-1), 2 * reach + 5
    for p in range(len(pieces)):
        u, v = project(pose, camera, (pieces[p].x, pieces[p].y, pieces[p].z))
        pieces[p].depth = pose[2, 3] + rotate(pose, (pieces[p].x, pieces[p].y, pieces[p].z))[2]
        nx, ny, half = pieces[p].nx, pieces[p].ny, pieces[p].length / 2
        pieces[p].u, pieces[p].v, pieces[p].state = u, v, OPEN
        pieces[p].offset = pieces[p].strength = pieces[p].beside = pieces[p].sharpness = pieces[p].support = 0.0
        dx, dy = abs(nx) * (reach + 2) + abs(ny) * half, abs(ny) * (reach + 2) + abs(nx) * half
        if not (dx <= u < width - 1.01 - dx and dy <= v < height - 1.01 - dy):
            pieces[p].state = OUTSIDE
            continue
        samples = min(int(half * 0.75) + 1, 6)
        for k in range(span):
            r = g = b = np.float32(0)
            for i in range(samples):
                along = ((2 * i + 1) / samples - 1) * half
                x, y = u + (k - reach - 2) * nx + along * ny, v + (k - reach - 2) * ny - along * nx
                at, fx, fy = (int(y) * width + int(x)) * channels, np.float32(x - int(x)), np.float32(y - int(y))
                r += _bilinear(flat, at, channels, width * channels, fx, fy)
                if channels == 3:
                    g += _bilinear(flat, at + 1, channels, width * channels, fx, fy)
                    b += _bilinear(flat, at + 2, channels, width * channels, fx, fy)
            profile[k, 0], profile[k, 1], profile[k, 2] = r, g, b
        _best_step(profile, span, 0.5 / samples / math.sqrt(channels), spread, pieces[p])


@inner
def _bilinear(flat: np.ndarray, at: int, right: int, down: int, fx: np.float32, fy: np.float32) -> np.float32:
    a, b = np.float32(flat[np.uint64(at)]), np.float32(flat[np.uint64(at + right)])
    c, d = np.float32(flat[np.uint64(at + down)]), np.float32(flat[np.uint64(at + down + right)])
    top = a + fx * (b - a)
    return top + fy * (c + fx * (d - c) - top)


@inner
def _best_step(profile: np.ndarray, span: int, scale: float, spread: float, piece: Any) -> None:
    slope, light = profile[:, 3], profile[:, 4]
    for k in range(1, span - 1):
        coded, linear = 0.0, 0.0
        for c in range(3):
            coded += (profile[k + 1, c] - profile[k - 1, c]) ** 2
            linear += (profile[k + 1, c] ** 2 - profile[k - 1, c] ** 2) ** 2
        slope[k], light[k] = math.sqrt(coded) * scale, math.sqrt(linear)
    middle, best, at = span // 2, 0.0, 0
    for k in range(2, span - 2):
        if slope[k] > slope[k - 1] and slope[k] >= slope[k + 1]:
            merit = slope[k] / (slope[k] + 3) / (1 + ((k - middle) / spread) ** 2)
            if merit > best:
                best, at = merit, k
    if at == 0:
        return
    beside, count = 0.0, 1e-9
    for k in range(1, span - 1):
        if abs(k - at) > 2:
            beside, count = beside + slope[k], count + 1
    piece.strength, piece.beside = slope[at], beside / count
    piece.sharpness = 1 - min(slope[max(at - 2, 1)], slope[min(at + 2, span - 2)]) / slope[at]
    # A lens blurs light, which is about the square of a pixel's value. In the values, a step lies nearer its dark side.
    k = at + 1 if light[at + 1] > light[at] else at - 1 if light[at - 1] > light[at] else at
    curve = light
    if not (2 <= k < span - 2 and light[k] > light[k - 1] and light[k] >= light[k + 1]):
        k, curve = at, slope
    piece.offset = k - middle + 0.5 * (curve[k + 1] - curve[k - 1]) / (2 * curve[k] - curve[k - 1] - curve[k + 1])


@inner
def coincide(pieces: np.ndarray, p: int, others: np.ndarray, o: int, apart: float) -> bool:
    """Whether piece `p` lies on piece `o`, to within `apart` pixels."""
    dx, dy = pieces[p].u - others[o].u, pieces[p].v - others[o].v
    nx, ny = others[o].nx, others[o].ny
    if abs(dx * nx + dy * ny) > apart or abs(dx * ny - dy * nx) > others[o].length / 2 + 0.5:
        return False
    return abs(pieces[p].nx * ny - pieces[p].ny * nx) < 0.3
