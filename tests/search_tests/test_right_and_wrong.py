"""The score accepts a part in an awkward picture, and turns down a part that only resembles a model."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

import polyhedra
import vdn
from benchmarks import faults, solids
from vdn.picture.view import View
from vdn.pose.refine import edge_pieces, on_steps, seek_steps
from vdn.search.seeds import centred
from vdn.testing import Projection

CAMERA = vdn.Camera.from_focal(800, (400, 300))
ELL = np.array([(0, 0), (80, 0), (80, 18), (24, 18), (24, 55), (0, 55)], float)


def posed(solid, seed=0, distance=6.0):
    """From a view that shows a prism's top and two of its sides."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(25, 65) + 90 * seed, rng.uniform(125, 145), rng.uniform(0, 360)
    R = Rotation.from_euler("zxz", angles, degrees=True).as_matrix()
    return vdn.Pose(R, np.array([0, 0, distance * solid.diameter]) - R @ solid.centre)


def pictured(solid, pose, camera=CAMERA):
    picture = cv2.GaussianBlur(Projection(solid, pose, camera).picture(), (0, 0), 0.6)
    return faults.noisy(picture, 1.5, np.random.default_rng(0))


def pixels_off(found, solid, pose):
    return abs(
        CAMERA.project(found.nearest(pose).apply(solid.corners)) - CAMERA.project(pose.apply(solid.corners))
    ).max()


def best_score(library, picture):
    return max((found.score for found in library.match(picture, CAMERA, min_score=0).detections), default=0)


def solid_of(shape, name):
    return polyhedra.from_mesh(solids.to_mesh(shape), name)


@pytest.fixture(scope="module")
def ell():
    return polyhedra.prism(ELL, 35, "ell")


@pytest.fixture(scope="module")
def library(ell):
    return vdn.compile_library([ell, polyhedra.box(70, 48, 30)])


@pytest.mark.parametrize(("fault", "amount"), [(faults.blurred, 2), (faults.moved, 8), (faults.noisy, 20)])
def test_a_part_is_found_in_a_poor_picture(library, ell, fault, amount):
    pose = posed(ell)
    [found] = library.match(fault(pictured(ell, pose), amount, np.random.default_rng(0)), CAMERA).detections
    assert found.model == "ell" and pixels_off(found, ell, pose) < 4


def test_a_part_of_45_pixels_is_found(library, ell):
    [found] = library.match(pictured(ell, pose := posed(ell, distance=800 / 45)), CAMERA).detections
    assert found.model == "ell" and pixels_off(found, ell, pose) < 2


def test_a_part_is_found_from_one_diameter_away(library, ell):
    camera, pose = vdn.Camera.from_focal(260, (400, 300)), posed(ell, distance=1.1)
    [found] = library.match(pictured(ell, pose, camera), camera).detections
    assert found.model == "ell" and np.linalg.norm(found.pose.t - pose.t) < 2


def test_a_printed_box_that_is_out_of_true_is_found(library):
    box = polyhedra.box(71.4, 47.5, 30.4)
    picture = pictured(box, pose := posed(box, distance=4))
    inked = picture.copy()
    for row in range(20, 300, 24):
        cv2.putText(inked, "FRAGILE 0417 THIS WAY UP", (0, row), cv2.FONT_HERSHEY_DUPLEX, 0.8, (240, 240, 230), 2)
    on_box = Projection(box, pose, CAMERA).picture().std(axis=2, keepdims=True) > 8
    [found] = library.match(cv2.GaussianBlur(np.where(on_box, inked, picture), (0, 0), 0.6), CAMERA).detections
    assert found.model == "box" and pixels_off(found, box, pose) < 5


@pytest.mark.parametrize("seed", range(3))
def test_a_longer_leg_is_another_part(library, seed):
    longer = polyhedra.prism(np.where(ELL == 80, 120, ELL), 35)
    assert best_score(library.remove("box"), pictured(longer, posed(longer, seed))) < 0.6


@pytest.mark.parametrize("seed", range(3))
def test_the_other_hand_is_another_part(seed):
    shape = solids.extrude(ELL, 35) - solids.block((30, 40, 40), (55, -5, 18))
    left, right = solid_of(shape, "left"), solid_of(shape.mirror((1, 0, 0)), "right")
    library = vdn.compile_library([left])
    assert (
        best_score(library, pictured(right, posed(right, seed)))
        < 0.6
        < best_score(library, pictured(left, posed(left, seed)))
    )


def test_a_face_of_a_dodecahedron_is_seldom_a_pyramid_and_never_surely():
    library = vdn.compile_library([polyhedra.pyramid(solids.regular(5, 38), 55)])
    ball = polyhedra.from_mesh(trimesh.convex.convex_hull(trimesh.creation.icosahedron().face_normals * 37), "ball")
    greys = (cv2.cvtColor(pictured(ball, posed(ball, seed)), cv2.COLOR_RGB2GRAY) for seed in range(16))  # one material
    scores = np.array([best_score(library, grey) for grey in greys])
    # One face is all that a pyramid shows from below. But two such phantoms must not make each other sure.
    assert scores.max() < 0.75 and (scores < vdn.Options.min_score).mean() > 0.7


