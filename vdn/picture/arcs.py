"""Arcs of ellipses, whole or partial: what rims look like.

Edgels are chained into curves. Each stretch of a curve that keeps turning one way seeds an ellipse, which then takes
in whatever other edgels lie along it, across any gaps.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.picture.edgels import Edgels

# The ellipse is centre + e^(i angle) (major cos t + i minor sin t). Edgels show a `share` of it, around t = `middle`.
ARC = np.dtype([(name, float) for name in ("x", "y", "major", "minor", "angle", "share", "middle", "strength")])

FAINTEST = 1.2  # grey levels a pixel, of an edgel that starts a curve
BEND = math.cos(math.radians(2 * 28))  # between neighbours on a curve, as a doubled angle
SEED_TURNS = math.radians(75), math.radians(150)  # of the stretches that seed ellipses
SLACK = math.radians(14)  # by which noise turns a curve back
FEWEST = 10  # edgels of a seed
SMALLEST, FLATTEST = 3.0, 0.18  # pixels of the major semi-axis; and the minor over the major
NEAR = 1.6, 1.3, 1.0, 0.8  # pixels from the ellipse to an edgel, as it is fitted again and again
ALONG = math.cos(math.radians(2 * 17))  # between an edgel and the ellipse, as a doubled angle
LEAST_SHARE, LEAST_TURN = 0.3, 0.36  # of its length, and of its directions, that an ellipse must show
SECTORS = 24  # of direction
LONGEST = 4096  # edgels of a curve, and samples of an ellipse


class Work(NamedTuple):
    members: np.ndarray  # of the present ellipse
    sums: np.ndarray  # (5, 6) normal equations of its conic
    taken: np.ndarray  # by edgel: it lies on an ellipse that was kept


@kernel
def find_arcs(edgels: Edgels) -> np.ndarray:
    """The `ARC`s among a picture's edgels."""
    table = edgels.table
    arcs, count = np.empty(len(edgels.used) // FEWEST + 1, ARC), 0
    chained, curve, headings = np.zeros(len(table), np.bool_), np.empty(2 * LONGEST, np.int32), np.empty(2 * LONGEST)
    work = Work(np.empty(LONGEST, np.int32), np.empty((5, 6)), np.zeros(len(table), np.bool_))
    for seed in edgels.used:
        if chained[seed] or table[seed].strength < FAINTEST:
            continue
        chained[seed], curve[LONGEST] = True, seed
        headings[LONGEST] = math.atan2(table[seed].sin2, table[seed].cos2) / 2 + math.pi / 2
        last = _follow(edgels, chained, 1, curve, headings)
        first = _follow(edgels, chained, -1, curve, headings)
        if last - first >= FEWEST:
            count += _arcs_of_curve(edgels, curve[first : last + 1], headings[first : last + 1], work, arcs[count:])
    for arc in arcs[:count]:
        arc.x, arc.y = arc.x + edgels.origin[0], arc.y + edgels.origin[1]
    return arcs[:count]


@inner
def _follow(edgels: Edgels, chained: np.ndarray, way: int, curve: np.ndarray, headings: np.ndarray) -> int:
    """Chain edgels one way from the middle of `curve`, and return the last place filled. Headings do not wrap."""
    table, index, at = edgels.table, edgels.at, LONGEST
    height, width = index.shape
    ux, uy = way * math.cos(headings[at]), way * math.sin(headings[at])
    while 0 < at < 2 * LONGEST - 1:
        here, best, chosen = table[curve[at]], 1.2, -1
        for ahead in (1.2, 2.6):
            x, y = int(here.x + ahead * ux + 0.5), int(here.y + ahead * uy + 0.5)
            if chosen >= 0 or not (0 < x < width - 1 and 0 < y < height - 1):
                break
            for row in range(y - 1, y + 2):
                for column in range(x - 1, x + 2):
                    e = index[row, column]
                    if e >= 0 and not chained[e] and table[e].cos2 * here.cos2 + table[e].sin2 * here.sin2 > BEND:
                        dx, dy = table[e].x - here.x, table[e].y - here.y
                        along = dx * ux + dy * uy
                        if along > 0.2 and abs(dx * uy - dy * ux) + 0.15 * along < best:
                            best, chosen = abs(dx * uy - dy * ux) + 0.15 * along, e
        if chosen < 0:
            break
        sine = here.cos2 * table[chosen].sin2 - here.sin2 * table[chosen].cos2
        turn = sine * (0.5 + sine * sine / 10)  # half its arcsine
        cosine = 1 - turn * turn / 2
        ux, uy = ux * cosine - uy * turn, ux * turn + uy * cosine
        chained[chosen], curve[at + way], headings[at + way] = True, chosen, headings[at] + turn
        at += way
    return at


@inner
def _arcs_of_curve(edgels: Edgels, curve: np.ndarray, headings: np.ndarray, work: Work, arcs: np.ndarray) -> int:
    """Try each stretch that turns far enough one way, the widest turns first. Returns how many arcs that wrote."""
    count = 0
    for turn in (SEED_TURNS[1], SEED_TURNS[0]):
        for sense in (1.0, -1.0):
            start, furthest = 0, sense * headings[0]
            for end in range(len(curve)):
                heading = sense * headings[end]
                if heading < furthest - SLACK or heading < sense * headings[start] + 0.03 or work.taken[curve[end]]:
                    start, furthest = end, heading
                furthest = max(furthest, heading)
                if heading - sense * headings[start] > turn and end - start >= FEWEST and count < len(arcs):
                    count += _grow(edgels, curve[start : end + 1], work, arcs[count])
                    start = (2 * start + end) // 3
    return count


@inner
def _grow(edgels: Edgels, seed: np.ndarray, work: Work, arc: Any) -> bool:
    """Fit an ellipse to a seed, and then to all that lies along it. Returns whether it is an arc."""
    size = len(seed)
    if _fit(edgels.table, seed, work.sums, arc) > NEAR[-1] / 2:
        return False
    for near in NEAR:
        before, size = size, _gather(edgels, arc, near, work)
        if size < max(FEWEST, 0.6 * before) or _fit(edgels.table, work.members[:size], work.sums, arc) > near / 2:
            return False
    if arc.share < LEAST_SHARE:
        return False
    sectors, strength, taken, x, y = 0, 0.0, 0, 0.0, 0.0
    for e in work.members[:size]:
        edgel = edgels.table[e]
        dx, dy = edgel.x - arc.x, edgel.y - arc.y
        u, v = dx * math.cos(arc.angle) + dy * math.sin(arc.angle), dy * math.cos(arc.angle) - dx * math.sin(arc.angle)
        sectors |= 1 << int((math.atan2(v / arc.minor, u / arc.major) / math.pi + 1) * (SECTORS / 2 - 1e-9))
        strength, taken, x, y = strength + edgel.strength, taken + work.taken[e], x + u / arc.major, y + v / arc.minor
    shown = 0
    for sector in range(SECTORS):
        shown += sectors >> sector & 1
    if shown < LEAST_TURN * SECTORS or taken > 0.7 * size:
        return False
    for e in work.members[:size]:
        work.taken[e] = True
    arc.strength, arc.middle = strength / size, math.atan2(y, x)
    return True


@inner
def _gather(edgels: Edgels, arc: Any, near: float, work: Work) -> int:
    """List the edgels along an ellipse, and set its share. Returns how many there are."""
    table, index = edgels.table, edgels.at
    height, width = index.shape
    samples = min(int(math.pi * (arc.major + arc.minor) / 1.3) + 6, LONGEST)
    axis, step = (
        complex(math.cos(arc.angle), math.sin(arc.angle)),
        complex(math.cos(2 * math.pi / samples), math.sin(2 * math.pi / samples)),
    )
    t, count, shown, length = 1 + 0j, 0, 0.0, 0.0
    for _ in range(samples):
        point = complex(arc.x, arc.y) + axis * complex(arc.major * t.real, arc.minor * t.imag)
        normal, t = axis * complex(arc.minor * t.real, arc.major * t.imag), t * step
        speed = math.sqrt(normal.real**2 + normal.imag**2)
        nx, ny, length = normal.real / speed, normal.imag / speed, length + speed
        best, chosen = near, -1
        for offset in (0.0, -1.0, 1.0):
            x, y = int(point.real + offset * nx + 0.5), int(point.imag + offset * ny + 0.5)
            e = index[y, x] if 0 <= x < width and 0 <= y < height else -1
            if e >= 0 and table[e].cos2 * (nx * nx - ny * ny) + table[e].sin2 * 2 * nx * ny > ALONG:
                apart = abs((table[e].x - point.real) * nx + (table[e].y - point.imag) * ny)
                if apart < best:
                    best, chosen = apart, e
        if chosen >= 0:
            work.members[count], count, shown = chosen, count + 1, shown + speed
    arc.share = shown / length
    return count


@inner
def _fit(table: np.ndarray, members: np.ndarray, sums: np.ndarray, arc: Any) -> float:
    """Fit an ellipse to edgels. Returns their root mean square distance from it, infinite if they make none.

    About their mean, the conic is x² + y² + p (x² - y²) + 2 q x y + d x + e y + f = 0, which is linear in the five
    unknowns and does not depend on the picture's axes.
    """
    mx, my = 0.0, 0.0
    for m in members:
        mx, my = mx + table[m].x / len(members), my + table[m].y / len(members)
    for i in range(5):
        for j in range(6):
            sums[i, j] = 0.0
    for m in members:
        x, y = table[m].x - mx, table[m].y - my
        row = x * x - y * y, 2 * x * y, x, y, 1.0, -(x * x + y * y)
        for i in range(5):
            for j in range(6):
                sums[i, j] += row[i] * row[j]
    for i in range(5):  # Gauss-Jordan: the matrix is positive definite
        pivot = 1 / (sums[i, i] + 1e-9)
        for j in range(6):
            sums[i, j] *= pivot
        for k in range(5):
            factor = sums[k, i] * (k != i)
            for j in range(6):
                sums[k, j] -= factor * sums[i, j]
    p, q, d, e, f = sums[0, 5], sums[1, 5], sums[2, 5], sums[3, 5], sums[4, 5]
    r = math.sqrt(p * p + q * q)  # the eigenvalues of the quadratic part are 1 - r and 1 + r
    if not (1 - r) / (1 + r) > FLATTEST**2:
        return np.inf
    cx, cy = (q * e - (1 - p) * d) / (2 * (1 - r * r)), (q * d - (1 + p) * e) / (2 * (1 - r * r))
    level = -(f + (d * cx + e * cy) / 2)
    if not level > SMALLEST**2 * (1 - r):
        return np.inf
    arc.x, arc.y, arc.angle = mx + cx, my + cy, math.atan2(-q, -p) / 2
    arc.major, arc.minor = math.sqrt(level / (1 - r)), math.sqrt(level / (1 + r))
    squares = 0.0
    for m in members:  # the conic's value over the size of its gradient
        x, y = table[m].x - arc.x, table[m].y - arc.y
        gx, gy = (1 + p) * x + q * y, q * x + (1 - p) * y
        squares += (gx * x + gy * y - level) ** 2 / (4 * (gx * gx + gy * gy) + 1e-9)
    return math.sqrt(squares / len(members)) if arc.major < len(members) * 2 else np.inf
