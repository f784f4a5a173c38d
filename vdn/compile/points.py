"""The points by which a view is tested and aligned: a few on its edges, spread over it."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.picture.edgels import Edgels

STRONG = 4.0  # grey levels a pixel, of an edge that is worth a point
CREASE = 0.56  # the weight of an edge within the outline, which the light may not show, against one on it
TURN = 0.006  # squared diameters that a turn of 45 degrees is worth, between two points
OCCLUDING = 8.0  # pixels of depth across an edge, at which it lies on the nearer surface
STEADY, AHEAD = 0.7, 2.7  # cosine of the doubled angle between an edgel and one about so many pixels along
BORDER = 5  # pixels

_CHOICE = np.dtype([("edgel", np.int64), ("weight", float), ("depth", float), ("gap", float)])


@kernel
def spread_points(
    edgels: Edgels, depth: np.ndarray, corners: np.ndarray, side: int, size: int, points: np.ndarray
) -> np.ndarray:
    """In each square view of a sheet, take edgels one by one, each as far as can be from those before it.

    `size` is the pixels to a diameter, and `depth` is from the solid's centre. Returns the weighted length of each
    view's edges, in diameters.
    """
    table, room, lengths = edgels.table, np.empty(side * side, _CHOICE), np.zeros(len(points))
    for view in range(len(points)):
        left, top = corners[view, 0], corners[view, 1]
        choices = room[: _list_choices(edgels, depth, left, top, side, size, room)]
        for choice in choices:
            lengths[view] += choice.weight / size
        for point in points[view, : points.shape[1] if len(choices) else 0]:
            best = choices[0]
            for choice in choices:
                best = choice if choice.gap * choice.weight > best.gap * best.weight else best
            edgel = table[best.edgel]
            point.x, point.y = (edgel.x - left - (side - 1) / 2) / size, (edgel.y - top - (side - 1) / 2) / size
            point.z, point.normal = best.depth, math.atan2(edgel.sin2, edgel.cos2) / 2
            for choice in choices:
                other = table[choice.edgel]
                turned = 1 - other.cos2 * edgel.cos2 - other.sin2 * edgel.sin2
                apart = ((other.x - edgel.x) ** 2 + (other.y - edgel.y) ** 2) / size**2
                choice.gap = min(choice.gap, apart + TURN * turned)
    return lengths


@inner
def _list_choices(
    edgels: Edgels, depth: np.ndarray, left: int, top: int, side: int, size: int, choices: np.ndarray
) -> int:
    count = 0
    for y in range(top + BORDER, top + side - BORDER):
        for x in range(left + BORDER, left + side - BORDER):
            e = edgels.at[y, x]
            if e < 0 or edgels.table[e].strength < STRONG or not _is_steady(edgels, e):
                continue
            near, far, choice = np.inf, -np.inf, choices[count]
            for row in range(y - 1, y + 2):
                for column in range(x - 1, x + 2):
                    near, far = min(near, depth[row, column]), max(far, depth[row, column])
            choice.edgel, choice.weight = e, 1.0 if far == np.inf else CREASE
            choice.depth = near if far - near > OCCLUDING / size else depth[y, x]
            choice.gap = edgels.table[e].strength  # further than any two points, so that the strongest comes first
            count += near < np.inf
    return count


@inner
def _is_steady(edgels: Edgels, e: int) -> bool:
    """Whether an edgel's edge goes on both ways, so that it is no corner."""
    here, ways = edgels.table[e], 0
    turn = math.atan2(here.sin2, here.cos2) / 2
    nx, ny = math.cos(turn), math.sin(turn)
    for along in (-AHEAD, AHEAD):
        goes_on, x, y = False, int(here.x - along * ny + 0.5), int(here.y + along * nx + 0.5)
        for row in range(y - 1, y + 2):
            for o in edgels.at[row, x - 1 : x + 2]:
                goes_on |= o >= 0 and edgels.table[o].cos2 * here.cos2 + edgels.table[o].sin2 * here.sin2 > STEADY
        ways += goes_on
    return ways == 2
