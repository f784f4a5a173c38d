"""Meshes with noise on their vertices, as scanners give."""

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold

import polyhedra

BOX = polyhedra.box(80, 50, 30)
BLOCK = Manifold.cube((80, 50, 30), center=True)


@pytest.mark.parametrize(("noise", "spacing"), [(0.003, 2), (0.01, 3), (0.1, 2), (0.1, 8), (0.3, 2), (0.3, 1.2)])
def test_a_noisy_box_has_its_twelve_edges_and_no_others(shop, noise, spacing):
    solid = polyhedra.from_mesh(shop.scan(BLOCK, noise, spacing), "box")
    assert (len(solid.lines), (~solid.smooth).sum(), len(solid.symmetries)) == (12, 12, 4)
    assert shop.apart(solid.corners[solid.lines], BOX.edges) < 0.3 + 4 * noise
    assert solid.convex.all() and abs(solid.line_normals).max(axis=2).min() > np.cos(np.radians(6))
    assert len(solid.triangles) <= 3000 and solid.to_trimesh().volume == pytest.approx(120_000, rel=0.01)


def test_a_scan_with_a_hole_and_dust_turned_any_way(shop):
    mesh = shop.scan(BLOCK, 0.05)
    mesh.update_faces(np.linalg.norm(mesh.triangles_center - (10, 0, -15), axis=1) > 12)
    mesh += trimesh.creation.icosphere(1, 0.5).apply_translation((70, 0, 0))
    motion = trimesh.transformations.random_rotation_matrix(np.array([0.2, 0.5, 0.7]))
    solid = polyhedra.from_mesh(mesh.apply_transform(motion), "box")
    assert shop.apart(solid.corners[solid.lines] @ motion[:3, :3], BOX.edges) < 0.7
    assert solid.diameter == pytest.approx(BOX.diameter, rel=0.01)


def test_a_scanned_bracket_has_its_concave_edge_and_its_rims(shop):
    solid = polyhedra.from_mesh(shop.scan(shop.bracket(), 0.05), "bracket")
    exact = polyhedra.from_mesh(shop.mesh(shop.bracket()), "bracket")
    assert shop.apart(solid.corners[solid.lines], exact.corners[exact.lines]) < 0.7
    assert (~solid.line_convex).sum() == 1 and len(solid.symmetries) == 1
    rims = ~solid.smooth & (solid.curves >= 18)
    assert len(set(solid.curves[rims])) == 2
    np.testing.assert_allclose(np.linalg.norm(solid.edges[rims][..., :2] - (55, 20), axis=2), 8, atol=0.5)


def test_the_rounded_edges_of_a_scan_are_creases_along_their_middle(shop):
    solid = polyhedra.from_mesh(shop.scan(shop.rounded_box(2.5, 12), 0.03, 1.5), "rounded")
    inset = 2 * 2.5 * (1 - 0.5**0.5)
    assert shop.apart(solid.corners[solid.lines], polyhedra.box(80 - inset, 50 - inset, 30 - inset).edges) < 1.2


def test_a_scanned_bush_spins(shop):
    solid = polyhedra.from_mesh(shop.scan(shop.rod(20, 40) - shop.bore(8, 0, 0), 0.05), "bush")
    assert abs(solid.spin[2]) > 0.9999 and len(solid.symmetries) == 2
    assert len(solid.lines) == 0 and len(set(solid.curves[~solid.smooth])) == 4
    assert shop.outline_missed(solid) < 0.01


def test_a_scanned_pebble_has_an_outline_and_no_creases(shop):
    solid = polyhedra.from_mesh(shop.scan(Manifold.sphere(20, 96).scale((1, 1.4, 2)), 0.1, 5), "pebble")
    assert solid.smooth.all() and not solid.spin.any() and len(solid.symmetries) == 4
    assert shop.outline_missed(solid) < 0.02


def test_a_scanned_ball_is_refused(shop):
    with pytest.raises(polyhedra.PolyhedronError, match="it is a ball"):
        polyhedra.from_mesh(shop.scan(Manifold.sphere(30, 96), 0.1, 5), "ball")
