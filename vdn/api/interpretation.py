"""A 2D match, as `Library.interpret` gives it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from vdn.api.extension import labellings, plain_match
from vdn.match.figure import add_likelihoods, new_figure
from vdn.match.matcher import Matcher
from vdn.report.derivation import ToPicture, derivation, lines_of
from vdn.report.results import Line, Step


class Specialization(NamedTuple):
    node: str
    name: str
    object: str | None
    probability: float
    """Given the match, by prior and densities alone. Those of one match sum to one."""


class Interpretation:
    """A 2D match found in a picture. `match` numbers the picture's segments first, then joins of collinear ones."""

    def __init__(self, matcher: Matcher, number: int, to_picture: ToPicture) -> None:
        self._matcher, self._number, self._to_picture = matcher, number, to_picture
        node = matcher.pool.node[number]
        self.match = plain_match(matcher.network, node, matcher.pool.segments[number].tolist())
        self.name: str = matcher.network.labels["names"][node]
        self.probability = float(matcher.pool.probability[number])

    def __repr__(self) -> str:
        return f"<{self.name} on segments {self.match.segments}, with probability {self.probability:.3f}>"

    @property
    def lines(self) -> tuple[Line | None, ...]:
        """Each element's segment, in the picture's pixels."""
        return lines_of(self._matcher, [self._number], self._to_picture)[0]

    @cached_property
    def specializations(self) -> tuple[Specialization, ...]:
        """All that descend from its node, the likeliest first."""
        network, pool, number = self._matcher.network, self._matcher.pool, self._number
        nodes, labels, node = network.nodes, network.labels, int(pool.node[number])
        family = np.arange(*nodes.specialization_start[node : node + 2])
        forms, likelihoods = labellings(nodes, node, pool.segments[number]), np.zeros(len(family))
        add_likelihoods(nodes, self._matcher.scene, new_figure(), node, forms, likelihoods)
        supports = nodes.prior[family] * likelihoods
        chances, objects = supports / (supports.sum() or 1), [*labels["objects"], None]
        ranked = sorted(zip(family.tolist(), chances.tolist(), strict=True), key=lambda pair: -pair[1])
        return tuple(
            Specialization(labels["ids"][n], labels["names"][n], objects[nodes.object[n]], p) for n, p in ranked
        )

    @cached_property
    def derivation(self) -> tuple[Step, ...]:
        """The matches that led to it, each after its parents, and last itself."""
        return derivation(self._matcher, self._number, self._to_picture)
