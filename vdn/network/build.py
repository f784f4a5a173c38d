"""Networks built by hand from relational graphs, with no solid behind them.

A figure is written with a letter for each junction: "AB BC CA" is a triangle, whose element 0 runs from A to B.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from vdn.errors import NetworkError
from vdn.network import graph as dag
from vdn.network.density import BINS, Feature, bin_edges, smooth
from vdn.network.structure import MAX_ELEMENTS, ElementMap, Structure, automorphisms, compose, joints

LINE = "LINE-SEGMENT"

type Examples = Mapping[str, ArrayLike]  # from two elements, such as "BA BC", to values that their feature takes


class Builder:
    """A network that grows from LINE-SEGMENT. A node's name is also its id. Freeze `network` with `from_network`."""

    def __init__(self) -> None:
        self.network = dag.new_network()
        self._elements = {LINE: ["AB"]}
        dag.add_node(self.network, LINE, LINE, Structure(((0, 1),), (), (0,)))

    def combine(
        self,
        name: str,
        figure: str,
        parents: tuple[str, str],
        *,
        parallel: Sequence[str] = (),
        turns: Mapping[str, int] | None = None,
        angles: Examples | None = None,
        ratios: Examples | None = None,
        prior: float = 1.0,
    ) -> None:
        """Add a figure, with a link for each way in which its two parents cover it while sharing one element.

        `parallel` lists sets of elements, such as "AB CD". `turns={"BA BC": 1}` says that BC lies clockwise of BA in
        the picture, and -1 anticlockwise; a joint that is not listed may turn either way. `angles` are in degrees,
        between the elements as they are written, and `ratios` are the second length over the first.
        """
        self._check_names(name, *parents)
        if any(dag.generalization(self.network, parent) for parent in parents):
            raise NetworkError(f"{name}: a specialization cannot be combined; combine the figure that it specializes")
        elements = figure.split()
        structure = _structure(name, elements, [parallel] if isinstance(parallel, str) else parallel, turns or {})
        densities = _densities(name, elements, angles or {}, ratios or {})
        places = (list(embeddings(self.network.nodes[parent]["structure"], structure)) for parent in parents)
        covers = [(a, b) for a, b in itertools.product(*places) if _cover(a, b, structure.size)]
        if not covers:
            sharing = "sharing one element" if structure.size > 2 else "meeting"
            raise NetworkError(f"{name}: {parents[0]} and {parents[1]} cannot make up {figure} by {sharing}")

        # Every cover passes its parents' densities on, and those decide which relabellings give the same match.
        graph = self.network.copy()
        dag.add_node(graph, name, name, structure, densities, np.reshape([*densities.values()], (-1, BINS)), prior)
        for maps in covers:
            dag.add_combination(graph, dag.Combination("", name, parents, maps))
        densities = dag.inherited(graph, name)
        own = tuple(turn for turn in automorphisms(structure) if dag.preserves(turn, densities))

        masses = np.reshape([*densities.values()], (-1, BINS))
        dag.add_node(self.network, name, name, structure, densities, masses, prior, automorphisms=own)
        self._elements[name] = elements
        for i, maps in enumerate(sorted({self._least(parents, maps, own) for maps in covers})):
            dag.add_combination(self.network, dag.Combination(f"{name}#{i}", name, parents, maps))

    def specialize(
        self,
        name: str,
        parent: str,
        *,
        angles: Examples | None = None,
        ratios: Examples | None = None,
        prior: float = 1.0,
    ) -> None:
        """Add a kind of `parent` that has densities of its own. Elements are written in the parent's letters."""
        self._check_names(name, parent)
        general, elements = self.network.nodes[parent], self._elements[parent]
        densities = _densities(name, elements, angles or {}, ratios or {})
        masses, turns = np.reshape([*densities.values()], (-1, BINS)), general["automorphisms"]
        dag.add_node(self.network, name, name, general["structure"], densities, masses, prior, automorphisms=turns)
        dag.add_specialization(self.network, parent, name)
        self._elements[name] = elements

    def _check_names(self, name: str, *parents: str) -> None:
        if name in self.network:
            raise NetworkError(f"the network already has a node named {name}")
        for parent in parents:
            if parent not in self.network:
                raise NetworkError(f"{name}: the network has no node named {parent} yet")

    def _least(
        self, parents: tuple[str, str], maps: tuple[ElementMap, ElementMap], own: tuple[ElementMap, ...]
    ) -> tuple[ElementMap, ElementMap]:
        """One form for all the links that differ only by automorphisms, or by the order of two equal parents."""
        forms = []
        for turn in own:
            first, second = (
                min(compose(compose(inner, m), turn) for inner in self.network.nodes[parent]["automorphisms"])
                for parent, m in zip(parents, maps, strict=True)
            )
            forms += [(first, second), (second, first)] if parents[0] == parents[1] else [(first, second)]
        return min(forms)


