import cv2
import numpy as np
import pytest

import vdn
from vdn.compile import compiler
from vdn.network.build import LINE, Builder, without
from vdn.network.density import Feature
from vdn.query import density, nodes_named


@pytest.fixture
def saved(tmp_path):
    def contents(library):
        library.save(tmp_path / "library.vdn")
        return (tmp_path / "library.vdn").read_bytes()

    return contents


def test_adding_and_removing_give_the_bytes_of_a_fresh_compile(paper, paper_solids, saved, monkeypatch):
    three = vdn.compile_library(paper_solids[:3])
    described, describe = [], compiler.describe
    monkeypatch.setattr(compiler, "describe", lambda solid: described.append(solid.name) or describe(solid))
    assert saved(three.add(paper_solids[3])) == saved(paper)
    assert saved(paper.remove("house")) == saved(three)
    assert described == ["house"]


def hinge_corners(degrees):
    """The two leaves of a hinge that is open by this much, in a picture."""
    turn = np.radians(degrees)
    pin, fixed, moving = np.array([0.3, 1.2]), np.array([1.1, -0.15]), np.array([np.cos(turn), np.sin(turn)])
    return [(300, 170) + 110 * np.array([0 * pin, pin, pin + leaf, leaf]) for leaf in (fixed, moving)]


def hinge_segments(degrees):
    sides = [np.c_[leaf, np.roll(leaf, -1, axis=0)] for leaf in hinge_corners(degrees)]
    return np.r_[sides[0], sides[1][1:]]


@pytest.mark.parametrize(("degrees", "state"), [(40, "FOLDED"), (100, "FOLDED"), (160, "OPEN"), (205, "OPEN")])
def test_a_hinge_is_matched_at_any_opening(hinge, degrees, state):
    best = hinge.interpret(hinge_segments(degrees))[0]
    assert best.name == "HINGE"
    assert sorted(s >> 1 for s in best.match.segments) == list(range(7))
    assert best.match.segments[0] >> 1 == 0  # the pin
    assert best.specializations[0].name == state
    assert [step.name for step in best.derivation if step.kind == "combination"][-1] == "HINGE"


def test_a_hinge_is_matched_in_a_picture(hinge):
    picture = np.full((480, 640), 40, np.uint8)
    for leaf, grey in zip(hinge_corners(160), (130, 220), strict=True):
        cv2.fillConvexPoly(picture, np.rint(leaf * 16).astype(np.int32), grey, cv2.LINE_AA, shift=4)
    best = hinge.interpret(picture)[0]
    assert (best.name, best.specializations[0].name) == ("HINGE", "OPEN")
    ends = np.reshape(best.lines[0], (2, 2))
    assert ends[ends[:, 1].argsort()] == pytest.approx(hinge_corners(160)[0][:2], abs=5)
    assert hinge.match(picture, vdn.Camera.from_fov(45, (640, 480))).detections == []


def test_segments_keep_their_pixels_wherever_they_lie(hinge):
    segments = hinge_segments(160).round() - 1000
    best = hinge.interpret(segments.tolist())[0]
    for directed, line in zip(best.match.segments, best.lines, strict=True):
        assert line == tuple(np.roll(segments[directed >> 1], 2 * (directed & 1)))
    assert hinge.interpret([]) == hinge.interpret([[0, 0, 50, 0]]) == []


@pytest.mark.parametrize("segments", [[[0, 0, 0, 0]], [[0, 0, np.nan, 1]], [[0, 0, 1e9, 1]], [[0, 0, 1, 1], [2]]])
def test_bad_segments_are_refused(hinge, segments):
    with pytest.raises(vdn.PictureError):
        hinge.interpret(segments)


def test_densities_are_inherited_and_break_symmetries():
    builder = Builder()
    builder.combine("ELL", "AB AC", (LINE, LINE), ratios={"AB AC": [3]}, angles={"AB AC": [60]})
    builder.combine("VEE", "AB AC", (LINE, LINE), angles={"AB AC": [60]})
    builder.combine("TRIANGLE", "AB BC CA", ("VEE", "VEE"))
    library = vdn.Library.from_network(builder.network)
    turns = {node: len(held) for node, held in library.network.nodes(data="automorphisms")}
    assert turns == {LINE: 2, "ELL": 1, "VEE": 2, "TRIANGLE": 6}
    assert density(library, "TRIANGLE", Feature("angle", 0, 1)).peak == pytest.approx(120, abs=4)  # AB against BC
    for segments in ([[0, 0, 50, 0], [0, 0, 75, 130]], [[0, 0, 75, 130], [0, 0, 50, 0]]):
        best = next(one for one in library.interpret(segments) if one.name == "ELL")
        assert best.lines == ((0, 0, 50, 0), (0, 0, 75, 130))


def test_a_turn_fixes_a_figures_handedness():
    builder = Builder()
    builder.combine("CORNER", "AB AC", (LINE, LINE), turns={"AB AC": 1})
    (found,) = vdn.Library.from_network(builder.network).interpret([[0, 0, 0, 80], [0, 0, 80, 0]])
    assert found.lines == ((0, 0, 80, 0), (0, 0, 0, 80))  # down is clockwise of right


@pytest.mark.parametrize(
    ("figure", "more", "message"),
    [
        ("AB CD", {}, "connected"),
        ("AB BA", {}, "connected"),
        ("AB BC CD DE", {}, "cannot make up"),
        ("AB BC CD", {"parallel": ["AB BC"]}, "cannot be parallel"),
        ("AB BC CD", {"turns": {"AB BC": 1}}, "start at one letter"),
        ("AB BC CD", {"angles": {"AB XY": [3]}}, "XY is not one of"),
        ("AB BC CD", {"ratios": {"AB BC": [0]}}, "above 0"),
    ],
)
def test_a_wrong_figure_is_named_and_changes_nothing(figure, more, message):
    builder = Builder()
    builder.combine("CORNER", "AB AC", (LINE, LINE))
    with pytest.raises(vdn.NetworkError, match=f"ODD: .*{message}"):
        builder.combine("ODD", figure, ("CORNER", "CORNER"), **more)
    assert list(builder.network) == [LINE, "CORNER"]


@pytest.mark.parametrize(
    ("attribute", "edit", "message"),
    [
        ("densities", lambda held: held * 2, "sum to one"),
        ("prior", lambda _: np.nan, "prior"),
        ("occurrences", lambda held: held + 500, "lines that its object lacks"),
        ("automorphisms", lambda held: (*held, (2, 0)), "automorphisms"),
        ("object", lambda _: "ghost", "unknown object"),
    ],
)
def test_an_edit_that_the_matcher_could_not_run_is_refused(paper, attribute, edit, message):
    graph = paper.network.copy()
    held = graph.nodes[nodes_named(paper, "CORNER of box")[0]]
    held[attribute] = edit(held[attribute])
    with pytest.raises(vdn.NetworkError, match=message):
        vdn.Library.from_network(graph)


def test_an_edited_library_keeps_its_edit(paper, paper_solids):
    edited = vdn.Library.from_network(without(paper.network, nodes_named(paper, "PENTAGON")[0]))
    assert not nodes_named(edited, "PENTAGON of house")
    with pytest.raises(vdn.LibraryError, match="edited by hand"):
        edited.add(paper_solids[0].renamed("another"))
