"""Strategies for solids, cameras, poses and projections.

They draw small whole numbers, and shrink towards a box seen from a corner by a 640×480 camera, with no faults.
"""

import numpy as np
import trimesh
from hypothesis import assume
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import polyhedra
from polyhedra import Polyhedron
from vdn.camera import Camera
from vdn.pose.transform import Pose
from vdn.testing.projection import Disc, Projection

GRAZING = np.sin(np.radians(12))  # in a general view, no face is nearer than this to being edge-on
OBLIQUE = np.sin(np.radians(30))  # nor is the axis of a round part nearer than this to being along or across the sight
SECTIONS = 48  # of a round part's mesh
_SIDES = st.integers(30, 90)


@st.composite
def solids(draw: st.DrawFn, name: str = "solid") -> Polyhedron:
    """Boxes, L-shaped blocks, and prisms and pyramids on convex polygons, from 30 to 90 units a side.

    >>> from hypothesis import find
    >>> simplest = find(vdn.testing.solids(), lambda solid: True)
    >>> len(simplest.symmetries)  # a cube
    24
    """
    kind = draw(st.sampled_from(["box", "prism", "pyramid", "ell"]))
    x, y, z = draw(_SIDES), draw(_SIDES), draw(_SIDES)
    if kind == "box":
        return polyhedra.box(x, y, z, name)
    if kind == "ell":
        a, b = (side * draw(st.integers(3, 6)) / 10 for side in (x, y))
        return polyhedra.prism([(0, 0), (x, 0), (x, b), (a, b), (a, y), (0, y)], z, name)
    steps = np.cumsum(draw(st.lists(st.integers(3, 5), min_size=3, max_size=6)))
    turns = 2 * np.pi * steps / steps[-1]
    outline = np.c_[x * np.cos(turns), y * np.sin(turns)] / 2
    return (polyhedra.prism if kind == "prism" else polyhedra.pyramid)(outline, z, name)


@st.composite
def round_solids(draw: st.DrawFn, name: str = "solid") -> Polyhedron:
    """Washers, flanged bushings, stepped shafts and cut cones, from 30 to 90 units across. They shrink to a washer.

    >>> from hypothesis import find
    >>> washer = find(vdn.testing.round_solids(), lambda solid: True)
    >>> bool(washer.spin.any())
    True
    """
    kind = draw(st.sampled_from(["washer", "bushing", "shaft", "cone"]))
    outer, length = draw(_SIDES) / 2, draw(_SIDES)
    inner, step = outer * draw(st.integers(5, 7)) / 10, length * draw(st.integers(2, 4)) / 10
    shoulder = [(outer, 0), (outer, step), (inner, step), (inner, length)]
    profiles = {  # radius and height, anticlockwise
        "washer": [(inner, 0), (outer, 0), (outer, step / 2), (inner, step / 2), (inner, 0)],
        "bushing": [(inner / 2, 0), *shoulder, (inner / 2, length), (inner / 2, 0)],
        "shaft": [(0, 0), *shoulder, (0, length)],
        "cone": [(0, 0), (outer, 0), (inner, length), (0, length)],
    }
    return polyhedra.from_mesh(trimesh.creation.revolve(np.array(profiles[kind], float), sections=SECTIONS), name)


@st.composite
def cameras(draw: st.DrawFn) -> Camera:
    """Pinhole cameras whose principal point may be off the centre.

    >>> from hypothesis import find
    >>> find(vdn.testing.cameras(), lambda camera: True).size
    (640, 480)
    """
    width, height = draw(st.sampled_from([(640, 480), (480, 640), (512, 512), (800, 450)]))
    focal = 800 + 50 * draw(st.integers(-6, 12))
    x, y = (side / 2 + draw(st.integers(-15, 15)) for side in (width, height))
    return Camera(np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]]), size=(width, height))


