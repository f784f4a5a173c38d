"""Round, slender and rounded parts: their curves, outlines and spins."""

import itertools

import numpy as np
import pytest
import trimesh
from manifold3d import CrossSection, Manifold

import polyhedra
from polyhedra.faces import Faces


def round_parts(shop):
    """Each with whether it spins, and how many symmetries it has."""
    rod, ball = shop.rod, Manifold.sphere(10, 48)
    turn = 2 * np.pi * np.arange(160) / 160
    teeth = np.c_[np.cos(turn), np.sin(turn)] * np.tile([40, 40, 38, 38], 40)[:, None]
    holes = [shop.bore(4, 30 * np.cos(a), 30 * np.sin(a)) for a in np.arange(5) * 2 * np.pi / 5]
    return {
        "washer": (rod(30, 4) - shop.bore(12, 0, 0), True, 2),
        "bushing of 24 sides": (rod(30, 8, 24) + rod(18, 40, 24) - shop.bore(9, 0, 0, 31), True, 1),
        "rod with equal moments": (rod(10, 10 * 3**0.5), True, 2),
        "long rod": (rod(4, 1000), True, 2),
        "cone": (Manifold.cylinder(40, 20, 0, 48), True, 1),
        "capsule": (Manifold.batch_hull([ball, ball.translate((0, 0, 50))]), True, 2),
        "ring": (CrossSection.circle(6, 32).translate((30, 0)).revolve(64), True, 2),
        "eccentric washer": (rod(30, 4) - shop.bore(12, 4, 0), False, 2),
        "flange": (rod(40, 8) + rod(20, 25) - sum(holes, Manifold()), False, 5),
        "link": (Manifold.batch_hull([rod(20, 10), rod(12, 10).translate((60, 0, 0))]), False, 2),
        "long bolt": (rod(5, 5, 6) + rod(3, 200), False, 6),
        "fine gear": (Manifold.extrude(CrossSection([teeth]), 10) + rod(15, 20), False, 40),
        "shaft with a flat": (rod(10, 80) - shop.block((9, 30, 30), (9.2, -15, 50)), False, 1),
        "pillow": (shop.rounded_box(14, 24), False, 4),
    }


@pytest.mark.parametrize("seed", range(2))
def test_spins_and_symmetries_however_the_part_is_placed(shop, seed):
    rng = np.random.default_rng(seed)
    for name, (body, spins, order) in round_parts(shop).items():
        motion = trimesh.transformations.random_rotation_matrix(rng.random(3))
        motion[:3, 3] = rng.normal(size=3) * 100
        solid = polyhedra.from_mesh(shop.mesh(body).apply_transform(motion), name)
        assert (solid.spin.any(), len(solid.symmetries)) == (spins, order), name
        if spins:
            assert abs(solid.spin @ motion[:3, 2]) == pytest.approx(1, abs=1e-6), name
            assert np.linalg.norm(np.cross(solid.centre - motion[:3, 3], solid.spin)) < 0.01, name
            turned = solid.symmetries[:, :3, :3] @ solid.spin @ solid.spin
            np.testing.assert_allclose(turned, [1, -1][:order], err_msg=name)
            assert len(solid.lines) == len(solid.corners) == 0, name


@pytest.mark.parametrize("name", ["washer", "cone", "capsule", "ring", "link", "pillow"])
def test_the_outline_is_whole(shop, name):
    assert shop.outline_missed(polyhedra.from_mesh(shop.mesh(round_parts(shop)[name][0]), name)) < 0.01


def test_each_rim_is_one_closed_curve_in_order(shop):
    flange = polyhedra.from_mesh(shop.mesh(round_parts(shop)["flange"][0]), "flange")
    radii = []
    for first in np.unique(flange.curves[~flange.smooth]):
        rows = np.flatnonzero(flange.curves == first)
        assert rows.tolist() == list(range(first, first + len(rows)))
        np.testing.assert_allclose(flange.edges[rows, 1], np.roll(flange.edges[rows, 0], -1, axis=0), atol=1e-9)
        radii.append(np.linalg.norm(flange.edges[rows, 1] - flange.edges[rows, 0], axis=1).sum() / (2 * np.pi))
    np.testing.assert_allclose(radii, [40] * 2 + [20] * 2 + [4] * 10, rtol=0.02)


def test_a_needle_in_the_mesh_is_no_edge():
    # A face's border runs out along a line and straight back, to just beside where it began.
    vertices = np.array([(0, 0, 0), (0.02, 0, 0), (1, 0, 0)])
    spike = Faces(
        vertices,
        np.eye(3)[1:],
        np.ones(2),
        np.zeros((2, 3)),
        ends=np.array([(0, 2), (2, 1), (1, 0)]),
        face=np.zeros(3, int),
        other=np.ones(3, int),
        following=np.array([1, 2, 0]),
    )
    assert spike.spike.tolist() == [True, True, False]


def test_a_straight_edge_is_its_own_curve(shop):
    bracket = polyhedra.from_mesh(shop.mesh(shop.bracket()), "bracket")
    assert bracket.curves[:19].tolist() == list(range(19)) and len(set(bracket.curves)) == 20


@pytest.mark.parametrize("length", [600, 6000])
def test_a_long_bar_keeps_its_ends(length):
    bar = polyhedra.box(length, 20, 20)
    assert (len(bar.lines), len(bar.corners), len(bar.symmetries)) == (12, 8, 8)
    assert bar.diameter == pytest.approx(np.linalg.norm([length, 20, 20]))


def test_a_thin_plate_that_is_rounded_all_over_has_its_long_edges(shop):
    corners = itertools.product((-39, 39), (-29, 29), (-0.5, 0.5))
    body = Manifold.batch_hull([Manifold.sphere(1, 24).translate(corner) for corner in corners])
    plate = polyhedra.from_mesh(shop.mesh(body), "plate")
    box = polyhedra.box(79.6, 59.6, 2.2)
    assert len(plate.lines) == 8 and shop.apart(plate.corners[plate.lines], box.edges[:8]) < 1.5
    assert len(plate.symmetries) == 4 and shop.outline_missed(plate) < 0.01


def test_a_fillet_between_two_rounds_is_a_rim(shop):
    profile = CrossSection([[(0, 0), (40, 30), (0, 60), (-40, 30)]]).offset(1.5, quality=48)
    top = polyhedra.from_mesh(shop.mesh(profile.revolve(72)), "top")
    rim = top.edges[~top.smooth]
    assert len(set(top.curves[~top.smooth])) == 1 and top.spin.any()
    np.testing.assert_allclose(np.linalg.norm(rim[..., :2], axis=2), 41.5, atol=0.4)
    np.testing.assert_allclose(rim[..., 2], 30, atol=0.5)
