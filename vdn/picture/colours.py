"""Colours in units of what can just be told apart, and how common each is in a picture."""

import math
from typing import Any

import cv2
import numpy as np

from polyhedra.jit import inlined, kernel

LIGHTNESS, HUE = 18.0, 0.035  # differences that just tell two colours apart: grey levels, and shares of their sum
DARK = 40.0  # grey levels added to that sum, so that noise has no hue
COLOUR = np.dtype([(name, np.float32) for name in ("light", "red", "blue")])  # in units of those differences

LIGHTS, HUES, FINER = 16, 32, 2.5  # bins of a histogram, and those of hue to a unit near grey
SAMPLES = 5000


@inlined
def set_colour(r: float, g: float, b: float, colour: Any) -> None:
    """Write a `COLOUR`. A grey picture has no hue."""
    colour.light = (r + g + b) / 3 / LIGHTNESS
    colour.red, colour.blue = (r - g) / (r + g + b + DARK) / HUE, (b - g) / (r + g + b + DARK) / HUE


@inlined
def bin_of(colour: Any) -> tuple[int, int, int]:
    """Its red, blue and lightness. Bins widen away from grey, as shading changes a strong hue more."""
    red, blue = colour.red / (1 + abs(colour.red) / 8), colour.blue / (1 + abs(colour.blue) / 8)
    return int(FINER * red + HUES / 2 + 0.5) % HUES, int(FINER * blue + HUES / 2 + 0.5) % HUES, int(colour.light)


@inlined
def squashed(value: float) -> float:
    """About ln(1 + |value|), with its sign, at the cost of two roots."""
    return math.copysign(3 * (math.sqrt(math.sqrt(1 + abs(value))) - 1), value)


def commonness(image: np.ndarray) -> np.ndarray:
    """The share of a picture that has each bin's colour, or one near it. The last lightness stands for any.

    The ground is common, and a shadow on it keeps its hue.
    """
    counts = np.zeros((HUES, HUES, LIGHTS), np.float32)
    _count(image, int((image[..., 0].size / SAMPLES) ** 0.5) + 1, counts)
    return cv2.boxFilter(counts, -1, (3, 3), normalize=False)


@kernel
def _count(image: np.ndarray, pitch: int, counts: np.ndarray) -> None:
    colours, share = np.empty(1, COLOUR), pitch * pitch / (image.shape[0] * image.shape[1])
    for y in range(0, image.shape[0], pitch):
        for x in range(0, image.shape[1], pitch):
            set_colour(image[y, x, 0] + 0.0, image[y, x, image.shape[2] // 2] + 0.0, image[y, x, -1] + 0.0, colours[0])
            red, blue, light = bin_of(colours[0])
            counts[red, blue, light] += share
            counts[red, blue, -1] += share
