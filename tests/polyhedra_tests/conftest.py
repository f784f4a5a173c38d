"""Parts made with manifold3d, and a way to compare solids."""

import itertools

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold
from scipy.spatial import KDTree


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
