import contextlib
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vdn import ModelError
from vdn.cli import main
from vdn.group import Parameters
from vdn.outlines import Outlines, Settings
from vdn.outlines.edges import clear_edges
from vdn.outlines.evidence import Evidence
from vdn.outlines.orders import groper
from vdn.outlines.search import Search

PARTS = {
    "bracket": [[0, 0], [120, 0], [120, 35], [45, 35], [45, 90], [0, 90]],
    "arrow": [[0, 20], [70, 20], [70, -10], [130, 40], [70, 85], [70, 60], [10, 65]],
    "shim": [[0, 0], [100, -20], [125, 30], [80, 45], [60, 95], [15, 70]],
}
PILE = [
    ("bracket", 0.4, (90, 60)),
    ("arrow", 2.0, (260, 110)),
    ("shim", -1.0, (200, 195)),
    ("bracket", 3.0, (520, 380)),
]


def posed(points, angle, t):
    z = np.array(points) @ [1, 1j] * np.exp(1j * angle) + complex(*t)
    return np.column_stack([z.real, z.imag])


def photograph(pieces, shades=(40,), ground=200, noise=2.5):
    fine = np.full((480 * 4, 640 * 4), ground, np.uint8)
    for at, piece in enumerate(pieces):
        cv2.fillPoly(fine, [np.rint((piece * 4 + 1.5) * 16).astype(np.int32)], shades[at % len(shades)], shift=4)
    picture = cv2.GaussianBlur(cv2.resize(fine, (640, 480), interpolation=cv2.INTER_AREA), (0, 0), 0.8)
    return np.clip(picture + np.random.default_rng(0).normal(0, noise, picture.shape), 0, 255).astype(np.uint8)


def pile(**options):
    return photograph([posed(PARTS[name], *pose) for name, *pose in PILE], **options)


def assert_found(result, truth, parts=PARTS, tolerance=1.0):
    """Up to an outline's symmetry."""
    assert sorted(found.model for found in result.detections) == sorted(name for name, *_ in truth)
    for name, *pose in truth:
        true = posed(parts[name], *pose)[:, None]
        placed = (found.place(parts[name]) for found in result.detections if found.model == name)
        assert min(np.linalg.norm(true - p, axis=2).min(axis=1).max() for p in placed) < tolerance


def regular(sides, radius):
    return np.array([posed([[radius, 0]], 2 * np.pi * i / sides, (0, 0))[0] for i in range(sides)])


@pytest.mark.parametrize(
    "look",
    [{}, {"shades": (230,), "ground": 30}, {"shades": (40, 240, 90), "ground": 160}, {"shades": (180,)}, {"noise": 9}],
)
def test_overlapping_and_repeated_parts_are_found(look):
    result = Outlines(PARTS).find(pile(**look))
    assert_found(result, PILE)
    assert result.detections[0].score == 1 and result.detections[-1].score < 0.9


def test_large_soft_parts_are_found_in_a_reduced_picture():
    parts = {name: 5 * np.array(points) for name, points in PARTS.items()}
    picture = cv2.resize(pile(), None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)[:-1, :-3]
    outlines = Outlines(parts)
    assert outlines.reduction == 4
    assert_found(outlines.find(picture), [(name, angle, 5 * np.array(t) + 2) for name, angle, t in PILE], parts)


def test_a_crowd_of_parts_is_found():
    result = Outlines(PARTS).find(np.tile(pile(), (4, 4)))
    assert len(result.detections) == 16 * len(PILE)


def test_searcher_finds_the_same_with_more_nodes():
    grouped, searcher = (Outlines(PARTS).find(pile(), method=method) for method in ("groper", "searcher"))
    assert_found(searcher, PILE)
    assert searcher.stats["nodes_explored"] > 2 * grouped.stats["nodes_explored"]


def test_the_perimeter_asked_for_is_obeyed():
    assert_found(Outlines(PARTS).find(pile(), Settings(perimeter=0.99)), PILE[3:])


@pytest.mark.parametrize("method", ["groper", "searcher"])
@pytest.mark.parametrize(
    "outline", [regular(3, 60), regular(4, 60), regular(8, 70), [[0, 0], [200, 0], [200, 9], [0, 9]]]
)
def test_symmetric_parts_are_found_once(outline, method):
    result = Outlines({"part": outline}).find(photograph([posed(outline, 0.3, (300, 200))]), method=method)
    assert_found(result, [("part", 0.3, (300, 200))], {"part": outline})


def test_a_family_that_shares_most_edges_is_told_apart():
    family = {
        f"notch_{x}": [[0, 0], [x, 0], [x + 6, 8], [x + 12, 0], [160, 0], [160, 70], [0, 70]]
        for x in range(20, 130, 12)
    }
    truth = [("notch_56", 1.0, (200, 100)), ("notch_104", -2.0, (450, 380))]
    assert_found(Outlines(family).find(photograph([posed(family[n], *pose) for n, *pose in truth])), truth, family)


