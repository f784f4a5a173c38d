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


def litter(rng: np.random.Generator, size: int = 1024) -> np.ndarray:
    """Leaves, gravel, fur or a crowd: blots and strokes of all sizes, laid over one another."""
    image, least, tint = np.full((size, size, 3), 100, np.uint8), rng.uniform(1.5, 6), rng.uniform(0.4, 1, 3)
    slender, heading, spread = rng.choice([1, 3, 10]), rng.uniform(0, 180), rng.choice([5, 30, 180])
    for radius in np.minimum(least / rng.random(int(2e5 / least**2 / slender)) ** 0.5, 100).tolist():
        ellipse = (
            rng.uniform(0, size, 2).tolist(),
            (2 * radius * slender, 1.5 * radius),
            heading + rng.normal(0, spread),
        )
        cv2.ellipse(image, ellipse, (rng.uniform(20, 250) * tint * rng.uniform(0.8, 1, 3)).tolist(), cv2.FILLED)
    return np.float32(image / 255) ** 2.2


def windows(rng: np.random.Generator, size: int = 1024) -> np.ndarray:
    """A building's front, a keyboard or a circuit board: blocks of fine grids."""
    image = np.full((size, size), rng.uniform(0.1, 0.6), np.float32)
    for _ in range(rng.integers(1, 25)):
        (left, top), counts, pitch = rng.integers(-200, size, 2), rng.integers(4, 70, 2), rng.integers(5, 26, 2)
        pane = np.outer(*(np.arange(side) < side * rng.uniform(0.4, 0.85) for side in pitch))
        grid = np.kron(rng.uniform(0.3, 1, counts), pane)[: size - max(top, 0), : size - max(left, 0)]
        window = image[max(top, 0) :, max(left, 0) :][: grid.shape[0], : grid.shape[1]]
        window[:] = np.where(grid > 0, grid * rng.choice([0.1, 0.9]), rng.uniform(0.05, 0.7))
    return image[..., None] * np.float32(rng.uniform(0.7, 1, 3))


PATTERNS = {"markers": markers, "litter": litter, "windows": windows}


def walls(rng: np.random.Generator) -> Shot:
    """The corner of a room from inside, each of its three planes with a pattern of its own."""
    camera = vdn.Camera.from_focal(rng.uniform(500, 1100), (640, 480))
    eye = rng.uniform(0.15, 1.3, 3)
    ahead = rng.uniform(0, 0.45, 3) - eye
    R = Rotation.align_vectors([(0, 0, 1), (0, -1, 0)], [ahead, (0, 0, 1)], [1, 1e-3])[0].as_matrix()
    light = np.full((960, 1280, 3), rng.uniform(0, 0.8), np.float32)
    for axes in ((0, 1), (1, 2), (0, 2)):
        kind = rng.choice(["panes", "panes", "markers", "tiles", "litter", "litter", "windows", "windows"])
        texture = np.float32(
            (PATTERNS[kind](rng) if kind in PATTERNS else table_texture(kind, rng)) * rng.uniform(0.4, 1)
        )
        warp = np.diag([2, 2, 1]) @ camera.K @ R @ np.c_[np.eye(3)[:, axes] / len(texture), -eye]
        cv2.warpPerspective(texture, warp, (1280, 960), light, borderMode=cv2.BORDER_TRANSPARENT)
    light = cv2.GaussianBlur(cv2.resize(light, (640, 480), interpolation=cv2.INTER_AREA), (0, 0), rng.uniform(0.4, 0.9))
    return Shot(np.uint8(np.clip(255 * light ** (1 / 2.2) + rng.normal(0, 1, light.shape), 0, 255)), camera, [])
