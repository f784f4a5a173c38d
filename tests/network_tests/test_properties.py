"""`vdn.testing` on the matcher's own extension, and on extensions that were broken on purpose."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, find, given, settings
from hypothesis import strategies as st

import vdn
from vdn import Match, testing
from vdn.network.graph import Combination, add_combination
from vdn.query import nodes_named
from vdn.testing.matches import reference

QUICK = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("name", testing.PROPERTIES)
def test_the_matchers_extension(paper, hinge, name):
    for library in (paper, hinge):
        testing.check_extension(library, properties=[name], examples=60)


@settings(QUICK, max_examples=6, suppress_health_check=[HealthCheck.nested_given])
@given(testing.networks())
def test_drawn_networks(library):
    testing.check_network(library)
    testing.check_extension(library, examples=10)


@settings(QUICK, max_examples=4)
@given(testing.solids())
def test_drawn_solids(solid):
    testing.check_network(vdn.compile_library(solid))


def test_whole_libraries(paper, hinge):
    for library in (paper, hinge):
        testing.check_network(library)
        testing.check_agreement(library)
    testing.check_posteriors(paper, examples=60)
    testing.check_recognition(paper, examples=6)


def test_a_wrong_pose_fails_recognition(paper, view_of):
    view = view_of("box")
    larger = replace(view, solid=view.solid.scaled(1.1, None))
    with pytest.raises(AssertionError, match="recognition"):
        testing.check_recognition(paper, st.just(larger))


def test_projections_shrink_to_a_box_with_the_mildest_fault():
    view = find(testing.projections(occluded=True), lambda _: True, settings=QUICK)
    assert (len(view.solid.lines), view.camera.size, len(view.occluders)) == (12, (640, 480), 1)
    assert len(replace(view, occluders=()).segments()) == 9
    assert not np.array_equal(view.picture(), replace(view, occluders=()).picture())


@pytest.mark.parametrize(
    ("fault", "count"), [({"noise": 1.0}, 9), ({"clutter": ((5, 5, 90, 20),)}, 10), ({"gaps": "middle"}, 10)]
)
def test_each_fault_shows_in_the_segments_and_the_picture(view_of, fault, count):
    clean = view_of("box")
    middle = ((*clean.segments()[0].reshape(2, 2).mean(axis=0), 6),)
    faulty = replace(clean, **({"gaps": middle} if "gaps" in fault else fault))
    assert len(faulty.segments()) == count
    assert not np.array_equal(faulty.segments(), clean.segments())
    assert not np.array_equal(faulty.picture(), clean.picture())


# The matcher with a caller's extension


def test_two_lines_extend_in_every_way_that_they_could_meet(paper):
    (line,), (corner,) = nodes_named(paper, "LINE-SEGMENT"), nodes_named(paper, "CORNER")
    ways = [pair for a in (0, 1) for b in (6, 7) for pair in ((a, b), (b, a))]
    assert vdn.extend(paper, Match(line, (0,)), Match(line, (6,))) == [Match(corner, way) for way in sorted(ways)]


@given(data=st.data())
@QUICK
def test_an_extension_has_one_form(hinge, data):
    made = vdn.extend(hinge, *data.draw(testing.match_pairs(hinge)))
    assert made and made == [reference(hinge).least(match) for match in made]


def test_parents_that_share_two_elements_must_agree_on_both(hinge):
    graph = hinge.network.copy()
    add_combination(graph, Combination("overlapping", "LEAF", ("U-SHAPE", "U-SHAPE"), ((0, 2, 4), (2, 4, 6))))
    library, first = vdn.Library.from_network(graph), Match("U-SHAPE", (0, 2, 4))
    assert vdn.extend(library, first, Match("U-SHAPE", (2, 4, 6))) == [Match("LEAF", (0, 2, 4, 6))]
    assert "LEAF" not in [match.node for match in vdn.extend(library, first, Match("U-SHAPE", (2, 8, 6)))]
    testing.check_extension(library, examples=30)


@pytest.mark.parametrize("segments", [(0,), (0, 1), (None, None), (0, -2), (0, 2.5), (0, 2**40)])
def test_a_malformed_match_is_refused(hinge, segments):
    with pytest.raises(vdn.NetworkError):
        vdn.extend(hinge, Match("CORNER", segments), Match("CORNER", (0, 4)))


def test_the_matcher_runs_a_callers_extension(paper, view_of):
    view = view_of("house")
    picture, libraries = view.picture(), set()

    def no_u_shapes(library, first, second):
        libraries.add(library)
        return [match for match in vdn.extend(library, first, second) if not match.node.startswith("U-SHAPE")]

    usual, same = (paper.match(picture, view.camera, extension=function) for function in (None, vdn.extend))
    assert [found.model for found in usual.detections] == ["house"]
    assert (same.stats, same.detections[0].derivation) == (usual.stats, usual.detections[0].derivation)
    assert paper.match(picture, view.camera, extension=lambda *_: []).detections == []
    names = {found.name for found in paper.interpret(view.segments(), extension=no_u_shapes)}
    assert "C-SHAPE" in names and "U-SHAPE" not in names and libraries == {paper}
    with pytest.raises(vdn.NetworkError, match="neither"):
        paper.interpret(view.segments(), extension=lambda _, first, second: [Match(first.node, (9000,))])


def test_a_callers_extension_may_make_matches_that_the_table_lacks(hinge):
    table = hinge.frozen.table
    corners_only = vdn.Library(replace(hinge.frozen, table=table._replace(maps=np.zeros_like(table.maps))))
    square = [[0, 0, 80, 0], [80, 0, 80, 80], [80, 80, 0, 80], [0, 80, 0, 0]]
    found = corners_only.interpret(square, extension=lambda _, first, second: vdn.extend(hinge, first, second))
    assert {one.match for one in found} == {one.match for one in hinge.interpret(square)} != set()


# Mutations


def merging(fault):
    """An extension written out plainly, with one fault or none."""

    def extension(library, first, second):
        for entry in reference(library).entries:
            if (entry.first, entry.second) != (first.node, second.node):
                continue
            if entry.link is None and fault == "ignores indirect entries":
                continue
            merged, clash = [None] * reference(library).structure(entry.successor).size, False
            for d, s in zip(entry.first_map + entry.second_map, first.segments + second.segments, strict=True):
                if s is not None:
                    s ^= d & 1 if fault != "ignores directions" else 0
                    clash |= merged[d >> 1] not in (None, s) and fault != "overwrites"
                    merged[d >> 1] = s
            held = [s >> 1 for s in merged if s is not None]
            clash |= len(set(held)) < len(held) and fault != "reuses a segment"
            if not clash and (fault != "needs its parents in order" or first.node <= second.node):
                yield Match(entry.successor, tuple(merged))

    return extension


def never_making(name):
    return lambda *given: [match for match in vdn.extend(*given) if not match.node.startswith(name)]


def with_table(library, **arrays):
    return vdn.Library(replace(library.frozen, table=library.frozen.table._replace(**arrays)))


def reversed_maps(library, indirect):
    maps = library.frozen.table.maps.copy()
    maps[(library.frozen.table.link < 0) == indirect, 0, 1] ^= 1
    return with_table(library, maps=np.maximum(maps, -1))


def without_entries_to(library, name):
    table = library.frozen.table
    kept = np.array(library.frozen.labels["names"])[table.successor[table.entries]] != name
    return with_table(library, keys=table.keys[kept], entries=table.entries[kept])


def wrong_successors(library):
    swap = np.arange(len(library.frozen.nodes.size), dtype=np.int32)
    u, c = (library.frozen.labels["names"].index(name) for name in ("U-SHAPE", "ARROW"))
    swap[[u, c]] = c, u
    return with_table(library, successor=swap[library.frozen.table.successor])


def reversed_link(library):
    edges = library.frozen.edges.copy()
    edges[np.flatnonzero(edges[:, 1] == library.frozen.labels["names"].index("U-SHAPE"))[0], 4] ^= 1
    return vdn.Library(replace(library.frozen, edges=edges))


MUTANTS = {
    "a link's map is reversed": (reversed_link, vdn.extend, "network"),
    "direct entries' maps are reversed": (lambda library: reversed_maps(library, False), vdn.extend, "restricts"),
    "indirect entries' maps are reversed": (lambda library: reversed_maps(library, True), vdn.extend, "indirect"),
    "the table lacks a node's entries": (
        lambda library: without_entries_to(library, "U-SHAPE"),
        vdn.extend,
        "subgraphs",
    ),
    "the table swaps two successors": (wrong_successors, vdn.extend, "agreement"),
    "the merge ignores directions": (lambda library: library, merging("ignores directions"), "restricts"),
    "the merge overwrites": (lambda library: library, merging("overwrites"), "restricts"),
    "the merge reuses a segment": (lambda library: library, merging("reuses a segment"), "conflicts"),
    "the merge needs its parents in order": (lambda library: library, merging("needs its parents in order"), "order"),
    "indirect entries are ignored": (lambda library: library, merging("ignores indirect entries"), "complete"),
    "no 2D-BOX is made": (lambda library: library, never_making("2D-BOX"), "complete"),
}


def check(library, extension, name):
    whole = {"network": testing.check_network, "agreement": testing.check_agreement}
    if name in whole:
        whole[name](library)
    else:
        testing.check_extension(library, extension, properties=[name])


def test_the_plain_merge_passes_without_a_fault(paper):
    testing.check_extension(paper, merging(None), examples=20)


@pytest.mark.parametrize("mutant", MUTANTS)
def test_a_mutant_is_caught(unshrunk, paper, mutant):
    mutate, extension, name = MUTANTS[mutant]
    with pytest.raises(AssertionError, match=f"^{name}: "):
        check(mutate(paper), extension, name)