def test_a_part_half_out_of_the_picture_is_found():
    truth = [("shim", 0.2, (-25, 200))]
    assert_found(Outlines(PARTS).find(photograph([posed(PARTS["shim"], 0.2, (-25, 200))])), truth)


def test_a_shadow_is_no_second_part():
    pieces = [posed(PARTS["arrow"], 0.5, t) for t in ((207, 208), (200, 200))]
    result = Outlines(PARTS).find(photograph(pieces, shades=(60, 240), ground=130), Settings(perimeter=0.4))
    assert_found(result, [("arrow", 0.5, (200, 200))])


def test_one_stray_side_does_not_lose_a_convex_part():
    parts = {"plate": [[0, 0], [150, 0], [170, 70], [60, 110], [0, 80]]}
    chipped = posed([[14, 0], *parts["plate"][1:], [0, 14]], 0.4, (200, 150))
    assert_found(Outlines(parts).find(photograph([chipped])), [("plate", 0.4, (200, 150))], parts)


def test_an_ambiguous_pair_is_extended_to_triples(monkeypatch):
    """Three lone edges of a triangle: any two fit many outlines, and the third tells which."""
    parts = {f"wedge_{x}": [[0, 0], [x, 0], [0, x]] for x in range(200, 290, 20)}
    sizes, explore = [], Search.explore
    monkeypatch.setattr(
        Search, "explore", lambda self, sides, **how: sizes.append(len(sides)) or explore(self, sides, **how)
    )
    picture = photograph([np.array(parts["wedge_200"]) + 100])[..., None]
    segments = np.array([[30, 0, 170, 0], [170, 30, 30, 170], [0, 170, 0, 30]]) + 100.0
    evidence = Evidence(picture, clear_edges(picture)[1], chosen := Settings(max_hypotheses=2))
    groper(search := Search(Outlines(parts).index, segments, evidence, chosen), Parameters())
    assert sizes == [2, 3] and [placed.outline for placed in search.found] == [0]


def test_thin_parts_side_by_side_are_two():
    strip = [[0, 0], [220, 0], [220, 12], [0, 12]]
    truth = [("strip", 0.1, (200, 200)), ("strip", 0.1, (200, 220))]
    picture = photograph([posed(strip, *pose) for _, *pose in truth])
    assert_found(Outlines({"strip": strip}).find(picture), truth, {"strip": strip})


def test_a_stranger_that_is_only_part_of_an_outline_is_not_taken_for_it():
    cut = posed([[0, 0], [120, 0], [120, 35], [45, 35], [0, 35]], 0.4, (200, 200))  # a bracket without its leg
    assert Outlines(PARTS).find(photograph([cut])).detections == []


def test_nothing_is_found_in_clutter_and_the_search_ends():
    rng = np.random.default_rng(0)
    shards = [rng.uniform(-45, 45, (3, 2)) + rng.uniform(0, (640, 480)) for _ in range(500)]
    result = Outlines(PARTS).find(photograph(shards, shades=(30, 90, 150, 250)), Settings(patience=300))
    assert result.detections == [] and result.cut_short
    assert result.stats["nodes_explored"] <= 330


@pytest.mark.parametrize("picture", [np.zeros((1, 1)), np.zeros((3, 900, 3)), photograph([])])
def test_nothing_is_found_in_an_empty_picture(picture):
    assert Outlines(PARTS).find(picture).detections == []


@pytest.mark.parametrize(
    "retyped",
    [
        lambda p: p[::-1],
        lambda p: np.roll(p, 2, axis=0),
        lambda p: np.vstack([p, p[:1]]),
        lambda p: np.repeat(p, 2, axis=0),
        lambda p: np.roll(np.linspace(p, np.roll(p, -1, axis=0), 5, axis=1).reshape(-1, 2), 2, axis=0),
    ],
    ids=["anticlockwise", "another start", "closed", "repeated", "collinear"],
)
def test_an_outline_may_be_typed_in_any_way(retyped):
    for name, points in PARTS.items():
        plain, other = (Outlines({name: p}).corners[name] for p in (points, retyped(np.array(points))))
        assert other.tolist() == plain.tolist() and len(plain) == len(points)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(*2 * [st.sampled_from([0, 1, 2, 30, 31, 60, 90.5])]), max_size=9))
def test_any_points_are_refused_or_make_a_sound_index(points):
    with contextlib.suppress(ModelError):
        assert all(np.isfinite(array).all() for array in Outlines({"part": points}).index)


def test_a_traced_contour_serves_as_an_outline():
    mask = photograph([posed(PARTS["shim"], 0.3, (300, 200))]) < 120
    (contour,), _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outlines = Outlines({"shim": contour})
    (found,) = outlines.find(pile()).detections
    assert np.abs(found.place(posed(PARTS["shim"], 0.3, (300, 200))) - posed(PARTS["shim"], *PILE[2][1:])).max() < 2
    assert len(outlines.corners["shim"]) <= 12


