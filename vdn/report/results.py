"""What a search returns. Pixels are those of the original picture, and lengths are in the library's unit."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vdn.pose.transform import Pose
from vdn.report.symmetry import Spin, nearest_symmetry

type Line = tuple[float, float, float, float]  # x0, y0, x1, y1


class Rival(NamedTuple):
    """Another explanation of a detection's edges."""

    model: str
    score: float
    pose: Pose


class EdgeEvidence(NamedTuple):
    """What the picture shows along one visible edge of a model."""

    edge: int
    """Its row in the solid's `edges`. A rim or another curve is one edge, known by its first row."""
    line: Line
    """From one end of what shows to the other. Of a curve, its longest chord."""
    support: float
    """From 0 to 1, over the part of it that could be judged."""
    state: Literal["found", "partial", "missing", "hidden", "outside", "shared"]


class Step(NamedTuple):
    """One match in a derivation."""

    node: str
    name: str
    kind: Literal["primitive", "combination", "indirect", "specialization"]
    link: str | None
    """The combination link that was followed, if it was a direct one."""
    parents: tuple[int, ...]
    """The earlier steps that it extends."""
    segments: tuple[Line | None, ...]
    """For each of the node's elements, directed as the element is. That of an arc is its ellipse's major axis."""
    probability: float
    roundness: tuple[float, ...] = ()
    """For each element of a relation: the minor axis over the major for an arc, and 0 for a line."""


class Stalled(NamedTuple):
    """A 2D match that led to no pose."""

    name: str
    segments: tuple[Line | None, ...]
    probability: float
    reason: str


@dataclass(frozen=True, eq=False)
class Detection:
    model: str
    score: float
    """The probability that this model and pose are right, up to symmetry, given this library."""
    pose: Pose
    covariance: np.ndarray = field(repr=False)
    """(6, 6) of (ω, δ), both in the camera's frame, where the true pose is exp([ω]×) R and t + δ. ω is in radians.

    A turn about the axis of a `spin` has the variance π² / 3, of an angle that could be anything.
    """
    symmetries: np.ndarray = field(repr=False)
    """(s, 4, 4), the identity first: `pose @ symmetry` shows the same part in the same place."""
    rivals: tuple[Rival, ...]
    """Best first. Their scores and this one sum to at most 1."""
    visible: float
    """The share of its outline's area that is in the frame and not behind another detection."""
    box: Line
    """x, y, width and height of the whole part, which may reach past the frame."""
    edges: tuple[EdgeEvidence, ...] = field(repr=False)
    derivation: tuple[Step, ...] = field(repr=False)
    """The matches that led to it, each after its parents. Empty for a pose that the caller gave."""
    reason: str | None = None
    """Why it was rejected, if it was."""
    spin: Spin | None = field(default=None, repr=False)
    """Of a solid of revolution: any turn about this axis of the model also shows the same part in the same place."""
    camera_to_world: Pose | None = field(default=None, repr=False)
    """The camera's place, if it has one, in the library's unit."""
    id: int | None = None
    """The same for one part in each of several views, or in each frame of a video."""
    resting: bool | None = None
    """Whether it lies on the table in a stable pose, if a table was given."""
    size: np.ndarray | None = field(default=None, repr=False)
    """(3,) its measured lengths over its CAD's along the model's axes, given a table, depth or several views."""
    size_deviation: np.ndarray | None = field(default=None, repr=False)
    """(3,) their standard deviations. A length that nothing measures has that of the `tolerance`."""

    @property
    def world(self) -> Detection | None:
        """The same with its pose, covariance and rivals in the world's frame, if the camera has a place."""
        if (place := self.camera_to_world) is None:
            return None
        # Q exp([ω]×) R = exp([Q ω]×) Q R, and δ turns with the axes. The place itself is taken as exact.
        turn = np.kron(np.eye(2), place.R)
        covariance = turn @ self.covariance @ turn.T
        rivals = tuple(rival._replace(pose=place @ rival.pose) for rival in self.rivals)
        return replace(self, pose=place @ self.pose, covariance=covariance, rivals=rivals, camera_to_world=None)

    def nearest(self, pose: Pose | ArrayLike) -> Pose:
        """Of the poses that symmetry makes equivalent to this one, that whose rotation is nearest to `pose`'s.

        >>> for_the_gripper = found.nearest(vdn.Pose([[1, 0, 0], [0, 1, 0], [0, 0, 1]], (0, 0, 0)))
        """
        return self.pose @ nearest_symmetry(self.pose.R, self.symmetries, self.spin, Pose.of(pose).R)

    def to_json(self, derivation: bool = False) -> dict[str, Any]:
        line = _posed(self) | {
            "covariance": self.covariance.tolist(),
            "spin": self.spin and {"axis": self.spin.axis.tolist(), "point": self.spin.point.tolist()},
            "visible": self.visible,
            "box": list(self.box),
            "rivals": [_posed(rival) for rival in self.rivals],
            "edges": [edge._asdict() for edge in self.edges],
        }
        known = {name: getattr(self, name) for name in ("id", "resting", "size", "size_deviation")}
        line |= {name: np.asarray(value).tolist() for name, value in known.items() if value is not None}
        if world := self.world:
            in_world = world.to_json()
            line["world"] = {name: in_world[name] for name in ("R", "t", "covariance", "rivals")}
        line |= {"derivation": [step._asdict() for step in self.derivation]} if derivation else {}
        return line | ({"reason": self.reason} if self.reason else {})


