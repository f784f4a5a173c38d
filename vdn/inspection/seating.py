"""How far a part is from its place and from its model's size, with the uncertainty of each.

Only the edges that show take part. In one picture a tilt looks much like a change of length, so each turn and length
is measured with the others taken to be about right, unless the picture says that they are not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from polyhedra.geometry import unit
from vdn.inspection.fit import HELD, SEATED, TRUE, Fit
from vdn.inspection.observation import points_of
from vdn.inspection.results import Measurement
from vdn.inspection.tolerances import Tolerances

SHIFT, TURNS, LENGTHS = range(3), range(3, 6), range(6, 9)  # the unknowns, in diameters and radians
WIDE = 0.1  # the prior's deviation of one that may be anything
USUAL = np.repeat([WIDE, SEATED, TRUE], 3)  # and of each in a good part
UNUSUAL = 3.0  # deviations from that, at which one may be anything


class _Equations(NamedTuple):
    """information @ unknowns = right"""

    information: np.ndarray
    right: np.ndarray

    def solved(self, free: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The unknowns and their covariance, if only the `free` ones may be unusual."""
        prior = np.where(np.isin(np.arange(len(USUAL)), free), WIDE, USUAL)
        covariance = np.linalg.inv(self.information + np.diag(prior**-2))
        return covariance @ self.right, covariance

    def one(self, unknown: int, free: list[int]) -> tuple[float, float]:
        """An unknown and its deviation, which owe nothing to its own prior."""
        values, covariance = self.solved([*free, unknown])
        return values[unknown], np.sqrt(covariance[unknown, unknown])


def measure(fit: Fit, tolerances: Tolerances) -> list[Measurement]:
    """The shift, the turn about each of the model's axes but that of a spin, and the error of each length."""
    solid, equations = fit.observations[0].solid, _equations(fit)
    free, diameter = _unusual(equations), solid.diameter
    values, covariance = equations.solved(free)
    shift, deviation = np.linalg.norm(values[SHIFT]), np.sqrt(np.linalg.eigvalsh(covariance[SHIFT][:, SHIFT])[-1])
    limit = tolerances.limit("shift", diameter)
    measurements = [Measurement.of("shift", diameter * shift, diameter * deviation, limit)]
    for axis in np.flatnonzero(~np.isclose(abs(solid.spin), 1)).tolist():
        value, deviation = np.degrees(equations.one(TURNS[axis], free))
        limit, required = tolerances.limit("angle", diameter, axis), tolerances.angle is not None
        measurements.append(Measurement.of(f"turn about {'xyz'[axis]}", value, deviation, limit, required))
    # Only the length that points at the cameras may go unchecked. The ends of any other should show.
    deepest = np.min([abs(unit(seen.eye)) for seen in fit.observations], axis=0).argmax()
    for axis in range(3):
        value, deviation = diameter * np.array(equations.one(LENGTHS[axis], free))
        limit, required = tolerances.limit("size", diameter, axis), tolerances.size is not None or axis != deepest
        measurements.append(Measurement.of(f"size error along {'xyz'[axis]}", value, deviation, limit, required))
    return measurements


def _equations(fit: Fit) -> _Equations:
    solid, R, anchor = fit.observations[0].solid, fit.expected[:, :3], np.append(fit.anchor, 1)
    extents = np.ptp(solid.vertices, axis=0) / solid.diameter
    shift = R.T @ (fit.pose * np.append(1 + fit.stretch, 1) - fit.expected) @ anchor
    fitted = np.r_[shift, cv2.Rodrigues(R.T @ fit.pose[:, :3])[0].ravel(), fit.stretch * extents]

    information, right = np.zeros((len(USUAL), len(USUAL))), np.zeros(len(USUAL))
    information[np.ix_(TURNS, TURNS)] = HELD * np.outer(solid.spin, solid.spin)
    if len(fit.observations) == 1:  # its range is kept, as in the fit
        sight = unit(R.T @ fit.expected @ anchor)
        information[np.ix_(SHIFT, SHIFT)] = HELD * np.outer(sight, sight)
    for seen in fit.observations:
        # A point p moves by δ + ω × (p - anchor) + (l / extents) (p - anchor), for a shift δ, a turn ω and lengths l.
        pieces = seen.pieces[seen.shown]
        slopes, arms = seen.slopes(pieces), points_of(pieces) - fit.anchor
        J = np.c_[slopes, np.cross(arms, slopes), slopes * arms / extents]
        weighted = J.T * seen.weights(pieces)
        information, right = information + weighted @ J, right + weighted @ (J @ fitted + pieces["offset"])
    return _Equations(information, right)


def _unusual(equations: _Equations) -> list[int]:
    """The turns and lengths that are plainly not those of a good part, the plainest first."""

    def surprise(unknown: int) -> float:
        value, deviation = equations.one(unknown, free)
        return abs(value) / np.hypot(deviation, USUAL[unknown])

    free: list[int] = []
    while left := [k for k in (*TURNS, *LENGTHS) if k not in free]:
        plainest = max(left, key=surprise)
        if not surprise(plainest) > UNUSUAL:
            break
        free.append(plainest)
    return free
