"""Seeds, observers, and how much work a search does."""

import itertools
from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import vdn
from vdn.api.find import find, new_search
from vdn.match import matcher
from vdn.match.matcher import Matcher
from vdn.picture.view import View
from vdn.pose.nearness import in_rows
from vdn.score.hypothesis import Judge
from vdn.score.weights import shipped_weights
from vdn.search import control
from vdn.search.observer import Observer
from vdn.search.proposals import PROPOSAL
from vdn.search.seeds import Seed, uncentred
from vdn.support.threads import Threads


def test_a_seed_in_the_world_is_found_with_no_matching(bench, three):
    picture, poses = three
    place, network = vdn.Pose(Rotation.from_rotvec((1, 2, 0)).as_matrix(), (50, -80, 300)), bench.library.frozen
    seed = Seed(network.solid_number("ell"), place.inv() @ vdn.Pose(poses["ell"].R, poses["ell"].t + (5, -4, 10)))
    view, judge = replace(View.of(picture, bench.camera), place=place.matrix), Judge(network, shipped_weights())
    [verdict] = control.Search(judge, view, vdn.Options(budget=1), Threads(1)).run([seed]).verdicts
    assert (
        verdict.score > 0.9
        and np.linalg.norm(uncentred(network, verdict.winner.solid, verdict.winner.pose).t - poses["ell"].t) < 3
    )


def test_an_observer_sees_all_the_work(bench, three):
    class Counting(Observer):
        poses = verifications = iterations = 0

        def solved(self, given, solved):
            self.poses += len(solved.pose)

        def refined(self, found):
            self.verifications += 1

        def round_ended(self):
            self.iterations += 1

    stats = find(bench.library.frozen, three[0], bench.camera, vdn.Options(), seen := Counting()).stats
    assert vars(seen) == {name: stats[name] for name in ("poses", "verifications", "iterations")}


def test_each_corner_is_tried_once(bench, three):
    tried = []

    def extension(nodes, table, node, segments, pairs):
        tried.extend(frozenset([(first, a), (second, b)]) for first, second, _, a, b in pairs.tolist())
        return control.extend(nodes, table, node, segments, pairs)

    Matcher(bench.library.frozen, View.of(three[0], bench.camera).full.scene, 1000, extension=extension)
    assert len(tried) == len(set(tried)) > 30


@pytest.fixture(scope="module")
def tray(bench):
    """108 ells, well apart and turned any way, on a picture of the usual size and a half."""
    camera, rng = vdn.Camera.from_focal(3000, (888, 666)), np.random.default_rng(0)
    picture, tile, poses = np.zeros((666, 888, 3), np.uint8), 74, []
    for row, column in itertools.product(range(9), range(12)):
        x, y = (np.array([column, row]) * tile + tile / 2 - 0.5 - camera.K[:2, 2]) * 1.6
        poses.append(bench.pose("ell", x, y, 4800, Rotation.random(random_state=rng).as_matrix()))
        small = vdn.Camera(camera.K - np.outer([column * tile, row * tile, 0], [0, 0, 1]), size=(tile, tile))
        picture[row * tile :, column * tile :][:tile, :tile] = bench.picture(("ell", poses[-1]), camera=small)
    return bench.library.remove(["box", "deep_ell", "trapezoid"]), picture, camera, poses


def test_work_goes_on_while_it_finds_parts(bench, tray):
    library, picture, camera, poses = tray
    corners, result = library.solids["ell"].corners, library.match(picture, camera)
    truths = np.array([camera.project(pose.apply(corners)) for pose in poses])
    errors = [abs(truths - camera.project(found.pose.apply(corners))).max(axis=(1, 2)) for found in result.detections]
    assert len({error.argmin() for error in errors if error.min() < 5}) >= 90 and not result.cut_short


def test_a_limit_on_rounds_cuts_a_promising_search_short_whatever_the_budget(tray, monkeypatch):
    monkeypatch.setattr(control, "PATIENCE", 0)
    monkeypatch.setattr(control, "ROUNDS", 2)
    result = tray[0].match(*tray[1:3], budget=1_000_000)
    assert result.cut_short and len(result.detections) < 95


@pytest.mark.parametrize("grouping", ["groper", "proximity", "none"])
def test_recall_on_textured_tables(bench, grouping):
    """Grain, tiles and print, with blur and noise. 12 parts, of which 11 must be found, and nothing else."""
    rng, hits, false = np.random.default_rng(4), 0, 0
    grain = cv2.resize(rng.uniform(40, 110, (90, 5)), (640, 480), interpolation=cv2.INTER_CUBIC)
    tiles, printed = np.kron(rng.uniform(30, 110, (8, 10)), np.ones((60, 64))), np.full((480, 640), 70, np.uint8)
    for x, y in rng.integers(0, 600, (80, 2)).tolist():
        cv2.putText(printed, f"LOT {x}", (x, y), 0, rng.uniform(0.5, 1.5), 15, 2)
    for table in (grain, tiles, printed):
        places = zip(bench.library.solids, itertools.product((-110, 110), (-80, 80)), strict=True)
        turns = Rotation.from_rotvec(rng.normal(0, 0.15, (4, 3))) * Rotation.from_matrix(bench.pose("box").R)
        poses = {name: bench.pose(name, *at, R=R) for (name, at), R in zip(places, turns.as_matrix(), strict=True)}
        parts = bench.picture(*poses.items())
        picture = cv2.GaussianBlur(
            np.where(parts.std(axis=2, keepdims=True) > 0, parts, table[..., None] * 1.0), (0, 0), 0.8
        )
        found = bench.match(rng.normal(picture, 2).clip(0, 255).astype(np.uint8), grouping=grouping).detections
        right = sum(bench.error(one, poses[one.model]) < 12 for one in found)
        hits, false = hits + right, false + len(found) - right
    assert hits >= 11 and not false


def test_a_bare_corner_gives_a_pose_where_no_larger_figure_does(bench):
    pose = bench.pose("box")
    picture = bench.picture(("box", pose))
    with mock.patch.object(matcher, "TO_VERIFY", 0 * matcher.TO_VERIFY):
        found = bench.match(picture, min_score=0.1, models="box").detections[0]
    assert bench.error(found, pose) < 3 and found.derivation[-2].name == "CORNER"


def test_a_lone_part_that_is_not_sure_ends_the_search(bench):
    picture = bench.picture(("box", bench.pose("box")))
    search = new_search(bench.library.frozen, picture, bench.camera, vdn.Options(threads=1))
    search.sure = np.inf
    verdicts, work, cut_short = search.run()
    assert verdicts[0].score > 0.9 and work["iterations"] <= 4 and not cut_short


def test_a_pose_is_in_a_row_beside_a_copy_that_is_turned_alike(bench):
    network, quarter = bench.library.frozen, Rotation.from_euler("z", 90, degrees=True).as_matrix()
    box, R = network.solid_number("box"), bench.pose("box").R
    placed = np.zeros(6, PROPOSAL)
    placed["solid"] = [box] * 5 + [network.solid_number("ell")]
    placed["pose"] = [
        np.c_[turn, (x, 0, 7)]
        for turn, x in ((R, 0), (R, 1), (R @ quarter @ quarter, 1), (R @ quarter, 1), (R, 3), (R, 1))
    ]
    assert in_rows(network.shapes, placed, placed[:1]).tolist() == [False, True, True, False, False, False]
