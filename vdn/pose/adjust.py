"""The last fit of a pose: to the edges in every view and to any other terms, with the part's size among the unknowns.

No part is exactly its CAD. Each of its axes may be stretched a little, and what that leaves undecided, such as its
range in one picture, is in the covariance.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polyhedra.jit import brief, inner
from vdn.camera.intrinsics import Pinhole
from vdn.network.models import Shapes
from vdn.picture.pixels import Pixels
from vdn.pose.geometry import move
from vdn.pose.pieces import BEHIND, BEYOND
from vdn.pose.refine import DOUBT, MOST_MISFIT, edge_pieces, on_steps, outlier_at
from vdn.pose.spin import undo_spin
from vdn.pose.terms import ALL, FOCAL, POSE, add_hold, add_lines
from vdn.support.least_squares import Equations, add_equations, clear, new_equations, solve

type Term = Callable[[Equations, np.ndarray], None]  # adds its residuals at a pose whose columns are stretched
LEAST_UNTRUE = 1e-6
# A view's edges lose weight: its ln falls by CROWDED if all are crowded, and by FAINT if none is supported, but the
# first CLEAN of that is free. With these, the 95% region holds about 96% of the truths in generated cells.
CLEAN, CROWDED, FAINT = 1.4, 4.0, 4.0
HELD = 1e9  # the weight that keeps the focal length as it was given


class Sighting(NamedTuple):
    pixels: Pixels
    place: np.ndarray  # (3, 4) from the pose's frame to the camera's, in the part's diameters
    reach: int = 100  # pixels by which the pose may be off here, if that is less than elsewhere
    judged: np.ndarray | None = None  # its pieces as they were last judged: where others hide it, it is not fitted


class Focal(NamedTuple):
    """What the edges would make of ln(the focal length), if it were free. It is that of all the views together."""

    mean: float  # of its change
    variance: float
    sway: np.ndarray  # (6,) how the pose would follow it


class Adjusted(NamedTuple):
    pose: np.ndarray
    information: np.ndarray  # as `refine` gives it
    stretch: np.ndarray  # (3,) the share by which the part is longer than its CAD, along each of the model's axes
    stretch_deviation: np.ndarray
    focal: Focal

    @property
    def stretched(self) -> np.ndarray:
        """The pose, with the stretch in its columns."""
        return self.pose * np.append(1 + self.stretch, 1)

    def doubting_focal(self, deviation: float) -> np.ndarray:
        """The `information`, if ln(the focal length) has this standard deviation."""
        root = np.c_[np.linalg.inv(self.information).T, deviation * self.focal.sway]
        return triangular(np.linalg.inv(triangular(root)).T)

    def seen_from(self, place: np.ndarray) -> Adjusted:
        turn = np.kron(np.eye(2), place[:, :3])
        return self._replace(pose=moved(place, self.pose), information=triangular(turn @ self.information))


class Fit(NamedTuple):
    """Where the fit started, and where it is."""

    start: np.ndarray
    pose: np.ndarray
    stretch: np.ndarray
    stretched: np.ndarray


def adjust(
    shapes: Shapes,
    solid: int,
    pose: np.ndarray,
    sightings: Sequence[Sighting],
    reaches: Sequence[int],
    terms: Sequence[Term] = (),
    stretch: ArrayLike = (0, 0, 0),
) -> Adjusted:
    stretch = np.array(stretch, float)
    stretched = np.multiply(pose, np.append(1 + stretch, 1), order="C")  # each step brings it up to date
    fit = Fit(pose.copy(), pose.copy(), stretch, stretched)
    equations, own, untrue = new_equations(ALL), new_equations(ALL), sightings[0].pixels.noise.untrue
    pieces = [_in_sight(edge_pieces(shapes, solid, s.pixels, moved(s.place, pose)), s.judged) for s in sightings]
    trusts = [_trust(sighting.judged) for sighting in sightings]
    for reach in reaches:
        lines = [
            on_steps(p, s.pixels, moved(s.place, stretched), min(reach, s.reach))
            for p, s in zip(pieces, sightings, strict=True)
        ]
        for wider in (2, 1):
            for seen, trust, (pixels, place, *_) in zip(lines, trusts, sightings, strict=True):
                _measure(own, seen, pixels.camera, place, stretched, outlier_at(reach, wider))
                _add_view(equations, own, len(seen), trust)
            for term in terms:
                term(equations, stretched)
            root = _step(equations, shapes.spins[solid], fit, max(untrue, LEAST_UNTRUE))
    inverse = np.linalg.inv(np.tril(root))
    information = triangular(np.linalg.inv(triangular(inverse[:, :POSE].T)).T)  # whatever the stretch
    variance = 1 / max(root[FOCAL, FOCAL] ** 2 - HELD, 1e-3)
    focal = Focal(equations.step[FOCAL] * HELD * variance, variance, inverse[FOCAL, :POSE] / inverse[FOCAL, FOCAL])
    return Adjusted(fit.pose, information, stretch, np.linalg.norm(inverse[:, POSE:FOCAL], axis=0), focal)


def _trust(judged: np.ndarray | None) -> float:
    """Edges that lie close blur into one, and where one is faint another passes for it. No residual shows that."""
    if judged is None or not len(edges := judged[judged["kind"] < BEYOND]):
        return 1.0
    return math.exp(min(CLEAN - CROWDED * edges["crowded"].mean() - FAINT * (1 - edges["support"].mean()), 0))


def _in_sight(pieces: np.ndarray, judged: np.ndarray | None) -> np.ndarray:
    """Those whose nearest judged piece was neither behind another object nor on one of its edges."""
    if judged is None or not (judged["state"] >= BEHIND).any():
        return pieces
    judged = judged[judged["kind"] < BEYOND]
    own, known = (np.column_stack([some[axis] for axis in "xyz"]) for some in (pieces, judged))
    nearest = (own @ known.T - (known**2).sum(axis=1) / 2).argmax(axis=1)
    return pieces[judged["state"][nearest] < BEHIND]


def triangular(root: np.ndarray) -> np.ndarray:
    """The lower triangular L with L Lᵀ = root rootᵀ."""
    lower = np.transpose(np.linalg.qr(root.T, "r"))
    return lower * np.sign(lower.diagonal())


def moved(place: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Poses (..., 3, 4) in the frame that `place` leads to."""
    result = place[:, :3] @ pose
    result[..., 3] += place[:, 3]
    return result


