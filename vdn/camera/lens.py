"""Lens distortion, between the ideal image plane z = 1 and the distorted one. The formulas are OpenCV's."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

_WIDEST = np.radians(85)  # from the axis; the plane z = 1 ends at 90°
_NO_TURN = np.eye(3)


@dataclass(frozen=True)
class Lens:
    """`coefficients` are k1 k2 p1 p2 [k3 [k4 k5 k6 [s1..s4 [τx τy]]]], or k1..k4 for a fisheye."""

    coefficients: tuple[float, ...]
    fisheye: bool

    @property
    def ideal(self) -> bool:
        return not self.fisheye and not any(self.coefficients)

    def distort(self, xy: np.ndarray) -> np.ndarray:
        """Points (n, 2) of the ideal plane, on the distorted one."""
        if self.ideal or not len(xy):
            return xy
        # Past its reach the polynomial would fold points back into the picture: carry on outwards instead.
        beyond = np.maximum(np.hypot(*xy.T) / self.reach, 1)[:, None]
        return self._formula(xy / beyond) * beyond

    def distort_grid(self, K: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """x and y, each (height, width), on the distorted plane of every pixel of the pinhole camera `K`."""
        tabulate = cv2.fisheye.initUndistortRectifyMap if self.fisheye else cv2.initUndistortRectifyMap
        return tabulate(np.eye(3), np.array(self.coefficients), _NO_TURN, K, size, cv2.CV_32FC1)

    @functools.cached_property
    def reach(self) -> float:
        """The radius on the ideal plane up to which a point further out is also seen further out."""
        radii = np.tan(np.linspace(0, _WIDEST, 851))
        diagonals = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) / np.sqrt(2)
        seen = self._formula((radii[:, None, None] * diagonals).reshape(-1, 2)).reshape(-1, 4, 2)
        folds = np.flatnonzero(~(np.diff((seen * diagonals).sum(axis=2), axis=0) > 0).all(axis=1))
        return float(radii[max(folds[0], 1)] if len(folds) else radii[-1])

    def _formula(self, xy: np.ndarray) -> np.ndarray:
        rays = np.column_stack([xy, np.ones(len(xy))])[:, None]
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        return project(rays, np.zeros(3), np.zeros(3), np.eye(3), np.array(self.coefficients))[0].reshape(-1, 2)
