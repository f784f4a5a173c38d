"""`Library.refine` and `Library.verify`: questions about a pose that the caller already has."""

import numpy as np

from vdn.api.find import new_search
from vdn.camera import Camera
from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.pose.geometry import NEAREST, size_in_pixels
from vdn.pose.nearness import poses_agree
from vdn.pose.pieces import covers
from vdn.pose.transform import Pose
from vdn.report.detections import Reporter
from vdn.report.results import Detection, Inspection
from vdn.score.compete import Verdict
from vdn.score.hypothesis import Hypothesis
from vdn.search.control import Search
from vdn.search.options import Options
from vdn.search.seeds import Seed, centred, pulled_in, uncentred

AROUND = 0.6  # of its size in the picture: how far around a part the search looks
IN_PLACE = 0.12  # and how far its corners may be from where they are expected
OVERLAP = 0.5  # of the smaller of two outlines, that puts them in one place
DECIDED = 0.9  # probability
MOST_OUTSIDE, MOST_STRAYS, MOST_SUPPORT = 0.3, 0.2, 0.3  # the measures of a place that can be called empty


def refine(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> Detection:
    search, seed = _search_around(network, picture, camera, model, pose)
    found = pulled_in(search.judge, search.view, seed)
    alone = Verdict([found], 1 / (1 + np.exp([-found.log_odds])))
    return Reporter(search.judge, search.view, search.options, pose.R).winner(alone)


def verify(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> Inspection:
    search, seed = _search_around(network, picture, camera, model, pose)
    judge, view, start = search.judge, search.view, centred(network, seed.solid, pose)
    pinhole, reporter = view.full.pixels.camera, Reporter(judge, view, search.options, pose.R)
    reach = IN_PLACE * size_in_pixels(start, pinhole)

    def in_place(found: Hypothesis) -> bool:
        return found.solid == seed.solid and poses_agree(network.shapes, seed.solid, found.pose, start, pinhole, reach)

    def is_there(found: Hypothesis) -> bool:
        low, high = np.reshape(expected.box, (2, 2))
        grid = np.stack(np.meshgrid(*np.linspace(low - (high - low) / 2, high + (high - low) / 2, 40).T), axis=2)
        a, b = (covers(network.shapes, h.solid, h.pose, pinhole, grid.reshape(-1, 2)) for h in (found, expected))
        return (a & b).sum() > OVERLAP * max(min(a.sum(), b.sum()), 1)

    moved = pulled_in(judge, view, seed)
    seed = Seed(seed.solid, uncentred(network, moved) if in_place(moved) else pose, reach=1)
    expected = pulled_in(judge, view, seed)
    there = [verdict for verdict in search.run([seed]).verdicts if is_there(verdict.winner)]
    best = max(there, key=lambda verdict: verdict.probabilities.sum(), default=None)
    found, edges = reporter.winner(best) if best else None, reporter.edges(expected)
    chances = list(zip(*best, strict=True)) if best else []
    right, other = (sum(p for h, p in chances if in_place(h) == kind) for kind in (True, False))
    if right >= DECIDED:
        return Inspection("right", f"{model} is in place", found, edges)
    if other >= DECIDED and found:
        reason = f"{found.model} is there" + " in another pose" * (found.model == model)
        return Inspection("other", reason, found, edges)
    if expected.measure("outside") > MOST_OUTSIDE or not edges:
        return Inspection("undecided", "too much of the place is outside the picture", found, edges)
    if right + other > 1 - DECIDED:
        reason = f"the chance of {model} is {right:.2f}, and of another part {other:.2f}"
        return Inspection("undecided", reason, found, edges)
    if expected.measure("salient_strays") > MOST_STRAYS or expected.measure("strong") > MOST_SUPPORT:
        return Inspection("undecided", "there are edges, but of no part in the library", None, edges)
    return Inspection("nothing", f"the edges of {model} are missing, and no other part is there", None, edges)


def _search_around(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> tuple[Search, Seed]:
    """A search that keeps its work near a pose, and that pose as its seed."""
    number = network.solid_number(model)
    if centred(network, number, pose)[2, 3] <= NEAREST:
        raise VdnError(
            f"the pose puts {model} behind the camera or against it: is it model to camera, in the library's unit?"
        )
    corners = camera.project(pose.apply(network.solid(number).vertices))
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    options = Options(region=(*(low - AROUND * size.max()), *(size + 2 * AROUND * size.max())))
    return new_search(network, picture, camera, options), Seed(number, pose)