def _posed(found: Detection | Rival) -> dict[str, Any]:
    return {"model": found.model, "R": found.pose.R.tolist(), "t": found.pose.t.tolist(), "score": found.score}


@dataclass(frozen=True)
class Stats:
    """The work that a search did."""

    segments: int = 0
    matches: int = 0
    """2D matches made, beyond the bare segments and arcs."""
    occurrences: int = 0
    """Occurrences of their nodes that they were compared with: by an invariant, or by laying a view on the picture."""
    poses: int = 0
    """Poses solved, however briefly."""
    verifications: int = 0
    """Poses refined on the picture."""
    iterations: int = 0

    def __getitem__(self, name: str) -> int:
        return asdict(self)[name]


@dataclass(frozen=True, eq=False)
class Result:
    detections: list[Detection]
    """Best first."""
    seconds: float
    """From the decoded picture to its detections."""
    unit: str | None
    stats: Stats
    cut_short: bool
    """A limit on work or time ended the search while something promising was left."""
    doubts: list[str] = field(default_factory=list)
    """What the picture says against the cameras, the table or the focal length that were given, a line each."""
    focal: float | None = None
    """In pixels, where no calibration gave it. The poses are those of a camera with this focal length."""
    focal_from: str | None = None
    """What gave it: "EXIF", "parts", or "guess" if no part was found to estimate it from."""
    focal_deviation: float | None = None
    """The standard deviation of an estimate."""

    # Filled when asked to explain.
    segments: np.ndarray | None = field(default=None, repr=False)
    """(n, 4)."""
    arcs: np.ndarray | None = field(default=None, repr=False)
    """(m, 32, 2): points around each arc's whole ellipse. Only a library with relations looks for arcs."""
    groups: list[list[int]] = field(default_factory=list, repr=False)
    """GROPER's convex groups of two segments or more, the longest first."""
    rejected: list[Detection] = field(default_factory=list, repr=False)
    stalled: list[Stalled] = field(default_factory=list, repr=False)

    def to_json(self) -> dict[str, Any]:
        explained = self.segments is not None
        detections = [found.to_json(explained) for found in self.detections]
        line: dict[str, Any] = {"seconds": self.seconds, "unit": self.unit, "detections": detections}
        line |= {"stats": asdict(self.stats), "cut_short": bool(self.cut_short)}
        line |= {"doubts": self.doubts} if self.doubts else {}
        if self.focal is not None:
            line |= {"focal": self.focal, "focal_from": self.focal_from, "focal_deviation": self.focal_deviation}
        if explained:
            line["rejected"] = [found.to_json(derivation=True) for found in self.rejected]
            line["stalled"] = [match._asdict() for match in self.stalled]
        return line


@dataclass(frozen=True, eq=False)
class Arrangement:
    """What several views show together."""

    parts: list[Detection]
    """Each part once, best first, in the world's frame. Its pixels are those of the first picture that it lies in."""
    views: list[Result]
    """For each picture, the parts that lie in it, in its camera's frame and under the same `id`s."""
    seconds: float
    doubts: list[str]
