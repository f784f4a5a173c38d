"""Rigid transforms."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.spatial.transform import Rotation

from vdn.errors import VdnError

_RIGID = 2e-3  # lets through a rotation that was printed with three decimals


class Pose:
    """Model to camera: `x_cam = R @ x_model + t`, with x to the right, y down and z forward.

    `R` is (3, 3) and `t` is (3,), in the library's unit. `np.asarray(pose)` is the 4×4 matrix.

    >>> pose = vdn.Pose([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (0, 0, 500))
    >>> pose.apply([10, 0, 0]).tolist()
    [0.0, 10.0, 500.0]
    """

    __slots__ = ("R", "t")
    __array_ufunc__ = None  # so that `matrix @ pose` comes to __rmatmul__

    def __init__(self, R: ArrayLike, t: ArrayLike) -> None:
        self.R = np.array(R, dtype=float, order="C")
        self.t = np.array(t, dtype=float).ravel()
        if self.R.shape != (3, 3) or self.t.shape != (3,):
            raise VdnError(f"a pose takes a 3×3 R and three numbers t, not shapes {self.R.shape} and {np.shape(t)}")

    @classmethod
    def of(cls, pose: Pose | ArrayLike) -> Pose:
        """A pose from a pose or a 4×4 matrix, which must be rigid."""
        if isinstance(pose, Pose):
            return pose
        try:
            matrix = np.asarray(pose, dtype=float)
        except TypeError, ValueError:
            raise VdnError(f"a pose is a Pose or a 4×4 matrix of numbers, not {type(pose).__name__}") from None
        if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
            raise VdnError(f"a pose is a 4×4 matrix of finite numbers; this one has shape {matrix.shape}")
        if not np.allclose(matrix[3], (0, 0, 0, 1)):
            raise VdnError("the last row of a pose must be 0 0 0 1: is the matrix transposed?")
        R = matrix[:3, :3]
        error = np.abs(R.T @ R - np.eye(3)).max()
        if error > _RIGID or np.linalg.det(R) < 0:
            raise VdnError("the pose is not rigid: its 3×3 block scales, shears or mirrors")
        if error > 1e-12:  # the nearest rotation, U Vᵀ, so that inv() is exact
            U, _, Vt = np.linalg.svd(R)
            R = U @ Vt
        return cls(R, matrix[:3, 3])

    @property
    def matrix(self) -> np.ndarray:
        """(4, 4), for column vectors."""
        return np.vstack([np.column_stack([self.R, self.t]), (0, 0, 0, 1)])

    @property
    def rvec(self) -> np.ndarray:
        """(3,): OpenCV's rotation vector, the axis times the angle in radians."""
        return cv2.Rodrigues(self.R)[0].ravel()

    @property
    def rotation(self) -> Rotation:
        """`R` as scipy's `Rotation`, for quaternions and Euler angles."""
        return Rotation.from_matrix(self.R)

    def inv(self) -> Pose:
        """Camera to model. Its `t` is the camera's position in the model's frame.

        >>> vdn.Pose([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (10, 20, 500)).inv().t.tolist()
        [-20.0, 10.0, -500.0]
        """
        return Pose(self.R.T, -self.R.T @ self.t)

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Points (..., 3) of the model's frame, in the camera's.

        >>> pixels = camera.project(found.pose.apply(library.solids[found.model].corners))
        """
        return np.asarray(points, dtype=float) @ self.R.T + self.t

    def __matmul__(self, other: Pose | ArrayLike) -> Pose:
        first = Pose.of(other)
        return Pose(self.R @ first.R, self.apply(first.t))

    def __rmatmul__(self, other: ArrayLike) -> Pose:
        return Pose.of(other) @ self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.matrix, dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pose) and np.array_equal(self.R, other.R) and np.array_equal(self.t, other.t)

    def __repr__(self) -> str:
        return f"Pose(R={self.R.round(6).tolist()}, t={self.t.round(6).tolist()})"
