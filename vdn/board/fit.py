"""The lens that best explains a board's corners in several pictures."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vdn.board.corners import Corners
from vdn.errors import CameraError

_NO_FIT = "no lens fits these pictures; show the board large, and tilted in several directions"
_WORTH_K3 = 0.95  # k3 is kept only if it lowers the error to this share: an idle one goes wild outside the board


class Fit(NamedTuple):
    K: np.ndarray
    distortion: np.ndarray
    error: float  # the root mean square distance from a corner to its fit, in pixels
    errors: np.ndarray  # (views,) the same in each
    normals: np.ndarray  # (views, 3) of the board, in the camera's frame
    deviations: np.ndarray  # (4,) the standard deviations of fx, fy, cx and cy


def fit_lens(views: Sequence[Corners], size: tuple[int, int], fisheye: bool) -> Fit:
    try:
        if fisheye:
            return _fisheye(views, size)
        simple, full = _ordinary(views, size, k3=False), _ordinary(views, size, k3=True)
    except cv2.error, np.linalg.LinAlgError:
        raise CameraError(_NO_FIT) from None
    return full if full.error < _WORTH_K3 * simple.error else simple


def _ordinary(views: Sequence[Corners], size: tuple[int, int], k3: bool) -> Fit:
    points, pixels = [v.points.astype(np.float32) for v in views], [v.pixels.astype(np.float32) for v in views]
    flags = 0 if k3 else cv2.CALIB_FIX_K3
    _, K, distortion, rvecs, tvecs = cv2.calibrateCamera(points, pixels, size, np.eye(3), np.zeros(5), flags=flags)
    projected = [cv2.projectPoints(v.points, r, t, K, distortion) for v, r, t in zip(views, rvecs, tvecs, strict=True)]
    return _measured(views, K, distortion, rvecs, projected, lens=slice(6, 14 + k3), pose=slice(0, 6))


def _fisheye(views: Sequence[Corners], size: tuple[int, int]) -> Fit:
    points, pixels = [view.points[None] for view in views], [view.pixels[None] for view in views]
    flags = cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC | cv2.fisheye.CALIB_FIX_SKEW | cv2.fisheye.CALIB_USE_INTRINSIC_GUESS
    fits = []
    for degrees in (180, 130, 80):  # across the picture: OpenCV's fit is lost from a start that is far off
        focal = max(size) / np.radians(degrees)
        start = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        with contextlib.suppress(cv2.error):
            fits.append(cv2.fisheye.calibrate(points, pixels, size, start, np.zeros(4), flags=flags))
    if not fits:
        raise CameraError(_NO_FIT)
    _, K, distortion, rvecs, tvecs = min(fits, key=lambda fit: np.nan_to_num(fit[0], nan=np.inf))
    projected = [cv2.fisheye.projectPoints(*view, K, distortion) for view in zip(points, rvecs, tvecs, strict=True)]
    return _measured(views, K, distortion, rvecs, projected, lens=slice(0, 8), pose=slice(8, 14))


def _measured(
    views: Sequence[Corners],
    K: np.ndarray,
    distortion: np.ndarray,
    rvecs: Sequence[np.ndarray],
    projected: Sequence[tuple[np.ndarray, np.ndarray]],
    *,
    lens: slice,
    pose: slice,
) -> Fit:
    """`projected` holds each view's fitted corners, and their Jacobian with its columns for the `lens` and `pose`."""
    squares, free = [], []
    for view, (pixels, J) in zip(views, projected, strict=True):
        squares.append(((pixels.reshape(-1, 2) - view.pixels) ** 2).sum(axis=1))
        # Only what no change of the board's pose can mimic tells of the lens.
        free.append(J[:, lens] - J[:, pose] @ np.linalg.lstsq(J[:, pose], J[:, lens])[0])
    error, A = float(np.sqrt(np.concatenate(squares).mean())), np.concatenate(free)
    deviations = error / np.sqrt(2) * np.sqrt(np.abs(np.linalg.inv(A.T @ A).diagonal()[:4]))
    normals = np.array([cv2.Rodrigues(rvec)[0][:, 2] for rvec in rvecs])
    return Fit(K, distortion.ravel(), error, np.sqrt([each.mean() for each in squares]), normals, deviations)
