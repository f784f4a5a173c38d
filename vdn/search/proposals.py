"""What the stages that match the network hand on to refinement."""

from typing import Protocol

import numpy as np

from vdn.pose.limits import Limits
from vdn.score.hypothesis import Hypothesis, Origin
from vdn.search.guide import Guide

# A completed 3D match that waits to be refined.
PROPOSAL = np.dtype(
    [
        ("source", np.int32),  # which proposer made it
        ("match", np.int32),  # the 2D match there, and the occurrence that it was taken for
        ("occurrence", np.int32),
        ("solid", np.int32),
        ("pose", float, (3, 4)),
        ("log_odds", float),  # by its screen
        ("rank", float),  # those, with what a guide and the physical limits say
        ("visits", float),  # poses refined in its place; infinite once it is not worth refining
    ]
)


class Proposer(Protocol):
    """Takes the matches to one kind of node up to completed 3D matches, on one level of a view."""

    refined: int  # poses that a round refines on its account, at an effort of one
    floor: float  # the log odds, by its screen, below which a pose is not worth refining

    def advance(self, effort: float) -> tuple[bool, np.ndarray]:
        """One round. Returns whether anything was promising, and new `PROPOSAL`s."""

    def last_resort(self, effort: float) -> np.ndarray:
        """`PROPOSAL`s from the matches that say too little to be worth a place in the rounds."""

    def follow(self, guide: Guide) -> None:
        """Rank by this too, where there is a pose to judge before the proposal."""

    def origin(self, match: int, occurrence: int) -> Origin: ...

    def open_share(self, matches: np.ndarray) -> np.ndarray:
        """How much of each match no verified object explains."""

    def remove(self, found: Hypothesis) -> None:
        """Take a verified object of this level out of the search."""

    def restart_within(self, limits: Limits, segments: np.ndarray) -> None:
        """Start verification again on just these segments, for objects at a distance that the limits allow."""

    def allow_more(self) -> None:
        """Double the budget, if it is nearly spent."""

    @property
    def full(self) -> bool:
        """Whether the budget is spent."""

    @property
    def work(self) -> dict[str, int]:
        """Fields of `Stats`."""


def best_rows(values: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` largest values. Of equal ones, it takes the first."""
    if len(values) <= count:
        return np.ones(len(values), bool)
    bar = np.partition(values, -count)[-count]
    best = values > bar
    best[np.flatnonzero(values == bar)[: count - best.sum()]] = True
    return best


def sizes_within(limits: Limits, focal: float) -> np.ndarray:
    """(objects, 2): the least and most pixels to a diameter. What is matched may lie half of one from the centre."""
    return focal / np.c_[limits.far + 0.5, np.maximum(limits.near - 0.5, 1e-9)]


def joined(*arrays: np.ndarray) -> np.ndarray:
    return np.concatenate(arrays, dtype=arrays[0].dtype)
