"""Straight segments, grown along edgels from the strongest down.

Growth ignores polarity, so an edge stays whole where the print on it, or the background behind it, changes.
"""

import bisect
import math
from typing import Any

import numpy as np

from polyhedra.jit import inlined, kernel
from vdn.picture.edgels import Edgels

SHORTEST = 6.0  # pixels
STRAY = 1.0  # pixels from the line so far
TURN = math.cos(2 * math.radians(28))  # of an edgel against the line, as a doubled angle
GAP = 3  # missing edgels that end a segment
FADE = 0.25  # of its mean strength: a segment does not run on into anything fainter
FEWEST, FILLED = 5, 0.55  # edgels of a segment, in all and to a pixel of its length
CHANCE_RUN = 6.0  # pixels over which noise lines up at unit strength: a faint segment must be that much longer
FAINTEST_SEED = 0.9  # grey levels a pixel: most edgels are fainter, and are noise
SEED_HOLD = 12.0  # weight of the seed's own orientation, which holds the slope until a few edgels are in

FREE, TRIED, TAKEN = range(3)

# Its ends, the mean gradient in grey levels a pixel, and a sharpness of at most 1.
TRACED = np.dtype([(name, float) for name in ("x0", "y0", "x1", "y1", "strength", "sharpness")])


def lines_of(traced: np.ndarray) -> np.ndarray:
    """The ends (n, 4) of traced segments."""
    return np.column_stack([traced[name] for name in ("x0", "y0", "x1", "y1")])


def trace_segments(edgels: Edgels) -> np.ndarray:
    """The `TRACED` segments among a picture's edgels."""
    segments = np.empty(len(edgels.used) // FEWEST + 1, TRACED)
    strengths = edgels.table["strength"]
    seeds = edgels.used[: bisect.bisect(edgels.used, False, key=lambda e: strengths[e] < FAINTEST_SEED)]
    return segments[: _trace(edgels.table, edgels.at, seeds, segments)].copy()


@kernel
def _trace(edgels: np.ndarray, index: np.ndarray, seeds: np.ndarray, segments: np.ndarray) -> int:
    state = np.zeros(len(edgels), np.uint8)
    members = np.empty(max(index.shape) + 1, np.int32)
    cells = index.reshape(-1)
    count = 0
    for seed in seeds:
        if state[seed] != FREE:
            continue
        size = _grow(edgels, cells, index.shape[1], state, seed, members)
        kept = size >= FEWEST and _fit(edgels, members, size, segments[count])
        for k in range(size):
            state[members[k]] = TAKEN if kept else TRIED
        count += kept
    return count


@inlined
def _along_and_across(edgel: Any, steep: bool) -> tuple[float, float]:
    return (edgel.y, edgel.x) if steep else (edgel.x, edgel.y)


@inlined
def _grow(edgels: np.ndarray, cells: np.ndarray, width: int, state: np.ndarray, seed: int, members: np.ndarray) -> int:
    """March both ways from a seed along the major axis u, refitting v = v0 + slope * u at each edgel taken."""
    height = len(cells) // width
    steep = edgels[seed].cos2 > 0
    u_stride, v_stride, u_size, v_size = (width, 1, height, width) if steep else (1, width, width, height)
    sign = -1.0 if steep else 1.0
    u0, v0 = _along_and_across(edgels[seed], steep)
    slope = -edgels[seed].sin2 / (1 + abs(edgels[seed].cos2))
    n, su, sv = 1.0, 0.0, 0.0
    suu, suv = SEED_HOLD, SEED_HOLD * slope
    offset, strength = 0.0, float(edgels[seed].strength)
    members[0] = seed
    size, step, start = 1, 0, int(u0 + 0.5)
    gap_ahead, gap_behind = 0, 0
    while min(gap_ahead, gap_behind) <= min(GAP, size - 1):  # most seeds are noise, and find no neighbour
        step = -step if step > 0 else 1 - step
        if (gap_ahead if step > 0 else gap_behind) > GAP:
            continue
        u = start + step
        v = v0 + offset + slope * (u - u0)
        taken = -1
        if 0 <= u < u_size and 0 <= v < v_size - 1:
            norm = 1 + slope * slope
            nearest = STRAY * STRAY * norm
            for row in range(int(v), int(v) + 2):
                e = cells[u * u_stride + row * v_stride]
                if e < 0 or state[e] == TAKEN or edgels[e].strength * n < FADE * strength:
                    continue
                eu, ev = _along_and_across(edgels[e], steep)
                stray = (ev - v0 - offset - slope * (eu - u0)) ** 2
                aligned = sign * edgels[e].cos2 * (slope * slope - 1) - 2 * slope * edgels[e].sin2 > TURN * norm
                if aligned and stray < nearest:
                    taken, nearest = e, stray
        if step > 0:
            gap_ahead = gap_ahead + 1 if taken < 0 else 0
        else:
            gap_behind = gap_behind + 1 if taken < 0 else 0
        if taken >= 0:
            members[size] = taken
            size, strength = size + 1, strength + edgels[taken].strength
            eu, ev = _along_and_across(edgels[taken], steep)
            du, dv = eu - u0, ev - v0
            n, su, sv, suu, suv = n + 1, su + du, sv + dv, suu + du * du, suv + du * dv
            slope = (suv * n - su * sv) / (suu * n - su * su)
            offset = (sv - slope * su) / n
    return size


@inlined
def _fit(edgels: np.ndarray, members: np.ndarray, size: int, segment: Any) -> bool:
    """Write the least-squares segment through the members, and say whether it stands out from noise."""
    x, y, strength, sharpness = 0.0, 0.0, 0.0, 0.0
    for k in range(size):
        e = members[k]
        x, y = x + edgels[e].x, y + edgels[e].y
        strength, sharpness = strength + edgels[e].strength, sharpness + edgels[e].sharpness
    x, y, strength, sharpness = x / size, y / size, strength / size, sharpness / size
    a, b = 0.0, 0.0
    for k in range(size):
        dx, dy = edgels[members[k]].x - x, edgels[members[k]].y - y
        a, b = a + dx * dx - dy * dy, b + 2 * dx * dy
    angle = 0.5 * math.atan2(b, a)
    ux, uy = math.cos(angle), math.sin(angle)
    low, high = 0.0, 0.0
    for k in range(size):
        along = (edgels[members[k]].x - x) * ux + (edgels[members[k]].y - y) * uy
        low, high = min(low, along), max(high, along)
    segment.x0, segment.y0, segment.x1, segment.y1 = x + low * ux, y + low * uy, x + high * ux, y + high * uy
    segment.strength, segment.sharpness = strength, sharpness
    return high - low >= SHORTEST + CHANCE_RUN / strength and size > FILLED * (high - low)
