"""Evidence from regions: how the colours just inside a pose's outline differ from those just outside."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.picture.pixels import Pixels
from vdn.pose.pieces import OUTLINE, OUTSIDE

SAMPLES = 48  # places around the outline
DEPTHS = 1.5, 2.2  # from the outline to the two pixels of a colour, in the noise's `resolved`
LIGHTNESS, HUE = 18.0, 0.035  # differences that just tell two colours apart: grey levels, and shares of their sum
DARK = 40.0  # grey levels added to that sum, so that noise has no hue

# In units of those differences. `own` is how like the inside, and unlike the outside, the other samples find it.
COLOUR = np.dtype([(name, np.float32) for name in ("light", "red", "blue", "own")])


class Regions(NamedTuple):
    """Means over the outline. A grey picture has no hue."""

    contrast: float  # between the two sides
    hue_contrast: float
    steady_light: float  # how much those differences keep one sign or direction
    steady_hue: float
    inside_own: float  # how well a colour tells which side it is on
    outside_own: float
    void: float  # both sides look like the ground: nothing is there
    overflow: float  # both look like the object: it goes on past its outline
    inside_hues: float  # the spread of hue on each side
    outside_hues: float
    outside_lights: float


@kernel
def regions(pixels: Pixels, pieces: np.ndarray) -> Regions:
    total = 1e-9
    for piece in pieces:
        total += piece.length * (piece.kind == OUTLINE and piece.state != OUTSIDE)
    inside, outside, count, walked = np.empty(SAMPLES, COLOUR), np.empty(SAMPLES, COLOUR), 0, 0.0
    for piece in pieces:
        if piece.kind == OUTLINE and piece.state != OUTSIDE:
            walked += piece.length
            if count < SAMPLES and walked > (count + 0.5) * total / SAMPLES:
                _sample(pixels, piece, piece.side, inside[count])
                _sample(pixels, piece, -piece.side, outside[count])
                count += 1
    _classify(inside[:count], inside[:count], outside[:count])
    _classify(outside[:count], inside[:count], outside[:count])
    return _summary(inside[:count], outside[:count])


@inner
def _sample(pixels: Pixels, piece: Any, side: int, colour: Any) -> None:
    image, r, g, b = pixels.image, 0.0, 0.0, 0.0
    height, width, channels = image.shape
    for depth in DEPTHS:
        x = min(max(int(piece.u + side * depth * pixels.noise.resolved * piece.nx + 0.5), 0), width - 1)
        y = min(max(int(piece.v + side * depth * pixels.noise.resolved * piece.ny + 0.5), 0), height - 1)
        r, g, b = r + image[y, x, 0] / 2, g + image[y, x, channels // 2] / 2, b + image[y, x, channels - 1] / 2
    colour.light = (r + g + b) / 3 / LIGHTNESS
    colour.red, colour.blue = (r - g) / (r + g + b + DARK) / HUE, (b - g) / (r + g + b + DARK) / HUE


@inner
def _likeness(a: Any, b: Any) -> float:
    spread = 1 + (a.light - b.light) ** 2 + (a.red - b.red) ** 2 + (a.blue - b.blue) ** 2
    return 1 / (spread * spread)


@inner
def _classify(colours: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> None:
    """A kernel estimate of P(inside | colour), from the samples that are not a colour's own neighbours."""
    for i in range(len(colours)):
        within, without = 1e-3, 1e-3
        for j in range(len(colours)):
            if abs(i - j) > 1:
                within, without = within + _likeness(colours[i], inside[j]), without + _likeness(colours[i], outside[j])
        colours[i].own = within / (within + without)


@inner
def _spreads(colours: np.ndarray) -> tuple[float, float]:
    """The mean distances from the mean hue, and from the mean lightness."""
    n, light, red, blue, hues, lights = max(len(colours), 1), 0.0, 0.0, 0.0, 0.0, 0.0
    for colour in colours:
        light, red, blue = light + colour.light / n, red + colour.red / n, blue + colour.blue / n
    for colour in colours:
        hues += math.sqrt((colour.red - red) ** 2 + (colour.blue - blue) ** 2) / n
        lights += abs(colour.light - light) / n
    return math.log1p(hues), math.log1p(lights)


@inner
def _summary(inside: np.ndarray, outside: np.ndarray) -> Regions:
    contrast = hue_contrast = lighter = redder = bluer = inside_own = outside_own = void = overflow = 0.0
    for i in range(len(inside)):
        a, b = inside[i], outside[i]
        light, red, blue = a.light - b.light, a.red - b.red, a.blue - b.blue
        hue = math.sqrt(red * red + blue * blue)
        contrast, hue_contrast = contrast + 1 - _likeness(a, b), hue_contrast + hue / (hue + 1)
        lighter, redder, bluer = lighter + light / (abs(light) + 1), redder + red / (hue + 1), bluer + blue / (hue + 1)
        inside_own, outside_own = inside_own + a.own, outside_own + 1 - b.own
        alike = math.sqrt(_likeness(a, b))
        void, overflow = void + alike * (1 - a.own) * (1 - b.own), overflow + alike * a.own * b.own
    n, (outside_hues, outside_lights) = max(len(inside), 1), _spreads(outside)
    return Regions(
        contrast=contrast / n,
        hue_contrast=hue_contrast / n,
        steady_light=abs(lighter) / n,
        steady_hue=math.sqrt(redder * redder + bluer * bluer) / n,
        inside_own=inside_own / n,
        outside_own=outside_own / n,
        void=math.sqrt(void / n),
        overflow=math.sqrt(overflow / n),
        inside_hues=_spreads(inside)[0],
        outside_hues=outside_hues,
        outside_lights=outside_lights,
    )
