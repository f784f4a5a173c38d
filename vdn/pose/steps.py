"""What the picture shows across a piece of an edge: its best step of colour."""

import math
from typing import Any

import numpy as np

from polyhedra.jit import inlined, inner
from vdn.picture.pixels import LEVEL, STEPS, Pixels, channels_of, sample, sum_of
from vdn.pose.geometry import project, to_camera
from vdn.pose.pieces import OPEN, OUTSIDE

# A row of pixels across a piece: the mean colour along the piece; the slope of that, as coded and as light; and how
# much the colour changes along it.
PROFILE = np.dtype([(name, np.float32) for name in ("r", "g", "b", "slope", "light", "rough")])

FLANK = 2  # pixels of a profile beyond its reach, for a step's slope and sharpness
SAMPLE_SPACING, MOST_SAMPLES = 2.67, 6  # pixels along a piece
FINE = 16  # bits of a position, beyond those that sampling uses
SLOPE = 0.5 / math.sqrt(3)  # turns a difference of three channels over two pixels into grey levels a pixel
PLAIN = 3.0  # grey levels a pixel, at which a step is half as good as the strongest


@inner
def find_steps(pixels: Pixels, pose: np.ndarray, spread: float, pieces: np.ndarray, profiles: np.ndarray) -> None:
    """Project each piece, and fill its `PROFILE`, and find its best step: strong, and near on the scale of `spread`.

    Colour is averaged along the piece before it is differenced, so a faint edge adds up while noise, and texture
    that crosses the piece, cancel.
    """
    width, middle = pixels.image.shape[1], profiles.shape[1] // 2
    for p in range(len(pieces)):
        piece, profile = pieces[p], profiles[p]
        u, v = project(pose, pixels.camera, (piece.x, piece.y, piece.z))
        piece.u, piece.v, piece.depth = u, v, to_camera(pose, (piece.x, piece.y, piece.z))[2]
        piece.offset = piece.strength = piece.beside = piece.sharpness = piece.support = 0.0
        nx, ny, half = piece.nx, piece.ny, piece.length / 2
        real = _is_real(pixels, u, v, abs(nx) * middle + abs(ny) * half, abs(ny) * middle + abs(nx) * half)
        piece.state = OPEN if real else OUTSIDE
        if not real:
            continue
        samples = min(int(piece.length / SAMPLE_SPACING) + 1, MOST_SAMPLES)
        # In fixed point: the first sample, and the steps to the next one along the piece and across it.
        first, apart = half * (1 / samples - 1), piece.length / samples
        x, y = _fixed(u - middle * nx + first * ny + 0.5 / STEPS), _fixed(v - middle * ny - first * nx + 0.5 / STEPS)
        along_x, along_y, across_x, across_y = _fixed(apart * ny), _fixed(-apart * nx), _fixed(nx), _fixed(ny)
        mean, by_step = np.float32(1 / (LEVEL * samples)), np.float32(1 / (3 * LEVEL * max(samples - 1, 1)))
        for k in range(2 * middle + 1):
            total = sample(pixels.packed, width, x >> FINE, y >> FINE)
            rough, last = 0, sum_of(total)
            for i in range(1, MOST_SAMPLES):
                if i == samples:  # with a plain bound LLVM would use vector gathers, which are slower for so few
                    break
                lanes = sample(pixels.packed, width, x + i * along_x >> FINE, y + i * along_y >> FINE)
                total, rough, last = total + lanes, rough + abs(sum_of(lanes) - last), sum_of(lanes)
            row, (r, g, b) = profile[k], channels_of(total)
            row.r, row.g, row.b = mean * np.float32(r), mean * np.float32(g), mean * np.float32(b)
            row.rough, x, y = by_step * np.float32(rough), x + across_x, y + across_y
        _best_step(profile, spread, pixels.noise.linear, piece)


@inlined
def _is_real(pixels: Pixels, u: float, v: float, dx: float, dy: float) -> bool:
    """Whether the camera saw the box that reaches (dx, dy) from (u, v), with a pixel more for interpolation."""
    height, width, _ = pixels.image.shape
    if not (dx <= u < width - 1.05 - dx and dy <= v < height - 1.05 - dy):
        return False
    real, left, right, top, bottom = pixels.real, int(u - dx), int(u + dx) + 1, int(v - dy), int(v + dy) + 1
    return len(real) == 0 or (real[top, left] & real[top, right] & real[bottom, left] & real[bottom, right])


@inlined
def _fixed(pixels: float) -> int:
    return int(pixels * (STEPS << FINE))


@inner
def _best_step(profile: np.ndarray, spread: float, linear: bool, piece: Any) -> None:
    span = len(profile)
    for k in range(1, span - 1):
        a, b = profile[k - 1], profile[k + 1]
        profile[k].slope = math.sqrt((b.r - a.r) ** 2 + (b.g - a.g) ** 2 + (b.b - a.b) ** 2) * SLOPE
        squared = (b.r**2 - a.r**2) ** 2 + (b.g**2 - a.g**2) ** 2 + (b.b**2 - a.b**2) ** 2
        profile[k].light = profile[k].slope if linear else math.sqrt(squared)
    middle, best, at = span // 2, 0.0, 0
    for k in range(FLANK, span - FLANK):
        slope = profile[k].slope
        if slope > profile[k - 1].slope and slope >= profile[k + 1].slope:
            quality = slope / (slope + PLAIN) / (1 + ((k - middle) / spread) ** 2)
            if quality > best:
                best, at = quality, k
    if at == 0:
        return
    beside, count = 0.0, 1e-9
    for k in range(1, span - 1):
        if abs(k - at) > FLANK:
            beside, count = beside + profile[k].slope, count + 1
    piece.strength, piece.beside = profile[at].slope, beside / count
    flank = min(profile[max(at - FLANK, 1)].slope, profile[min(at + FLANK, span - 2)].slope)
    piece.sharpness = 1 - flank / piece.strength
    # A lens blurs light, which is about the square of a pixel's value. In the values, a step lies nearer its dark side.
    here = profile[at].light
    k = at + 1 if profile[at + 1].light > here else at - 1 if profile[at - 1].light > here else at
    before, peak, after = profile[k - 1].light, profile[k].light, profile[k + 1].light
    if not (FLANK <= k < span - FLANK and peak > before and peak >= after):
        k, before, peak, after = at, profile[at - 1].slope, profile[at].slope, profile[at + 1].slope
    piece.offset = k - middle + 0.5 * (after - before) / (2 * peak - before - after)
