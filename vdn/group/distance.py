"""What the distance d between two groups says (section 3.2.2 of the grouping paper)."""

import functools

import numpy as np

from vdn.group.parameters import Parameters

_BINS = 1024


def occlusion_density(x: np.ndarray, occlusions: str) -> np.ndarray:
    """P(d | O1 = O2) as a density over x = d / MaxD, for x in (0, 1]."""
    if occlusions == "quadratic":
        return 3 * (1 - x) ** 2
    # Appendix B, for circles of diameter up to 1: P(d > x) = (sqrt(1 - x^2) - x^2 arcosh(1 / x))^2
    arcosh = np.arccosh(1 / x)
    return 4 * x * arcosh * (np.sqrt(1 - x**2) - x**2 * arcosh)


@functools.lru_cache(maxsize=32)
def distance_odds(parameters: Parameters) -> np.ndarray:
    """P(d | O1 = O2) / P(d | O1 != O2) in equal bins up to MaxD, and then once for all that lies beyond."""
    if not parameters.use_distance:
        return np.ones(_BINS + 1)
    x = (np.arange(_BINS) + 0.5) / _BINS
    same = occlusion_density(x, parameters.occlusions)
    # P(d | O1 != O2) = k P(d | O1 = O2) + (1 - k) 2d / MaxD^2
    return np.append(same / (parameters.k * same + (1 - parameters.k) * 2 * x), 0.0)
