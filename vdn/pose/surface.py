"""An object's visible surface against a view's depth. Poses are in the world's frame, and lengths in diameters."""

import numpy as np

from polyhedra.zbuffer import rasterised
from vdn.network.arrays import Frozen
from vdn.picture.view import View
from vdn.pose.adjust import moved
from vdn.pose.geometry import LEAST_DEPTH
from vdn.pose.terms import add_planes
from vdn.support.least_squares import Equations, new_equations

GRID = 32  # samples across the object
STEP, GRAZING = 0.12, 0.3  # a depth camera fails beside a step of so many diameters, and past this cosine
BIAS = 0.003  # of the range: the standard deviation of the mean of any number of samples
SHAPE = 0.0005  # and that of what they say together of its tilt and its shape, which one error of range leaves alone
OUTLIER = 0.008  # of the range
RELIEF, FLATTER = 0.004, 0.3  # of the range: a deviation from a plane that depth must show; and the share of it
FEWEST = 12  # samples that say anything


class Surface:
    def __init__(self, network: Frozen, solid: int, pose: np.ndarray, view: View) -> None:
        self.view, self.diameter = view, network.solids["diameter"][solid]
        self.place, shapes = view.place_for(self.diameter), network.shapes
        vertices = shapes.vertices[slice(*shapes.vertex_start[solid : solid + 2])]
        triangles = shapes.triangles[slice(*shapes.triangle_start[solid : solid + 2])]
        R, t = np.hsplit(moved(self.place, pose), [3])
        seen = vertices @ R.T + t.T
        flat = np.c_[seen[:, :2], np.ones(len(seen))] / np.maximum(seen[:, 2:], LEAST_DEPTH)
        low, pitch = flat.min(axis=0) * (1, 1, 0), np.r_[np.ptp(flat[:, :2], axis=0) / (GRID - 1), 1]
        nearness, shown = rasterised(((flat - low) / pitch)[triangles], (GRID, GRID))
        z = 1 / np.maximum(nearness, 1e-6)
        steps = np.maximum.reduce([abs(z - np.roll(z, by, axis)) for by in (-1, 1) for axis in (0, 1)])
        rows, columns = np.nonzero((shown >= 0) & (steps < STEP))
        rays = np.c_[np.c_[columns, rows] * pitch[:2] + low[:2], np.ones(len(rows))]
        a, b, c = vertices[triangles[shown[rows, columns]]].swapaxes(0, 1)
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        facing = abs((normals @ R.T * rays).sum(axis=1)) > GRAZING
        self.points, self.normals = ((rays * z[rows, columns, None] - t.T) @ R)[facing], normals[facing]

    def gaps(self, pose: np.ndarray) -> np.ndarray:
        """ln(the depth measured over the depth expected), of the samples that have one. Negative is in front."""
        gaps = np.log(self._ratios(pose)[1])
        return gaps[np.isfinite(gaps)] if np.isfinite(gaps).sum() >= FEWEST else gaps[:0]

    def is_flat(self, pose: np.ndarray) -> bool:
        """Whether a plane is measured where the surface plainly is none."""
        seen, ratios = self._ratios(pose)
        if (known := np.isfinite(ratios)).sum() < FEWEST:
            return False
        # In a plane, 1 / z is linear in (x / z, y / z, 1).
        rays, nearness = seen[known] / seen[known, 2:], np.c_[np.ones(known.sum()), 1 / ratios[known]] / seen[known, 2:]
        expected, measured = (1 - rays @ np.linalg.lstsq(rays, nearness)[0] / nearness).std(axis=0)
        return expected > RELIEF and measured < FLATTER * expected

    def term(self, equations: Equations, pose: np.ndarray) -> None:
        """Each sample's tangent plane should pass through the point that is measured along its ray."""
        seen, ratios = self._ratios(pose)
        if (count := (known := np.isfinite(ratios)).sum()) >= FEWEST:
            measured = (seen[known] * ratios[known, None] - self.place[:, 3]) @ self.place[:, :3]
            normals, distance = self.normals[known] @ pose[:, :3].T, seen[:, 2].mean()
            weights = np.full(count, (SHAPE * distance) ** -2 / count)
            own = new_equations(len(equations.gradient))
            planes = np.c_[normals, (normals * measured).sum(axis=1), weights]
            add_planes(own, pose, self.points[known], planes, OUTLIER * distance)
            # All the samples share one error of range, which is eliminated: H - H v vᵀ H / (vᵀ H v + 1 / σ²).
            along = (pose[:, 3] + self.place[:, 3] @ self.place[:, :3]) * BIAS
            pull = own.information[:, 3:6] @ along
            share = pull / (pull[3:6] @ along + 1)
            equations.gradient[:] += own.gradient - share * (own.gradient[3:6] @ along)
            equations.information[:] += own.information - np.outer(share, pull)

    def _ratios(self, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pose = moved(self.place, pose)
        seen = self.points @ pose[:, :3].T + pose[:, 3]
        return seen, self.view.depth_along(seen) / self.diameter / np.maximum(seen[:, 2], LEAST_DEPTH)
