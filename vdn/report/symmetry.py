"""Which of a symmetric part's equivalent poses to report."""

import cv2
import numpy as np

# The model's z towards the camera and its x to the right, and then turned by a few odd degrees. Any choice must flip
# somewhere; with that turn, it does not where parts lie square to the camera or at a round angle to it.
REFERENCE = cv2.Rodrigues(np.radians([4.3, 6.1, 7.7]))[0] @ np.diag([1.0, -1.0, -1.0])
EQUALLY_UPRIGHT = 1e-6  # difference of cosines


def nearest_symmetry(R: np.ndarray, symmetries: np.ndarray, reference: np.ndarray) -> int:
    """Which of the symmetries (s, 4, 4) brings R nearest to a reference: the largest trace of Rᵣᵀ R S."""
    return int(np.einsum("ij,sij->s", R.T @ reference, symmetries[:, :3, :3]).argmax())


def upright_symmetries(R: np.ndarray, symmetries: np.ndarray, axis: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Those under which the model's `axis` leans least from `up`."""
    cosines = symmetries[:, :3, :3] @ axis @ R.T @ up / np.linalg.norm(axis) / np.linalg.norm(up)
    return symmetries[cosines > cosines.max() - EQUALLY_UPRIGHT]
