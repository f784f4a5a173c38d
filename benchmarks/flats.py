"""Pictures of patterned walls, which hold no part and are full of rectangles. They need no path tracing."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import vdn
from benchmarks.render import table_texture
from benchmarks.truth import Shot


def markers(rng: np.random.Generator, size: int = 1024) -> np.ndarray:
    """A board of square codes, as used for calibration."""
    cells, gap = rng.integers(5, 10), rng.integers(1, 5)
    count, pitch = rng.integers(5, 14), cells + gap
    board = np.ones((count, pitch, count, pitch), np.float32)
    board[:, :cells, :, :cells] = 0
    board[:, 1 : cells - 1, :, 1 : cells - 1] = rng.random((count, cells - 2, count, cells - 2)) < 0.5
    board = cv2.resize(board.reshape(count * pitch, -1), (size, size), interpolation=cv2.INTER_NEAREST)
    return (0.02 + board[..., None] * rng.uniform(0.3, 0.8)).repeat(3, axis=2)


def walls(rng: np.random.Generator) -> Shot:
    """The corner of a room from inside, each of its three planes with a pattern of its own."""
    camera = vdn.Camera.from_focal(rng.uniform(500, 1100), (640, 480))
    eye = rng.uniform(0.15, 1.3, 3)
    ahead = rng.uniform(0, 0.45, 3) - eye
    R = Rotation.align_vectors([(0, 0, 1), (0, -1, 0)], [ahead, (0, 0, 1)], [1, 1e-3])[0].as_matrix()
    light = np.full((960, 1280, 3), rng.uniform(0, 0.8), np.float32)
    for axes in ((0, 1), (1, 2), (0, 2)):
        kind = rng.choice(["panes", "panes", "panes", "markers", "markers", "tiles"])
        texture = np.float32((markers(rng) if kind == "markers" else table_texture(kind, rng)) * rng.uniform(0.4, 1))
        warp = np.diag([2, 2, 1]) @ camera.K @ R @ np.c_[np.eye(3)[:, axes] / len(texture), -eye]
        cv2.warpPerspective(texture, warp, (1280, 960), light, borderMode=cv2.BORDER_TRANSPARENT)
    light = cv2.GaussianBlur(cv2.resize(light, (640, 480), interpolation=cv2.INTER_AREA), (0, 0), rng.uniform(0.4, 0.9))
    return Shot(np.uint8(np.clip(255 * light ** (1 / 2.2) + rng.normal(0, 1, light.shape), 0, 255)), camera, [])
