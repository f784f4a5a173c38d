"""Lay sides of the picture on the edges of an outline.

Points are complex. A placement (r, t) carries a point p of the picture to r p + t in the outline's frame, |r| = 1.
Row e of an edge table holds the edge's start, its unit direction, and its length as a real part.
"""

import math

import numpy as np

from polyhedra.jit import inner
from vdn.group.plane import cross, dot, norm

START, DIRECTION, LENGTH = range(3)


@inner
def offset(edges: np.ndarray, e: int, point: complex) -> complex:
    """A point in an edge's own frame: how far along it, and how far to its left."""
    return (point - edges[e, START]) * edges[e, DIRECTION].conjugate()


@inner
def stray(edges: np.ndarray, e: int, point: complex) -> float:
    """The distance from a point to an edge."""
    local = offset(edges, e, point)
    return norm(local - min(max(local.real, 0.0), edges[e, LENGTH].real))


@inner
def refit(
    edges: np.ndarray, points: np.ndarray, sides: np.ndarray, on: np.ndarray, count: int, r: complex, t: complex
) -> tuple[complex, complex]:
    """One Gauss-Newton step that brings the ends of `count` sides nearer to the edges that they are `on`."""
    centre = r * points[sides[0]] + t
    xx = yy = ww = 1e-3  # a little damping: parallel edges leave the outline free to slide
    xy = xw = yw = bx = by = bw = 0.0
    for k in range(2 * count):
        side, e = sides[k >> 1] ^ (k & 1), on[k >> 1]
        point = r * points[side] + t
        local, direction = offset(edges, e, point), edges[e, DIRECTION]
        beyond = local.real - min(max(local.real, 0.0), edges[e, LENGTH].real)
        for axis in range(1 + (beyond != 0)):
            # A long side's line is well known. An end that overshoots its edge only pulls where nothing else does.
            n, residual = (direction, beyond) if axis else (1j * direction, local.imag)
            weight = 0.05 if axis else norm(points[side] - points[side ^ 1])
            x, y, w = n.real, n.imag, cross(point - centre, n)
            xx, xy, xw = xx + weight * x * x, xy + weight * x * y, xw + weight * x * w
            yy, yw, ww = yy + weight * y * y, yw + weight * y * w, ww + weight * w * w
            bx, by, bw = bx - weight * x * residual, by - weight * y * residual, bw - weight * w * residual
    # Eliminate the turn w, and solve for the shift.
    a, b, c = xx - xw * xw / ww, xy - xw * yw / ww, yy - yw * yw / ww
    u, v = bx - xw * bw / ww, by - yw * bw / ww
    shift = complex(c * u - b * v, a * v - b * u) * (1 / (a * c - b * b))
    angle = (bw - dot(complex(xw, yw), shift)) / ww
    turn = complex(math.cos(angle), math.sin(angle))
    return turn * r, turn * (t - centre) + centre + shift