@st.composite
def poses(draw: st.DrawFn, solid: Polyhedron, camera: Camera, general: bool = False) -> Pose:
    """Poses that put the whole solid in the frame, from 35% to 50% of the frame's shorter side across.

    A `general` view shows at least three faces and none near edge-on, or comes as close to that as the solid allows.
    That of a solid of revolution shows an end and the side.

    >>> from hypothesis import find
    >>> pose = find(vdn.testing.poses(library.solids["tee"], camera, general=True), lambda pose: True)
    """
    assert camera.size, "the camera needs a size"
    azimuth, elevation = 35 + draw(st.integers(-180, 179)), 30 + draw(st.integers(-119, 59))
    roll, across = draw(st.integers(-180, 179)), min(camera.size) * (45 + draw(st.integers(-10, 5))) / 100
    room = np.array(camera.size) / 2 - 0.8 * across
    pixel = np.array(camera.size) / 2 + room * [draw(st.integers(-10, 10)) / 10 for _ in "xy"]
    centre = np.linalg.solve(camera.K, [*pixel, 1]) * camera.K[0, 0] * solid.diameter / across
    # Stepping on to the next general view shrinks better than rejecting the many that are not.
    steps = np.arange(200 if general else 1)[:, None] * (137, 53, 0)
    turns = Rotation.from_euler("zxz", steps + (azimuth, 90 + elevation, roll), degrees=True).as_matrix()
    tried = (Pose(R, centre - R @ solid.centre) for R in turns)
    return max(tried, key=lambda pose: _generality(solid, pose))


def _generality(solid: Polyhedron, pose: Pose) -> tuple[int, float]:
    if solid.spin.any():
        sight = pose.inv().t - solid.centre
        along = abs(sight @ solid.spin) / np.linalg.norm(sight)
        return 0, min(along, np.sqrt(max(1 - along**2, 0)), OBLIQUE)
    sight = pose.inv().t - solid.corners[solid.lines].mean(axis=1)
    cosines = np.einsum("lfk,lk->lf", solid.line_normals, sight / np.linalg.norm(sight, axis=1, keepdims=True))
    faces = len({tuple(normal) for normal in solid.line_normals[cosines > GRAZING / 2].round(2).tolist()})
    return min(faces, 3), float(abs(cosines).min(initial=GRAZING))


@st.composite
def projections(
    draw: st.DrawFn,
    solids: st.SearchStrategy[Polyhedron] = solids(),  # noqa: B008
    cameras: st.SearchStrategy[Camera] = cameras(),  # noqa: B008
    *,
    general: bool = True,
    noisy: bool = False,
    broken: bool = False,
    occluded: bool = False,
    cluttered: bool = False,
) -> Projection:
    """One solid in view. Each fault that is asked for is present, and shrinks to its mildest.

    >>> from hypothesis import find
    >>> view = find(vdn.testing.projections(noisy=True), lambda view: True)
    >>> picture, segments = view.picture(), view.segments()
    """
    solid, camera = draw(solids), draw(cameras)
    pose = draw(poses(solid, camera, general))
    edges = Projection(solid, pose, camera).segments()
    assume(len(edges))

    @st.composite
    def discs(draw: st.DrawFn, smallest: int, largest: int) -> Disc:
        edge, at = edges[draw(st.integers(0, len(edges) - 1))], (5 + draw(st.integers(-4, 4))) / 10
        x, y = (edge[:2] * (1 - at) + edge[2:] * at).round(1).tolist()
        return x, y, draw(st.integers(smallest, largest))

    @st.composite
    def strays(draw: st.DrawFn) -> tuple[int, int, int, int]:
        assert camera.size
        x, y = (draw(st.integers(0, side - 1)) for side in camera.size)
        return x, y, x + draw(st.integers(10, 120)), y + draw(st.integers(-120, 120))

    return Projection(
        solid,
        pose,
        camera,
        noise=draw(st.integers(1, 10)) / 10 if noisy else 0.0,
        gaps=tuple(draw(st.lists(discs(3, 8), min_size=1, max_size=6))) if broken else (),
        occluders=tuple(draw(st.lists(discs(15, 45), min_size=1, max_size=2))) if occluded else (),
        clutter=tuple(draw(st.lists(strays(), min_size=1, max_size=40))) if cluttered else (),
    )
