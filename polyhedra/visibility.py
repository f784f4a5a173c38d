"""Which edges of a solid show from an eye, under perspective. Everything is in the model's frame."""

import math

import numpy as np

from polyhedra.jit import inlined, kernel, nested
from polyhedra.solid import Polyhedron

STEPS = 200  # `visible_edges` tests this many points to a diameter
MOST_CELLS = 40  # each way; a row of them must fit the bits of an integer
U32 = np.uint32


@kernel
def faces_eye(normals: np.ndarray, convex: bool, smooth: bool, point: np.ndarray, eye: np.ndarray) -> bool:
    """Whether an edge through `point`, between faces with `normals` (2, 3), can show from `eye` if nothing hides it."""
    x, y, z = eye[0] - point[0], eye[1] - point[1], eye[2] - point[2]
    first = normals[0, 0] * x + normals[0, 1] * y + normals[0, 2] * z > 0
    second = normals[1, 0] * x + normals[1, 1] * y + normals[1, 2] * z > 0
    if smooth:
        return convex and first != second
    return (first or second) if convex else (first and second)


@nested
def _project(points: np.ndarray, eye: np.ndarray, target: tuple[float, float, float]) -> np.ndarray:
    """Rows (x/z, y/z, 1/z) for a camera at `eye` that looks at `target`. What lies behind it is put just in front."""
    x, y, z = target[0] - eye[0], target[1] - eye[1], target[2] - eye[2]
    distance = math.sqrt(x * x + y * y + z * z)
    x, y, z = x / distance, y / distance, z / distance
    # The other two axes, with no special case (Duff and others, 2017).
    sign = 1.0 if z >= 0 else -1.0
    a = -1.0 / (sign + z)
    b = x * y * a
    projected = np.empty((len(points), 3))
    for i in range(len(points)):
        px, py, pz = points[i, 0] - eye[0], points[i, 1] - eye[1], points[i, 2] - eye[2]
        w = 1.0 / max(x * px + y * py + z * pz, 1e-6 * distance)
        projected[i, 0] = w * ((1.0 + sign * x * x * a) * px + sign * b * py - sign * x * pz)
        projected[i, 1] = w * (b * px + (sign + y * y * a) * py - y * pz)
        projected[i, 2] = w
    return projected


@nested
def _cells(projected: np.ndarray, frame: tuple[float, float, float, float], side: int) -> np.ndarray:
    """The column and row of each point, from the grid's left, top and two scales. Its border takes all beyond."""
    cells = np.empty((len(projected), 2), np.uint8)
    for i in range(len(projected)):
        x, y = (projected[i, 0] - frame[0]) * frame[2] + 1, (projected[i, 1] - frame[1]) * frame[3] + 1
        cells[i, 0], cells[i, 1] = min(x, side - 1.0) if x > 0 else 0.0, min(y, side - 1.0) if y > 0 else 0.0  # NaN too
    return cells


