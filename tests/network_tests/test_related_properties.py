"""`vdn.testing` on relations and round parts, and on some that were broken on purpose."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, find, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import vdn
from vdn import testing
from vdn.network.graph import add_specialization
from vdn.network.relations import RELATIONS, STEPS
from vdn.query import classes
from vdn.testing.pairs import related_of

QUICK = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("relation", RELATIONS, ids=lambda relation: relation.relation)
@settings(QUICK, max_examples=20)
@given(data=st.data())
def test_a_drawn_pair_stands_in_its_relation(relation, data):
    shapes = data.draw(testing.related_pairs(relation.relation))
    assert tuple("arc" if shape.roundness else "line" for shape in shapes) == relation.kinds
    assert RELATIONS[related_of(shapes).relation] == relation


def test_features_and_classes_survive_a_similarity():
    testing.check_similarity(examples=300)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda related: {"features": (*related.features[:3], abs(related.unit))}, "features"),
        (lambda related: {"unit": abs(related.unit) + 0j}, "frame"),
        (lambda related: {"origin": related.origin + 1}, "frame"),
        (lambda related: {"relation": int(related.unit.real > 0)}, "another relation"),
    ],
)
def test_a_relation_that_depends_on_the_picture_is_caught(unshrunk, fault, message):
    with pytest.raises(AssertionError, match=f"^similarity: .*{message}"):
        testing.check_similarity(lambda shapes: (related := related_of(shapes))._replace(**fault(related)))


def test_whole_libraries(washer, mixed):
    for library in (washer, mixed):
        testing.check_network(library)
        testing.check_agreement(library)
        testing.check_lookup(library, examples=40)
        testing.check_extension(library, examples=10)
        testing.check_posteriors(library, examples=20)
        testing.check_recognition(library, examples=4)


def test_a_library_without_figures_has_no_pairs_of_matches(washer):
    assert find(testing.matches(washer), lambda _: True, settings=QUICK).segments == (0,)
    with pytest.raises(ValueError, match="no combination link between figures"):
        find(testing.match_pairs(washer), lambda _: True, settings=QUICK)


@settings(QUICK, max_examples=4, suppress_health_check=[HealthCheck.nested_given])
@given(testing.round_solids())
def test_drawn_round_solids_spin_and_are_recognised(solid):
    assert abs(solid.spin[2]) == pytest.approx(1)
    library = vdn.compile_library(solid)
    testing.check_network(library)
    testing.check_recognition(library, examples=1)


@settings(QUICK, max_examples=20)
@given(data=st.data())
def test_a_general_view_of_a_round_part_shows_an_end_and_the_side(washer, data):
    solid = washer.solids["washer"]
    pose = data.draw(testing.poses(solid, data.draw(testing.cameras()), general=True))
    sight = pose.apply(solid.centre[None])[0]
    assert 0.49 < abs(pose.R[:, 2] @ sight) / np.linalg.norm(sight) < 0.87


def test_recognition_allows_a_spin_and_no_other_error(washer, view_of):
    view = view_of("washer", washer)
    spun = vdn.Pose(view.pose.R @ Rotation.from_euler("z", 71, degrees=True).as_matrix(), view.pose.t)
    testing.check_recognition(washer, st.sampled_from([view, replace(view, pose=spun)]))
    with pytest.raises(AssertionError, match="recognition"):
        testing.check_recognition(washer, st.just(replace(view, solid=view.solid.scaled(1.1, None))))


def with_index(library, **arrays):
    """A library whose matcher reads these arrays, and whose DAG is still the original's."""
    broken = vdn.Library(replace(library.frozen, index=library.frozen.index._replace(**arrays)))
    broken.network = library.network
    return broken


def swapped_occurrences(library):
    graph = library.network.copy()
    first, second = (graph.nodes[f"{one.node}/washer"] for one in classes(library, "ARC")[:2])
    for key in ("occurrences", "shares"):
        first[key], second[key] = second[key], first[key]
    return vdn.Library.from_network(graph)


def under_another_class(library):
    graph, (first, second, *_) = library.network.copy(), classes(library, "ARC")
    graph.remove_edge(first.node, f"{first.node}/washer")
    add_specialization(graph, second.node, f"{first.node}/washer")
    return vdn.Library.from_network(graph)


def late_classes(library):
    return with_index(library, start=np.r_[0, library.frozen.index.start[:-1]])


def shifted_features(library, steps):
    return with_index(library, features=library.frozen.index.features + np.int16([[0], [0], [steps], [0]]))


MUTANTS = {
    "two classes swap their occurrences": (swapped_occurrences, testing.check_network, "classes"),
    "a node hangs from another class": (under_another_class, testing.check_network, "narrowing"),
    "each class starts late": (late_classes, testing.check_network, "narrowing"),
    "a look-up reads those classes": (late_classes, testing.check_lookup, "lookup"),
    "a feature is far off": (lambda old: shifted_features(old, 2 * STEPS), testing.check_lookup, "lookup: .* its own"),
    "a feature is a step off": (lambda old: shifted_features(old, 1), testing.check_lookup, "lookup: against a scan"),
    "the arrays are not the DAG's": (lambda old: shifted_features(old, 1), testing.check_agreement, "agreement"),
}


@pytest.mark.parametrize("mutant", MUTANTS)
def test_a_mutant_is_caught(unshrunk, washer, mutant):
    mutate, check, message = MUTANTS[mutant]
    with pytest.raises(AssertionError, match=f"^{message}"):
        check(mutate(washer))


@pytest.mark.parametrize(("column", "what"), [("bounds", "attributes"), ("roundness", "lines and arcs")])
def test_a_database_that_differs_is_caught(needs_database, washer, monkeypatch, column, what):
    query = vdn.Library.query

    def spoilt(*arguments, **options):
        return [{k: None if k.endswith(column) else v for k, v in row.items()} for row in query(*arguments, **options)]

    monkeypatch.setattr(vdn.Library, "query", spoilt)
    with pytest.raises(AssertionError, match=f"differ in their {what}"):
        testing.check_agreement(washer)
