import numpy as np
import pytest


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
