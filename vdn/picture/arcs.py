"""Arcs of ellipses, whole or partial: what rims look like.

Edgels are chained into curves. Each stretch of a curve that keeps turning one way seeds an ellipse, which then takes
in whatever other edgels lie along it, across any gaps.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inner, lean
from vdn.picture.edgels import Edgels
from vdn.picture.ellipse import UNKNOWNS, Ellipse, gather, stepped, through
from vdn.support.least_squares import Equations, new_equations

# An `Ellipse`, the share of its length that edgels show, and their mean strength.
ARC = np.dtype(
    [("centre", complex), ("axis", complex), *((name, float) for name in ("roundness", "share", "strength"))]
)

FAINTEST = 1.0  # grey levels a pixel, of an edgel that starts a curve
BEND = math.cos(math.radians(2 * 28))  # between neighbours on a curve, as a doubled angle
AHEAD, ASIDE = (1.2, 2.6), 1.2  # pixels to the next edgel of a curve, and then across a gap; and off its course
SEED_TURNS = math.radians(160), math.radians(90), math.radians(50)  # of the stretches that seed ellipses
SLACK, STRAIGHT = math.radians(16), 0.03  # radians by which noise turns a curve back, and that are no turn at all
FEWEST, FEWEST_SHALLOW = 10, 22  # edgels of a seed, and of one that takes the least turn
SMALLEST, FLATTEST = 3.0, 0.16  # pixels of the major semi-axis; and roundness
WIDE, NEAR, MOST_STEPS = 1.8, 0.9, 9  # pixels to the edgels that an ellipse grows by and that it is judged by
GROWING = 1.06  # times its edgels, that an ellipse must gain in a step to take another
LEAST_SHARE, MOST_ERROR, MOST_TAKEN = 0.36, 0.42, 0.7  # of an arc; pixels; and the share of its edgels that others have
LONGEST = 4096  # edgels of a curve or an ellipse


class Work(NamedTuple):
    curve: np.ndarray  # edgels, either way from the middle
    headings: np.ndarray  # radians, which do not wrap
    members: np.ndarray  # of the present ellipse
    equations: Equations
    chained: np.ndarray  # by edgel: it lies on a curve
    taken: np.ndarray  # and on an arc


def find_arcs(edgels: Edgels) -> np.ndarray:
    """The `ARC`s among a picture's edgels."""
    curve, headings, members = np.empty(2 * LONGEST, np.int32), np.empty(2 * LONGEST), np.empty(LONGEST, np.int32)
    work = Work(curve, headings, members, new_equations(UNKNOWNS), *np.zeros((2, len(edgels.table)), bool))
    arcs = np.empty(len(edgels.used) + 1, ARC)  # each takes an edgel that no other has
    arcs = arcs[: _find(edgels, work, arcs)].copy()
    arcs["centre"] += complex(*edgels.origin)
    return arcs


@lean
def _find(edgels: Edgels, work: Work, arcs: np.ndarray) -> int:
    count, table, curve, headings = 0, edgels.table, work.curve, work.headings
    for seed in edgels.used:
        if work.chained[seed] or table[seed].strength < FAINTEST:
            continue
        work.chained[seed], curve[LONGEST] = True, seed
        headings[LONGEST] = math.atan2(table[seed].sin2, table[seed].cos2) / 2 + math.pi / 2
        first, last = (
            _follow(edgels, work.chained, -1, curve, headings),
            _follow(edgels, work.chained, 1, curve, headings),
        )
        if last - first >= FEWEST:
            count += _arcs_of_curve(edgels, curve[first : last + 1], headings[first : last + 1], work, arcs[count:])
    return count


@inner
def _follow(edgels: Edgels, chained: np.ndarray, way: int, curve: np.ndarray, headings: np.ndarray) -> int:
    """Chain edgels one way from the middle of `curve`, and return the last place filled."""
    table, index, at = edgels.table, edgels.at, LONGEST
    height, width = index.shape
    ux, uy = way * math.cos(headings[at]), way * math.sin(headings[at])
    while 0 < at < 2 * LONGEST - 1:
        here, best, chosen = table[curve[at]], ASIDE, -1
        for ahead in AHEAD:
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
    for turn in SEED_TURNS:
        shallow = turn == SEED_TURNS[-1]  # too little to tell an ellipse's shape, so it starts as a circle
        for sense in (1.0, -1.0):
            start, furthest = 0, sense * headings[0]
            for end in range(len(curve)):
                heading = sense * headings[end]
                if heading < furthest - SLACK or heading < sense * headings[start] + STRAIGHT or work.taken[curve[end]]:
                    start, furthest = end, heading
                furthest = max(furthest, heading)
                if heading - sense * headings[start] > turn and end - start >= (FEWEST_SHALLOW if shallow else FEWEST):
                    first = through(edgels.table, curve[start : end + 1], shallow, work.equations)
                    count += _grow(edgels, first, (end - start) // 2, work, arcs[count])
                    start = (2 * start + end) // 3
    return count


@inner
def _grow(edgels: Edgels, ellipse: Ellipse, fewest: int, work: Work, arc: Any) -> bool:
    """Fit an ellipse to all that lies along it, again and again while it grows. Returns whether it is a new arc."""
    for step in range(MOST_STEPS):
        if not (ellipse.roundness > FLATTEST and SMALLEST < abs(ellipse.axis) < 5 * fewest):
            return False
        shown = gather(edgels, ellipse, WIDE, work.members, work.equations)
        if shown.count < 0.8 * fewest:
            return False
        ellipse = stepped(ellipse, work.equations)
        if step > 1 and shown.count < GROWING * fewest:
            break
        fewest = shown.count
    if shown.share < LEAST_SHARE or not (ellipse.roundness > FLATTEST and abs(ellipse.axis) > SMALLEST):
        return False
    shown, strength, taken = gather(edgels, ellipse, NEAR, work.members, work.equations), 0.0, 0
    for e in work.members[: shown.count]:
        strength, taken = strength + edgels.table[e].strength / shown.count, taken + work.taken[e]
    share = min(shown.share, shown.turn)
    if share < LEAST_SHARE or shown.error > MOST_ERROR or taken > MOST_TAKEN * shown.count or shown.count < FEWEST:
        return False
    for e in work.members[: shown.count]:
        work.taken[e] = True
    arc.centre, arc.axis, arc.roundness = ellipse
    arc.share, arc.strength = share, strength
    return True
