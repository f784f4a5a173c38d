"""From the measures of a pose's evidence to its log odds: a small network, fitted by `benchmarks/fit.py`."""

import functools
import json
from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).with_name("weights.json")


@functools.cache
def weights() -> dict[str, np.ndarray]:
    return {name: np.array(value) for name, value in json.loads(WEIGHTS.read_text(encoding="utf-8")).items()}


def log_odds(measured: np.ndarray) -> np.ndarray:
    """For rows of measures: ln P(this model and pose) / P(no object of the library makes these edges)."""
    w = weights()
    return np.tanh(measured @ w["hidden"] + w["bias"]) @ w["output"] + measured @ w["direct"] + w["offset"]
