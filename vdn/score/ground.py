"""The ground that a picture's parts stand on, inferred from the likely ones.

Few wrong poses happen to rest on the plane that other parts share, and no solid sinks into it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vdn.network.rests import Rests
from vdn.pose.resting import further, nearest_rests

TILT, RANGE = np.radians(3), 0.025  # standard deviations of a refined pose at rest; the second is a share
EXACT = 0.25  # of those, for a part that is true to its CAD
MOST_WITNESSES, MOST_RESTS, MOST_PLANES = 12, 24, 16
USUAL = 0.1  # the power of a stable pose's chance, by which it ranks planes that are shared alike
TWO = 1.6  # what two witnesses add up to, though neither rests exactly
FAINT = 0.02  # and what is no witness at all
GRAZING = 0.1  # the sine of the lowest angle that a ground is seen from
UPRIGHT = 0.99  # cosine with its axis, at which a round part tells a plane: on its side it could lie on any


class Ground(NamedTuple):
    """A pose, and the plane that the most other objects rest on. All are zero if there are none."""

    log_witnesses: float  # ln(1 + the other objects, each by its chance)
    log_resting: float  # the same for those that rest there
    log_agreeing: float  # and for those, however unlikely: parts that are packed each show little
    log_tilt: float  # from the nearest stable pose
    nearer: float  # than where it would rest; as a signed log
    resting: float
    exactly_resting: float
    usually_resting: float  # in a pose that the part often takes
    sunk: float


NO_GROUND = Ground(*[0.0] * len(Ground._fields))


class Standing(NamedTuple):
    """Objects in one camera's frame."""

    solids: np.ndarray
    poses: np.ndarray
    boxes: np.ndarray  # left, top, right and bottom
    chances: np.ndarray  # that each is there


class Grounds:
    def __init__(self, rests: Rests, witnesses: Standing) -> None:
        """The planes that one of the `witnesses` could rest on, those that more of them share first."""
        self.rests, self.witnesses = rests, Standing(*(column[:MOST_WITNESSES] for column in witnesses))
        planes = np.concatenate([np.empty((0, 4)), *map(self._planes_under, *self.witnesses[:2], strict=True)])
        planes = self._averaged(planes)
        nearest, *offsets = self._offsets(self.witnesses, planes)
        resting = _closeness(*offsets) * self.witnesses.chances[:, None]
        best = np.argsort(-(resting * nearest["chance"] ** USUAL).sum(axis=0), kind="stable")[:MOST_PLANES]
        self.planes, self.resting = planes[best], resting[:, best]  # the second is by witness and plane

    def agreed(self) -> np.ndarray | None:
        """The likeliest plane that two witnesses share, if any."""
        return next(iter(self.planes[self.resting.sum(axis=0) > TWO]), None)

    def under(self, some: Standing) -> Sequence[Ground]:
        """A witness says nothing of the poses in its own place, which may be its rivals."""
        if not len(self.planes):
            return [NO_GROUND] * len(some.solids)
        apart = ~(
            _middles_within(some.boxes, self.witnesses.boxes) | _middles_within(self.witnesses.boxes, some.boxes).T
        )
        (nearest, tilt, off), shared = self._offsets(some, self.planes), apart @ self.resting
        best = np.arange(len(shared)), (shared * (1 + _closeness(tilt, off))).argmax(axis=1)
        nearest, tilt, off, shared = nearest[best], tilt[best], off[best], shared[best]
        measures = (
            np.log1p(apart @ self.witnesses.chances),
            np.log1p(shared),
            np.log1p((apart @ (self.resting > self.witnesses.chances[:, None] / 2).astype(int))[best]),
            np.log1p(tilt / EXACT),
            np.arcsinh(off.clip(-20, 20) / EXACT),
            _closeness(tilt, off),
            _closeness(tilt / EXACT, off / EXACT),
            _closeness(tilt, off) * np.sqrt(nearest["chance"]),
            np.log1p((-nearest["lowest"] / some.poses[:, 2, 3] / RANGE).clip(0, 20)),
        )
        return list(map(Ground._make, (np.transpose(measures) * (shared > FAINT)[:, None]).tolist()))

    def _planes_under(self, solid: int, pose: np.ndarray) -> np.ndarray:
        rests, spin = self.rests.rows[slice(*self.rests.start[solid : solid + 2])][:MOST_RESTS], self.rests.spins[solid]
        normals = rests["up"] @ pose[:, :3].T
        eye = rests["height"] - normals @ pose[:, 3]
        seen = (eye > GRAZING * pose[2, 3]) & (abs(rests["up"] @ spin) >= UPRIGHT * spin.any())
        return np.column_stack([normals, eye * self.rests.diameters[solid]])[seen]

    def _averaged(self, planes: np.ndarray) -> np.ndarray:
        """Each plane as the mean of those that the witnesses on it have."""
        (solids, poses, _, chances), (nearest, *offsets) = self.witnesses, self._offsets(self.witnesses, planes)
        weights, ups = _closeness(*offsets) * chances[:, None], nearest["up"] @ poses[:, :, :3].mT
        normals = (weights[..., None] * ups).sum(axis=0)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        eyes = (nearest["height"] - poses[:, :, 3] @ normals.T) * self.rests.diameters[solids, None]
        return np.column_stack([normals, (weights * eyes).sum(axis=0) / weights.sum(axis=0)])

    def _offsets(self, some: Standing, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By object and plane: the nearest rest, and the standard deviations of tilt and of range from it."""
        nearest = nearest_rests(self.rests, some.solids, some.poses, planes)
        eyes = planes[:, 3] / self.rests.diameters[some.solids, None]
        return nearest, nearest["tilt"] / TILT, (further(nearest, eyes) - 1) / RANGE


def _closeness(tilt: np.ndarray, off: np.ndarray) -> np.ndarray:
    return np.exp(-(tilt**2 + off**2) / 2)


def _middles_within(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    middles = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    return ((others[:, :2] < middles) & (middles < others[:, 2:])).all(axis=2)
