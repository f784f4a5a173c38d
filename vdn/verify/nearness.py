"""How near poses are to one another in the picture, up to symmetry."""

import numpy as np

from polyhedra.jit import kernel
from vdn.network.models import Shapes
from vdn.verify.solve import Pinhole, between, project, rotate

SAME = 2.5  # pixels within which two poses would refine to one
PLACE = 0.3  # diameters between the centres of poses that are in one place


@kernel
def poses_agree(shapes: Shapes, solid: int, a: np.ndarray, b: np.ndarray, camera: Pinhole, tolerance: float) -> bool:
    """Whether, under some symmetry of the solid, no corner moves by more than `tolerance` pixels."""
    for s in range(shapes.symmetry_start[solid], shapes.symmetry_start[solid + 1]):
        agree = abs(a[2, 3] - b[2, 3]) < 0.2 * a[2, 3]
        for end in range(2 * shapes.line_start[solid], 2 * shapes.line_start[solid + 1]):
            if not agree:
                break
            corner = between(shapes.lines, end >> 1, float(end & 1))
            (u, v), (x, y) = project(a, camera, corner), project(b, camera, rotate(shapes.symmetries[s], corner))
            agree = (u - x) ** 2 + (v - y) ** 2 < tolerance * tolerance
        if agree:
            return True
    return False


@kernel
def crowding(
    shapes: Shapes, solids: np.ndarray, poses: np.ndarray, tried_solids: np.ndarray, tried: np.ndarray, camera: Pinhole
) -> np.ndarray:
    """For each pose, how many of those `tried` are in its place; infinity if one of them is the same pose."""
    counts = np.zeros(len(poses))
    for j in range(len(tried)):
        x, y, depth = tried[j, 0, 3] / tried[j, 2, 3], tried[j, 1, 3] / tried[j, 2, 3], tried[j, 2, 3]
        for i in range(len(poses)):
            z = poses[i, 2, 3]
            if (poses[i, 0, 3] - x * z) ** 2 + (poses[i, 1, 3] - y * z) ** 2 < PLACE**2 and 0.6 < z / depth < 1.6:
                same = solids[i] == tried_solids[j] and poses_agree(shapes, solids[i], poses[i], tried[j], camera, SAME)
                counts[i] += np.inf if same else 1.0
    return counts
