import numpy as np
import pytest
from manifold3d import Manifold

import polyhedra
from polyhedra.visibility import faces_eye, hidden


def length(edges):
    return np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1).sum()


@pytest.mark.parametrize(
    ("eye", "convex", "concave", "smooth"),
    [((1, 1, 0), True, True, False), ((1, -1, 0), True, False, True), ((-1, -1, 0), False, False, False)],
)
def test_the_local_test(eye, convex, concave, smooth):
    normals, point, eye = np.eye(3)[:2], np.zeros(3), np.array(eye, float)
    assert faces_eye(normals, True, False, point, eye) == convex
    assert faces_eye(normals, False, False, point, eye) == concave
    assert faces_eye(normals, True, True, point, eye) == smooth
    assert not faces_eye(normals, False, True, point, eye)


@pytest.mark.parametrize(("eye", "total"), [((9, 8, 7), 18), ((9, 8, 0), 13), ((0, 0, 9), 10), ((900, 0, 0.5001), 14)])
def test_a_box_shows_the_edges_of_the_faces_turned_to_the_eye(eye, total):
    assert length(polyhedra.visible_edges(polyhedra.box(3, 2, 1), eye)) == pytest.approx(total)


def test_hidden_agrees_with_ray_casting(shop):
    solid = polyhedra.from_mesh(shop.mesh(shop.bracket()), "bracket")
    mesh, rng = solid.to_trimesh(), np.random.default_rng(0)
    origins, sides = mesh.triangles[:, 0], mesh.triangles[:, 1:] - mesh.triangles[:, :1]
    for _ in range(10):
        direction = rng.normal(size=3)
        eye = solid.centre + direction / np.linalg.norm(direction) * solid.diameter * rng.uniform(1, 5)
        points = (rng.dirichlet([1, 1, 1], len(origins))[:, :, None] * mesh.triangles).sum(axis=1)
        expected = []
        for point in points:  # origin + u side + v side = point + t (eye - point)
            system = np.concatenate([sides, np.broadcast_to(point - eye, (len(sides), 1, 3))], axis=1)
            u, v, t = np.linalg.solve(system.transpose(0, 2, 1), (point - origins)[:, :, None])[:, :, 0].T
            expected.append(((u > 0) & (v > 0) & (u + v < 1) & (t > 1e-9)).any())
        np.testing.assert_array_equal(hidden(points, eye, solid.vertices, solid.triangles, 1e-9), expected)


def test_no_points_and_one_point():
    box = polyhedra.box(2, 2, 2)
    surface, eye = (box.vertices, box.triangles, box.slack), np.array([0, 0, 9.0])
    assert hidden(np.empty((0, 3)), eye, *surface).shape == (0,)
    assert hidden(np.array([[0, 0, -1.0]]), eye, *surface)[0]  # through the diagonal of the top face


def test_a_wall_cuts_an_edge_short():
    ell = polyhedra.prism([(0, 0), (80, 0), (80, 20), (30, 20), (30, 50), (0, 50)], 40)
    shown = polyhedra.visible_edges(ell, (-30, 80, 20))  # the wall's shadow falls to y = 20 at x = 90
    assert shown[..., 0].max() == pytest.approx(30)
    shown = polyhedra.visible_edges(ell, (-30, 140, 20))  # and now at x = 50
    step = shown[np.isclose(shown[..., 1:], (20, 40)).all(axis=(1, 2))]
    assert step[..., 0].max() == pytest.approx(80) and step[..., 0].min() == pytest.approx(50, abs=0.5)
    floor = np.array([[49, 20, 20.0], [51, 20, 20.0]])
    assert hidden(floor, np.array([-30, 140, 20.0]), ell.vertices, ell.triangles, ell.slack).tolist() == [True, False]


def test_a_fillet_does_not_hide_its_own_edge(shop):
    solid = polyhedra.from_mesh(shop.mesh(shop.rounded_box(1.5, 24)), "rounded")
    for eye in np.random.default_rng(0).normal(size=(30, 3)) * 1000:
        if (abs(eye) - (40, 25, 15) < 0.15 * np.linalg.norm(eye)).any():  # the near fillet does hide the far one
            continue
        facing = [faces_eye(n, True, False, edge[0], eye) for n, edge in zip(solid.normals, solid.edges, strict=True)]
        assert length(polyhedra.visible_edges(solid, eye)) > 0.98 * length(solid.edges[facing])


def test_a_boss_has_two_outlines(shop):
    solid = polyhedra.from_mesh(
        shop.mesh(shop.block((80, 50, 9), (-40, -25, -9)) + Manifold.cylinder(30, 10, 10, 48)), "b"
    )
    shown = polyhedra.visible_edges(solid, (5000, 100, 2000))
    outlines = shown[np.isclose(np.ptp(shown[..., 2], axis=1), 30)]
    np.testing.assert_allclose(np.sort(outlines[:, 0, 1]), (-10, 10), atol=0.1)
