"""Which of a symmetric part's equivalent poses to report, and what its symmetry does to the covariance."""

from typing import NamedTuple

import cv2
import numpy as np

from polyhedra.solid import Polyhedron
from vdn.pose.spin import nearest_spin, spun

# The model's z towards the camera and its x to the right, and then turned by a few odd degrees. Any choice must flip
# somewhere; with that turn, it does not where parts lie square to the camera or at a round angle to it.
REFERENCE = cv2.Rodrigues(np.radians([4.3, 6.1, 7.7]))[0] @ np.diag([1.0, -1.0, -1.0])
EQUALLY_UPRIGHT = 1e-6  # difference of cosines
ALONG_SPIN = 0.02  # the sine of the angle from a spin's axis within which a direction is not moved by it
SPIN_VARIANCE = np.pi**2 / 3  # of an angle that is spread evenly over a whole turn


class Spin(NamedTuple):
    """The axis of a solid of revolution, in the model's frame."""

    axis: np.ndarray
    """(3,) a unit vector."""
    point: np.ndarray
    """(3,) on the axis: the centre of mass."""


def spin_of(solid: Polyhedron) -> Spin | None:
    return Spin(solid.spin.copy(), solid.centre.copy()) if solid.spin.any() else None


def nearest_symmetry(R: np.ndarray, symmetries: np.ndarray, spin: Spin | None, reference: np.ndarray) -> np.ndarray:
    """The motion S (4, 4), of the symmetries and any spin, that brings R nearest to a reference: most trace Rᵣᵀ R S."""
    symmetries = _spun_towards(R, symmetries, spin, reference)
    return symmetries[np.einsum("ij,sij->s", R.T @ reference, symmetries[:, :3, :3]).argmax()]


def upright_symmetries(
    R: np.ndarray, symmetries: np.ndarray, spin: Spin | None, axis: np.ndarray, up: np.ndarray
) -> tuple[np.ndarray, Spin | None]:
    """The symmetries under which the model's `axis` leans least from `up`, and the spin if that leaves it free."""
    axis, up = axis / np.linalg.norm(axis), up / np.linalg.norm(up)
    if spin is not None and np.linalg.norm(np.cross(spin.axis, axis)) > ALONG_SPIN:
        symmetries, spin = _spun_towards(R, symmetries, spin, np.outer(up, axis)), None
    cosines = symmetries[:, :3, :3] @ axis @ R.T @ up
    return symmetries[cosines > cosines.max() - EQUALLY_UPRIGHT], spin


def _spun_towards(R: np.ndarray, symmetries: np.ndarray, spin: Spin | None, target: np.ndarray) -> np.ndarray:
    """Each symmetry S (s, 4, 4) with the spin Z that makes the trace of targetᵀ R S Z largest."""
    if spin is None:
        return symmetries
    axis, turns = tuple(spin.axis), np.tile(np.eye(4), (len(symmetries), 1, 1))
    for turn, symmetry in zip(turns, symmetries, strict=True):
        angle = nearest_spin(axis, R @ symmetry[:3, :3], target)
        turn[:3, :3] = np.transpose([spun(axis, angle, tuple(column)) for column in np.eye(3)])
        turn[:3, 3] = spin.point - turn[:3, :3] @ spin.point
    return symmetries @ turns


def with_free_spin(root: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """A root A of the covariance Aᵀ A of (ω, δ) about the centre, once nothing is known of the turn about `axis`.

    What the mesh's facets seemed to tell of that turn is marginalised out. `axis` is in the camera's frame, or zeros.
    """
    s = np.r_[axis, np.zeros(3)]
    return np.vstack([root - np.outer(root @ s, s), np.sqrt(SPIN_VARIANCE) * s])