@pytest.mark.parametrize("seed", range(2))
def test_a_bore_counts_for_a_part_and_against_it(seed):
    block = solids.block((70, 48, 24))
    blank, drilled = solid_of(block, "blank"), solid_of(block - solids.bore(6, 22, 20), "drilled")
    pictures = {solid.name: pictured(solid, posed(solid, seed)) for solid in (blank, drilled)}
    both = vdn.compile_library([blank, drilled])
    assert [[found.model for found in both.match(p, CAMERA).detections] for p in pictures.values()] == [
        ["blank"],
        ["drilled"],
    ]
    assert best_score(both.remove("blank"), pictures["blank"]) < 0.6


def test_the_covariance_holds_parts_that_are_out_of_true_by_their_tolerance(library, ell):
    rng, inside, alone = np.random.default_rng(0), {0.0: [], 0.02: []}, library.remove("box")
    for seed in range(8):
        stretch, pose = 1 + rng.uniform(-0.02, 0.02, 3), posed(ell, seed)
        picture = pictured(replace(ell, vertices=ell.centre + (ell.vertices - ell.centre) * stretch), pose)
        for tolerance, outcomes in inside.items():
            found = alone.match(picture, CAMERA, tolerance=tolerance, min_score=0).detections[0]
            error = np.r_[Rotation.from_matrix(pose.R @ found.pose.R.T).as_rotvec(), pose.t - found.pose.t]
            outcomes.append(error @ np.linalg.solve(found.covariance, error) < chi2.ppf(0.95, 6))
    assert sum(inside[0.02]) >= 7 and sum(inside[0.0]) <= 4


def test_a_linear_picture_gives_the_right_range_once_it_is_said_to_be(library, ell):
    pose = posed(ell)
    linear = np.uint8(cv2.GaussianBlur(Projection(ell, pose, CAMERA).picture() ** 2.0 / 255, (0, 0), 1.0).round())
    said, unsaid = (
        abs(library.match(linear, CAMERA, linear=flag).detections[0].pose.t[2] / pose.t[2] - 1)
        for flag in (True, False)
    )
    assert said < 0.002 < unsaid


@pytest.mark.parametrize("seed", range(4))
def test_an_edge_that_does_not_show_is_not_drawn_onto_its_neighbour(seed):
    """Nearly from above. The faces along y are a sliver, and as bright as the ground."""
    solid, rng = polyhedra.prism(ELL, 35, "ell"), np.random.default_rng(seed)
    R = Rotation.from_euler("yxz", (rng.uniform(5.8, 6.6), 163, rng.uniform(0, 360)), degrees=True).as_matrix()
    pose = vdn.Pose(R, np.array([0, 0, 4 * solid.diameter]) - R @ solid.centre)
    bottom, top = (np.rint(8 * CAMERA.project(pose.apply(np.c_[ELL, [z] * 6])) + 3.5).astype(int) for z in (0, 35))
    fine = np.full((2400, 3200), 100, np.uint8)
    for i in (2, 4):
        cv2.fillPoly(fine, [np.r_[top[i : i + 2], bottom[i : i + 2][::-1]]], 75)
    cv2.fillPoly(fine, [top], 200)
    picture = cv2.GaussianBlur(cv2.resize(fine, CAMERA.size, interpolation=cv2.INTER_AREA), (0, 0), 0.6)
    library, picture = vdn.compile_library([solid]), np.uint8(rng.normal(picture, 1.5))[..., None]
    pixels, true = View.of(picture, CAMERA).full.pixels, centred(library.frozen, 0, pose)
    pieces, drawn = edge_pieces(library.frozen.shapes, 0, pixels, true), []
    for find in (seek_steps, on_steps):
        find(pieces, pixels, true, 4)
        drawn.append(pieces["length"] @ ((pieces["strength"] > 15) & (abs(pieces["offset"]) > 1)))
    assert drawn[0] > 40 and drawn[1] < drawn[0] / 4


def test_a_section_that_leaves_the_picture_is_not_slid_along_itself():
    solid = polyhedra.prism([(0, 0), (40, 0), (40, 5), (5, 5), (5, 40), (0, 40)], 500, "angle")
    library, camera, slid = vdn.compile_library([solid]), vdn.Camera.from_focal(800, (640, 480)), []
    for rng in map(np.random.default_rng, range(8)):
        angles = rng.uniform(0, 360), 90 + rng.uniform(-15, 15), rng.uniform(-20, 20)
        R = Rotation.from_euler("zyz", angles, degrees=True).as_matrix()
        pose = vdn.Pose(R, np.array([170, 0, 700]) - R @ solid.centre)
        for found in library.match(pictured(solid, pose, camera), camera).detections:
            slid.append(abs(R[:, 2] @ (found.pose.apply(solid.centre) - pose.apply(solid.centre))))
    assert 0 < max(slid) < 15
