"""The measures, the weights and the competition, on poses that are given."""

import json
from dataclasses import dataclass, replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import polyhedra
import vdn
from vdn.picture.view import View
from vdn.pose.pieces import BEYOND, OUTLINE, OUTSIDE
from vdn.score.compete import DECISIVE, Referee, settle
from vdn.score.hypothesis import Judge
from vdn.score.neighbours import Posed, beside
from vdn.score.readings import READINGS
from vdn.score.weights import SHIPPED, Weights, shipped_weights
from vdn.search.seeds import centred


@pytest.fixture(scope="module")
def judge(bench):
    return Judge(bench.library.frozen, shipped_weights())


def examined(judge, view, name, pose):
    solid = judge.network.solid_number(name)
    return judge.examine(view.full, solid, centred(judge.network, solid, pose), (1,))


def read(found, name, kind=OUTLINE):
    """The mean of a reading over one kind of piece."""
    return found.readings[found.pieces["kind"][: len(found.readings)] == kind, READINGS.index(name)].mean()


def test_the_measures_of_a_plain_part_and_of_nothing(bench, judge):
    view = View.of(bench.picture(("ell", bench.pose("ell"))), bench.camera)
    there, absent = (examined(judge, view, "ell", bench.pose("ell", x)) for x in (0, 150))
    assert there.measure("overall") > 0.9 and read(there, "own_inside") > 0.7 > 0.3 > read(there, "own_outside")
    assert read(there, "common_outside") > 0.9 > 0.3 > read(there, "common_inside")
    assert read(there, "slope_at_0") > 1 > 0.5 > read(there, "slope_at_-4") and read(there, "steadiness") > 0.7
    assert there.measure("strays") < 0.1 and there.measure("depth") > 0.05
    assert absent.measure("overall") < 0.01 and read(absent, "lighter_far") == 0 and not len(absent.explained)
    assert absent.log_odds < -5 < 2 < there.log_odds


def test_the_measures_see_the_frame_and_edges_that_run_on(bench, judge):
    half_out = bench.pose("ell", 240)
    cut = examined(judge, View.of(bench.picture(("ell", half_out)), bench.camera), "ell", half_out)
    assert 0.3 < cut.measure("outside") < 0.7 and cut.measure("overall") > 0.85

    picture, pose = bench.picture(("box", bench.pose("box"))), bench.pose("box")
    plain = examined(judge, View.of(picture, bench.camera), "box", pose)
    for a, b in bench.camera.project(pose.apply(bench.library.solids["box"].edges)):
        cv2.line(picture, np.int32(2 * a - b), np.int32(2 * b - a), (255, 255, 255), 1, cv2.LINE_AA)
    ruled = examined(judge, View.of(picture, bench.camera), "box", pose)
    assert read(ruled, "support", BEYOND) > 0.5 > 0.2 > read(plain, "support", BEYOND)
    assert ruled.measure("log_parallel") > plain.measure("log_parallel") + 0.5


def test_a_near_part_is_judged_on_a_smaller_picture_so_that_its_flaws_stay_in_reach(bench, judge):
    camera, pose = vdn.Camera.from_focal(2500, (880, 700)), bench.pose("box", z=400)
    picture = bench.picture(("box", pose), camera=camera)
    rows, columns = np.indices(picture.shape[:2], np.float32)
    dented = cv2.remap(picture, columns + 3 * np.sin(rows / 60), rows + 3 * np.sin(columns / 60), cv2.INTER_LINEAR)
    found = examined(judge, View.of(dented, camera), "box", pose)
    assert found.pixel == 4 and found.measure("overall") > 0.6 and found.log_odds > 0


def test_a_pose_inside_an_accepted_object_penetrates_it(bench, judge):
    view = View.of(bench.picture(("box", bench.pose("box"))), bench.camera)
    there = examined(judge, view, "box", bench.pose("box"))
    depths = bench.pose("box").t[2] * np.array([1, 1.4])
    inside, behind = (examined(judge, view, "ell", bench.pose("ell", 12, 6, z)) for z in depths)
    inside, behind = (
        judge.beside(h, *beside(judge.network.shapes, posed(judge, h), posed(judge, there), 1.6))
        for h in (inside, behind)
    )
    assert inside.measure("penetrates") > 0.2 and behind.measure("penetrates") == 0 < behind.measure("behind")


def posed(judge, found):
    return Posed(found.solid, judge.network.solids["diameter"][found.solid], found.pose, found.pieces)


def test_print_does_not_keep_a_parts_own_edges_in_the_search(bench, judge):
    camera, pose = vdn.Camera.from_focal(2500, (880, 700)), bench.pose("box", z=330)
    picture = bench.picture(("box", pose), camera=camera)
    inside = cv2.erode(np.uint8(picture.std(axis=2) > 0), np.ones((25, 25))) > 0
    marks = np.kron(np.random.default_rng(0).random((50, 63)) < 0.4, np.ones((14, 14), bool))[:700, :880]
    plain = examined(judge, View.of(picture, camera), "box", pose)
    picture[marks & inside] = 255
    printed = examined(judge, View.of(cv2.GaussianBlur(picture, (0, 0), 0.7), camera), "box", pose)
    assert (printed.pieces["kind"] > BEYOND).sum() > 1000 and printed.log_odds > 0
    lengths = (
        found.level.scene.length[found.explained][~found.level.scene.joined[found.explained]].sum()
        for found in (plain, printed)
    )
    assert 0.6 * next(lengths) < next(lengths)


