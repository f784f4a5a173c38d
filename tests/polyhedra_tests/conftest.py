"""Parts made with manifold3d, and a way to compare solids."""

import itertools

import cv2
import numpy as np
import pytest
import trimesh
from manifold3d import Manifold
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import polyhedra


class Shop:
    @staticmethod
    def mesh(*bodies):
        """The bodies in one mesh, neither united nor welded."""
        raw = [body.to_mesh64() for body in bodies]
        parts = [trimesh.Trimesh(np.array(r.vert_properties), np.array(r.tri_verts), process=False) for r in raw]
        return trimesh.util.concatenate(parts)

    @staticmethod
    def block(size, at=(0, 0, 0)):
        return Manifold.cube(size).translate(at)

    @staticmethod
    def bore(radius, x, y, sides=48):
        return Manifold.cylinder(400, radius, radius, sides).translate((x, y, -200))

    @staticmethod
    def rounded_box(radius, sides):
        """80 x 50 x 30 about the origin, with every edge filleted; chamfered if `sides` is 4."""
        centres = itertools.product(*((radius - half, half - radius) for half in (40, 25, 15)))
        return Manifold.batch_hull([Manifold.sphere(radius, sides).translate(centre) for centre in centres])

    @staticmethod
    def rod(radius, height, sides=48):
        return Manifold.cylinder(height, radius, radius, sides)

    def scan(self, body, noise, spacing=2.0):
        """The body as a scanner would mesh it, with this standard deviation on each coordinate."""
        mesh = self.mesh(body.refine_to_length(spacing))
        mesh.vertices += np.random.default_rng(0).normal(0, noise, mesh.vertices.shape)
        return mesh

    @staticmethod
    def outline_missed(solid, views=6, side=400):
        """The mean share of a solid's silhouette that is over 1% of its diameter from every edge that shows."""
        shares = []
        for R in Rotation.random(views, random_state=0).as_matrix():
            shown = polyhedra.visible_edges(solid, solid.centre + 1000 * solid.diameter * R[2])
            triangles, lines = (
                (((points - solid.centre) @ R[:2].T / solid.diameter + 1) * side * 16).round().astype(np.int32)
                for points in (solid.vertices[solid.triangles], shown)
            )
            inside, clear = np.zeros((2 * side, 2 * side), np.uint8), np.ones((2 * side, 2 * side), np.uint8)
            for triangle in triangles:
                cv2.fillConvexPoly(inside, triangle, 1, shift=4)
            cv2.polylines(clear, lines, False, 0, shift=4)
            x, y = np.concatenate(cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[:, 0].T
            shares.append((cv2.distanceTransform(clear, cv2.DIST_L2, 3)[y, x] > 0.01 * side).mean())
        return np.mean(shares)

    def ell(self):
        return self.block((80, 50, 20)) + self.block((30, 50, 55))

    def bracket(self):
        return self.ell() - self.bore(8, 55, 20)

    @staticmethod
    def assert_fills(solid, low, high, volume):
        bounds = [solid.vertices.min(axis=0), solid.vertices.max(axis=0)]
        np.testing.assert_allclose(bounds, [low, high], atol=1e-4 * solid.diameter)
        assert solid.to_trimesh().volume == pytest.approx(volume, rel=2e-3)

    @staticmethod
    def apart(first, second):
        """The furthest that a segment (k, 2, 3) of one set is from its like in the other."""
        return max(
            KDTree(np.r_[a, a[:, ::-1]].reshape(-1, 6)).query(b.reshape(-1, 6))[0].max()
            for a, b in ((first, second), (second, first))
        )


@pytest.fixture(scope="session")
def shop():
    return Shop()
