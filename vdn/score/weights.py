"""From measures to log odds: three small neural networks, whose weights `benchmarks/fit.py` fits on generated scenes.

Each gives ln P(this model and pose) / P(no object of the library makes these edges). Two are *screens*, which choose
the 3D matches that are worth refining, and the *score* judges a refined pose.
"""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vdn.errors import VdnError
from vdn.pose.align import ALIGNMENT
from vdn.pose.complete import TALLY
from vdn.score.context import Background
from vdn.score.evidence import EVIDENCE
from vdn.score.regions import Regions

SHIPPED = Path(__file__).with_name("weights.json")


class Company(NamedTuple):
    """The measures of a pose that come from the library and from other objects."""

    log_models: float
    log_kin: float  # ln(1 + the verified copies of its model elsewhere, at about its range): trays hold many of one
    contradicts: float  # the root of the support of accepted objects that it would hide, over its own length


def _tally_names(tally: np.dtype) -> tuple[str, ...]:
    return *(f"log_{name}" for name in tally.names or ()), *["found_share"] * (tally == TALLY)


SCORE_MEASURES = (*EVIDENCE, *Regions._fields, *Background._fields, *Company._fields)
MEASURES = {"completed": _tally_names(TALLY), "aligned": _tally_names(ALIGNMENT), "score": SCORE_MEASURES}


def tally_measures(tallies: np.ndarray) -> np.ndarray:
    """The measures (n, m) that a screen takes, from `TALLY`s or `ALIGNMENT`s."""
    logs = np.log1p(np.ascontiguousarray(tallies).view(float).reshape(-1, tallies.itemsize // 8))
    return np.c_[logs, tallies["found"] / (tallies["found"] + tallies["lost"])] if tallies.dtype == TALLY else logs


class Perceptron(NamedTuple):
    """log odds = tanh(x hidden + bias) · output + x · direct + offset, for the measures x."""

    measures: Sequence[str]
    hidden: np.ndarray  # (measures, units)
    bias: np.ndarray  # (units,)
    output: np.ndarray  # (units,)
    direct: np.ndarray  # (measures,)
    offset: np.ndarray  # ()

    def log_odds(self, measured: np.ndarray) -> np.ndarray:
        return np.tanh(measured @ self.hidden + self.bias) @ self.output + measured @ self.direct + self.offset


class Weights(NamedTuple):
    completed: Perceptron  # the screen of a pose from a figure
    aligned: Perceptron  # and of one from a relation
    score: Perceptron

    @classmethod
    def load(cls, path: Path) -> "Weights":
        held, loaded = json.loads(path.read_text(encoding="utf-8")), {}
        for name, measures in MEASURES.items():
            if (fitted := tuple(held[name].pop("measures"))) != measures:
                differing = ", ".join(sorted(set(fitted) ^ set(measures))) or "their order"
                raise VdnError(
                    f"{path}: its {name!r} was fitted on other measures than this code takes ({differing}); "
                    "fit it again with python -m benchmarks.fit"
                )
            loaded[name] = Perceptron(measures, **{part: np.array(value) for part, value in held[name].items()})
        return cls(**loaded)

    def save(self, path: Path) -> None:
        held = {
            name: {part: value if part == "measures" else value.round(5).tolist() for part, value in parts.items()}
            for name, parts in zip(self._fields, map(Perceptron._asdict, self), strict=True)
        }
        path.write_text(json.dumps(held) + "\n", encoding="utf-8")


@functools.cache
def shipped_weights() -> Weights:
    return Weights.load(SHIPPED)
