"""Parts that are no plain polyhedra: round, rounded, thin and long ones."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import polyhedra
import vdn
from benchmarks import solids, workshop
from vdn.compile.twins import near_symmetries
from vdn.testing import Projection

CAMERA = vdn.Camera.from_focal(800, (400, 300))


@pytest.fixture(scope="module")
def shop(bench):
    meshes = {name: mesh for name, mesh in workshop.hardware(np.random.default_rng(0)).items() if name in PARTS}
    meshes["soap"] = solids.to_mesh(workshop.pillow((80, 50, 30), 8))
    meshes["tag"] = solids.to_mesh(workshop.plate(80, 50, 8, 3))
    meshes["bar"] = solids.to_mesh(solids.block((600, 20, 20)))
    return vdn.compile_library(meshes | {"ell": bench.library.solids["ell"]}, unit="mm")


PARTS = "washer", "bushing", "flange", "hex_bolt", "gear", "oval_flange"


def photographed(solid, seed, zoom=1.0):
    """On a scratched table, with blur and noise, from a view that is neither along an axis nor edge on."""
    rng = np.random.default_rng(seed)
    R = Rotation.from_euler(
        "zxz", (rng.uniform(20, 70), rng.uniform(30, 55), rng.uniform(0, 360)), degrees=True
    ).as_matrix()
    pose = vdn.Pose(R, np.array([0.2, -0.1, 6 / zoom]) * solid.diameter - R @ solid.centre)
    scratches = tuple(map(tuple, rng.integers(0, 400, (8, 4)).tolist()))
    picture = cv2.GaussianBlur(Projection(solid, pose, CAMERA, clutter=scratches).picture(), (0, 0), 0.7)
    return rng.normal(picture, 2).clip(0, 255).astype(np.uint8), pose


def pixels_off(found, solid, pose):
    return abs(
        CAMERA.project(found.nearest(pose).apply(solid.vertices)) - CAMERA.project(pose.apply(solid.vertices))
    ).max()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", [*PARTS, "soap", "tag", "bar", "ell"])
def test_each_is_found_among_the_others(shop, name, seed, request):
    if (name, seed) == ("bar", 1):
        request.applymarker(pytest.mark.xfail(reason="This view of the thin bar is missed", raises=ValueError))
    picture, pose = photographed(shop.solids[name], seed, 2 if name == "bar" else 1)
    [found] = shop.match(picture, CAMERA).detections
    assert found.model == name and pixels_off(found, shop.solids[name], pose) < 4


def test_only_a_plain_polyhedron_goes_unpainted(shop):
    assert [name for name, model in shop.network.graph["objects"].items() if not len(model.appearance.viewpoints)] == [
        "ell"
    ]


def test_each_step_leaves_fewer_candidates(shop):
    stats = shop.remove("ell").match(photographed(shop.solids["flange"], 0)[0], CAMERA).stats
    assert 0.01 * len(shop.frozen.index.node) > stats.occurrences / stats.matches
    assert stats.occurrences > 5 * stats.poses > 25 * stats.verifications > 0


def test_threads_and_a_region_change_nothing(shop):
    picture, pose = photographed(shop.solids["bushing"], 0)
    [one], [three] = (shop.match(picture, CAMERA, threads=threads).detections for threads in (1, 3))
    assert (one.pose, one.score) == (three.pose, three.score)
    [within] = shop.match(picture, CAMERA, region=one.box).detections
    assert pixels_off(within, shop.solids["bushing"], pose) < 2


def test_a_distance_tells_two_sizes_of_a_round_part_apart(shop):
    bushing = shop.solids["bushing"]
    library, (picture, pose) = (
        vdn.compile_library({"small": bushing, "large": bushing.scaled(1.5, "mm")}),
        photographed(bushing, 0),
    )
    assert not library.match(picture, CAMERA).detections
    [found] = library.match(picture, CAMERA, distance=(0.9 * pose.t[2], 1.1 * pose.t[2])).detections
    assert found.model == "small" and found.score > 0.9


def test_an_explanation_holds_the_arcs(shop):
    picture, pose = photographed(shop.solids["washer"], 0)
    result, middle = shop.match(picture, CAMERA, explain=True), CAMERA.project(pose.apply(shop.solids["washer"].centre))
    assert (np.linalg.norm(result.arcs.mean(axis=1) - middle, axis=1) < 8).sum() >= 2
    assert [step.kind for step in result.detections[0].derivation][-2:] == ["specialization"] * 2


def test_a_lug_leaves_near_symmetries_and_a_box_has_none():
    lugged = solids.block((70, 45, 25)) + solids.block((6, 6, 6), (70, 4, 0))
    twins = near_symmetries(polyhedra.from_mesh(solids.to_mesh(lugged), "lugged"))
    flips = {tuple(np.diag(twin).round().astype(int).tolist()) for twin in twins[:3]}
    assert flips == {(1, -1, -1), (-1, 1, -1), (-1, -1, 1)} and not len(near_symmetries(polyhedra.box(70, 30, 12)))


@pytest.mark.parametrize("name", ["blank", "noise", "perforated", "chessboard", "tiny"])
def test_pictures_with_no_part_hold_nothing(shop, name):
    y, x = np.mgrid[:300, :400]
    picture = {
        "blank": 0 * x,
        "noise": np.random.default_rng(0).integers(0, 256, x.shape),
        "perforated": 40 + 150 * (np.hypot(x % 30 - 15, y % 30 - 15) > 6),
        "chessboard": (x // 24 + y // 24) % 2 * 255,
        "tiny": x[:9, :12],
    }[name].astype(np.uint8)
    camera = vdn.Camera.from_focal(800, picture.shape[::-1])
    assert not shop.match(picture, camera, explain=True).detections


def test_a_view_has_points_along_its_edges_at_every_angle(shop):
    points = shop.frozen.model(shop.frozen.solid_number("tag")).appearance.points
    counts = np.histogram(np.degrees(points["normal"]) % 90, np.arange(0, 91, 3))[0]
    assert counts[14:16].min() > 0.5 * np.median(counts)


@pytest.mark.parametrize("size, found", [(1.5, True), (7, False)], ids=["lettering", "a lug"])
def test_a_hidden_detail_splits_the_score_unless_it_is_slight(size, found):
    body = workshop.plate(80, 50, 8, 14)
    marked = body + solids.block((12, 9, size + 1), (14, 6, -size))
    marked = marked + solids.block((1, 1, size + 1.5), (18, 9, -size - 0.5))
    solid = (library := vdn.compile_library({"part": solids.to_mesh(marked)})).solids["part"]
    R = Rotation.from_euler("zx", (30, 150), degrees=True).as_matrix()
    pose = vdn.Pose(R, np.array([0, 0, 5 * solid.diameter]) - R @ solid.centre)
    [best] = library.match(Projection(solid, pose, CAMERA).picture(), CAMERA, min_score=0.2).detections
    assert len(solid.symmetries) == 1 and (best.score > 0.8) == found
