"""A strategy for networks with no solid behind them. For compiled ones, compile some of `solids()`."""

import itertools

import networkx as nx
from hypothesis import strategies as st

from vdn.api.library import Library
from vdn.network.build import LINE, Builder, embeddings
from vdn.network.graph import Combination, add_combination

_LETTERS = "ABCDEFGHI"


@st.composite
def networks(draw: st.DrawFn, max_elements: int = 6) -> Library:
    """Hand-built libraries, with rings, free and fixed turns, overlapping parents and densities that break symmetries.

    Each figure is an earlier one and a corner. They shrink to LINE-SEGMENT, CORNER and one figure of three elements.

    >>> from hypothesis import given, settings
    >>> @settings(max_examples=3, deadline=None, derandomize=True)
    ... @given(vdn.testing.networks(max_elements=4))
    ... def test_any_network(library):
    ...     vdn.testing.check_network(library)
    >>> test_any_network()
    """
    builder, figures = Builder(), {"CORNER": ["AB", "AC"]}
    handed = draw(st.booleans())
    builder.combine("CORNER", "AB AC", (LINE, LINE), turns={"AB AC": 1} if handed else {})
    turns: dict[str, dict[str, int]] = {"CORNER": {"AB AC": 1} if handed else {}}
    for number in range(draw(st.integers(1, 5))):
        parent = draw(st.sampled_from([name for name, elements in figures.items() if len(elements) < max_elements]))
        skeleton = nx.Graph(map(tuple, figures[parent]))
        pairs = itertools.combinations(_LETTERS[: len(skeleton) + 1], 2)
        added = draw(st.sampled_from([a + b for a, b in pairs if not skeleton.has_edge(a, b)]))
        name, beside = f"FIGURE-{number}", min(skeleton[added[0]])
        figures[name] = [*figures[parent], added]
        turns[name] = turns[parent] | {f"{added[0]}{beside} {added}": draw(st.sampled_from([0, 1, -1]))}
        ratios = {f"{figures[name][0]} {added}": [draw(st.integers(1, 4))]} if draw(st.booleans()) else {}
        builder.combine(name, " ".join(figures[name]), (parent, "CORNER"), turns=turns[name], ratios=ratios)
        if draw(st.booleans()):
            _add_overlapping(builder.network, name, parent)
        if draw(st.booleans()):
            builder.specialize(f"{name}-KIND", name, angles={"AB AC": [draw(st.integers(0, 180))]})
    return Library.from_network(builder.network)


def _add_overlapping(graph: nx.MultiDiGraph, node: str, parent: str) -> None:
    """Link two places of the parent that share several elements, if there are such. They can disagree on one."""
    whole, part = graph.nodes[node]["structure"], graph.nodes[parent]["structure"]
    for first, second in itertools.combinations(embeddings(part, whole), 2):
        if len({d >> 1 for d in first + second}) == whole.size > 3:
            add_combination(graph, Combination(f"{node}#overlapping", node, (parent, parent), (first, second)))
            return
