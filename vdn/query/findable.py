"""How well a part can be found, measured by matching pictures of it with the whole library.

The pictures are clean and show one part each, so a real scene does no better.
"""

import bisect
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from polyhedra.render import Painter
from polyhedra.resting import resting_poses
from vdn.compile.appearance import zoom_of
from vdn.pose.transform import Pose
from vdn.query.portrait import DISTANCE, portrait
from vdn.report.results import Detection
from vdn.search.options import Options
from vdn.support.threads import Threads
lazy from vdn.api.library import Library

VIEWS, DROPS, SHRUNK = 32, 12, 10  # pictures: from all round, of the part at rest, and at each smaller size
PIXELS = 150  # across, in the first two sets; more for a slender part
SMALLER = 0.27, 0.33, 0.4, 0.47, 0.57, 0.67, 0.83  # shares of that size
STEEPEST = np.radians(45)  # from the vertical, for a camera over a part at rest
TURN, SHIFT = np.radians(10), (0.1, 0.1, 0.6)  # errors of a right pose; in diameters along x, y and z
FAINT = 0.1  # a lower score is a miss
GOLDEN = np.pi * (3 - np.sqrt(5))  # a turn that never repeats

type Outcome = Literal["found", "unsure", "wrong pose", "wrong part", "missed"]


class Trial(NamedTuple):
    direction: np.ndarray
    """(3,) from the part's centre towards the eye, in its own frame."""
    outcome: Outcome
    """It is "unsure" with a score under the default `min_score`, when nothing would be reported."""
    rival: str | None
    """Another part that it was taken for, or that shared its score."""


class Findability(NamedTuple):
    views: float
    """The share of all directions from which it is found."""
    resting: float
    """The chance that it is found from above, once it has been dropped on a table."""
    pixels: int | None
    """The fewest across its diameter at which nine in ten of those views still serve. None if none does."""
    measured_at: int
    """Pixels across its diameter, for `views` and `resting`."""
    hard: list[Trial]
    """The pictures of both sets in which it was not found."""


def findability(library: Library, name: str) -> Findability:
    """Match some seventy pictures of one part.

    >>> vdn.query.findability(library, "tee").views > 0.5
    True
    """
    solid = library.frozen.solid(library.frozen.solid_number(name))
    painter, threads, full = Painter(solid), Threads(), 10 * round(PIXELS * zoom_of(solid) / 10)

    def trials(rotations: list[np.ndarray], pixels: int) -> list[Trial]:
        def trial(R: np.ndarray) -> Trial:
            found = library.match(
                *portrait(painter, R, pixels), min_score=FAINT, max_detections=1, threads=1
            ).detections
            return Trial(-R[2], *_judged(library, name, R, found))

        return threads.map(trial, rotations)

    rotations = _facing(_spiral(VIEWS, np.pi))
    around, at_rest = trials(rotations, full), trials(_facing(_over_resting_poses(library, name)), full)
    good = [R for R, trial in zip(rotations, around, strict=True) if trial.outcome == "found"]
    good = [good[i] for i in np.linspace(0, len(good) - 1, min(SHRUNK, len(good))).astype(int)]
    sizes, pixels = [5 * round(share * full / 5) for share in SMALLER], None
    if good:
        pixels = [*sizes, full][bisect.bisect_left(sizes, True, key=lambda size: _share(trials(good, size)) >= 0.9)]
    hard = [trial for trial in around + at_rest if trial.outcome != "found"]
    return Findability(_share(around), _share(at_rest), pixels, full, hard)


def _share(trials: list[Trial]) -> float:
    return sum(trial.outcome == "found" for trial in trials) / len(trials)


def _judged(library: Library, name: str, R: np.ndarray, found: list[Detection]) -> tuple[Outcome, str | None]:
    if not found:
        return "missed", None
    best, solid = found[0], library.solids[name]
    if best.score < Options.min_score:
        contenders = [best.model, *(rival.model for rival in best.rivals[:1])]
        return "unsure", next((model for model in contenders if model != name), None)
    if best.model != name:
        return "wrong part", best.model
    pose = best.nearest(Pose(R, np.zeros(3)))
    shift = pose.apply(solid.centre) / solid.diameter - (0, 0, DISTANCE)
    right = Rotation.from_matrix(pose.R @ R.T).magnitude() < TURN and (abs(shift) < SHIFT).all()
    return "found" if right else "wrong pose", None


def _spiral(count: int, widest: float) -> np.ndarray:
    """Directions (count, 3), spread evenly within an angle of z."""
    z, turns = 1 - (1 - np.cos(widest)) * (np.arange(count) + 0.5) / count, GOLDEN * (np.arange(count) + 0.5)
    return np.c_[np.sqrt(1 - z * z) * np.cos(turns), np.sqrt(1 - z * z) * np.sin(turns), z]


def _over_resting_poses(library: Library, name: str) -> np.ndarray:
    """Directions to cameras over a table. A pose gets as many as its probability is worth."""
    poses = resting_poses(library.solids[name])
    chosen = np.searchsorted(np.cumsum([pose.probability for pose in poses]), (np.arange(DROPS) + 0.5) / DROPS)
    cameras = np.random.default_rng(0).permutation(_spiral(DROPS, STEEPEST))  # so that each pose has steep and slanting
    return np.array([_z_onto(poses[i].up).apply(camera) for i, camera in zip(chosen, cameras, strict=True)])


def _facing(directions: np.ndarray) -> list[np.ndarray]:
    """For each direction to the eye, a rotation from the part's frame to a camera's. Each is rolled differently."""
    rolls = Rotation.from_rotvec(np.outer(np.arange(len(directions)) + 0.5, (0, 0, GOLDEN)))
    return [(rolls[i] * _z_onto(-direction).inv()).as_matrix() for i, direction in enumerate(directions)]


def _z_onto(direction: np.ndarray) -> Rotation:
    return Rotation.align_vectors([direction], [(0, 0, 1)])[0]
