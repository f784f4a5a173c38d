"""Poses that come from outside the matcher: from a caller, another view or an earlier frame."""

from typing import NamedTuple

import numpy as np

from vdn.network.arrays import Frozen
from vdn.picture.view import View
from vdn.pose.transform import Pose
from vdn.score.hypothesis import Hypothesis, Judge

# Pixels that each step of refinement searches. A seed starts at each of `STARTS` that its reach allows.
REACHES, STARTS = (20, 16, 12, 9, 6, 4, 3, 2, 1), (20, 12, 6, 3)
AGAIN = 4, 3, 2  # once it has moved, since other edges may show


class Seed(NamedTuple):
    solid: int
    pose: Pose  # model to world
    reach: int = REACHES[0]  # pixels by which it may be off. At one, it is judged where it is.
    sure: bool = False  # it is known to be there, so its edges are not searched again


def centred(network: Frozen, solid: int, pose: Pose) -> np.ndarray:
    """A pose as the kernels take it: of the solid moved to its centre, and scaled to a diameter of one."""
    return np.c_[pose.R, pose.apply(network.solids["centre"][solid]) / network.solids["diameter"][solid]]


def uncentred(network: Frozen, solid: int, pose: np.ndarray) -> Pose:
    """A kernel's pose as users take it: from the model's own frame, in the library's unit."""
    R, solids = pose[:, :3], network.solids
    return Pose(R, pose[:, 3] * solids["diameter"][solid] - R @ solids["centre"][solid])


def pulled_in(judge: Judge, view: View, seed: Seed) -> Hypothesis:
    """A wide search can be drawn to a neighbour's edges, and a narrow one can fall short: try both, and judge."""
    start = centred(judge.network, seed.solid, view.place @ seed.pose)
    level = view.level_for(start[2, 3])
    schedules = [REACHES[REACHES.index(widest) : -1] for widest in reversed(STARTS) if widest <= seed.reach]
    if not schedules:
        return judge.examine(level, seed.solid, start, (seed.reach,))
    moved = [judge.examine(level, seed.solid, start, reaches).pose for reaches in schedules]
    return max((judge.examine(level, seed.solid, pose, AGAIN) for pose in moved), key=lambda found: found.log_odds)