@pytest.mark.parametrize("radius", [4, 15, 30])
def test_rounded_corners_do_no_harm(radius):
    ring = regular(96, radius)[1::2]
    outline = ring + np.sign(ring) * [60, 30]
    result = Outlines({"plate": outline}).find(photograph([posed(outline, 1.3, (300, 240))]))
    assert_found(result, [("plate", 1.3, (300, 240))], {"plate": outline}, tolerance=2)


def test_a_thousand_outlines_fit_in_50_mb_and_change_nothing():
    rng = np.random.default_rng(0)
    stars = {f"star_{i}": regular(6 + i % 26, 1) * rng.uniform(40, 100, (6 + i % 26, 1)) for i in range(997)}
    outlines = Outlines(stars | PARTS)
    assert sum(array.nbytes for array in outlines.index) < 50e6
    assert_found(outlines.find(pile()), PILE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("{", "not valid JSON"),
        ("[[0, 0]]", "JSON object"),
        ("{}", "no outlines"),
        ('{"a": [], "a": []}', "'a' is used twice"),
        ('{"a": null}', "'a': must be a list"),
        ('{"a": [[0, 0], [50, 0], [50]]}', "'a': must be a list"),
        ('{"a": [[0, 0], [50, 0], [50, "x"]]}', "'a': must be a list"),
        ('{"a": [[0, 0], [50, 0], [50, NaN]]}', "'a': must be a list"),
        ('{"a": [[0, 0], [50, 0], [90, 0]]}', "'a': encloses"),
        ('{"a": [[0, 0], [0.1, 0], [0, 0.1]]}', "in pixels"),
        ('{"a": [[0, 0], [6, 0], [0, 6]]}', "in pixels"),
        ('{"a": [[0, 0], [1e300, 0], [0, 50]]}', "limit"),
        ('{"a": [[0, 0], [50, 50], [50, 0], [0, 60]]}', "crosses itself"),
    ],
)
def test_bad_outlines_are_refused_by_name(tmp_path, text, cause):
    (path := tmp_path / "models.json").write_text(text)
    with pytest.raises(ModelError, match=f"^{re.escape(str(path))}: .*{cause}.*$"):
        Outlines.load(path)


@pytest.mark.parametrize("given", [{"max_hypotheses": -1}, {"patience": 0}, {"perimeter": 0}, {"angle_error": 2}])
def test_a_setting_out_of_range_is_named(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        Settings(**given)


@pytest.mark.parametrize("reduction", [-1, 0, 0.5, 2.5])
def test_a_reduction_is_a_whole_number(reduction):
    with pytest.raises(ValueError, match="whole number"):
        Outlines(PARTS, reduction)


@pytest.fixture
def belt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models.json").write_text(json.dumps(PARTS), encoding="utf-8-sig")
    cv2.imwrite("belt.png", pile())


def test_outlines_prints_json_and_goes_on_past_a_bad_picture(belt, capsys):
    assert main(["outlines", "models.json", "absent.png", "belt.png", "--json", "--overlay", "out"]) == 1
    out, err = capsys.readouterr()
    line = json.loads(out)
    assert line["image"] == "belt.png" and line["stats"]["nodes_explored"] >= len(PILE) == len(line["detections"])
    assert line["detections"][0]["angle"] == pytest.approx(3, abs=0.01)
    assert line["detections"][0]["t"] == pytest.approx([520, 380], abs=0.5)
    assert err.startswith("vdn: absent.png: ") and err.count("\n") == 1
    assert np.ptp(cv2.imread("out/belt.outlines.png"), axis=2).any()


def test_group_lists_groups_and_their_best_pairs(belt, capsys):
    assert main(["group", "belt.png", "--json", "--pairs", "4", "--overlay", "out"]) == 0
    line = json.loads(capsys.readouterr().out)
    values = [pair["likelihood"] for pair in line["pairs"]]
    assert len(values) == 4 and values == sorted(values, reverse=True)
    assert {i for group in line["groups"] for i in group["segments"]} == set(range(len(line["segments"])))
    assert cv2.imread("out/belt.group.png").shape == (480, 1280, 3)


def test_group_takes_a_blank_picture(belt, capsys):
    cv2.imwrite("blank.png", np.zeros((40, 40), np.uint8))
    assert main(["group", "blank.png", "--overlay", "out"]) == 0
    assert capsys.readouterr().out == "blank.png: 0 convex groups of 0 segments\n"


def test_a_folder_without_pictures_does_not_cost_the_others(belt, capsys):
    Path("empty").mkdir()
    assert main(["group", "empty", "belt.png", "--json"]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["image"] == "belt.png" and err.startswith("vdn: empty: the folder holds no pictures")
