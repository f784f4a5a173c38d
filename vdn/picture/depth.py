"""Pictures of more than 8 bits: reading them in full, and scaling them to 8."""

import cv2
import numpy as np

FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)  # 1.0, and 8, 10, 12, 14 and 16 bits

_NEAR = 0.02  # a sensor clips within this share of its full scale
_SAMPLES = 300_000  # about as many pixels set the scale
_SPECK = 400  # pixels at 640×480: a bright patch under 20 across is too small to be a part
_MOST_GLINTS = 0.05  # of the picture
_MOST_ROUNDS = 20  # each at least halves the brightest value
_STREAK = np.ones((7, 7), np.uint8)  # what is thinner is a shining edge, or a ring of a glint's bloom
_RIM = np.ones((5, 5), np.uint8)  # a glint's blurred edge goes with it


def decode_in_full(data: bytes) -> np.ndarray:
    """A picture file's pixels at their full depth, (h, w, 1) or as RGB (h, w, 3)."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    pixels = np.atleast_3d(pixels)
    return pixels[..., 2::-1] if pixels.shape[2] >= 3 else pixels[..., :1]


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale (h, w, c) by the smallest usual full scale that the picture fits and uses. Glints are clipped."""
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32, order="C")
    if pixels.dtype.kind == "f":
        np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    step = max(1, round(np.sqrt(values.shape[0] * values.shape[1] / _SAMPLES)))
    sample = values[::step, ::step]
    scene = sample[~_glints(np.maximum.reduce(list(np.moveaxis(sample, 2, 0))), _SPECK / step)]
    low, high = np.percentile(scene, (0.01, 99.99)).tolist()
    if low == high:  # the specks were all that there is to see
        low, high = float(values.min()), float(values.max())
    black = low if low < -0.1 * abs(high) else 0.0  # signed pictures; noise just below zero is clipped
    span = high - black
    white = next((full for full in FULL_SCALES if full / 4 <= span <= full * (1 + _NEAR)), span) or 1
    values -= black
    np.clip(values, 0, white, out=values)
    return cv2.convertScaleAbs(values, alpha=255 / white).reshape(pixels.shape)


def _glints(brightness: np.ndarray, speck: float) -> np.ndarray:
    """A mask of the highlights that outshine all else: specks of up to `speck` pixels, streaks and saturated patches.

    They are peeled off from the brightest down, until part of the scene is over half as bright as the next.
    """
    glints = np.zeros(brightness.shape, bool)
    for _ in range(_MOST_ROUNDS):
        rest = np.where(glints, 0, brightness)
        top = float(rest.max())
        if top <= 0:
            break
        bright = (rest > top / 2).view(np.uint8)
        more = glints | cv2.dilate(bright, _RIM).view(bool)
        if more.mean() > _MOST_GLINTS:
            break
        if not glints.any() and any(abs(top / full - 1) <= _NEAR for full in FULL_SCALES):
            bright[rest == top] = 0  # what is saturated may be of any size
        areas = cv2.connectedComponentsWithStats(cv2.morphologyEx(bright, cv2.MORPH_OPEN, _STREAK))[2][
            1:, cv2.CC_STAT_AREA
        ]
        if (areas > speck).any():
            break
        glints = more
    return glints
