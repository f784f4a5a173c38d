"""`Library.match_together`, and `match` with a table or depth: what is known of a cell goes into one search."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from vdn.api.find import decoded, new_search, reported
from vdn.camera import Camera, Place
from vdn.errors import CameraError, VdnError
from vdn.network.arrays import Frozen
from vdn.picture.decode import Source
from vdn.picture.ranges import read_depth
from vdn.picture.view import View
from vdn.pose.geometry import NEAREST
from vdn.pose.table import Table
from vdn.report.detections import Reporter
from vdn.report.explain import Trail
from vdn.report.results import Arrangement, Detection, Result, Stats
from vdn.report.symmetry import REFERENCE
from vdn.score.compete import Verdict
from vdn.score.hypothesis import Hypothesis
from vdn.score.joint import Joint
from vdn.search.doubts import doubts_about
from vdn.search.options import Options
from vdn.search.together import Together

# A table: True for z = 0 of the world, or (a, b, c, d) where a x + b y + c z + d = 0
type Plane = bool | Sequence[float]
MAX_VIEWS = 32
OF_ONE_PICTURE = "mask", "region", "distance", "up"
SMALLEST = 3.0  # pixels across the largest part at the nearest depth, under which that depth is plainly wrong
LOWEST = 0.1  # of the smallest part's diameter: a camera no higher above the table has its place in another unit


class Seen(NamedTuple):
    """In one view."""

    verdicts: list[Verdict[Hypothesis]]
    described: Callable[[Detection, Hypothesis], dict[str, Any]]  # the fields that a winner's detection gains


def paired(
    images: Sequence[Source],
    cameras: Sequence[Camera],
    depths: Sequence[Source | None] | None,
    scale: float | Sequence[float | None] | None,
) -> list[tuple[Source, float | None] | None]:
    """Each view's depth with its scale, if it has any, once the counts are seen to agree."""
    if isinstance(images, str | os.PathLike) or isinstance(cameras, Camera) or isinstance(depths, str | os.PathLike):
        raise VdnError("views that are matched together come as lists: of pictures, their cameras and any depths")
    if not 1 <= len(images) <= MAX_VIEWS:
        raise VdnError(f"from 1 to {MAX_VIEWS} views are matched together, not {len(images)}")
    depths = [None] * len(images) if depths is None else depths
    scales = scale if isinstance(scale, Sequence | np.ndarray) else [scale] * len(images)
    for name, given in (("cameras", cameras), ("depth images", depths), ("depth scales", scales)):
        if len(given) != len(images):
            raise VdnError(f"{len(images)} pictures need as many {name}, not {len(given)}")
    return [None if depth is None else (depth, own) for depth, own in zip(depths, scales, strict=True)]


def with_depths(
    images: Iterable[Source], depths: Iterable[Source | None] | None
) -> Iterator[tuple[Source, Source | None]]:
    """The same for streams, whose lengths show only at their ends."""
    if isinstance(depths, str | os.PathLike):
        raise VdnError("depths has a path or an array for each picture")
    left, ended, count = itertools.repeat(None) if depths is None else iter(depths), object(), 0
    for count, image in enumerate(images, start=1):
        if (depth := next(left, ended)) is ended:
            raise VdnError(f"there are more pictures than the {count - 1} depth images")
        yield image, cast(Source | None, depth)
    if depths is not None and next(left, ended) is not ended:
        raise VdnError(f"there are more depth images than the {count} pictures")


def find_together(
    network: Frozen,
    images: Sequence[Source],
    cameras: Sequence[Camera],
    depths: Sequence[tuple[Source, float | None] | None],
    table: Plane,
    options: Options,
) -> Arrangement:
    pictures = [decoded(image, camera) for image, camera in zip(images, cameras, strict=True)]
    unit, places = network.labels["unit"], [camera.place for camera in cameras]
    check_views(places, options)
    surface = table_of(network, table, places)
    ranges = [depth and read_depth(*depth, unit, p.shape) for depth, p in zip(depths, pictures, strict=True)]
    started, trails = time.perf_counter(), [Trail() if options.explain else None for _ in pictures]
    searches = [
        new_search(network, picture, camera, options, trail)
        for picture, camera, trail in zip(pictures, cameras, trails, strict=True)
    ]
    for search, depth in zip(searches, ranges, strict=True):
        search.view = in_cell(network, search.view, depth)
    together, results = Together(searches, surface), []
    blank, views = searched(together, started)
    for search, seen, trail in zip(searches, views, trails, strict=True):
        reference = search.view.place[:3, :3] @ searches[0].view.place[:3, :3].T @ REFERENCE  # one for all views
        reporter = Reporter(search.judge, search.view, options, reference, polishes=False)
        results.append(reported(search, reporter, seen.verdicts, blank, trail, seen.described))
    parts = {d.id: d.world or d for result in reversed(results) for d in result.detections if d.id is not None}
    seconds = time.perf_counter() - started
    return Arrangement(
        [parts[i] for i in sorted(parts)], [replace(r, seconds=seconds) for r in results], seconds, blank.doubts
    )


