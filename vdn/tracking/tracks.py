"""A part's identity and motion. Poses are the kernels', in the camera's frame; pixels are the full picture's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from vdn.camera.intrinsics import Pinhole
from vdn.pose.geometry import NEAREST
from vdn.score.hypothesis import Hypothesis
from vdn.tracking.watch import Thumbnail

CONTINUES = 3.0  # the most log odds that a part brings along from the frame before
MEMORY = 100  # frames for which a lost part keeps its identity
COASTS = 5  # frames for which a lost part is taken to keep turning, and to keep its velocity in range
GATE = 60.0, 0.6, 4.0  # from its path at which a part is still itself: pixels, a share of its size, pixels a lost frame
WIDEST_GATE = 25  # frames, after which the gate grows no more


@dataclass(eq=False)
class Track:
    id: int
    seen: Hypothesis  # as it was last reported, in that frame's pose
    looks: Thumbnail  # of that frame
    usual: float = 0.0  # the log odds that it has had of late, alone and without segments
    earned: float = 0.0  # the best that a search gave it on one frame's evidence
    ceiling: float = 1.0  # its score in the last search, which alone weighs its rivals
    missed: int = 0  # frames since it was seen
    turn: np.ndarray = field(default_factory=lambda: np.zeros(3))  # in a frame: a rotation vector about its centre
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @property
    def prior(self) -> float:
        """The log odds that a pose gains by lying where it is expected. A doubtful part is not made sure by lasting."""
        return min(self.earned, CONTINUES) / (1 + self.missed)

    @property
    def expected(self) -> np.ndarray:
        """Its pose in the next frame, at a steady velocity."""
        (R, t), steps = (self.seen.pose[:, :3], self.seen.pose[:, 3]), self.missed + 1
        # One picture tells range and tilt poorly, so their changes hold only for a while.
        nearing, coasted = self.shift[2] / t[2], min(steps, COASTS)
        centre = (t + steps * (self.shift - t * nearing)) * math.exp(coasted * nearing)
        return np.concatenate([cv2.Rodrigues(coasted * self.turn)[0] @ R, centre[:, None]], axis=1)

    def move_to(self, found: Hypothesis, looks: Thumbnail) -> None:
        """`found` must be in the one of its symmetric poses that is nearest to the expected."""
        before, steps = self.seen.pose, self.missed + 1
        self.turn = cv2.Rodrigues(found.pose[:, :3] @ before[:, :3].T)[0].ravel() / steps * (steps <= COASTS)
        self.shift = (found.pose[:, 3] - before[:, 3]) / steps
        self.seen, self.looks, self.missed = found, looks, 0

    def note_search(self, log_odds: float, score: float) -> None:
        """Before it is moved."""
        self.earned, self.ceiling = max(self.earned, log_odds - self.prior), score

    def is_gone(self, camera: Pinhole, shape: tuple[int, ...]) -> bool:
        """Whether it was lost long ago, or on its way out of a picture of this shape."""
        expected = self.expected
        inside = (np.clip(place := position(expected[:, 3], camera), 0, (shape[1], shape[0])) == place).all()
        return self.missed > MEMORY or expected[2, 3] <= NEAREST or (0 < self.missed <= COASTS and not inside)


def position(point: np.ndarray, camera: Pinhole) -> np.ndarray:
    return point[:2] / point[2] * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def identified(tracks: Sequence[Track], parts: Sequence[Hypothesis], camera: Pinhole) -> dict[Hypothesis, Track]:
    """The track that each part continues, if any. The nearest pairs are joined first."""
    pairs = [
        (distance, i, j)
        for i, found in enumerate(parts)
        for j, track in enumerate(tracks)
        if found.solid == track.seen.solid and (distance := _distance(track, found, camera)) < math.inf
    ]
    joined: dict[Hypothesis, Track] = {}
    for _, i, j in sorted(pairs):
        if parts[i] not in joined and tracks[j] not in joined.values():
            joined[parts[i]] = tracks[j]
    return joined


def _distance(track: Track, found: Hypothesis, camera: Pinhole) -> float:
    """In pixels. A hidden part may have stopped anywhere on its way."""
    last, expected, here = (position(pose[:, 3], camera) for pose in (track.seen.pose, track.expected, found.pose))
    way, size = expected - last, camera.fx / track.seen.pose[2, 3]
    off_path = np.linalg.norm(last + np.clip((here - last) @ way / (way @ way + 1e-9), 0, 1) * way - here)
    if off_path > GATE[0] + GATE[1] * size + GATE[2] * min(track.missed, WIDEST_GATE):
        return math.inf
    return float(off_path + np.linalg.norm(here - expected)) / 2
