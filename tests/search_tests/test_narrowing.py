import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import vdn


def models(result):
    return sorted(found.model for found in result.detections)


def test_a_region_or_a_mask(bench, three):
    picture, _ = three
    everything, left = bench.match(picture), bench.match(picture, region=(0, 0, 260, 280))
    assert models(left) == ["ell"] and left.stats.segments < everything.stats.segments
    tight = (picture.std(axis=2) > 0) & (np.arange(640) > 400)
    assert models(bench.match(picture, mask=tight)) == ["box"]
    assert models(bench.match(picture, mask=np.zeros((480, 640)))) == []


def test_a_range_of_distances(bench, three):
    assert models(bench.match(three[0], distance=(650, 800))) == ["box"]


def test_a_tilt_from_an_up_axis_gives_the_upright_pose(bench, three):
    picture, poses = three
    down = -poses["box"].R[:, 2]  # the ell cannot be turned over, and the box can
    [box] = bench.match(picture, up=down, max_tilt=10).detections
    assert box.model == "box" and box.pose.R[:, 2] @ down > 0.98
    assert models(bench.match(picture, up=-down, max_tilt=10)) == ["box", "ell"]


def test_a_number_of_detections(bench, three):
    assert len(bench.match(three[0], max_detections=2).detections) == 2


@pytest.mark.parametrize(("shown", "asked"), [("ell", "deep_ell"), ("deep_ell", "ell")])
def test_a_look_alike_left_out_still_competes(bench, shown, asked):
    picture = bench.picture((shown, bench.pose(shown)))
    assert models(bench.match(picture, models=[shown])) == [shown]
    assert models(bench.match(picture, models=[asked], min_score=0.05)) == []


def sizes_of(bench, factors):
    solid = bench.library.solids["ell"]
    return vdn.compile_library({f"ell_{factor:.3f}": solid.scaled(factor, "mm") for factor in factors})


def test_a_distance_tells_two_sizes_of_one_shape_apart(bench):
    library, picture = sizes_of(bench, (1, 1.5)), bench.picture(("ell", bench.pose("ell", z=500)))
    assert not library.match(picture, bench.camera).detections
    assert not library.match(picture, bench.camera, models=["ell_1.000"]).detections  # the other still competes
    for distance, name in (((450, 550), "ell_1.000"), ((700, 800), "ell_1.500")):
        [found] = library.match(picture, bench.camera, distance=distance).detections
        assert found.model == name and found.score > 0.95


def test_any_number_of_scaled_copies_give_poses(bench):
    library, picture = sizes_of(bench, 1.02 ** np.arange(-89, 1)), bench.picture(("ell", bench.pose("ell", z=500)))
    [found] = library.match(picture, bench.camera, min_score=0.01).detections
    assert len(found.rivals) > 3 and found.score < 0.3
    [found] = library.match(picture, bench.camera, distance=(496, 504)).detections
    assert found.model == "ell_1.000"


@pytest.mark.parametrize("seed", range(3))
def test_a_true_hint_loses_nothing(bench, seed):
    rng, names = np.random.default_rng(seed), list(bench.library.solids) * 2
    places = rng.uniform((-170, -120, 600), (170, 120, 900), (8, 3))
    turns = Rotation.random(8, random_state=rng).as_matrix()
    picture = bench.picture(*((n, bench.pose(n, *at, R)) for n, at, R in zip(names, places, turns, strict=True)))
    picture = rng.normal(picture / 4 + 80, 2).astype(np.uint8)
    assert len(plain := bench.match(picture).detections) >= 4
    for found in plain:
        far = np.linalg.norm(found.pose.apply(bench.library.solids[found.model].centre))
        for hint in ({"models": [found.model]}, {"distance": (0.97 * far, 1.03 * far)}, {"up": found.pose.R[:, 2]}):
            again = bench.match(picture, **hint).detections
            assert any(one.model == found.model and bench.error(one, found.pose) < 5 for one in again), hint
