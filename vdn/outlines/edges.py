"""The edges of flat parts: those that stand out from the grain of the picture."""

import cv2
import numpy as np

from vdn.picture.edgels import find_edgels
from vdn.picture.segments import lines_of, trace_segments

_ABOVE_GRAIN = 4.0  # times the picture's median gradient; chance alignments of noise reach about 3
_FAINTEST = 1.5  # grey levels a pixel: above the steps of a smooth, quantised or compressed background
_GAIN = 128  # of the 5x5 Sobel operator
_OVERSHOOT = 16  # pixels by which noise may carry a segment past its corner


def clear_edges(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What stands out from the noise of a uint8 picture (h, w, channels): segments (n, 4) and edge pixels (h, w)."""
    dx, dy = (cv2.Sobel(picture, cv2.CV_16S, *order, ksize=5) for order in ((1, 0), (0, 1)))
    faintest = max(_ABOVE_GRAIN * float(np.median(np.hypot(dx[::4, ::4], dy[::4, ::4]))) / _GAIN, _FAINTEST)
    pixels = cv2.Canny(dx, dy, faintest * _GAIN, faintest * _GAIN, L2gradient=True)
    traced = trace_segments(find_edgels(picture))
    ends = lines_of(traced[traced["strength"] >= faintest]).view(np.complex128)

    # Pull each end back to the first edge pixel.
    along = ends[:, ::-1] - ends
    steps = np.minimum(np.arange(_OVERSHOOT) / np.abs(along)[..., None], 0.4)
    path = ends[..., None] + along[..., None] * steps
    first = sample(cv2.dilate(pixels, np.ones((3, 3), np.uint8)), path).argmax(axis=2)
    return np.take_along_axis(path, first[..., None], axis=2).view(np.float64).reshape(-1, 4), pixels


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The pixels of an image (h, w, ...) nearest to points x + iy, and zero outside it."""
    x, y = np.rint(points.real).astype(int), np.rint(points.imag).astype(int)
    inside = (x >= 0) & (x < image.shape[1]) & (y >= 0) & (y < image.shape[0])
    values = image[y * inside, x * inside]
    values[~inside] = 0
    return values
