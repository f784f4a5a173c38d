"""The sphere of views, cut into the cells of an equal-angle cube map."""

import numpy as np

from polyhedra.jit import inlined

SIDE = 8  # cells along a face of the cube: about 11 degrees each
VIEWS = 6 * SIDE * SIDE
SAMPLES = 4  # points along each line whose visibility is kept, as one bit each, for every view


def view_directions() -> tuple[np.ndarray, np.ndarray]:
    """Each cell's direction (VIEWS, 3), from the object to the eye, and its share (VIEWS,) of the sphere."""
    steps = np.tan((np.arange(SIDE) + 0.5) / SIDE * np.pi / 2 - np.pi / 4)
    u, v = (grid.ravel() for grid in np.meshgrid(steps, steps, indexing="ij"))
    faces = [np.roll(np.c_[np.full_like(u, sign), u, v], axis, axis=1) for axis in range(3) for sign in (1, -1)]
    norms = np.sqrt(1 + u * u + v * v)
    areas = np.tile((1 + u * u) * (1 + v * v) / norms**3, 6)
    return np.concatenate(faces) / np.tile(norms, 6)[:, None], areas / areas.sum()


@inlined
def view_cell(x: float, y: float, z: float) -> int:
    """The cell that holds a direction."""
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        axis, major, u, v = 0, x, y, z
    elif abs(y) >= abs(z):
        axis, major, u, v = 1, y, z, x
    else:
        axis, major, u, v = 2, z, x, y
    return ((2 * axis + (major < 0)) * SIDE + _step(u / abs(major))) * SIDE + _step(v / abs(major))


@inlined
def _step(tangent: float) -> int:
    """The row or column at a tangent t from -1 to 1, where 4 atan(t) / π ≈ t (1 + 0.3475 (1 - |t|))."""
    return min(max(int((tangent * (1.3475 - 0.3475 * abs(tangent)) + 1) * (SIDE / 2)), 0), SIDE - 1)
