"""Solids of revolution and rims, from a pose to what is reported."""

import json

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold
from scipy.spatial.transform import Rotation

import polyhedra
import vdn
from vdn.camera.intrinsics import Pinhole
from vdn.picture.noise import USUAL_NOISE
from vdn.pose.limits import Limits, are_within
from vdn.pose.nearness import poses_agree
from vdn.pose.pieces import BEYOND, visible_pieces
from vdn.query import ambiguous_views, look_alikes
from vdn.report.symmetry import REFERENCE, nearest_symmetry, spin_of, upright_symmetries
from vdn.search.seeds import centred
from vdn.testing import Projection

CAMERA = vdn.Camera.from_focal(800, (640, 480))
PINHOLE = Pinhole(800.0, 800.0, 320.0, 240.0)
TILT = Rotation.from_euler("xyz", (-2.3, 0.4, 0.3)).as_matrix()
OFFSET = np.array([15.0, -8.0, 4.0])  # of the axes from the models' origins


def turn(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).as_matrix()


def rod(radius, height, sides):
    return Manifold.cylinder(height, radius, radius, sides)


@pytest.fixture(scope="module")
def library():
    bodies = {
        "washer": rod(40, 10, 72) - rod(18, 10, 72),
        "bushing": rod(36, 12, 24) + rod(22, 50, 24) - rod(12, 50, 24),
        "plate": Manifold.cube((80, 60, 8), True) - rod(1.3, 20, 32).translate((10, 5, -10)),
    }
    meshes = {name: body.translate(OFFSET).to_mesh64() for name, body in bodies.items()}
    solids = [polyhedra.from_mesh(trimesh.Trimesh(m.vert_properties, m.tri_verts), name) for name, m in meshes.items()]
    return vdn.compile_library(solids, unit="mm")


def placed(library, name, R=TILT, at=(20, -10, 500)):
    return vdn.Pose(R, at - R @ library.solids[name].centre)


def picture(library, name):
    return Projection(library.solids[name], placed(library, name), CAMERA).picture()


def test_a_library_of_round_parts_alone_is_saved_and_searched(library, tmp_path):
    library.remove("plate").save(tmp_path / "round.vdn")
    loaded = vdn.load(tmp_path / "round.vdn")
    np.testing.assert_allclose(loaded.frozen.shapes.spins, [[0, 0, 1]] * 2, atol=1e-6)
    np.testing.assert_array_equal(loaded.solids["washer"].curves, library.solids["washer"].curves)
    assert loaded.match(np.full((480, 640, 3), 128, np.uint8), CAMERA).detections == []


@pytest.mark.parametrize(
    ("name", "change", "agree"),
    [
        ("washer", turn("z", 77), True),
        ("washer", turn("x", 180) @ turn("z", 131), True),
        ("washer", turn("x", 20), False),
        ("bushing", turn("z", -160), True),
        ("bushing", turn("x", 180), False),
        ("plate", turn("z", 77), False),
    ],
)
def test_poses_agree_up_to_a_spin(library, name, change, agree):
    frozen = library.frozen
    solid = frozen.solid_number(name)
    a, b = (centred(frozen, solid, placed(library, name, R)) for R in (TILT, TILT @ change))
    assert poses_agree(frozen.shapes, solid, a, b, PINHOLE, 2.0) == agree


def test_a_lying_part_is_upright_however_it_has_rolled(library):
    frozen, solid = library.frozen, library.solids["bushing"]
    up, x = np.array([0.0, -1.0, 0.0]), np.array([1.0, 0.0, 0.0])
    limits = Limits(np.zeros(3), np.full(3, np.inf), tuple(up), tuple(x), np.cos(np.radians(15)))
    turns = [turn("x", lean) @ turn("z", roll) for lean, roll in [(0, 0), (14, 100), (16, 100), (90, 0)]]
    poses = np.array([np.c_[R, (0, 0, 5)] for R in turns])
    within = are_within(frozen.shapes, np.full(4, frozen.solid_number("bushing")), poses, limits)
    assert within.tolist() == [True, True, False, False]
    symmetries, spin = upright_symmetries(turns[1], solid.symmetries, spin_of(solid), x, up)
    R = turns[1] @ nearest_symmetry(turns[1], symmetries, spin, REFERENCE)[:3, :3]
    assert R @ x @ up == pytest.approx(np.cos(np.radians(14)))


def test_the_reported_pose_does_not_depend_on_the_spin(library):
    solid = library.solids["washer"]
    turns = [TILT, TILT @ turn("z", 100), TILT @ turn("y", 180) @ turn("z", -33)]
    reported = [R @ nearest_symmetry(R, solid.symmetries, spin_of(solid), REFERENCE)[:3, :3] for R in turns]
    np.testing.assert_allclose(reported[1:], [reported[0]] * 2, atol=1e-6)


