"""From measures to log odds: the weights of small neural networks, which `benchmarks/fit.py` fits.

Three are *screens*: one ranks the lines and arcs that are worth matching, and two choose the 3D matches that are worth
refining. The *score* judges a refined pose, as ln P(this model and pose) / P(no object of the library makes these
edges).
"""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vdn.errors import VdnError
from vdn.picture.setting import SETTING
from vdn.pose.align import ALIGNMENT
from vdn.pose.complete import TALLY
from vdn.score.context import Background
from vdn.score.evidence import EVIDENCE
from vdn.score.ground import Ground
from vdn.score.layers import Perceptron, Reader
from vdn.score.readings import READINGS

SHIPPED = Path(__file__).with_name("weights.json")
UNITS = 32  # of each of the reader's layers


class Sight(NamedTuple):
    """How well a pose could be seen, in the pixels that it was judged in."""

    log_size: float
    nearness: float  # its diameter over its range
    log_blur: float
    log_grain: float
    log_loosest: float  # pixels by which its edges leave it free to move: in the loosest of six ways, and in the mean
    log_loose: float


class Company(NamedTuple):
    """The measures of a pose that come from the library and from other objects."""

    log_models: float
    log_kin: float  # ln(1 + the verified copies of its model elsewhere, at about its range): trays hold many of one
    in_rows: float  # the accepted copies beside it that are turned as it is, up to a few
    contradicts: float  # the root of the support of accepted objects that it would hide, over its own length
    penetrates: float  # the root of the share of its edges that would lie inside them


def _tally_names(tally: np.dtype) -> tuple[str, ...]:
    return *(f"log_{name}" for name in tally.names or ()), *["found_share"] * (tally == TALLY)


POSE_MEASURES = (*EVIDENCE, *Sight._fields, *Background._fields, *Company._fields, *Ground._fields)
MEASURES = {
    "elements": SETTING,
    "completed": _tally_names(TALLY),
    "aligned": _tally_names(ALIGNMENT),
    "reader": READINGS,
    "score": (*POSE_MEASURES, *(f"{pooled}_{unit}" for pooled in ("mean", "log_count") for unit in range(UNITS))),
}


def tally_measures(tallies: np.ndarray) -> np.ndarray:
    """The measures (n, m) that a screen takes, from `TALLY`s or `ALIGNMENT`s."""
    logs = np.log1p(np.ascontiguousarray(tallies).view(float).reshape(-1, tallies.itemsize // 8))
    return np.c_[logs, tallies["found"] / (tallies["found"] + tallies["lost"])] if tallies.dtype == TALLY else logs


class Weights(NamedTuple):
    elements: Perceptron  # the screen of a line or an arc: is it an edge of a part?
    completed: Perceptron  # the screen of a pose from a figure
    aligned: Perceptron  # and of one from a relation
    reader: Reader  # of a refined pose's pieces
    score: Perceptron  # of what that read, and of the pose's own measures

    @classmethod
    def load(cls, path: Path) -> Weights:
        held, loaded = json.loads(path.read_text(encoding="utf-8")), {}
        for name, measures in MEASURES.items():
            if (fitted := tuple(held[name].pop("measures"))) != measures:
                differing = ", ".join(sorted(set(fitted) ^ set(measures))) or "their order"
                raise VdnError(
                    f"{path}: its {name!r} was fitted on other measures than this code takes ({differing}); "
                    "fit it again with python -m benchmarks.fit"
                )
            arrays = {part: np.array(value, np.float32) for part, value in held[name].items()}
            loaded[name] = cls.__annotations__[name](measures, **arrays)
        return cls(**loaded)

    def save(self, path: Path) -> None:
        held = {
            name: {"measures": layers[0]}
            | {part: np.float64(getattr(layers, part)).round(4).tolist() for part in layers._fields[1:]}
            for name, layers in self._asdict().items()
        }
        path.write_text(json.dumps(held) + "\n", encoding="utf-8")


@functools.cache
def shipped_weights() -> Weights:
    return Weights.load(SHIPPED)
