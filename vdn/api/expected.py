"""A pose that the caller already has: `Library.refine`, and the search around it that `Library.verify` makes."""

from typing import NamedTuple

import numpy as np

from vdn.api.find import new_search
from vdn.camera import Camera
from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.picture.view import View
from vdn.pose.geometry import NEAREST, size_in_pixels
from vdn.pose.nearness import poses_agree
from vdn.pose.pieces import covers
from vdn.pose.transform import Pose
from vdn.report.detections import Reporter
from vdn.report.results import Detection, EdgeEvidence
from vdn.report.symmetry import nearest_symmetry, spin_of
from vdn.score.compete import Verdict
from vdn.score.hypothesis import Hypothesis
from vdn.search.control import Search
from vdn.search.options import Options
from vdn.search.seeds import Seed, centred, pulled_in, uncentred

AROUND = 0.6  # of its size in the picture: how far around a part the search looks
IN_PLACE = 0.12  # and how far its corners may be from where they are expected
OVERLAP = 0.5  # of the smaller of two outlines, that puts them in one place
LEAST_RIVAL = 0.02  # probability


class Surroundings(NamedTuple):
    """What a search finds in a part's place."""

    view: View
    found: Detection | None  # the likeliest part there
    edges: tuple[EdgeEvidence, ...]  # of the expected one
    right: float  # the chance that it is there, in about its pose
    other: float  # and that another part is, or this one in another pose
    hints: list[np.ndarray]  # the poses near its own that were found
    rivals: list[Hypothesis]  # the others, best first


def refine(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> Detection:
    search, seed = _search_around(network, picture, camera, model, pose)
    found = pulled_in(search.judge, search.view, seed)
    alone = Verdict([found], 1 / (1 + np.exp([-found.log_odds])))
    return Reporter(search.judge, search.view, search.options, pose.R).winner(alone)


def surroundings(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> Surroundings:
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
    seed = Seed(seed.solid, uncentred(network, moved.solid, moved.pose) if in_place(moved) else pose, reach=1)
    expected = pulled_in(judge, view, seed)
    there = [verdict for verdict in search.run([seed]).verdicts if is_there(verdict.winner)]
    best = max(there, key=lambda verdict: verdict.probabilities.sum(), default=None)
    found, edges = reporter.winner(best) if best else None, reporter.edges(expected)
    chances = list(zip(*best, strict=True)) if best else []
    right, other = (sum(p for h, p in chances if in_place(h) == kind) for kind in (True, False))
    hints = [_nearest(network, h, pose) for h in [moved, *(h for h, _ in chances[:1])] if in_place(h)]
    rivals = [h for h, p in chances if p > LEAST_RIVAL and not in_place(h)]
    return Surroundings(view, found, edges, right, other, hints, rivals)


def centred_in_front(network: Frozen, solid: int, pose: Pose) -> np.ndarray:
    """A caller's pose as the kernels take it, if a camera could see the part there."""
    if (result := centred(network, solid, pose))[2, 3] <= NEAREST:
        raise VdnError(
            f"the pose puts {network.solid(solid).name} behind the camera or against it: is it model to camera, in the "
            "library's unit?"
        )
    return result


def _nearest(network: Frozen, found: Hypothesis, pose: Pose) -> np.ndarray:
    """A hypothesis's pose, under the symmetry that brings it nearest to the caller's."""
    solid, R = network.solid(found.solid), found.pose[:, :3]
    return np.c_[R @ nearest_symmetry(R, solid.symmetries, spin_of(solid), pose.R)[:3, :3], found.pose[:, 3]]


def _search_around(network: Frozen, picture: np.ndarray, camera: Camera, model: str, pose: Pose) -> tuple[Search, Seed]:
    """A search that keeps its work near a pose, and that pose as its seed."""
    number = network.solid_number(model)
    centred_in_front(network, number, pose)
    corners = camera.project(pose.apply(network.solid(number).vertices))
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    options = Options(region=(*(low - AROUND * size.max()), *(size + 2 * AROUND * size.max())))
    return new_search(network, picture, camera, options), Seed(number, pose)