@pytest.mark.parametrize("name", ["washer", "bushing"])
def test_a_round_part_is_refined_and_its_spin_left_open(library, name):
    solid, truth = library.solids[name], placed(library, name)
    start = placed(library, name, turn("x", 2) @ TILT @ turn("z", 52), (22, -11, 505))
    found = library.refine(picture(library, name), CAMERA, name, start)
    assert np.linalg.norm(found.nearest(truth).apply(solid.vertices) - truth.apply(solid.vertices), axis=1).max() < 5
    assert Rotation.from_matrix(found.pose.R.T @ start.R).magnitude() < np.radians(3)  # the caller's spin is kept

    variances, directions = np.linalg.eigh(found.covariance[:3, :3])
    assert variances[2] == pytest.approx(np.pi**2 / 3) and variances[1] < np.radians(1) ** 2
    assert abs(directions[:, 2] @ found.pose.R[:, 2]) == pytest.approx(1)
    assert np.linalg.eigvalsh(found.covariance).min() > 0
    x, y, z = found.pose.R @ solid.centre  # the centre moves by δ + ω × R c, and no spin moves it
    to_centre = np.c_[[[0, z, -y], [-z, 0, x], [y, -x, 0]], np.eye(3)]
    assert np.trace(to_centre @ found.covariance @ to_centre.T) < 5**2

    spin = json.loads(json.dumps(found.to_json()))["spin"]
    np.testing.assert_allclose([*spin["axis"], *spin["point"][:2]], [0, 0, 1, *OFFSET[:2]], atol=1e-4)


def test_round_parts_of_one_shape_look_alike(library):
    assert look_alikes(library) == [] and ambiguous_views(library.remove("plate"), "washer") == []
    mesh = (rod(20, 5, 40) - rod(9, 5, 40)).rotate((90, 0, 30)).to_mesh64()
    small = polyhedra.from_mesh(trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts), "small")
    [pair] = ambiguous_views(library.add([small], unit="mm"), "washer")
    assert (pair.second, pair.share, pair.scale) == ("small", 1, pytest.approx(0.5))


def test_a_round_part_is_verified_at_any_spin(library):
    image = picture(library, "bushing")
    inspection = library.verify(image, CAMERA, "bushing", placed(library, "bushing", TILT @ turn("z", 123)))
    assert inspection.verdict == "right"


def pieces_of(library, name, R):
    frozen, solid = library.frozen, library.frozen.solid_number(name)
    return visible_pieces(frozen.shapes, solid, centred(frozen, solid, placed(library, name, R)), PINHOLE, USUAL_NOISE)


def test_pieces_of_the_usual_length_go_round_a_rim(library):
    solid, pieces = library.solids["washer"], pieces_of(library, "washer", np.eye(3))
    assert set(pieces["edge"]) <= set(solid.curves) and BEYOND not in pieces["kind"][~solid.smooth[pieces["edge"]]]
    rim = pieces[pieces["edge"] == np.bincount(pieces["edge"]).argmax()]
    radius = 800 * 40 / 495
    assert rim["length"].sum() == pytest.approx(2 * np.pi * radius, rel=0.01)
    np.testing.assert_allclose(rim["length"], 8, atol=0.5)
    outward = np.c_[rim["x"], rim["y"]] * solid.diameter / 40
    np.testing.assert_allclose(abs(outward[:, 0] * rim["nx"] + outward[:, 1] * rim["ny"]), 1, atol=0.006)
    assert (abs(np.diff(np.unwrap(np.arctan2(rim["y"], rim["x"])))) < 1.1 * 8 / radius).all()  # in order


def test_a_hole_of_four_pixels_has_several_pieces(library):
    pieces = pieces_of(library, "plate", np.eye(3))
    hole = pieces[(pieces["edge"] >= 12) & (pieces["z"] < 0)]  # the nearer rim
    assert len(set(hole["edge"])) == 1 and 4 <= len(hole) <= 6
    assert hole["length"].sum() == pytest.approx(np.pi * 4.2, rel=0.2)


def test_a_rim_is_listed_once(library):
    solid = library.solids["washer"]
    found = library.refine(picture(library, "washer"), CAMERA, "washer", placed(library, "washer"))
    rims = [edge for edge in found.edges if not solid.smooth[edge.edge]]
    assert len(rims) == len({edge.edge for edge in rims}) == 4 and {edge.state for edge in rims} == {"found"}
    widest = max(np.hypot(x1 - x0, y1 - y0) for x0, y0, x1, y1 in (edge.line for edge in rims))
    assert widest == pytest.approx(800 * 80 / 500, rel=0.03)
