"""Resampling a picture as an ideal pinhole camera with the same axes would see it: straight edges come out straight."""

import functools
import threading

import cv2
import numpy as np

from vdn.errors import CameraError
lazy from vdn.camera.model import Camera

MAX_GROWTH = 3.5  # of each side: a pinhole picture grows without bound as its field nears 180°
_ROOMY_PIXELS = 64_000_000  # growth stops here too, unless that would not even double the picture
_MAX_SIDE = 32_766  # cv2.remap's

_lock = threading.Lock()


def rectify(camera: Camera, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """See `Camera.rectify`."""
    (fx, skew, _), (_, fy, _), _ = camera.K
    if camera.lens.ideal and abs(fx / fy - 1) <= 0.005 and abs(skew) <= 1e-5 * fx:
        return image, camera.K, None
    with _lock:  # threads that start together wait for one set of tables
        u, v, K, valid = _tables(camera, image.shape[1], image.shape[0])
    mask = image.dtype == bool
    source = np.ascontiguousarray(image, dtype=np.uint8 if mask else None)
    ideal = cv2.remap(source, u, v, cv2.INTER_NEAREST if mask else cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return ideal.reshape(u.shape + image.shape[2:]).view(image.dtype), K.copy(), valid


@functools.lru_cache(maxsize=4)
def _tables(camera: Camera, width: int, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    """For each pixel of the pinhole picture its place (u, v) in the original; the pinhole's K; which pixels exist."""
    K, size = _canvas(camera, width, height)
    if max(*size, width, height) > _MAX_SIDE:
        raise CameraError(f"distortion can be removed up to {_MAX_SIDE:,} pixels a side, and this needs {max(size):,}")
    x, y = camera.lens.distort_grid(K, size)
    (fx, skew, cx), (_, fy, cy), _ = camera.K.tolist()
    u, v = fx * x + skew * y + cx, fy * y + cy
    columns, rows = ((np.arange(size[i], dtype=np.float32) - float(K[i, 2])) / float(K[i, i]) for i in (0, 1))
    valid = _inside(u, v, width, height) & (columns**2 + rows[:, None] ** 2 <= camera.lens.reach**2)
    return u, v, K, None if valid.all() else valid


def _canvas(camera: Camera, width: int, height: int) -> tuple[np.ndarray, tuple[int, int]]:
    """K and size of the smallest pinhole picture that holds all of the original, at its resolution in the centre."""
    focal = max(camera.K[0, 0], camera.K[1, 1])
    # Find the picture's border by bisection along rays from the axis. Inverting the lens by iteration, as
    # cv2.undistortPoints does, fails in the corners of just those lenses that distort most.
    centre = camera.K[:2, 2]
    corners = (np.array([(0, 0), (width, 0), (0, height), (width, height)]) - 0.5 - centre) / camera.K.diagonal()[:2]
    azimuths = np.r_[np.linspace(0, 2 * np.pi, 1440, endpoint=False), np.arctan2(corners[:, 1], corners[:, 0])]
    rays = np.column_stack([np.cos(azimuths), np.sin(azimuths)])
    # The box also holds the principal point, where a cropped picture does not: every ray starts inside it.
    low, high = np.minimum(centre, -0.5), np.maximum(centre, (width - 0.5, height - 0.5))
    radius = np.zeros((len(rays), 1))
    for step in camera.lens.reach / 2.0 ** np.arange(1, 21):
        pixels = camera.project(np.column_stack([(radius + step) * rays, np.ones(len(rays))]))
        radius[((pixels >= low) & (pixels <= high)).all(axis=1)] += step
    border = focal * radius * rays

    growth = np.clip(np.sqrt(_ROOMY_PIXELS / (width * height)), np.sqrt(2), MAX_GROWTH)
    middle, half = np.array([width - 1, height - 1]) / 2 - centre, growth * np.array([width, height]) / 2
    border = np.clip(border, middle - half, middle + half)
    # Whole-pixel shifts of the principal point: where the lens bends nothing, resampling blurs nothing.
    first, last = np.floor(border.min(axis=0) + centre + 0.51), np.ceil(border.max(axis=0) + centre - 0.51)
    cx, cy = centre - first
    columns, rows = np.maximum(last - first + 1, 1).astype(int).tolist()
    return np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]]), (columns, rows)


def _inside(u: np.ndarray, v: np.ndarray, width: int, height: int) -> np.ndarray:
    return (u >= -0.5) & (u <= width - 0.5) & (v >= -0.5) & (v <= height - 0.5)
