"""Material with cutters taken away from it, as a slicer's negative volumes ask."""

from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold

from polyhedra.build import working_frame
from polyhedra.limits import Refusal, check_mesh
from polyhedra.repair import closed_shells
from polyhedra.surface import arrays_of, body_of


def cut(material: Sequence[np.ndarray], cutters: Sequence[np.ndarray]) -> list[np.ndarray]:
    """What is left of each body of material. Every body is given as the corners (m, 3, 3) of its triangles."""
    origin, size, gap = working_frame(np.concatenate(material).reshape(-1, 3))
    try:
        # Swollen by a hair, so that a cutter which is flush with a face up to rounding leaves no skin.
        tools = [_solid((corners - origin) / size, gap, swollen=True) for corners in cutters]
    except Refusal as cause:
        raise Refusal(f"a negative volume cannot be cut from it: {cause}") from None
    left = []
    for corners in material:
        solid = _solid((corners - origin) / size, gap, swollen=False)
        for tool in tools:
            solid -= tool
        vertices, triangles = arrays_of(solid)
        left.append(origin + size * vertices[triangles])
    if not any(map(len, left)):
        raise Refusal("its negative volumes leave nothing of it")
    return left


def _solid(corners: np.ndarray, gap: float, swollen: bool) -> Manifold:
    """The solid that triangles bound. Its cavities are kept, since a cutter may open them."""
    vertices = corners.reshape(-1, 3)
    triangles = np.arange(len(vertices)).reshape(-1, 3)
    check_mesh(vertices, triangles)
    vertices, shells = closed_shells(vertices, triangles, gap)
    bodies = [(body_of(vertices, shell, gap, False), body_of(vertices, shell, gap, True)) for shell in shells]
    exact = whole = Manifold()
    for body, larger in sorted(bodies, key=lambda pair: -pair[0].volume()):
        if (larger - exact).is_empty():  # the wall of a cavity
            exact, whole = exact - body, whole - body
        else:
            exact, whole = exact + body, whole + larger
    return whole if swollen else exact
