"""From measures to log odds: two small networks, whose weights `benchmarks/fit.py` fits on generated scenes."""

import functools
import json
from pathlib import Path
from typing import Literal

import numpy as np

from vdn.verify.complete import FOUND, LOST

WEIGHTS = Path(__file__).with_name("weights.json")


@functools.cache
def weights() -> dict[str, dict[str, np.ndarray]]:
    networks = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return {name: {part: np.array(value) for part, value in parts.items()} for name, parts in networks.items()}


def log_odds(network: Literal["merit", "score"], measured: np.ndarray) -> np.ndarray:
    """For rows of measures: ln P(this model and pose) / P(no object of the library makes these edges).

    The merit judges a completed 3D match, to choose what to refine. The score judges a refined pose.
    """
    w = weights()[network]
    return np.tanh(measured @ w["hidden"] + w["bias"]) @ w["output"] + measured @ w["direct"] + w["offset"]


def merit_measures(tallies: np.ndarray) -> np.ndarray:
    return np.column_stack([np.log1p(tallies), tallies[:, FOUND] / (tallies[:, FOUND] + tallies[:, LOST])])
