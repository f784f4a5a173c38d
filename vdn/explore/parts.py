"""The parts, as the page shows them: what `vdn info` says of each, and a surface to turn."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from polyhedra import Polyhedron
from vdn.explore.figures import sketch
from vdn.query.summary import summary
from vdn.support.terminal import size_text
lazy from vdn.api.library import Library

STEPS = 30_000  # to a diameter, in a 16-bit coordinate
PARALLEL = np.cos(np.radians(1))


def parts_of(library: Library, measure: int | Sequence[str], progress: bool) -> list[dict[str, Any]]:
    described, alike = summary(library, measure=measure, progress=progress), defaultdict(list)
    for pair in described["look_alikes"]:
        alike[pair["first"]].append(pair)
    return [
        {
            "name": solid.name,
            "size": size_text(solid.size),
            "symmetry": symmetry_text(solid),
            "findability": part["findability"],
            "alike": alike[solid.name],
            "lines": sketch(solid).reshape(-1, 4).tolist(),
            "surface": _surface(solid),
        }
        for part, solid in zip(described["parts"], library.solids.values(), strict=True)
    ]


def symmetry_text(solid: Polyhedron) -> str:
    """Such as "4-fold about z; 2-fold about x, y, 2 oblique axes"."""
    if solid.spin.any():
        return f"Any turn about {_axes_text([solid.spin])}" + "; end for end" * (len(solid.symmetries) > 1)
    if len(solid.symmetries) == 1:
        return "None"
    axes = Rotation.from_matrix(solid.symmetries[1:, :3, :3]).as_rotvec()
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    together, by_order = abs(axes @ axes.T) > PARALLEL, defaultdict(list)
    for first in np.unique(together.argmax(axis=1)):
        by_order[together[first].sum() + 1].append(axes[first])  # n - 1 turns share an n-fold axis
    return "; ".join(f"{order}-fold about {_axes_text(by_order[order])}" for order in sorted(by_order, reverse=True))


def _axes_text(axes: list[np.ndarray]) -> str:
    names = sorted("xyz"[abs(axis).argmax()] for axis in axes if abs(axis).max() > PARALLEL)
    if oblique := len(axes) - len(names):
        names.append("an oblique axis" if oblique == 1 else f"{oblique} oblique axes")
    return ", ".join(names)


def _surface(solid: Polyhedron) -> dict[str, Any]:
    """Arrays in base64, with the solid centred and `steps` across."""

    def packed(array: np.ndarray, kind: str) -> str:
        return base64.b64encode(array.astype(kind).tobytes()).decode()

    def points(some: np.ndarray) -> str:
        return packed(np.rint((some - solid.centre) / solid.diameter * STEPS), "<i2")

    return {
        "steps": STEPS,
        "slack": solid.slack / solid.diameter,
        "vertices": points(solid.vertices),
        "triangles": packed(solid.triangles, "<u4"),
        "edges": points(solid.edges[~solid.smooth]),
    }
