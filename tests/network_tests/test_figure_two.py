"""The network of the paper's four objects, and evidence that it is what does the matching."""

import numpy as np
import pytest

import vdn
from vdn.network.build import without
from vdn.network.graph import combinations
from vdn.query import density, distinctions, nodes_named, objects_with

PRISMS, ALL = ["short_prism", "tall_prism"], ["box", "house", "short_prism", "tall_prism"]


@pytest.mark.parametrize(
    ("name", "elements", "junctions", "objects", "parents"),
    [
        ("CORNER", 2, 3, ALL, {"LINE-SEGMENT"}),
        ("U-SHAPE", 3, 4, ALL, {"CORNER"}),
        ("C-SHAPE", 3, 4, ALL, {"CORNER"}),
        ("TRIANGLE", 3, 3, PRISMS, {"CORNER"}),
        ("PARALLELOGRAM", 4, 4, ALL, {"U-SHAPE", "CORNER"}),
        ("PENTAGON", 5, 5, ["house"], {"CHAIN", "CORNER"}),
        ("2D-PRISM", 6, 5, PRISMS, {"TRIANGLE", "PARALLELOGRAM"}),
        ("2D-HOUSE", 8, 7, ["house"], {"PENTAGON", "PARALLELOGRAM"}),
    ],
)
def test_the_structures_are_discovered(paper, name, elements, junctions, objects, parents):
    graph = paper.network
    assert objects_with(paper, name) == objects
    for node in nodes_named(paper, name):
        structure = graph.nodes[node]["structure"]
        assert (structure.size, len(structure.degrees)) == (elements, junctions)
        assert {graph.nodes[p]["name"] for link in combinations(graph, node) for p in link.parents} == parents


def test_the_prisms_differ_by_a_length_ratio_alone(paper):
    node = nodes_named(paper, "2D-PRISM")[0]
    best, *rest = (one for one in distinctions(paper, *PRISMS) if one.node == node)
    assert best.feature.kind == "ratio"
    assert not [one for one in rest if one.feature.kind == "angle" and one.share > 0.02]
    short, tall = (density(paper, node, best.feature, name) for name in PRISMS)
    assert max(tall.peak / short.peak, short.peak / tall.peak) == pytest.approx(95 / 38, rel=0.2)
    assert np.minimum(short.masses, tall.masses).sum() < 0.35


def test_deleting_a_node_removes_exactly_the_derivations_that_need_it(paper):
    (gone,) = nodes_named(paper, "TRIANGLE")
    edited = vdn.Library.from_network(without(paper.network, gone))

    def entries(library):
        table, labels = library.frozen.table, library.frozen.labels
        rows = zip(table.parents, table.successor, table.maps, table.link, strict=True)
        return {(*(labels["ids"][n] for n in (*pair, to)), maps.tobytes(), link >= 0) for pair, to, maps, link in rows}

    def derivable(library):
        """The nodes that direct links reach from a bare line."""
        reached, direct = set(nodes_named(library, "LINE-SEGMENT")), [e for e in entries(library) if e[4]]
        while more := {e[2] for e in direct if {e[0], e[1]} <= reached} - reached:
            reached |= more
        return reached

    direct = [{entry for entry in entries(library) if entry[4]} for library in (paper, edited)]
    assert direct[1] == {entry for entry in direct[0] if gone not in entry[:3]}
    assert derivable(paper) - derivable(edited) == {gone, *nodes_named(paper, "2D-PRISM")}
    assert not [entry for entry in entries(edited) if gone in entry[:3]]


def test_a_deleted_node_is_lost_to_matching_and_the_rest_is_kept(paper, view_of):
    edited = vdn.Library.from_network(without(paper.network, nodes_named(paper, "TRIANGLE")[0]))

    def sure(library, name):
        view = view_of(name)
        found = library.interpret(view.segments(), view.camera)
        return {one.match: one.name for one in found if one.probability > 0.5 and None not in one.match.segments}

    before, after = sure(paper, "tall_prism"), sure(edited, "tall_prism")
    assert {before[match] for match in before.keys() - after.keys()} == {"TRIANGLE", "2D-PRISM"}
    assert sure(edited, "box") == sure(paper, "box")


def test_swapping_the_prisms_densities_swaps_their_ranking(paper, view_of):
    graph = paper.network.copy()
    for node in nodes_named(paper, "2D-PRISM"):
        short, tall = (graph.nodes[f"{node}/{name}"] for name in PRISMS)
        short["densities"], tall["densities"] = tall["densities"], short["densities"]
    swapped = vdn.Library.from_network(graph)

    def ranking(library, view):
        best = next(one for one in library.interpret(view.segments(), view.camera) if one.name == "2D-PRISM")
        return [kind.object for kind in best.specializations]

    for shown, other in (PRISMS, PRISMS[::-1]):
        assert ranking(paper, view_of(shown)) == [shown, other]
        assert ranking(swapped, view_of(shown)) == [other, shown]
