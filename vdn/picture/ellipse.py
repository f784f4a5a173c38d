"""Fitting an ellipse to edgels. Points are x + iy."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inner
from vdn.picture.edgels import Edgels
from vdn.support.least_squares import Equations, add_residual, clear, solve

UNKNOWNS = 5
ALONG = math.cos(math.radians(2 * 17))  # between an edgel and the ellipse, as a doubled angle
SPACING = 1.3  # pixels between the places where edgels are sought
HOLD = 2.0  # weight on a step that changes the shape by its own size, against 1 for a pixel


class Ellipse(NamedTuple):
    """centre + axis (cos t + i roundness sin t)."""

    centre: complex
    axis: complex
    roundness: float


class Shown(NamedTuple):
    """What edgels show of an ellipse."""

    count: int  # type: ignore[assignment]
    share: float  # of its length
    turn: float  # share of its t
    error: float  # their root mean square distance from it


@inner
def through(table: np.ndarray, members: np.ndarray, circle: bool, equations: Equations) -> Ellipse:
    """A first ellipse, or a circle, through some edgels. Its roundness is 0 if they make none.

    About their mean, the conic is x² + y² + p (x² - y²) + 2 q x y + d x + e y + f = 0, which is linear in the five
    unknowns. A short stretch gives one that is too small.
    """
    mean = 0j
    for m in members:
        mean += complex(table[m].x, table[m].y) / len(members)
    clear(equations)
    for m in members:
        x, y = table[m].x - mean.real, table[m].y - mean.imag
        add_residual(
            equations, ((x * x - y * y) * (not circle), 2 * x * y * (not circle), x, y, 1.0), x * x + y * y, 1.0
        )
    solve(equations)
    p, q, d, e, f = equations.step[0], equations.step[1], equations.step[2], equations.step[3], equations.step[4]
    r = math.sqrt(p * p + q * q)  # the eigenvalues of the quadratic part are 1 - r and 1 + r
    centre = complex(q * e - (1 - p) * d, q * d - (1 + p) * e) / (2 * (1 - r * r) + 1e-12)
    level = -(f + (d * centre.real + e * centre.imag) / 2)
    if not (r < 1 and level > 0):
        return Ellipse(mean, 1 + 0j, 0.0)
    axis = cmath.rect(math.sqrt(level / (1 - r)), math.atan2(-q, -p) / 2)
    return Ellipse(mean + centre, axis, math.sqrt((1 - r) / (1 + r)))


@inner
def gather(edgels: Edgels, ellipse: Ellipse, near: float, members: np.ndarray, equations: Equations) -> Shown:
    """List the edgels within `near` pixels of an ellipse, and set up the equations of a step towards them.

    The step moves the point at t outwards by the share a + b cos t + c sin t + d cos 2t + e sin 2t of its radius.
    """
    (height, width), (centre, axis, roundness) = edgels.at.shape, ellipse
    major = abs(axis)
    samples = min(int(math.pi * major * (1 + roundness) / SPACING) + 6, len(members))
    t, step, count, shown, length, squares = 1 + 0j, cmath.rect(1.0, 2 * math.pi / samples), 0, 0.0, 0.0, 0.0
    clear(equations)
    for _ in range(samples):
        point, normal = centre + axis * complex(t.real, roundness * t.imag), axis * complex(roundness * t.real, t.imag)
        speed = math.sqrt(normal.real**2 + normal.imag**2)
        nx, ny, length, best, chosen = normal.real / speed, normal.imag / speed, length + speed, near, -1
        for offset in range(-int(near + 0.3), int(near + 0.3) + 1):
            x, y = int(point.real + offset * nx + 0.5), int(point.imag + offset * ny + 0.5)
            e = edgels.at[y, x] if 0 <= x < width and 0 <= y < height else -1
            if e >= 0 and _is_along(edgels.table[e], nx, ny):
                apart = (edgels.table[e].x - point.real) * nx + (edgels.table[e].y - point.imag) * ny
                if abs(apart) < abs(best):
                    best, chosen = apart, e
        if chosen >= 0:
            g, twice, strength = major * major * roundness / speed, t * t, edgels.table[chosen].strength
            weight = strength / (strength + 2) / (1 + (2 * best / near) ** 2)
            add_residual(equations, (g, g * t.real, g * t.imag, g * twice.real, g * twice.imag), -best, weight)
            members[count], count, shown, squares = chosen, count + 1, shown + speed, squares + best * best
        t *= step
    return Shown(count, shown / length, count / samples, math.sqrt(squares / max(count, 1)))


@inner
def _is_along(edgel: Any, nx: float, ny: float) -> bool:
    return edgel.cos2 * (nx * nx - ny * ny) + edgel.sin2 * 2 * nx * ny > ALONG


@inner
def stepped(ellipse: Ellipse, equations: Equations) -> Ellipse:
    """Take the step that `gather` set up.

    As P z + Q conj(z) on the unit circle, it has semi-axes |P| ± |Q|. The step takes z to (1 + a) z + m conj(z).
    """
    for i in range(UNKNOWNS):
        equations.information[i, i] += HOLD
    solve(equations)
    x, (centre, axis, roundness) = equations.step, ellipse
    P, Q, shift, m = axis * (1 + roundness) / 2, axis * (1 - roundness) / 2, complex(x[1], x[2]), complex(x[3], x[4])
    centre += P * shift + Q * shift.conjugate()
    P, Q = P * (1 + x[0]) + Q * m.conjugate(), P * m + Q * (1 + x[0]) + 1e-9
    axis = cmath.rect(abs(P) + abs(Q), (cmath.phase(P) + cmath.phase(Q)) / 2)
    return Ellipse(centre, axis, (abs(P) - abs(Q)) / (abs(P) + abs(Q)))
