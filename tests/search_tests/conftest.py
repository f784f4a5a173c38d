import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import polyhedra
import vdn
from vdn.testing import Projection
from vdn.testing.projection import BACKGROUND

ELL = [(0, 0), (80, 0), (80, 18), (24, 18), (24, 55), (0, 55)]
TURN = Rotation.from_euler("xyz", (-2.2, 0.5, 0.3)).as_matrix()  # shows three faces of a box


class Bench:
    """Parts in front of a camera, drawn with exact poses."""

    camera = vdn.Camera.from_focal(800, (640, 480))

    def __init__(self):
        solids = [
            polyhedra.prism(ELL, 35, "ell"),
            polyhedra.prism(ELL, 43, "deep_ell"),
            polyhedra.box(70, 48, 30, "box"),
            polyhedra.prism([(0, 0), (75, 0), (60, 40), (10, 40)], 50, "trapezoid"),
        ]
        self.library = vdn.compile_library(solids, unit="mm")

    def pose(self, name, x=0, y=0, z=600, R=TURN):
        """The pose that puts a part's centre at (x, y, z)."""
        return vdn.Pose(R, np.array([x, y, z]) - R @ self.library.solids[name].centre)

    def picture(self, *placed, camera=None):
        camera = camera or self.camera
        canvas = np.full((*camera.size[::-1], 3), BACKGROUND, np.uint8)
        far_first = sorted(placed, key=lambda part: -part[1].apply(self.library.solids[part[0]].centre)[2])
        for i, (name, pose) in enumerate(far_first):
            layer = Projection(self.library.solids[name], pose, camera).picture()
            drawn = (layer != BACKGROUND).any(axis=2)
            canvas[drawn] = np.roll(layer[drawn], i, axis=1) * (1 - 0.12 * (i // 3))  # no two parts of one colour
        return canvas

    def match(self, picture, **options):
        return self.library.match(picture, self.camera, **options)

    def error(self, found, pose):
        """How far a detection puts a corner from its place, in millimetres."""
        corners = self.library.solids[found.model].corners
        return np.linalg.norm(found.nearest(pose).apply(corners) - pose.apply(corners), axis=1).max()


@pytest.fixture(scope="package")
def bench():
    return Bench()


@pytest.fixture(scope="package")
def three(bench):
    """A picture of three parts at different distances, and their poses by name."""
    poses = {
        "ell": bench.pose("ell", -130, -60, 550),
        "box": bench.pose("box", 140, -70, 700),
        "trapezoid": bench.pose("trapezoid", 10, 110, 850, Rotation.from_euler("xyz", (0.9, 0.6, 1)).as_matrix()),
    }
    return bench.picture(*poses.items()), poses