@kernel
def hidden(
    points: np.ndarray, eye: np.ndarray, vertices: np.ndarray, triangles: np.ndarray, slack: float
) -> np.ndarray:
    """For each of `points` (n, 3), whether the surface hides it from `eye` (3,), which is outside the solid's hull.

    A triangle hides a point that projects inside it and lies more than `slack` behind its plane. So a point is never
    hidden by its own faces, however they are turned.
    """
    n = len(points)
    result = np.empty(n, np.bool_)
    if n == 0:
        return result
    x = y = z = 0.0
    some = range(0, len(vertices), 1 + len(vertices) // 32)
    for i in some:
        x, y, z = x + vertices[i, 0], y + vertices[i, 1], z + vertices[i, 2]
    target = (x / len(some), y / len(some), z / len(some))
    P, V = _project(points, eye, target), _project(vertices, eye, target)

    # Sort the points into a grid, row by row, so that a triangle's box is one run of points in each row.
    side = min(MOST_CELLS, 4 + int(math.sqrt(len(triangles)) / 2))
    left = right = P[0, 0]
    top = bottom = P[0, 1]
    for i in range(n):
        result[i] = False
        left, right, top, bottom = min(left, P[i, 0]), max(right, P[i, 0]), min(top, P[i, 1]), max(bottom, P[i, 1])
    frame = left, top, (side - 2) / (right - left + 1e-12), (side - 2) / (bottom - top + 1e-12)
    own, corners = _cells(P, frame, side), _cells(V, frame, side)
    start, order, rows = np.zeros(side * side + 1, np.int32), np.empty(n, np.int32), np.zeros(side, np.int64)
    for i in range(n):
        start[own[i, 1] * side + own[i, 0]] += 1
        rows[own[i, 1]] |= 1 << own[i, 0]
    for cell in range(side * side):
        start[cell + 1] += start[cell]
    for i in range(n):
        start[own[i, 1] * side + own[i, 0]] -= 1
        order[start[own[i, 1] * side + own[i, 0]]] = i

    for t in _worth_testing(V, corners, triangles, rows):
        a, b, c = U32(triangles[t, 0]), U32(triangles[t, 1]), U32(triangles[t, 2])
        au, av, bu, bv, cu, cv = V[a, 0], V[a, 1], V[b, 0], V[b, 1], V[c, 0], V[c, 1]
        area, nearest = (bu - au) * (cv - av) - (bv - av) * (cu - au), max(V[a, 2], V[b, 2], V[c, 2])
        margin = -1e-9 * area  # so that no ray slips between two triangles
        (first, last), (high, low) = _span(corners, a, b, c, 0), _span(corners, a, b, c, 1)
        for row in range(high, low + 1):
            for k in range(start[U32(row * side + first)], start[U32(row * side + last + 1)]):
                p = U32(order[U32(k)])
                u, v = P[p, 0], P[p, 1]
                wa, wb = (bu - u) * (cv - v) - (bv - v) * (cu - u), (cu - u) * (av - v) - (cv - v) * (au - u)
                if (max(wa, wb, area - wa - wb) > margin) | result[p] | (P[p, 2] > nearest):
                    continue
                ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
                bx, by, bz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
                cx, cy, cz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
                nx, ny, nz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
                depth = nx * (ax - points[p, 0]) + ny * (ay - points[p, 1]) + nz * (az - points[p, 2])
                result[p] = depth > 0 and depth * depth > slack * slack * (nx * nx + ny * ny + nz * nz)
    return result


@inlined
def _span(cells: np.ndarray, a: np.uint32, b: np.uint32, c: np.uint32, axis: int) -> tuple[int, int]:
    i, j, k = cells[a, axis] + 0, cells[b, axis] + 0, cells[c, axis] + 0
    return min(i, j, k), max(i, j, k)


@nested
def _worth_testing(V: np.ndarray, cells: np.ndarray, triangles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The triangles that are turned to the eye, which hide all that the others do, and whose boxes hold a point.

    `rows` have a bit for each cell that does. Which triangles pass cannot be predicted, so there are no branches.
    """
    spans, kept, count = np.empty((len(rows), len(rows)), np.int64), np.empty(len(triangles) + 1, U32), 0
    for high in range(len(rows)):
        held = 0
        for low in range(high, len(rows)):
            spans[high, low] = held = held | rows[low]
    for t in range(len(triangles)):
        a, b, c = U32(triangles[t, 0]), U32(triangles[t, 1]), U32(triangles[t, 2])
        area = (V[b, 0] - V[a, 0]) * (V[c, 1] - V[a, 1]) - (V[b, 1] - V[a, 1]) * (V[c, 0] - V[a, 0])
        (first, last), (high, low) = _span(cells, a, b, c, 0), _span(cells, a, b, c, 1)
        kept[U32(count)] = t
        count += (area < 0) & (spans[high, low] & (2 << last) - (1 << first) != 0)
    return kept[:count]


def showing(
    solid: Polyhedron, points: np.ndarray, normals: np.ndarray, convex: np.ndarray, smooth: np.ndarray, eyes: np.ndarray
) -> np.ndarray:
    """(eyes, n): whether each of `points` (n, 3) shows. Each lies on an edge with those normals, convex and smooth."""
    return _showing((solid.vertices, solid.triangles, solid.slack), points, normals, convex, smooth, eyes)


@kernel
def _showing(
    surface: tuple[np.ndarray, np.ndarray, float],
    points: np.ndarray,
    normals: np.ndarray,
    convex: np.ndarray,
    smooth: np.ndarray,
    eyes: np.ndarray,
) -> np.ndarray:
    vertices, triangles, slack = surface
    shows = np.empty((len(eyes), len(points)), np.bool_)
    for view in range(len(eyes)):
        behind = hidden(points, eyes[view], vertices, triangles, slack)
        for i in range(len(points)):
            shows[view, i] = not behind[i] and faces_eye(normals[i], convex[i], smooth[i], points[i], eyes[view])
    return shows


def visible_edges(solid: Polyhedron, eye: np.ndarray) -> np.ndarray:
    """End points (k, 2, 3) of the stretches of the solid's edges that show from `eye` (3,), in the model's frame.

    >>> polyhedra.visible_edges(polyhedra.box(72, 50, 36), (300, 200, 400)).shape  # nine of the twelve
    (9, 2, 3)
    """
    eye = np.array(eye, dtype=float).reshape(3)
    local = zip(solid.normals, solid.convex, solid.smooth, solid.edges[:, 0], strict=True)
    edges = solid.edges[np.array([faces_eye(*edge, eye) for edge in local], dtype=bool)]
    along = edges[:, 1] - edges[:, 0]
    steps = np.ceil(np.linalg.norm(along, axis=1) / solid.diameter * STEPS).astype(int)
    edge = np.repeat(np.arange(len(edges)), steps)
    step = np.arange(len(edge)) - (np.cumsum(steps) - steps)[edge]

    def at(offset: float) -> np.ndarray:
        return edges[edge, 0] + along[edge] * ((step + offset) / steps[edge])[:, None]

    shown = ~hidden(at(0.5), eye, solid.vertices, solid.triangles, solid.slack)
    begins = shown & ((step == 0) | ~np.roll(shown, 1))
    ends = shown & ((step == steps[edge] - 1) | ~np.roll(shown, -1))
    return np.stack([at(0)[begins], at(1)[ends]], axis=1)
