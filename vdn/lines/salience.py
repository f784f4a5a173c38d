"""How likely a segment is to be the edge of an object, and not grain, shadow, print or noise."""

import cv2
import numpy as np

from vdn.lines.segments import trace_segments

LEAST = 0.006  # a less likely segment is dropped
PIXELS_PER_SEGMENT = 150  # a denser picture keeps its most salient segments


def salient_segments(image: np.ndarray, mask: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Segments (n, 4) whose middles lie in the bool mask, if there is one, and their probabilities (n,)."""
    left, top, width, height = (0, 0, *image.shape[1::-1]) if mask is None else cv2.boundingRect(mask.astype(np.uint8))
    if min(width, height) < 8:
        return np.empty((0, 4)), np.empty(0)
    traced = trace_segments(np.ascontiguousarray(image[top : top + height, left : left + width]))
    traced[:, :4] += (left, top, left, top)
    if mask is not None:
        x, y = np.rint((traced[:, :2] + traced[:, 2:4]) / 2).astype(int).T
        traced = traced[mask[y, x]]
    length, strength, sharpness = np.hypot(*(traced[:, 2:4] - traced[:, :2]).T), traced[:, 4], traced[:, 5]

    # Against the picture's own best edges, so that a dim or blurred picture is judged like any other.
    weights = length * strength**2
    gain = np.clip(20 * weights.sum() / (weights @ strength + 1e-9), 1, 2.5)
    softer = np.minimum(sharpness - weights @ sharpness / (weights.sum() + 1e-9), 0)
    short, faint = np.minimum(np.log(length / 35), 0), np.minimum(np.log(gain * strength / 33), 0)
    log_odds = 0.9 - 0.97 * short**2 - 0.43 * faint**2 + np.maximum(3 * softer - 18 * softer**2, -3)
    probability = 1 / (1 + np.exp(-log_odds))
    kept = np.argsort(-probability, kind="stable")[
        : min((probability > LEAST).sum(), 500 + width * height // PIXELS_PER_SEGMENT)
    ]
    return traced[kept, :4], probability[kept]
