"""Pictures of a solid in which every crease and outline shows: its normals and its depth, as colours."""

import numpy as np

from polyhedra.geometry import area_vectors, unit
from polyhedra.jit import kernel
from polyhedra.solid import Polyhedron

SMOOTH = np.cos(np.radians(22))  # faces that meet more flatly than this are shaded as one round
DEPTH_GAIN = 330.0  # grey levels to a diameter, so that a step of a fiftieth shows between parallel faces


class Painter:
    """Paints one solid, centred and one unit across, from any direction."""

    def __init__(self, solid: Polyhedron) -> None:
        self.vertices, self.triangles = (solid.vertices - solid.centre) / solid.diameter, solid.triangles
        self.normals = corner_normals(self.vertices, self.triangles)

    def paint(self, R: np.ndarray, distance: float, size: float, side: int) -> tuple[np.ndarray, np.ndarray]:
        """A picture (side, side, 3) uint8, and the depth (side, side) of each pixel, infinite off the solid.

        The camera looks at the solid's centre from `distance`, with the rows of R as its axes. There, one unit
        is `size` pixels.
        """
        seen = self.vertices @ R.T + (0, 0, distance)
        projected = np.c_[seen[:, :2] * (size * distance / seen[:, 2:]) + (side - 1) / 2, seen[:, 2]]
        picture, depth = np.zeros((side, side, 3), np.uint8), np.full((side, side), np.inf, np.float32)
        _paint(projected, self.triangles, self.normals @ R[:2].T, distance, picture, depth)
        return picture, depth


def corner_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(m, 3, 3): at each corner of each triangle, the mean by area of the normals there that are near its own."""
    areas, order = area_vectors(vertices[triangles]), np.argsort(triangles.ravel(), kind="stable")
    start = np.searchsorted(triangles.ravel()[order], np.arange(len(vertices) + 1))
    return unit(_gather(areas, unit(areas), triangles, order // 3, start))


@kernel
def _gather(
    areas: np.ndarray, own: np.ndarray, triangles: np.ndarray, around: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The triangles at vertex v are `around[start[v] : start[v + 1]]`."""
    normals = np.zeros((len(triangles), 3, 3))
    for t in range(len(triangles)):
        for corner in range(3):
            for o in around[start[triangles[t, corner]] : start[triangles[t, corner] + 1]]:
                if own[t, 0] * own[o, 0] + own[t, 1] * own[o, 1] + own[t, 2] * own[o, 2] > SMOOTH:
                    for k in range(3):
                        normals[t, corner, k] += areas[o, k]
    return normals


@kernel
def _paint(
    projected: np.ndarray,
    triangles: np.ndarray,
    normals: np.ndarray,
    distance: float,
    picture: np.ndarray,
    depth: np.ndarray,
) -> None:
    last = len(depth) - 1
    for t in range(len(triangles)):
        a, b, c = projected[triangles[t, 0]], projected[triangles[t, 1]], projected[triangles[t, 2]]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        if not area < -1e-9:  # turned away
            continue
        left, right = max(int(min(a[0], b[0], c[0])), 0), min(int(max(a[0], b[0], c[0])), last)
        # The weights of corners a and b grow by these along a row.
        da, db = (b[1] - c[1]) / area, (c[1] - a[1]) / area
        for y in range(max(int(min(a[1], b[1], c[1])), 0), min(int(max(a[1], b[1], c[1])), last) + 1):
            wa0 = (b[0] * (c[1] - y) - (b[1] - y) * c[0]) / area
            wb0 = (c[0] * (a[1] - y) - (c[1] - y) * a[0]) / area
            low, high = float(left), float(right)
            for w0, dw in ((wa0, da), (wb0, db), (1 - wa0 - wb0, -da - db)):
                if dw > 1e-12:
                    low = max(low, -w0 / dw - 1e-6)
                elif dw < -1e-12:
                    high = min(high, -w0 / dw + 1e-6)
                elif w0 < 0:
                    high = -1.0
            for x in range(int(np.ceil(min(low, last + 1.0))), int(np.floor(max(high, -1.0))) + 1):
                wa, wb = wa0 + da * x, wb0 + db * x
                wc = 1 - wa - wb
                z = wa * a[2] + wb * b[2] + wc * c[2]
                if z < depth[y, x]:
                    depth[y, x] = z
                    for k in range(2):
                        picture[y, x, k] = 160 + 90 * (
                            wa * normals[t, 0, k] + wb * normals[t, 1, k] + wc * normals[t, 2, k]
                        )
                    picture[y, x, 2] = min(max(128 + DEPTH_GAIN * (distance - z), 0.0), 255.0)
