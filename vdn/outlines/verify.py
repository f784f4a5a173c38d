"""Verification: the share of an outline's perimeter that segments of the picture account for."""

import math

import numpy as np

from polyhedra.jit import kernel
from vdn.group.plane import norm
from vdn.outlines.align import DIRECTION, LENGTH, START, offset, refit

_ROUNDS = 3  # of matching segments and refitting; the first is twice as tolerant
_WHOLE = 0.9  # a share of the perimeter that fixes the pose even if all of it is parallel


@kernel
def verify(
    edges: np.ndarray,
    points: np.ndarray,
    segments: np.ndarray,
    r: complex,
    t: complex,
    errors: tuple[float, float],
    explained: np.ndarray,
) -> tuple[float, complex, complex]:
    """Refine one outline's placement on some segments, and return the share seen and the placement.

    Row k of `explained` gets the stretch of segment `segments[k]` that lies on the outline, in pixels from its start.
    `errors` are those of a position and of an angle.
    """
    error, angle_error = errors
    centre, radius, perimeter = edges[0, START], 0.0, 0.0
    for e in range(len(edges)):
        radius = max(radius, norm(edges[e, START] - centre))
        perimeter += edges[e, LENGTH].real
    pixels = int(perimeter) + 1
    seen = np.empty(pixels, np.int64)  # the last round in which each pixel of the perimeter had a segment on it
    for pixel in range(pixels):
        seen[pixel] = -1
    sides, on = np.empty(len(segments), np.int64), np.empty(len(segments), np.int64)
    covered, total, doubled = 0, 0.0, 0j
    for round_ in range(_ROUNDS):
        gate, count = error if round_ else 2 * error, 0
        covered, total, doubled = 0, 0.0, 0j
        for k in range(len(segments)):
            side = 2 * segments[k]
            p, q = r * points[side] + t, r * points[side + 1] + t
            length, walked = norm(q - p), 0.0
            explained[k, 0], explained[k, 1] = length, 0.0
            if norm(p - centre) > radius + length + gate:
                continue
            longest = 0.8 * length  # only a segment that lies on one edge moves the outline
            on[count] = -1
            for e in range(len(edges)):
                a, b, span = offset(edges, e, p), offset(edges, e, q), edges[e, LENGTH].real
                walked += span
                if abs(b.imag - a.imag) > length * math.sin(angle_error):
                    continue
                low, high = max(min(a.real, b.real), 0.0), min(max(a.real, b.real), span)
                u, v = (low - a.real) / (b.real - a.real), (high - a.real) / (b.real - a.real)
                if high - low < 1 or max(abs(a.imag + u * (b - a).imag), abs(a.imag + v * (b - a).imag)) > gate:
                    continue
                explained[k, 0] = min(explained[k, 0], min(u, v) * length)
                explained[k, 1] = max(explained[k, 1], max(u, v) * length)
                begin = walked - span  # blur shortens a segment at each end, by less than the error
                for pixel in range(int(begin + max(low - error, 0.0)), int(begin + min(high + error, span))):
                    covered += seen[pixel] != round_
                    seen[pixel] = round_
                total, doubled = total + high - low, doubled + (high - low) * edges[e, DIRECTION] * edges[e, DIRECTION]
                if high - low > longest:
                    longest, sides[count], on[count] = high - low, side, e
            count += on[count] >= 0
        if count < 2 or covered < 0.2 * pixels:
            break
        if round_ < _ROUNDS - 1:
            r, t = refit(edges, points, sides, on, count, r, t)
    share = covered / max(int(perimeter), 1)
    across = 0.5 * (total - norm(doubled))  # the length seen across the commonest direction
    return share if across >= 1 or share >= _WHOLE else 0.0, r, t
