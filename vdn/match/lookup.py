"""From a related pair to the views that it could be part of: look up its class, then test the rest of each view."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inlined, lean
from vdn.camera.intrinsics import Pinhole
from vdn.match.aim import Aim, aim_at, aimed, unaimed
from vdn.match.figure import quick_angle
from vdn.network.appearance import POINTS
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
    norm,
    relate,
)
from vdn.picture.field import DIRECTIONS, FULL, PITCH, Fields

# A view laid on the picture, for one pair and one entry of the index. In a camera aimed at the pair, the view is turned
# and scaled by `turned`. Its centre shows at `centre`, and `fit` is how well its other points lie on the picture's edges.
OVERLAY = np.dtype(
    [("pair", np.int32), ("entry", np.int32), ("fit", np.float32), ("centre", np.complex64), ("turned", np.complex64)]
)

KEPT = 8  # views of one pair
SMALLEST, LARGEST = 36.0, 900.0  # pixels to a diameter
LARGE = 210.0  # and from which a view is tested on the coarser field
STAGES, LEAST = (6, 12, 24, POINTS), (0.1, 0.16, 0.2, 0.23)  # after so many points, the least mean fit that goes on
UNSEEN = 0.25  # the fit of a point outside the picture
FREE = 0.4  # that of a point on the pair itself, which is no evidence
TELLING = 600.0  # pixels of edges: a view with fewer fits more easily by chance
PRIOR_GAIN = 0.02  # fit that each factor of e in a node's prior is worth
CIRCLE, TURNS = 0.9, 24  # roundness from which an arc's axis says little, and the turns that are then tried


class Views(NamedTuple):
    """The arrays of a library that a look-up reads."""

    start: np.ndarray  # as in `Index`
    features: np.ndarray
    entries: np.ndarray
    viewpoints: np.ndarray  # as in `Appearance`
    points: np.ndarray


class Found(NamedTuple):
    """Room for what look-ups find."""

    overlays: np.ndarray  # `KEPT` for each pair
    passed: np.ndarray  # the entries of one look-up
    counts: np.ndarray  # of the entries that were read in classes, and of those that were then tested


def look_up(
    views: Views, fields: Fields, elements: np.ndarray, camera: Pinhole, pairs: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """The best `OVERLAY`s of each pair (m, 2) of elements, and how many entries were read and tested for them."""
    found = Found(np.zeros(KEPT * len(pairs), OVERLAY), np.empty(len(views.entries) + 1, np.int32), np.zeros(2, int))
    _look_up(views, fields, elements, camera, pairs, found)
    found.overlays["pair"] = np.arange(len(found.overlays)) // KEPT
    return found.overlays.compress(found.overlays["fit"] > 0), *found.counts.tolist()


@lean
def _look_up(
    views: Views, fields: Fields, elements: np.ndarray, camera: Pinhole, pairs: np.ndarray, found: Found
) -> None:
    for p in range(len(pairs)):
        first, second = elements[pairs[p, 0]], elements[pairs[p, 1]]
        aim = aim_at((first.centre + second.centre) / 2, camera)
        a, b = aimed(first, aim), aimed(second, aim)
        related = alone(a) if pairs[p, 0] == pairs[p, 1] else relate(a, b)
        orders = 0 if related.relation == UNRELATED else 2 if related.relation in (PARALLELS, TWO_ARCS) else 1
        turns = 1 if related.relation != ARC else TURNS if a.roundness > CIRCLE else 2
        for order in range(orders):
            related = relate(b, a) if order else related
            passed = found.passed[: _within_tolerance(views, related, found)]
            found.counts[1] += turns * len(passed)
            for turn in range(turns):
                unit = related.unit * complex(
                    math.cos(2 * math.pi * turn / turns), math.sin(2 * math.pi * turn / turns)
                )
                _test(views, fields, aim, related.origin, unit, passed, found.overlays[KEPT * p : KEPT * (p + 1)])


@inlined
def _within_tolerance(views: Views, related: Related, found: Found) -> int:
    """List the entries whose features are near a pair's. They lie in two runs of two classes."""
    f0, f1, f2, f3 = in_steps(related, 0), in_steps(related, 1), in_steps(related, 2), in_steps(related, 3)
    features, count = views.features, 0
    for first in (f0 - STEPS, f0 + STEPS):
        low = class_of(related.relation, first, f1 - STEPS)
        found.counts[0] += views.start[low + 2] - views.start[low]
        for e in range(np.uint64(views.start[low]), np.uint64(views.start[low + 2])):
            d0, d1, d2, d3 = features[0, e] - f0, features[1, e] - f1, features[2, e] - f2, features[3, e] - f3
            found.passed[np.uint64(count)] = e
            count += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 <= STEPS * STEPS
    return count


@inlined
def _test(
    views: Views, fields: Fields, aim: Aim, origin: complex, unit: complex, passed: np.ndarray, best: np.ndarray
) -> None:
    """Lay each entry's view on the picture, and keep in `best`, in order, those whose points fit it best."""
    for e in passed:
        entry = views.entries[e]
        turned = unit * entry.inverse
        size = norm(turned)
        if not SMALLEST < size < LARGEST:
            continue
        centre = aim.place + unaimed(origin - turned * entry.origin, aim)
        field, pitch = (fields.coarse, 2 * PITCH) if size > LARGE else (fields.fine, PITCH)
        axes = (
            (centre + 0.5 + 0.5j) * (1 / pitch),
            unaimed(turned, aim) * (1 / pitch),
            unaimed(1j * turned, aim) * (1 / pitch),
        )
        total = _fit(field, views.points[entry.viewpoint], axes, quick_angle(turned.real, turned.imag))
        if total <= 0:
            continue
        telling = math.sqrt(min(size * views.viewpoints[entry.viewpoint].length / TELLING, 1.0))
        fit, at = (total - FREE * entry.own) / POINTS * telling + PRIOR_GAIN * entry.log_weight, len(best)
        while at and best[at - 1].fit < fit:
            if at < len(best):
                best[at] = best[at - 1]
            at -= 1
        if at < len(best):
            _write(best[at], e, fit, centre, turned)


@inlined
def _write(overlay: Any, entry: int, fit: float, centre: complex, turned: complex) -> None:
    overlay.entry, overlay.fit, overlay.centre, overlay.turned = entry, fit, centre, turned


@inlined
def _fit(field: np.ndarray, points: np.ndarray, axes: tuple[complex, complex, complex], turn: float) -> float:
    """The sum of the field over a view's points, or 0 once it falls short. (x, y) lies in cell axes · (1, x, y)."""
    height, width, _ = field.shape
    flat, F32 = field.reshape(-1), np.float32
    x0, y0, xx, yx, xy, yy = (
        F32(axes[0].real),
        F32(axes[0].imag),
        F32(axes[1].real),
        F32(axes[1].imag),
        F32(axes[2].real),
        F32(axes[2].imag),
    )
    turned, total, done = F32(turn * DIRECTIONS / math.pi + 2 * DIRECTIONS + 0.5), 0, 0
    for stage in range(len(STAGES)):
        for point in points[done : STAGES[stage]]:
            x, y = x0 + xx * point.x + xy * point.y, y0 + yx * point.x + yy * point.y
            if 0 <= x < width and 0 <= y < height:
                direction = int(point.normal * F32(DIRECTIONS / math.pi) + turned) & (DIRECTIONS - 1)
                total += flat[np.uint64((int(y) * width + int(x)) * DIRECTIONS + direction)]
            else:
                total += int(UNSEEN * FULL)
        done = STAGES[stage]
        if total < LEAST[stage] * FULL * done:
            return 0.0
    return total / FULL
