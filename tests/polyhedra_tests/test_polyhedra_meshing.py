"""The same part gives the same edges however it is meshed."""

import numpy as np
import pytest
import trimesh

import polyhedra


def unwelded(mesh, rng):
    corners = mesh.triangles[rng.permutation(len(mesh.faces))].reshape(-1, 3)
    return corners + rng.normal(size=corners.shape) * 1e-4, np.arange(len(corners)).reshape(-1, 3)


def flipped(mesh, rng):
    return mesh.vertices, mesh.faces[:, ::-1]


def mixed(mesh, rng):
    return mesh.vertices, np.where(rng.random((len(mesh.faces), 1)) < 0.5, mesh.faces, mesh.faces[:, ::-1])


def two_sided(mesh, rng):
    return mesh.vertices, np.r_[mesh.faces, mesh.faces[:, ::-1]]


def pierced(mesh, rng):
    fine = mesh.subdivide().subdivide()
    return fine.vertices, fine.faces[rng.random(len(fine.faces)) > 0.02]


def pierced_on_a_crease(mesh, rng):
    fine = mesh.subdivide().subdivide().subdivide()
    return fine.vertices, fine.faces[np.linalg.norm(fine.triangles_center - (0, 25, 55), axis=1) > 7]


def t_junctions(mesh, rng):
    return trimesh.remesh.subdivide(mesh.vertices, mesh.faces, np.flatnonzero(rng.random(len(mesh.faces)) < 0.3))


def with_litter(mesh, rng):
    """A vertex that no face uses, and faces with no area."""
    return np.r_[mesh.vertices, [(1e6, 0, 0)]], np.r_[mesh.faces, [(0, 0, 1), (2, 2, 2)]]


def dense(mesh, rng):
    while len(mesh.faces) < 200_000:
        mesh = mesh.subdivide()
    return mesh.vertices.astype(np.float32), mesh.faces


@pytest.mark.parametrize(
    "change", [unwelded, flipped, mixed, two_sided, pierced, pierced_on_a_crease, t_junctions, with_litter, dense]
)
def test_meshing_changes_nothing(shop, change):
    mesh = shop.mesh(shop.bracket())
    clean = polyhedra.from_mesh(mesh, "clean")
    solid = polyhedra.from_mesh(trimesh.Trimesh(*change(mesh, np.random.default_rng(0)), process=False), "changed")
    np.testing.assert_allclose(solid.edges, clean.edges, atol=0.002)
    np.testing.assert_allclose(solid.normals, clean.normals, atol=0.002)
    np.testing.assert_array_equal(solid.convex, clean.convex)
    np.testing.assert_array_equal(solid.lines, clean.lines)
    assert len(solid.triangles) == len(mesh.faces)
    assert solid.to_trimesh().volume == pytest.approx(mesh.volume, rel=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_far_origin_in_single_precision(shop, scale):
    mesh = shop.mesh(shop.bracket())
    clean = polyhedra.from_mesh(mesh, "clean")
    motion = trimesh.transformations.rotation_matrix(1, (1, 2, 3))
    R, t = motion[:3, :3], np.array([600, -700, 400]) * clean.diameter
    far = polyhedra.from_mesh(trimesh.Trimesh(((mesh.vertices @ R.T + t) * scale).astype("f4"), mesh.faces), "far")
    assert len(far.edges) == len(clean.edges)
    assert shop.apart((far.corners[far.lines] / scale - t) @ R, clean.corners[clean.lines]) < 0.02


SHELLS = {
    "stacked": [((80, 50, 20), (0, 0, 0)), ((30, 50, 35), (0, 0, 20))],
    "whole faces shared": [((30, 50, 20), (0, 0, 0)), ((50, 50, 20), (30, 0, 0)), ((30, 50, 35), (0, 0, 20))],
    "overlapping": [((80, 50, 20), (0, 0, 0)), ((30, 50, 55), (0, 0, 0))],
    "one inside": [((80, 50, 20), (0, 0, 0)), ((30, 50, 55), (0, 0, 0)), ((5, 5, 5), (9, 9, 9))],
}


@pytest.mark.parametrize("turn", [0, 1])
@pytest.mark.parametrize("blocks", SHELLS.values(), ids=SHELLS)
def test_shells_are_united(shop, blocks, turn):
    motion = trimesh.transformations.rotation_matrix(turn, (1, 2, 3))
    mesh = shop.mesh(*(shop.block(*block) for block in blocks)).apply_transform(motion)
    solid = polyhedra.from_mesh(trimesh.Trimesh(mesh.vertices.astype("f4"), mesh.faces, process=False), "shells")
    assert (len(solid.edges), len(solid.triangles)) == (18, 20)
    assert shop.apart(solid.edges @ motion[:3, :3], polyhedra.from_mesh(shop.mesh(shop.ell()), "ell").edges) < 0.01


def test_a_sealed_cavity_has_no_edges(shop):
    hollow = shop.block((80, 50, 30)) - shop.block((20, 20, 10), (10, 10, 10))
    assert len(polyhedra.from_mesh(shop.mesh(hollow), "hollow").edges) == 12


def test_a_scene_graph_with_a_mirrored_node(shop):
    scene = trimesh.Scene()
    scene.add_geometry(shop.mesh(shop.block((80, 50, 20))))
    mirror = np.diag([-1.0, 1, 1, 1])
    mirror[:3, 3] = 30, 0, 20
    scene.add_geometry(shop.mesh(shop.block((30, 50, 35))), transform=mirror)
    ell = polyhedra.from_mesh(shop.mesh(shop.ell()), "ell")
    assert shop.apart(polyhedra.from_mesh(scene, "scene").edges, ell.edges) < 0.01


def test_a_concave_polygon_that_was_fanned():
    outline = [(80, 0), (80, 20), (30, 20), (30, 55), (0, 55), (0, 0)]
    vertices = [(x, y, z) for z in (0, 50) for x, y in outline]
    fan = np.array([(0, k, k + 1) for k in range(1, 5)])
    walls = [t for a in range(6) for b in [(a + 1) % 6] for t in ((a, b, b + 6), (a, b + 6, a + 6))]
    solid = polyhedra.from_mesh(trimesh.Trimesh(vertices, np.r_[fan[:, ::-1], fan + 6, walls]), "fanned")
    right = polyhedra.prism(outline, 50)
    np.testing.assert_allclose(solid.edges, right.edges, atol=1e-9)
    assert solid.to_trimesh().area == pytest.approx(right.to_trimesh().area)