def test_a_filled_border_is_no_evidence_and_moves_no_pose(bench, judge):
    camera = vdn.Camera(bench.camera.K, (-0.35, 0.1, 0, 0, 0), (640, 480))
    pose = bench.pose("ell", 0, -180)
    view = View.of(bench.picture(("ell", pose)), camera)
    found, (image, real, *_) = examined(judge, view, "ell", pose), view.full.pixels
    spoilt = np.where(real[..., None], image, np.random.default_rng(0).integers(0, 256, image.shape, np.uint8))
    other = replace(view.full, pixels=view.full.pixels.of(spoilt, *view.full.pixels[1:4]))
    assert (found.pieces["state"] == OUTSIDE).sum() > 5
    assert np.array_equal(judge.polished(view.full, found).pose, judge.polished(other, found).pose)


def test_look_alikes_share_one_probability_and_neighbours_do_not(bench, judge, three):
    picture, poses = three
    view = View.of(picture, bench.camera)
    ell, box = (examined(judge, view, name, poses[name]) for name in ("ell", "box"))
    twin = replace(examined(judge, view, "deep_ell", poses["ell"]), log_odds=ell.log_odds - 1, evidence=ell.evidence)
    verdicts = {
        v.winner.solid: v for v in settle(Referee(judge), [twin, box, ell, replace(ell, log_odds=ell.log_odds - 0.5)])
    }
    assert [found.solid for found in verdicts[ell.solid].contenders] == [
        ell.solid,
        twin.solid,
    ]  # one answer counts once
    odds = np.exp([ell.log_odds, twin.log_odds])
    assert verdicts[ell.solid].probabilities == pytest.approx(
        odds.sum() / (1 + odds.sum()) * odds**DECISIVE / (odds**DECISIVE).sum(), rel=1e-4
    )
    assert len(verdicts) == 2 and verdicts[box.solid].score == pytest.approx(1 / (1 + np.exp(-box.log_odds)))


def test_a_rival_that_explains_the_whole_beats_one_that_fits_a_piece(bench):
    foot = polyhedra.prism([(0, 0), (80, 0), (80, 18), (0, 18)], 35, "foot")
    library, pose = vdn.compile_library([bench.library.solids["ell"], foot], unit="mm"), bench.pose("ell")
    judge, view = Judge(library.frozen, shipped_weights()), View.of(bench.picture(("ell", pose)), bench.camera)
    whole, piece = (examined(judge, view, name, pose) for name in ("ell", "foot"))
    assert whole.support > 1.3 * piece.support
    for log_odds, winner in ((2.0, whole), (-1.0, piece)):  # the whole must be accepted in its own right
        [verdict] = settle(Referee(judge), [replace(piece, log_odds=3.0), replace(whole, log_odds=log_odds)])
        assert verdict.winner.solid == winner.solid and verdict.score > 0.7


def test_a_part_that_wins_its_own_place_takes_nothing_from_its_neighbours_score():
    @dataclass(eq=False)
    class Pose:
        part: str
        log_odds: float
        rival_of: str = ""
        support: float = 100.0

    rules = SimpleNamespace(
        contest=lambda loser, winner: None if loser.rival_of == winner.part else loser,
        same_answer=lambda a, b: a.part == b.part,
    )
    left, slipped, right = Pose("left", 3.0), Pose("right", 2.9, rival_of="left"), Pose("right", 2.0)
    assert settle(rules, [left, slipped])[0].score < 0.6
    assert [v.score for v in settle(rules, [left, slipped, right])] == pytest.approx(1 / (1 + np.exp([-3.0, -2.0])))


def test_what_an_accepted_object_hides_is_not_missing(bench, judge):
    placed = ("ell", bench.pose("ell", 0, 0, 700)), ("box", bench.pose("box", 38, 15, 520))
    view = View.of(bench.picture(*placed), bench.camera)
    back, front = (examined(judge, view, *part) for part in placed)
    beside = Referee(judge).contest(back, front)
    assert beside.measure("behind") > 0.1 and beside.measure("overall") > back.measure("overall") + 0.08
    assert Referee(judge).contest(back, replace(front, log_odds=-1)) is back


@pytest.mark.parametrize("change", [lambda names: names[::-1], lambda names: [*names[1:], "shine"]])
def test_weights_for_other_measures_are_an_error(tmp_path, change):
    shipped_weights().save(path := tmp_path / "weights.json")
    held = json.loads(path.read_text())
    assert held == json.loads(SHIPPED.read_text())
    held["score"]["measures"] = change(held["score"]["measures"])
    path.write_text(json.dumps(held))
    with pytest.raises(vdn.VdnError, match="other measures.*(shine|their order)"):
        Weights.load(path)