@brief
def _measure(
    own: Equations, lines: np.ndarray, camera: Pinhole, place: np.ndarray, pose: np.ndarray, outlier: float
) -> None:
    clear(own)
    add_lines(own, lines, camera, place, pose, outlier)


@brief
def _add_view(equations: Equations, own: Equations, count: int, trust: float) -> None:
    """Where a view's edges fit worse than their errors allow, the model or the calibration is off: trust them less."""
    add_equations(equations, own, trust / (1 + DOUBT * min(own.chi_square[0] / max(count - POSE, 1), MOST_MISFIT)))


@brief
def _step(equations: Equations, spin: np.ndarray, fit: Fit, untrue: float) -> np.ndarray:
    """Add the priors, move the pose and the stretch, and clear the equations. Returns the root of their information."""
    start, pose, stretch, stretched = fit
    add_hold(equations, np.sqrt(pose[0, 3] ** 2 + pose[1, 3] ** 2 + pose[2, 3] ** 2))
    _add_size(equations, stretch, untrue)
    equations.information[FOCAL, FOCAL] += HELD
    solve(equations)
    move(pose, equations.step)
    undo_spin((spin[0], spin[1], spin[2]), pose, start)
    for k in range(3):
        stretch[k] += equations.step[POSE + k]
    for i in range(3):
        for k in range(4):
            stretched[i, k] = pose[i, k] * (1 + stretch[k] if k < 3 else 1)
    root = equations.information.copy()
    clear(equations)
    return root


@inner
def _add_size(equations: Equations, stretch: np.ndarray, untrue: float) -> None:
    """The prior on the stretch. Its tails are heavy: where the size can be measured, that prevails.

    A part that is large all round has one flaw, not three: the cost is Σ w_k (s_k - c)² + c² / v, at the best c.
    """
    x, y, z = stretch[0], stretch[1], stretch[2]
    c = x + y + z - min(x, y, z) - max(x, y, z)
    w = 1 / (untrue**2 + (x - c) ** 2 / 2), 1 / (untrue**2 + (y - c) ** 2 / 2), 1 / (untrue**2 + (z - c) ** 2 / 2)
    v = c**2 / 2
    for i in range(3):
        for k in range(3):
            weight = w[i] * ((i == k) - w[k] * v / (1 + (w[0] + w[1] + w[2]) * v))
            equations.information[POSE + i, POSE + k] += weight
            equations.gradient[POSE + i] += weight * stretch[k]
