"""How blurred and how grainy a picture is, from a sample of its pixels."""

import math

import numpy as np

from polyhedra.jit import inlined, kernel

SAMPLES = 12_000
NARROW, WIDE = 1, 4  # pixels each way, of the two differences that are compared across an edge
FLAT = 0.3  # the share of any picture that is taken to hold nothing but grain
FLAT_DEVIATIONS = 0.385 * 2  # that quantile of |a normal deviate|, times the norm of the filter below
EDGES, SHARPER = 0.015, 0.6  # the share of the pixels that lie on its strongest edges, and the quantile of their blur
BLURS = np.linspace(6, 0.3, 58)
RATIOS = np.array([math.erf(NARROW / blur / math.sqrt(2)) / math.erf(WIDE / blur / math.sqrt(2)) for blur in BLURS])
OWN_BLUR = 0.6  # pixels that sampling a picture between its pixels adds


def blur_and_grain(image: np.ndarray) -> tuple[float, float]:
    """Standard deviations, in pixels and in grey levels, of a uint8 picture (h, w, channels)."""
    places, slopes, strengths, ripples = _sample(image, int(math.sqrt(image[..., 0].size / SAMPLES)) + 1)
    strong = abs(slopes) >= max(int(np.searchsorted(strengths.cumsum(), (1 - EDGES) * len(places))), 8)
    ratios = np.sort(_ratios(image, places[strong], slopes[strong]))
    ratio = ratios[int((1 - SHARPER) * len(ratios))] if len(ratios) else 1.0
    ripple = np.searchsorted(ripples.cumsum(), FLAT * len(places)).item() / 3
    blur = float(np.interp(ratio, RATIOS, BLURS))
    return math.sqrt(max(blur**2 - OWN_BLUR**2, 0.1)), max(ripple / FLAT_DEVIATIONS, 0.3)


@inlined
def _grey(image: np.ndarray, x: int, y: int) -> float:
    return (np.float64(image[y, x, 0]) + image[y, x, image.shape[2] // 2] + image[y, x, -1]) / 3


@inlined
def _between(image: np.ndarray, at: complex) -> float:
    x, y = int(at.real), int(at.imag)
    top, bottom = _grey(image, x, y), _grey(image, x, y + 1)
    top += (at.real - x) * (_grey(image, x + 1, y) - top)
    bottom += (at.real - x) * (_grey(image, x + 1, y + 1) - bottom)
    return top + (at.imag - y) * (bottom - top)


@kernel
def _sample(image: np.ndarray, pitch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Places, the slope at each, and histograms of those slopes and of the ripple there, in thirds of a level."""
    margin, count = 2 * WIDE + 2, 0
    room = (image.shape[0] // pitch + 1) * (image.shape[1] // pitch + 1)
    places, slopes, ripples = np.empty(room, np.complex128), np.empty(room, np.complex128), np.zeros(1024, np.int32)
    strengths = np.zeros(512, np.int32)
    for y in range(margin, image.shape[0] - margin, pitch):
        for x in range(margin, image.shape[1] - margin, pitch):
            dx = _grey(image, x + 2, y) - _grey(image, x - 2, y)
            dy = _grey(image, x, y + 2) - _grey(image, x, y - 2)
            places[count], slopes[count], count = complex(x, y), complex(dx, dy), count + 1
            strengths[int(math.sqrt(dx * dx + dy * dy))] += 1
            # Two pixels apart, since demosaicing and compression make neighbours alike. Straight ramps cancel.
            ripple = _grey(image, x, y) - _grey(image, x + 2, y) - _grey(image, x, y + 2) + _grey(image, x + 2, y + 2)
            ripples[min(int(abs(ripple) * 3 + 0.5), 1023)] += 1
    return places[:count], slopes[:count], strengths, ripples


@kernel
def _ratios(image: np.ndarray, places: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The narrow difference across each edge, over the wide one."""
    ratios, edges = np.empty(len(places)), 0
    for i in range(len(places)):
        unit, best, middle = slopes[i] / abs(slopes[i]), 0.0, places[i]
        for k in range(-WIDE, WIDE + 1):
            at = places[i] + k / 2 * unit
            step = _between(image, at + NARROW * unit) - _between(image, at - NARROW * unit)
            best, middle = max(best, step), at if step > best else middle
        wide = _between(image, middle + WIDE * unit) - _between(image, middle - WIDE * unit)
        ratios[edges], edges = best / max(wide, 1.0), edges + (wide > 0.8 * best)  # a thin line is no step
    return ratios[:edges]
