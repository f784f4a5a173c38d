"""Whether what a caller said of a cell is borne out by the parts that single views are sure of."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vdn.errors import VdnError
from vdn.pose.adjust import Adjusted, moved
from vdn.pose.focal import Misfit, misfit_of
from vdn.pose.surface import Surface
from vdn.score.compete import ACCEPTED, Verdict
from vdn.score.joint import Joint
from vdn.search.together import ACROSS, Found, Together

SURE = 3.0  # log odds
ENOUGH = 3  # parts that show a camera or a table to be misplaced
FEW = 0.25  # of them
IN_SIGHT = 0.3  # the most of a part's edges that may be outside a view or hidden in it
PLAINLY, ALIKE = np.log(3), np.log(1.1)  # a ratio of depths that no look-alike explains, and ratios that are one
MISFIT, CLEARLY = 0.06, 2.0  # ln of a focal length that is doubted, and its deviations, which are cautious here
SLIPS = np.log([10, 25.4, 100, 1000, 10_000])  # the ratios of units
MISSED, PARALLEL = 1.2, 0.05  # pixels by which lines of sight may miss each other; the sine under which they cannot


class Sight(NamedTuple):
    """The line from a camera to where it alone would put a part's centre, in the world."""

    eye: np.ndarray
    centre: np.ndarray
    pixel: float  # the length there of a pixel that the part is judged in


def doubts_about(together: Together, verdicts: list[Verdict[Joint]]) -> list[str]:
    """Lines for the user. What is plainly wrong raises an error."""
    for view in range(len(together.views)):
        _check_depth(together, view)
    pairs = list(itertools.combinations(range(len(together.views)), 2))
    sights = [_sights(together, found) for found in together.found if pairs and found.alone.log_odds > SURE]
    lines = [_askew(pair, sights) or _disagreeing(pair, together) for pair in pairs]
    return [line for line in (*lines, _off_table(together, verdicts)) if line]


def focal_doubts(fits: Sequence[Adjusted], focal: float) -> list[str]:
    """A wrong focal length moves every range by as much, and hardly lowers a score."""
    mean, deviation = misfit_of(fits, Misfit(0.0, 1.0))
    if abs(mean) < max(MISFIT, CLEARLY * deviation):
        return []
    return [
        f"the parts' perspective suggests a focal length of about {focal * np.exp(mean):.0f} pixels, not {focal:.0f}: "
        "if so, their ranges are off by as much. Check the calibration"
    ]


def _check_depth(together: Together, number: int) -> None:
    view, network = together.views[number], together.network
    if view.depth is None:
        return
    ratios = []
    for found in together.searches[number].verified:
        pose = moved(view.to_world(network.solids["diameter"][found.solid]), found.pose)
        if len(gaps := Surface(network, found.solid, pose, view).gaps(pose)):
            ratios.append(np.median(gaps))
    if ratios and min(map(abs, ratios)) > PLAINLY:
        ratio = np.median(ratios)
        if (abs(ratios - ratio) < ALIKE).sum() > 1 or abs(abs(ratio) - SLIPS).min() < ALIKE / 2:
            raise VdnError(
                f"the depth is {np.exp(ratio):.3g} times what the parts in the picture show: check its scale, which is "
                "in millimetres to a count, and the library's unit"
            )


def _sights(together: Together, found: Found) -> dict[int, Sight]:
    """By view, of those that show a part near where one view is sure of it."""
    sights, solid, diameter = {}, found.alone.solid, together.network.solids["diameter"][found.alone.solid]
    pose = moved(together.views[found.view].to_world(diameter), found.alone.pose)
    for number, (view, seen) in enumerate(zip(together.views, found.joints[0].seen, strict=True)):
        if seen is None:
            continue
        start = moved(view.place_for(diameter), pose)
        own = found.alone if number == found.view else together.judge.examine(seen.level, solid, start, ACROSS)
        if own.log_odds > ACCEPTED:
            to_world, pixel = view.to_world(diameter), own.pixel * own.pose[2, 3] / view.full.pixels.camera.fx
            sights[number] = Sight(*(diameter * x for x in (to_world[:, 3], moved(to_world, own.pose)[:, 3], pixel)))
    return sights


def _askew(pair: tuple[int, int], sights: list[dict[int, Sight]]) -> str | None:
    """A rig that is off by a few millimetres still finds its parts, but its lines of sight to them do not meet."""
    gaps = []
    for a, b in ((own[pair[0]], own[pair[1]]) for own in sights if set(pair) <= set(own)):
        across = np.cross(*((s.centre - s.eye) / np.linalg.norm(s.centre - s.eye) for s in (a, b)))
        if (sine := np.linalg.norm(across)) > PARALLEL:
            gaps.append(abs(across @ (a.centre - b.centre)) / sine / max(a.pixel, b.pixel))
    if len(gaps) < ENOUGH or np.quantile(gaps, FEW) < MISSED:
        return None
    return (
        f"views {pair[0] + 1} and {pair[1] + 1} disagree: their lines of sight to the parts miss each other by "
        f"about {np.median(gaps):.1f} pixels, and the poses are off by as much. Find the cameras' places again"
    )


def _disagreeing(pair: tuple[int, int], together: Together) -> str | None:
    """A part that one view is sure of should show in the other where their places put it."""
    shown = []
    for found in (found for found in together.found if found.view in pair and found.alone.log_odds > SURE):
        other = max(found.joints, key=lambda joint: joint.log_odds).seen[sum(pair) - found.view]
        if other and other.measure("outside") + other.measure("behind") < IN_SIGHT:
            shown.append(other.log_odds > ACCEPTED)
    if len(shown) < ENOUGH or np.mean(shown) >= FEW:
        return None
    return (
        f"views {pair[0] + 1} and {pair[1] + 1} disagree: of {len(shown)} parts that one is sure of, the other "
        f"shows {sum(shown)} in place. Check the cameras' places, and that nothing moved between the pictures"
    )


def _off_table(together: Together, verdicts: list[Verdict[Joint]]) -> str | None:
    resting = [verdict.winner.resting for verdict in verdicts if verdict.winner.log_odds > ACCEPTED]
    if together.table is None or len(resting) < ENOUGH or any(resting):
        return None
    return f"none of {len(resting)} parts rests on the table: check its plane, the camera's place and their unit"
