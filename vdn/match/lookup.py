"""From a related pair to the views that it could be part of: look up its class, then test the rest of each view."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from polyhedra.jit import inlined, lean
from vdn.camera.intrinsics import Pinhole
from vdn.match.aim import Aim, aim_at, aimed, unaimed
from vdn.match.figure import quick_angle
from vdn.network.appearance import POINTS
from vdn.network.arrays import Frozen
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
# and scaled by `turned`. Its centre shows at `centre`, and `fit` is how well its other points lie on edges.
OVERLAY = np.dtype(
    [("pair", np.int32), ("entry", np.int32), ("fit", np.float32), ("centre", np.complex64), ("turned", np.complex64)]
)
# A point in four bytes, so that a view's first stage lies in one line of the cache. Half a turn of its normal is 256.
PROBE, UNIT = np.dtype([("x", np.int8), ("y", np.int8), ("normal", np.uint8), ("unused", np.uint8)]), 160

KEPT = 12  # views of one pair
SMALLEST, LARGEST = 36.0, 900.0  # pixels to a diameter
LARGE = 210.0  # and from which a view is tested on the coarser field
# After each stage's points, the least sum of fits that goes on. One on the pair itself is no evidence: it is `FREE`.
STAGES, LEAST, FREE = (8, 16, 32, POINTS), (0.85, 2.3, 5.3, 8.4), 0.2
UNSEEN = 0.25  # the fit of a point outside the picture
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
    probes: np.ndarray  # the points again, as `PROBE`s


def views_of(network: Frozen) -> Views:
    if network not in _VIEWS:
        points, index = network.solids["points"], network.index
        probes = np.zeros(points.shape, PROBE)
        probes["x"], probes["y"] = (np.rint(points[axis] * UNIT).clip(-127, 127) for axis in "xy")
        probes["normal"] = np.rint(points["normal"] / np.pi * 256).astype(int) % 256
        _VIEWS[network] = Views(
            index.start, index.features, index.entries, network.solids["viewpoints"], points, probes
        )
    return _VIEWS[network]


_VIEWS: WeakKeyDictionary[Frozen, Views] = WeakKeyDictionary()


class Found(NamedTuple):
    """Room for what look-ups find."""

    overlays: np.ndarray  # `KEPT` for each pair
    near: np.ndarray  # for the entries of a run, whether each is within tolerance
    passed: np.ndarray  # those that are, in one look-up
    counts: np.ndarray  # of the entries that were read in classes, and of those that were then tested


def look_up(
    views: Views, fields: Fields, elements: np.ndarray, camera: Pinhole, pairs: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """The best `OVERLAY`s of each pair (m, 2) of elements, and how many entries were read and tested for them."""
    room = len(views.entries) + 8
    overlays = np.zeros(KEPT * len(pairs), OVERLAY)
    found = Found(overlays, np.empty(room, np.uint8), np.empty(room, np.int32), np.zeros(2, int))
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
        aim = aim_at((first.centre + second.centre) / 2, camera)
        a, b = aimed(first, aim), aimed(second, aim)
        related = alone(a) if pairs[p, 0] == pairs[p, 1] else relate(a, b)
        orders = 0 if related.relation == UNRELATED else 2 if related.relation in (PARALLELS, TWO_ARCS) else 1
        turns = 1 if related.relation != ARC else TURNS if a.roundness > CIRCLE else 2
        for order in range(orders):
            related = relate(b, a) if order else related
            passed = found.passed[: within_tolerance(views, related, found)]
            found.counts[1] += turns * len(passed)
            for turn in range(turns):
                unit = related.unit * complex(
                    math.cos(2 * math.pi * turn / turns), math.sin(2 * math.pi * turn / turns)
                )
                _test(views, fields, aim, related.origin, unit, passed, found.overlays[KEPT * p : KEPT * (p + 1)])


@inlined
def within_tolerance(views: Views, related: Related, found: Found) -> int:
    """List the entries whose features are near a pair's. They lie in two runs of two classes."""
    f0, f1, f2, f3 = in_steps(related, 0), in_steps(related, 1), in_steps(related, 2), in_steps(related, 3)
    count, near, I16 = 0, found.near, np.int16
    for first in (f0 - STEPS, f0 + STEPS):
        low = class_of(related.relation, first, f1 - STEPS)
        start, stop = views.start[low], views.start[low + 2]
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
def _test(
    views: Views, fields: Fields, aim: Aim, origin: complex, unit: complex, passed: np.ndarray, best: np.ndarray
) -> None:
    """Lay each entry's view on the picture, and keep in `best`, in order, those whose points fit it best."""
    for e in passed:
        entry = views.entries[e]
        turned = unit * entry.inverse
        size, viewpoint = norm(turned), views.viewpoints[entry.viewpoint]
        if not SMALLEST < size < LARGEST:
            continue
        centre = aim.place + unaimed(origin - turned * entry.origin, aim)
        field, pitch = (fields.coarse, 2 * PITCH) if size > LARGE * viewpoint.zoom else (fields.fine, PITCH)
        axes = (
            (centre + 0.5 + 0.5j) * (1 / pitch),
            unaimed(turned, aim) * (1 / pitch),
            unaimed(1j * turned, aim) * (1 / pitch),
        )
        total = _fit(field, views.probes[entry.viewpoint], entry.own, axes, quick_angle(turned.real, turned.imag))
        if total <= 0:
            continue
        telling = math.sqrt(min(size * viewpoint.length / TELLING, 1.0))
        fit, at = total / POINTS * telling + PRIOR_GAIN * entry.log_weight, len(best)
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
def _fit(field: np.ndarray, probes: np.ndarray, own: int, axes: tuple[complex, complex, complex], turn: float) -> float:
    """The sum of the field over a view's points, or 0 once it falls short. (x, y) lies in cell axes · (1, x, y).

    The arithmetic is in 65,536ths of a cell, and has no branches.
    """
    height, width, _ = field.shape
    origin, right, down, flat = axes[0] * 65536, axes[1] * (65536 / UNIT), axes[2] * (65536 / UNIT), field.reshape(-1)
    x0, y0, xx, yx, xy, yy = (
        int(origin.real),
        int(origin.imag),
        int(right.real),
        int(right.imag),
        int(down.real),
        int(down.imag),
    )
    turned, total, done = int(turn / math.pi * 256 + 512 + 128 / DIRECTIONS), 0, 0
    for stage in range(len(STAGES)):
        for k in range(done, STAGES[stage]):
            probe = probes[np.uint64(k)]
            x, y = (x0 + xx * probe.x + xy * probe.y) >> 16, (y0 + yx * probe.x + yy * probe.y) >> 16
            inside = (np.uint64(x) < np.uint64(width)) & (np.uint64(y) < np.uint64(height))
            direction = ((probe.normal + turned) & 255) * DIRECTIONS >> 8
            says = int(flat[np.uint64(((y * width + x) * DIRECTIONS + direction) * inside)])
            says = says if inside else int(UNSEEN * FULL)
            total += int(FREE * FULL) if np.int64(own) >> k & 1 else says
        done = STAGES[stage]
        if total < LEAST[stage] * FULL:
            return 0.0
    return total / FULL
