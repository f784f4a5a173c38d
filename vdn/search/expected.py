"""`Library.refine` and `Library.verify`: questions about a pose that the caller already has."""

import numpy as np

from vdn.camera import Camera
from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.pose.transform import Pose
from vdn.report.results import Detection, Inspection
from vdn.search.find import prepared, result_of
from vdn.search.level import Level
from vdn.search.options import Options
from vdn.search.report import Reporter
from vdn.verify.compete import Hypothesis
from vdn.verify.context import covers
from vdn.verify.evidence import MEASURES
from vdn.verify.nearness import poses_agree
from vdn.verify.solve import NEAREST

SCHEDULES = ([3, 2], [6, 4, 3, 2], [12, 9, 6, 4, 3, 2], [20, 16, 12, 9, 6, 4, 3, 2])  # pixels searched at each step
IN_PLACE = 0.12  # of its size in the picture: how far a part's corners may be from where they are expected
DECIDED = 0.9


def refine(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> Detection:
    solid, start, options = _expected(network, camera, model, pose)
    _, levels = prepared(network, picture, camera, options)
    best = _refined(network, levels, solid, start)
    return Reporter(network, camera, levels, {}).detection(
        levels[-1].polish(network, best), 1 / (1 + np.exp(-best.log_odds))
    )


def verify(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> Inspection:
    solid, start, options = _expected(network, camera, model, pose)
    search, levels = prepared(network, picture, camera, options)
    full, reporter = levels[-1], Reporter(network, camera, levels, search.searched)
    reach = IN_PLACE * full.camera[0] / start[2, 3]

    def in_place(found: Hypothesis) -> bool:
        return found.solid == solid and poses_agree(network.shapes, solid, found.pose, start, full.camera, reach)

    def overlap(found: Hypothesis) -> float:
        """The share of the smaller of its outline and the expected one that they have in common."""
        x, y, width, height = np.add(expected.box, (0, 0, -expected.box[0], -expected.box[1]))
        pixels = (
            np.mgrid[x - width / 2 : x + 1.5 * width : 40j, y - height / 2 : y + 1.5 * height : 40j]
            .reshape(2, -1)
            .T.copy()
        )
        a, b = (covers(network.shapes, h.solid, h.pose, full.camera, pixels) for h in (found, expected))
        return (a & b).sum() / max(min(a.sum(), b.sum()), 1)

    expected = _refined(network, levels, solid, start)
    if not in_place(expected):
        expected = _level_for(levels, start).examine(network, solid, start, np.array([1]))[0]
    search.hypotheses.append(expected)
    there = [verdict for verdict in search.run(levels) if overlap(verdict.contenders[0]) > 0.5]
    best = max(there, key=lambda verdict: verdict.probabilities.sum(), default=None)
    found = next(iter(result_of(search, [best] if best else [], reporter).detections), None)
    chances = list(zip(best.contenders, best.probabilities, strict=True)) if best else []
    right, other = (sum(p for h, p in chances if in_place(h) == kind) for kind in (True, False))
    measured, edges = dict(zip(MEASURES, expected.measured, strict=False)), reporter.edges(expected)
    if right >= DECIDED:
        return Inspection("right", f"{model} is in place", found, edges)
    if other >= DECIDED and found:
        return Inspection(
            "other", f"{found.model} is there" + " in another pose" * (found.model == model), found, edges
        )
    if measured["outside"] > 0.3 or not edges:
        return Inspection("undecided", "too much of the place is outside the picture", found, edges)
    if right + other > 1 - DECIDED:
        return Inspection(
            "undecided", f"the chance of {model} is {right:.2f}, and of another part {other:.2f}", found, edges
        )
    if measured["salient_strays"] > 0.2 or measured["strong"] > 0.3:
        return Inspection("undecided", "there are edges, but of no part in the library", None, edges)
    return Inspection("nothing", f"the edges of {model} are missing, and no other part is there", None, edges)


def _expected(network: Frozen, camera: Camera, model: str, pose: Pose) -> tuple[int, np.ndarray, Options]:
    """The model's number, its pose as the kernels take it, and options that keep the work near it."""
    number = network.solid_number(model)
    solid = network.model(number).solid
    start = np.c_[pose.R, pose.apply(solid.centre) / solid.diameter]
    if start[2, 3] <= NEAREST:
        raise VdnError(
            f"the pose puts {model} behind the camera or against it: is it model to camera, in the library's unit?"
        )
    corners = camera.project(pose.apply(solid.vertices))
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    return number, start, Options(min_score=0, region=(*(low - 0.6 * size.max()), *(size + 1.2 * size.max())))


def _level_for(levels: list[Level], pose: np.ndarray) -> Level:
    """The coarsest level on which the object is still well over a hundred pixels across."""
    return next((level for level in levels if level.camera[0] / pose[2, 3] > 120), levels[-1])


def _refined(network: Frozen, levels: list[Level], solid: int, start: np.ndarray) -> Hypothesis:
    """A wide search can be drawn to a neighbour's edges, and a narrow one can fall short: try both, and judge."""
    level = _level_for(levels, start)
    tries = [level.examine(network, solid, start, np.array(reaches))[0] for reaches in SCHEDULES]
    tries = [
        level.examine(network, solid, found.pose, np.array([4, 3, 2]))[0] for found in tries
    ]  # other edges may show now
    return max(tries, key=lambda found: found.log_odds)