def without(network: nx.MultiDiGraph, node: str) -> nx.MultiDiGraph:
    """A copy of a network without a node, its specializations, or the links that it is a parent in."""
    if node not in network:
        raise NetworkError(f"the network has no node with the id {node!r}")
    edited, gone = network.copy(), dag.specializations(network, node)
    links = {link for _, _, link in network.out_edges(gone, data="link")} - {None}
    edited.remove_edges_from([edge[:3] for edge in network.edges(keys=True, data="link") if edge[3] in links])
    edited.remove_nodes_from(gone)
    return edited


def _structure(name: str, elements: list[str], parallel: Sequence[str], turns: Mapping[str, int]) -> Structure:
    distinct = {frozenset(element) for element in elements if len(set(element)) == len(element) == 2}
    if not 2 <= len(distinct) == len(elements) <= MAX_ELEMENTS or not nx.is_connected(nx.Graph(map(tuple, elements))):
        raise NetworkError(f'{name}: a figure is from 2 to {MAX_ELEMENTS} connected elements, such as "AB BC CA"')
    letters = list(dict.fromkeys("".join(elements)))
    ends = tuple((letters.index(element[0]), letters.index(element[1])) for element in elements)
    classes = nx.utils.UnionFind(range(len(ends)))
    for group in parallel:
        classes.union(*(d >> 1 for d in _directed(name, elements, group)))
    roots = [classes[i] for i in range(len(ends))]
    signs = dict.fromkeys(joints(ends), 0)
    for pair, sign in turns.items():
        arms = _directed(name, elements, pair)
        if tuple(sorted(arms)) not in signs or sign not in (-1, 0, 1):
            raise NetworkError(f'{name}: a turn is 1, -1 or 0, at two elements that start at one letter, as "BA BC"')
        signs[min(arms), max(arms)] = sign if arms[0] < arms[1] else -sign
    if any(roots[a >> 1] == roots[b >> 1] for a, b in signs):
        raise NetworkError(f"{name}: elements that meet cannot be parallel, as they would make no junction")
    return Structure(ends, tuple(signs.values()), tuple(map(roots.index, roots)))


def _directed(name: str, elements: list[str], written: str) -> list[int]:
    both_ways = [way for element in elements for way in (element, element[::-1])]
    if unknown := [element for element in written.split() if element not in both_ways]:
        raise NetworkError(f"{name}: {unknown[0]} is not one of its elements, {' '.join(elements)}")
    return [both_ways.index(element) for element in written.split()]


def _densities(name: str, elements: list[str], angles: Examples, ratios: Examples) -> dict[Feature, np.ndarray]:
    found = {}
    for feature, examples in ((Feature("angle", 0, 1), angles), (Feature("ratio", 0, 1), ratios)):
        for pair, given in examples.items():
            directed, values = _directed(name, elements, pair), np.ravel(np.asarray(given, float))
            if not len(directed) == len({d >> 1 for d in directed}) == 2:
                raise NetworkError(f"{name}: {pair!r} should be two different elements")
            fit = (values >= 0) & (values <= 180) if feature.kind == "angle" else (values > 0) & (values < np.inf)
            if not len(values) or not fit.all():
                raise NetworkError(f"{name}: {pair} needs examples: angles from 0 to 180 degrees, or ratios above 0")
            edges = bin_edges(feature.kind)
            values = np.radians(values) if feature.kind == "angle" else np.log(values)
            counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
            placed, density = dag.carried(feature, smooth(counts), directed)
            found[placed] = density
    return found


def embeddings(part: Structure, whole: Structure) -> Iterator[ElementMap]:
    """Every element map that puts a model within a figure, by networkx's subgraph matching on their junctions."""
    directed = {ends: 2 * i + flip for i, e in enumerate(whole.elements) for flip, ends in enumerate((e, e[::-1]))}
    search = nx.isomorphism.GraphMatcher(nx.Graph(list(whole.elements)), nx.Graph(list(part.elements)))
    for back in search.subgraph_monomorphisms_iter():
        junction = {ours: theirs for theirs, ours in back.items()}
        place = tuple(directed[junction[tail], junction[head]] for tail, head in part.elements)
        if dag.fits(part, whole.part(place)):
            yield place


def _cover(first: ElementMap, second: ElementMap, size: int) -> bool:
    """The matcher pairs matches that share one segment, and bare segments that meet."""
    a, b = ({d >> 1 for d in place} for place in (first, second))
    return len(a | b) == size > max(len(a), len(b)) and len(a & b) == (size > 2)
