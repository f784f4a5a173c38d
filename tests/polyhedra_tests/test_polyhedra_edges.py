"""Edges, skeletons and symmetries of parts whose right answers are known."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold

import polyhedra


def regular(sides, radius=30):
    turn = 2 * np.pi * np.arange(sides) / sides
    return radius * np.c_[np.cos(turn), np.sin(turn)]


def test_a_box():
    box = polyhedra.box(3, 2, 1)
    assert sorted(map(tuple, box.corners.round(9))) == list(itertools.product((-1.5, 1.5), (-1, 1), (-0.5, 0.5)))
    np.testing.assert_allclose(box.corners[box.lines], box.edges)
    np.testing.assert_allclose(np.linalg.norm(box.edges[:, 1] - box.edges[:, 0], axis=1), np.repeat([3, 2, 1], 4))
    np.testing.assert_allclose(box.normals.sum(axis=1), np.sign(box.edges.mean(axis=1).round(9)), atol=1e-9)
    assert box.convex.all() and not box.smooth.any()
    assert box.diameter == pytest.approx(14**0.5)
    assert box.to_trimesh().volume == pytest.approx(6)


def test_arrays_are_ready_for_kernels(shop):
    solid = pickle.loads(pickle.dumps(polyhedra.from_mesh(shop.mesh(shop.bracket()), "bracket").scaled(2, "mm")))
    kinds = dict.fromkeys(["triangles", "lines", "curves"], np.int32)
    kinds |= dict.fromkeys(["convex", "smooth", "line_convex"], bool)
    for name, value in vars(solid).items():
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous and value.dtype == kinds.get(name, float), name


def test_importing_needs_no_mesh_library():
    script = (
        "import sys, polyhedra; print({'trimesh', 'scipy.sparse', 'scipy.spatial', 'manifold3d'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_concave_outline_in_either_direction_with_a_needless_point():
    outline = [(0, 0), (40, 0), (80, 0), (80, 20), (30, 20), (30, 55), (0, 55)]
    for points in (outline, outline[::-1], outline + outline[:1]):
        ell = polyhedra.prism(points, 50)
        assert len(ell.lines) == 18
        np.testing.assert_allclose(ell.edges[~ell.convex], [[(30, 20, 0), (30, 20, 50)]], atol=1e-9)


def test_a_shallow_bend_between_large_faces_is_an_edge():
    assert len(polyhedra.prism([(0, 0), (80, 0), (80, 30), (45, 34), (0, 30)], 40).lines) == 15


@pytest.mark.parametrize(("sides", "lines"), [(6, 30), (8, 36), (16, 12), (64, 12), (4000, 12)])
def test_a_hole_is_straight_edges_or_a_curve(shop, sides, lines):
    solid = polyhedra.from_mesh(shop.mesh(shop.block((80, 50, 20)) - shop.bore(15, 40, 25, sides)), "plate")
    assert len(solid.lines) == lines
    assert not solid.smooth.any()  # the wall of a bore is never an outline
    if sides >= 64:
        rims = solid.edges[12:]
        assert 30 < len(rims) < 70
        assert np.linalg.norm(rims[:, 1] - rims[:, 0], axis=1).sum() == pytest.approx(4 * np.pi * 15, rel=0.01)
        assert 15 - np.linalg.norm(rims.mean(axis=1)[:, :2] - (40, 25), axis=1).min() < 0.003 * solid.diameter


def test_a_small_octagon_is_not_a_chamfered_square(shop):
    solid = polyhedra.from_mesh(shop.mesh(shop.block((80, 50, 20)) - shop.bore(3, 40, 25, 8)), "plate")
    assert len(solid.lines) == 36


@pytest.mark.parametrize(("radius", "sides"), [(1.5, 4), (1.5, 12), (0.5, 32), (1, 100), (1.5, 200), (3.3, 32)])
def test_fillets_and_chamfers_collapse_to_their_middle(shop, radius, sides):
    solid = polyhedra.from_mesh(shop.mesh(shop.rounded_box(radius, sides)), "rounded")
    inset = radius * (0.5 if sides == 4 else 1 - 0.5**0.5)
    box = polyhedra.box(80 - 2 * inset, 50 - 2 * inset, 30 - 2 * inset)
    assert (len(solid.corners), len(solid.lines), len(solid.symmetries), (~solid.smooth).sum()) == (8, 12, 4, 12)
    assert shop.apart(solid.corners[solid.lines], box.edges) < 0.15
    np.testing.assert_allclose(abs(solid.line_normals).max(axis=2), 1, atol=1e-4)
    assert inset <= solid.slack < inset + 0.5


def test_lines_meet_beyond_a_rounded_corner(shop):
    posts = [Manifold.cylinder(10, 7, 7, 32).translate((x, y, 0)) for x in (7, 73) for y in (7, 43)]
    plate = polyhedra.from_mesh(shop.mesh(Manifold.batch_hull(posts)), "plate")
    assert sorted(map(tuple, plate.corners.round(5))) == list(itertools.product((0, 80), (0, 50), (0, 10)))
    assert len(plate.lines) == 8
    assert np.linalg.norm(plate.edges[0, 1] - plate.edges[0, 0]) == pytest.approx(66)  # the edge itself stops


def test_a_cut_along_a_round_is_straight(shop):
    grooved = polyhedra.from_mesh(shop.mesh(shop.block((80, 50, 30)) - shop.bore(15, 40, 3)), "grooved")
    assert len(grooved.lines) == 16


def test_a_fine_dome_is_made_light(shop):
    dome = polyhedra.from_mesh(
        shop.mesh(shop.block((80, 50, 20)) + Manifold.sphere(18, 300).translate((25, 25, 20))), "d"
    )
    assert len(dome.lines) == 12 and len(dome.triangles) <= 3000 and 100 < dome.smooth.sum() <= 1500
    above = dome.edges[dome.smooth & (dome.edges[:, :, 2].min(axis=1) > 20.5)]
    np.testing.assert_allclose(np.linalg.norm(above - (25, 25, 20), axis=2), 18, atol=0.002 * dome.diameter)


def symmetric_parts(shop):
    plate, hexagon = shop.block((80, 50, 20)), Manifold.cylinder(20, 35, 35, 6)
    return {
        "cube": (shop.block((9, 9, 9)), 24),
        "nearly square": (shop.block((50, 50.3, 20)), 8),
        "not square": (shop.block((50, 53, 20)), 4),
        "ell": (shop.ell(), 1),
        "nut with a 17-gon bore": (hexagon - shop.bore(15, 0, 0, 17), 12),
        "two like bores": (plate - shop.bore(6, 20, 25, 19) - shop.bore(6, 60, 25, 32), 4),
        "two unlike bores": (plate - shop.bore(6, 20, 25) - shop.bore(6, 64, 25), 2),
        "a small bore off centre": (plate - shop.bore(1.5, 20, 15), 1),
        "pyramid": (Manifold.cylinder(50, 35, 0, 5), 5),
        "dodecahedron": (Manifold.hull_points(trimesh.creation.icosahedron().face_normals * 40), 60),
    }


@pytest.mark.parametrize("seed", range(2))
def test_symmetries_form_the_right_group_however_the_part_is_placed(shop, seed):
    rng = np.random.default_rng(seed)
    for name, (body, order) in symmetric_parts(shop).items():
        motion = trimesh.transformations.random_rotation_matrix(rng.random(3))
        motion[:3, 3] = rng.normal(size=3) * 1000
        solid = polyhedra.from_mesh(shop.mesh(body).apply_transform(motion), name).scaled(0.1, "cm")
        group = solid.symmetries
        assert len(group) == order, name
        np.testing.assert_array_equal(group[0], np.eye(4))
        np.testing.assert_allclose(np.linalg.det(group), 1)
        np.testing.assert_allclose(group[:, :3] @ [*solid.centre, 1] - solid.centre, 0, atol=1e-8)
        products = (group[:, None] @ group).reshape(-1, 1, 16)
        assert abs(products - group.reshape(-1, 16)).max(axis=2).min(axis=1).max() < 1e-6, name
        lines = solid.corners[solid.lines]
        assert max(shop.apart(lines @ T[:3, :3].T + T[:3, 3], lines) for T in group) < 0.01 * solid.diameter


@pytest.mark.parametrize("subdivisions", [1, 3])
def test_a_ball_is_refused(subdivisions):
    with pytest.raises(polyhedra.PolyhedronError, match="^thing: it is a ball"):
        polyhedra.from_mesh(trimesh.creation.icosphere(subdivisions), "thing")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: polyhedra.box(1, -1, 1), "box: its sizes must be positive"),
        (lambda: polyhedra.pyramid(regular(4), np.nan), "pyramid: its sizes must be positive"),
        (lambda: polyhedra.prism([(0, 0), (1, 1)], 1), "prism: its outline must be"),
        (lambda: polyhedra.prism([(0, 0), (1, 1), (2,)], 1), "prism: its outline must be"),
        (lambda: polyhedra.prism([(0, 0), (3, 2), (3, 0), (0, 1)], 1), "prism: its outline crosses itself"),
        (lambda: polyhedra.prism([(0, 0), (1, 0), (2, 0)], 1), "prism: it has no volume"),
        (lambda: polyhedra.from_mesh(trimesh.Scene(), "void"), "void: it has no faces"),
        (lambda: polyhedra.from_mesh("part.stl", "path"), "path: a mesh or a scene is needed"),
        (lambda: polyhedra.box(1, 1, 1).scaled(-1, None), "box: the scale must be"),
    ],
)
def test_bad_arguments(make, cause):
    with pytest.raises(polyhedra.PolyhedronError, match=cause):
        make()
