"""A table: a known plane, on which parts rest in their stable poses. Poses are in the world's frame."""

import numpy as np

from vdn.network.arrays import Frozen
from vdn.pose.adjust import Term
from vdn.pose.resting import further, nearest_rests
from vdn.pose.terms import add_planes
from vdn.support.least_squares import Equations

CONTACT, FOOT = 0.002, 0.3  # diameters: the standard deviation of a foot's height, and how far apart feet are
ROLLS = np.cos(np.radians(12))  # stable poses that are nearer are the facets of a round, which rolls between them


class Table:
    def __init__(self, network: Frozen, plane: np.ndarray) -> None:
        """The plane (a, b, c, d) is where a x + b y + c z + d = 0, in the library's unit. Its unit normal points up."""
        self.network, self.plane, self.normal, self.offset = network, plane, plane[:3], -plane[3]

    def seen_from(self, place: np.ndarray) -> Table:
        """In the frame that the motion (4, 4) leads to."""
        return Table(self.network, self.plane @ np.linalg.inv(place))

    def rest(self, solids: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """`AT_REST` for each pose."""
        return nearest_rests(self.network.rests, solids, poses, self.plane[None])[:, 0]

    def offsets(self, solid: int, pose: np.ndarray, eye: np.ndarray) -> tuple[float, float]:
        """The tilt from its nearest stable pose, and the factor on its range from the `eye` that would rest it."""
        rest = self.rest(np.array([solid]), pose[None])
        above = eye @ self.normal - self.offset / self.network.solids["diameter"][solid]
        return rest["tilt"].item(), further(rest, above).item()

    def levelled(self, solid: int, pose: np.ndarray) -> np.ndarray:
        """The rotation of the nearest stable pose."""
        middle = pose[:, :3] @ self.rest(np.array([solid]), pose[None])["up"][0] + self.normal
        # Two mirrors make the least turn from one unit vector to another.
        first, second = (np.eye(3) - 2 * np.outer(n, n) / (n @ n) for n in (middle, self.normal))
        return second @ first @ pose[:, :3]

    def set_down(self, solid: int, pose: np.ndarray, eye: np.ndarray) -> np.ndarray:
        """The nearest pose at rest that has its centre in the same place in the picture."""
        return np.c_[self.levelled(solid, pose), eye + (pose[:, 3] - eye) * self.offsets(solid, pose, eye)[1]]

    def term(self, solid: int, pose: np.ndarray) -> Term:
        """Holds the feet of the nearest stable pose on the plane."""
        (rest,), rests = self.rest(np.array([solid]), pose[None]), self.network.rests
        up, height, ups = rest["up"], rest["height"], rests.rows["up"][slice(*rests.start[solid : solid + 2])]
        rolls = ups[(ups @ up > ROLLS) & (ups @ up < 1 - 1e-4)]
        ways = np.linalg.svd(np.vstack([up, rolls[:1]]))[2][1 + len(rolls[:1]) :]
        feet = FOOT * np.vstack([ways, -ways]) - height * up
        plane = np.r_[self.normal, self.offset / self.network.solids["diameter"][solid], CONTACT**-2]
        planes = np.tile(plane, (len(feet), 1))
        return lambda equations, stretched: add_planes(equations, stretched, feet, planes, np.inf)

    def level_term(self, solid: int, pose: np.ndarray, deviation: float) -> Term:
        """Holds only the tilt from the nearest stable pose, to so many radians."""
        up = self.rest(np.array([solid]), pose[None])["up"][0]

        def term(equations: Equations, stretched: np.ndarray) -> None:
            equations.information[:3, :3] += (np.eye(3) - np.outer(self.normal, self.normal)) / deviation**2
            equations.gradient[:3] += np.cross(self.normal, stretched[:, :3] @ up) / deviation**2

        return term
