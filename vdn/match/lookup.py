"""From a related pair to the views that it could be part of: look up its class, then test the rest of each view."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, lean
from vdn.camera.intrinsics import Pinhole
from vdn.match.aim import aim_at, aimed
from vdn.match.overlay import OVERLAY, Batch, Frame, Views, keep_best, new_batch
from vdn.network.relations import (
    ARC,
    PARALLELS,
    STEPS,
    TWO_ARCS,
    UNRELATED,
    Related,
    alone,
    class_of,
    in_steps,
    relate,
)
from vdn.picture.field import Fields

KEPT = 12  # views of one pair
CIRCLE, TURNS = 0.9, 24  # roundness from which an arc's axis says little, and the turns that are then tried


class Found(NamedTuple):
    """Room for what look-ups find."""

    overlays: np.ndarray  # `KEPT` for each pair
    near: np.ndarray  # for the entries of a run, whether each is within tolerance
    passed: np.ndarray  # those that are, in one look-up
    counts: np.ndarray  # of the entries that were read in classes, and of those that were then tested
    batch: Batch


def look_up(
    views: Views, fields: Fields, elements: np.ndarray, camera: Pinhole, pairs: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """The best `OVERLAY`s of each pair (m, 2) of elements, and how many entries were read and tested for them."""
    room = len(views.entries) + 8
    overlays = np.zeros(KEPT * len(pairs), OVERLAY)
    found = Found(overlays, np.empty(room, np.uint8), np.empty(room, np.int32), np.zeros(2, int), new_batch())
    _look_up(views, fields, elements, camera, pairs, found)
    found.overlays["pair"] = np.arange(len(found.overlays)) // KEPT
    read, tested = found.counts.tolist()
    return overlays.compress(overlays["fit"] > 0), read, tested


@lean
def _look_up(
    views: Views, fields: Fields, elements: np.ndarray, camera: Pinhole, pairs: np.ndarray, found: Found
) -> None:
    for p in range(len(pairs)):
        first, second = elements[pairs[p, 0]], elements[pairs[p, 1]]
        best = found.overlays[KEPT * p : KEPT * (p + 1)]
        aim = aim_at((first.centre + second.centre) / 2, camera)
        a, b = aimed(first, aim), aimed(second, aim)
        related = alone(a) if pairs[p, 0] == pairs[p, 1] else relate(a, b)
        orders = 0 if related.relation == UNRELATED else 2 if _has_no_first(related.relation) else 1
        turns = 1 if related.relation != ARC else TURNS if a.roundness > CIRCLE else 2
        for order in range(orders):
            related = relate(b, a) if order else related
            passed = found.passed[: within_tolerance(views, related, found)]
            found.counts[1] += turns * len(passed)
            for turn in range(turns):
                unit = related.unit * complex(
                    math.cos(2 * math.pi * turn / turns), math.sin(2 * math.pi * turn / turns)
                )
                keep_best(views, fields, Frame(aim, related.origin, unit), passed, found.batch, best)


@inlined
def _has_no_first(relation: int) -> bool:
    """Whether a view may have filed its two elements in either order."""
    return (relation == PARALLELS) | (relation == TWO_ARCS)


@inlined
def within_tolerance(views: Views, related: Related, found: Found) -> int:
    """List the entries whose features are near a pair's. They lie in four classes, each sorted by its first feature."""
    f0, f1, f2, f3 = in_steps(related, 0), in_steps(related, 1), in_steps(related, 2), in_steps(related, 3)
    count, near, I16 = 0, found.near, np.int16
    for quarter in range(4):
        number = class_of(related.relation, f0 + (quarter & 2) * STEPS - STEPS, f1 - STEPS) + (quarter & 1)
        start = _first_from(views.features[0], views.start[number], views.start[number + 1], f0 - STEPS)
        stop = _first_from(views.features[0], start, views.start[number + 1], f0 + STEPS + 1)
        g0, g1, g2, g3 = (
            views.features[0, start:],
            views.features[1, start:],
            views.features[2, start:],
            views.features[3, start:],
        )
        found.counts[0] += stop - start
        for i in range(stop - start):  # in vector registers; a difference of over 64 steps would overflow when squared
            d0, d1 = I16(g0[i] - f0), I16(g1[i] - f1)
            d2, d3 = min(I16(abs(I16(g2[i] - f2))), I16(64)), min(I16(abs(I16(g3[i] - f3))), I16(64))
            near[i] = I16(d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3) <= I16(STEPS * STEPS)
        for i in range(stop - start):
            found.passed[np.uint64(count)] = start + i
            count += near[i]
    return count


@inlined
def _first_from(values: np.ndarray, low: int, high: int, least: int) -> int:
    """Bisect a sorted run."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < least else (low, middle)
    return low
