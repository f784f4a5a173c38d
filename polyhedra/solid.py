"""A solid as plain data: its surface, the edges that a photograph shows, its line drawing and its symmetries."""

from dataclasses import dataclass, replace

import numpy as np
lazy import trimesh


class PolyhedronError(ValueError):
    """A model cannot be read, or has no pose to find. The message is one line: the file or name, then the cause."""


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """A rigid part. Every array is C-contiguous, and in the frame and unit of the model's own file.

    >>> box = polyhedra.box(72, 50, 36)
    >>> len(box.corners), len(box.lines), round(box.diameter)
    (8, 12, 95)
    """

    name: str
    unit: str | None  # a key of UNITS, or None where the file declares no unit

    # The surface, for occlusion tests and pictures.
    vertices: np.ndarray  # (n, 3)
    triangles: np.ndarray  # (m, 3) int32, wound outward

    # The edges that a photograph shows, with rims and the outlines of rounds.
    edges: np.ndarray  # (e, 2, 3) end points
    normals: np.ndarray  # (e, 2, 3) outward unit normals of the two faces
    convex: np.ndarray  # (e,) bool
    smooth: np.ndarray  # (e,) bool: lies on a round, and shows only where it is the outline
    curves: np.ndarray  # (e,) int32: the first row of its curve, whose chords follow end to end; a line's own row

    # The skeleton: the sharp straight edges, joined as in a line drawing, longest first. It may be empty.
    corners: np.ndarray  # (c, 3)
    lines: np.ndarray  # (l, 2) int32, into corners
    line_normals: np.ndarray  # (l, 2, 3)
    line_convex: np.ndarray  # (l,) bool

    # With a spin, the symmetries are only the identity and perhaps one flip: any turn about the axis may follow them.
    symmetries: np.ndarray  # (s, 4, 4) the group of proper motions that map the solid onto itself, identity first
    spin: np.ndarray  # (3,) the unit axis through `centre` of a solid of revolution, or zeros
    centre: np.ndarray  # (3,) fixed by every symmetry
    diameter: float  # the largest distance between two vertices
    slack: float  # how deep under the surface an edge or a line may lie

    def __repr__(self) -> str:
        size = f"{self.diameter:.4g} {self.unit or 'units'}"
        symmetries = f"{len(self.symmetries)} symmetries" + " and a spin" * bool(self.spin.any())
        return f"<Polyhedron {self.name!r}: {size} across, {len(self.lines)} lines, {symmetries}>"

    @property
    def size(self) -> np.ndarray:
        """(3,) the extent along the file's x, y and z."""
        return np.ptp(self.vertices, axis=0)

    def scaled(self, factor: float, unit: str | None) -> Polyhedron:
        """The same solid with every length multiplied by `factor`, about the file's origin, and labelled `unit`."""
        if not 0 < factor < np.inf:
            raise PolyhedronError(f"{self.name}: the scale must be a positive number, not {factor}")
        symmetries = self.symmetries.copy()
        symmetries[:, :3, 3] *= factor
        lengths = ("vertices", "edges", "corners", "centre", "diameter", "slack")
        return replace(self, unit=unit, symmetries=symmetries, **{key: getattr(self, key) * factor for key in lengths})

    def renamed(self, name: str) -> Polyhedron:
        """The same solid under another name."""
        return replace(self, name=name)

    def to_trimesh(self) -> trimesh.Trimesh:
        """A copy of the surface."""
        mesh = trimesh.Trimesh(self.vertices.copy(), self.triangles.copy(), process=False)
        if self.unit:
            mesh.units = self.unit
        return mesh