def searched(together: Together, started: float) -> tuple[Result, list[Seen]]:
    """Run the search: a result with no detections yet, and what each view has to report."""
    verdicts, first = together.run(started), together.searches[0]
    wanted = [v for v in verdicts if v.score >= first.options.min_score and first.narrowing.asked[v.winner.solid]]
    if len(together.views) == 1:  # so that what is outside a mask takes none of the `max_detections`
        wanted = [v for v in wanted if (found := v.winner.seen[0]) and first.narrowing.reports(found)]
    finished = {v.winner: together.finished(v.winner) for v in wanted[: first.options.max_detections]}
    unit, doubts = together.network.labels["unit"], doubts_about(together, verdicts)
    blank = Result([], 0.0, unit, Stats(**together.work), together.cut_short, doubts)
    return blank, [_in_view(together, i, verdicts, finished) for i in range(len(together.views))]


def check_views(places: Sequence[Place | None], options: Options) -> None:
    if options.focal == "auto":
        raise CameraError("a table, depth and several views need calibrated cameras: the focal length is not estimated")
    if len(places) > 1:
        if None in places:
            raise CameraError(f"camera {places.index(None) + 1} has no place, which views matched together need")
        if given := [name for name in OF_ONE_PICTURE if getattr(options, name) is not None]:
            raise VdnError(f"{given[0]} is of one picture, and cannot be given for several together")
        if len(set(places)) == 1:  # and their evidence would be counted over and over
            raise CameraError("all the views have one place: each needs its own camera's")


def in_cell(network: Frozen, view: View, depth: np.ndarray | None) -> View:
    if view.camera.place:
        view = replace(view, place=view.camera.place.in_unit(network.labels["unit"]).world_to_camera.matrix)
    if depth is None or not len(known := depth[::4, ::4][np.isfinite(depth[::4, ::4])]):
        return view
    (near, far), diameters = np.quantile(known, (0.02, 0.98)), network.solids["diameter"]
    if far < NEAREST * diameters.min() or view.full.pixels.camera.fx * diameters.max() / near < SMALLEST:
        raise VdnError(
            f"the depth runs from {near:.3g} to {far:.3g} {network.labels['unit'] or 'mm'}, where no part of the "
            "library could show: check its scale, which is in millimetres to a count"
        )
    return replace(view, depth=view.camera.rectify(depth)[0])


def has_table(table: Plane | None) -> bool:
    return bool(table) if isinstance(table, bool | np.bool_) else table is not None


def table_of(network: Frozen, table: Plane, places: Sequence[Place | None]) -> Table | None:
    """The table, if there is one, once the cameras at these places are seen to be above it."""
    if not has_table(table):
        return None
    if isinstance(table, bool | np.bool_):
        if None in places:
            raise CameraError("the table is the plane z = 0 of the world, so the camera needs a place")
        table = 0, 0, 1, 0
    try:
        plane, unit = np.array(table, float), network.labels["unit"]
    except TypeError, ValueError:
        plane = np.empty(0)
    if plane.shape != (4,) or not np.isfinite(plane).all() or not plane[:3].any():
        raise VdnError("table is True, for z = 0, or a plane (a, b, c, d) where a x + b y + c z + d = 0")
    plane /= np.linalg.norm(plane[:3])
    for number, place in enumerate(places, start=1):
        eye = place.in_unit(unit).camera_to_world.t if place else np.zeros(3)
        which, height = f"camera {number}" if len(set(places)) > 1 else "the camera", plane[:3] @ eye + plane[3]
        if height <= 0:
            raise CameraError(
                f"{which} is {-height:.4g} {unit or 'units'} under the table: the table's normal must point up, and "
                "the camera's place have the right direction"
            )
        if height < LOWEST * network.solids["diameter"].min():
            raise CameraError(f"{which} is only {height:.3g} {unit or 'units'} above the table: check its place's unit")
    return Table(network, plane)


def _in_view(together: Together, number: int, verdicts: list[Verdict[Joint]], finished: dict[Joint, Joint]) -> Seen:
    """The parts that lie in one view's picture, in its camera's frame."""
    ids, joints, own = {joint: i for i, joint in enumerate(finished)}, {}, []
    for contenders, chances in verdicts:
        fitted = [finished.get(joint, joint) for joint in contenders]
        if fitted[0].seen[number]:
            kept = [i for i, joint in enumerate(fitted) if joint.seen[number]]
            own.append(Verdict([together.in_view(number, fitted[i]) for i in kept], chances[kept]))
            joints[own[-1].winner] = contenders[0]

    def described(detection: Detection, found: Hypothesis) -> dict[str, Any]:
        joint = finished[joints[found]]
        shares = (detection.pose.R.T @ found.pose[:, :3]) ** 2  # the symmetry that is reported may exchange axes
        size = {"size": 1 + shares @ joint.fit.stretch, "size_deviation": shares @ joint.fit.stretch_deviation}
        return size | {"id": ids[joints[found]], "resting": joint.resting}

    least = together.searches[number].options.min_score
    return Seen([verdict for verdict in own if joints[verdict.winner] in finished or verdict.score < least], described)
