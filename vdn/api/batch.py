"""Matching many pictures: in order, with few in memory at once, on local threads or on any executor."""

import contextlib
import functools
import itertools
import os
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from vdn.api.cell import Plane, with_depths
from vdn.api.focal import guessed_camera, with_focal
from vdn.camera import Camera, Place
from vdn.errors import PictureError, VdnError
from vdn.picture.decode import Encoded, Exif, Source, as_array, read_picture
from vdn.picture.exif import camera_for
from vdn.picture.ranges import check_scale, read_depth
from vdn.report import draw
from vdn.search.options import Options
from vdn.support.files import naming
from vdn.support.threads import cores
lazy from vdn.api.library import Library
lazy from vdn.report.results import Result

# One camera; or one for a picture's (width, height); or None, for that of each picture's EXIF.
type Cameras = Camera | Callable[[tuple[int, int]], Camera] | None
type Painter = Callable[..., np.ndarray]  # draw.overlay or draw.explanation

_KEPT = 2  # libraries that a worker keeps
_libraries: dict[str, Library] = {}  # those that this process has been sent, by their batch's token


@dataclass(frozen=True)
class Job:
    """One picture to match, and what to draw of its result."""

    source: Source
    camera: Cameras
    options: Mapping[str, Any] = field(default_factory=dict)
    exif: Exif = "auto"
    painters: tuple[Painter, ...] = ()
    place: Place | None = None  # for the camera, once that is known
    depth: Source | None = None
    depth_scale: float | None = None
    arrangement: int | None = None  # jobs in a row that have one number are views to be matched together


@dataclass(frozen=True)
class Done:
    result: Result
    drawings: list[bytes]  # a PNG for each of the job's painters


class Shot(NamedTuple):
    """A job's files, decoded."""

    name: str | None
    picture: np.ndarray
    camera: Camera
    depth: np.ndarray | None  # in millimetres


type Views = list[
    Job | VdnError
]  # of one arrangement, or one picture alone; an error stands for one that cannot be read
type Outcomes = list[Done | VdnError]


def match_many(
    library: Library,
    images: Iterable[Source],
    camera: Cameras,
    executor: Executor | None = None,
    *,
    table: Plane = False,
    depths: Iterable[Source | None] | None = None,
    depth_scale: float | None = None,
    **options: Any,
) -> Iterator[Result | VdnError]:
    """For each path or array, in order, its result or the error that it caused. `options` are `Library.match`'s.

    Without an `executor`, `threads` pictures (by default one for each core) are matched at once. Files are read here,
    so an executor's workers need not see this disk. With None for a `camera`, each file's EXIF gives its own.
    `depths` has one for each picture.

    >>> good, bad = vdn.match_many(library, ["scene.jpg", "absent.jpg"], camera)
    >>> isinstance(bad, vdn.VdnError)
    True
    """
    if isinstance(images, str | os.PathLike):
        raise VdnError("match_many takes several pictures; list a folder's, as with sorted(folder.glob('*.png'))")
    Options(**options)  # a wrong option is one error, not one a picture
    if depths is not None:
        check_scale(depth_scale)
    threads, blank = options.pop("threads", None), Job("", camera, options | {"table": table}, depth_scale=depth_scale)
    jobs = (replace(blank, source=image, depth=depth) for image, depth in with_depths(images, depths))
    outcomes = run_jobs(library, jobs, executor, threads)
    return (outcome if isinstance(outcome, VdnError) else outcome.result for outcome in outcomes)


def run_jobs(
    library: Library, jobs: Iterable[Job], executor: Executor | None = None, threads: int | None = None
) -> Generator[Done | VdnError]:
    """Each job's outcome, in order. `jobs` is read only a little ahead of the outcomes taken."""
    with contextlib.ExitStack() as stack:
        if executor is None:
            executor = ThreadPoolExecutor(threads or cores())
            stack.callback(executor.shutdown, wait=False)
        token = uuid.uuid4().hex
        keep(token, library)  # workers that are forked from here then have it
        stack.callback(forget, token)
        if share := getattr(executor, "share", None):  # a cluster can hand each worker its copy beforehand
            stack.enter_context(share(token, library))
        at_hand = library if isinstance(executor, ThreadPoolExecutor) else None
        ahead = 4 * getattr(executor, "_max_workers", 16)  # so that one slow picture leaves no worker idle
        pending: deque[tuple[Views, Future[Outcomes | None]]] = deque()
        stack.callback(lambda: [future.cancel() for _, future in pending])

        def submit(views: Views, library: Library | None) -> Future[Outcomes | None]:
            return executor.submit(functools.partial(_work, token, library, views))

        def take() -> Outcomes:
            views, future = pending.popleft()
            outcomes = future.result()
            while outcomes is None:  # its worker lacks the library
                outcomes = submit(views, library).result()
            return outcomes

        try:
            for some in _grouped(jobs):
                views = [_detached(job) for job in some]
                pending.append((views, submit(views, at_hand)))
                while pending and (sum(len(views) for views, _ in pending) >= ahead or pending[0][1].done()):
                    yield from take()
            while pending:
                yield from take()
        except BrokenExecutor as cause:
            raise VdnError(f"the workers stopped: {cause}") from cause


def run_in_turn(library: Library, jobs: Iterable[Job]) -> Generator[Done | VdnError]:
    """Each job's outcome, from this thread."""
    for views in _grouped(jobs):
        yield from _run_views(library, views)


def _grouped(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    for arrangement, some in itertools.groupby(jobs, lambda job: job.arrangement):
        if arrangement is None:
            yield from ([job] for job in some)
        else:
            yield list(some)


def _run_views(library: Library, views: Sequence[Job | VdnError]) -> Outcomes:
    """Those that can be read are matched. If that fails, they all have its one error."""
    outcomes: dict[int, Done | VdnError] = {i: job for i, job in enumerate(views) if isinstance(job, VdnError)}
    jobs, shots = {i: job for i, job in enumerate(views) if isinstance(job, Job)}, {}
    for i, job in jobs.items():
        try:
            shots[i] = shot_of(job)
        except VdnError as error:
            outcomes[i] = error
    if shots:
        try:
            outcomes |= zip(shots, _matched(library, [jobs[i] for i in shots], list(shots.values())), strict=True)
        except VdnError as error:
            outcomes |= dict.fromkeys(shots, error)
    return [outcomes[i] for i in range(len(views))]


def shot_of(job: Job) -> Shot:
    source = Encoded.read(job.source) if isinstance(job.source, str | os.PathLike) else job.source
    name = source.name if isinstance(source, Encoded) else None
    picture = read_picture(source, job.camera if isinstance(job.camera, Camera) else None, job.exif)
    with _blaming(name):
        uncalibrated = guessed_camera if job.options.get("focal") == "auto" else functools.partial(camera_for, source)
        given = job.camera or uncalibrated
        camera = given if isinstance(given, Camera) else given(picture.shape[1::-1])
        depth = None if job.depth is None else read_depth(job.depth, job.depth_scale, "mm", picture.shape)
    return Shot(name, picture, camera.placed(job.place or camera.place), depth)


def _matched(library: Library, jobs: Sequence[Job], shots: Sequence[Shot]) -> list[Done]:
    (names, pictures, cameras, depths), options, done = zip(*shots, strict=True), jobs[0].options, []
    with _blaming(names[0] and names[0] + " and the other views" * (len(shots) > 1)):
        if jobs[0].arrangement is None:
            results = [library.match(pictures[0], cameras[0], depth=depths[0], depth_scale=1, **options)]
        else:
            results = library.match_together(pictures, cameras, depths=depths, depth_scale=1, **options).views
        for job, picture, camera, result in zip(jobs, pictures, cameras, results, strict=True):
            if result.focal is not None:
                camera = with_focal(camera, result.focal)
            elif job.camera is None:
                result = replace(result, focal=float(camera.K[0, 0]), focal_from="EXIF")
            drawings = [draw.encode_png(paint(picture, camera, library.solids, result)) for paint in job.painters]
            done.append(Done(result, drawings))
    return done


@contextlib.contextmanager
def _blaming(name: str | None) -> Iterator[None]:
    with naming(name) if name else contextlib.nullcontext():
        try:
            yield
        except (MemoryError, cv2.error) as cause:
            if isinstance(cause, cv2.error) and cause.code != cv2.Error.StsNoMem:
                raise
            raise PictureError("not enough memory to match a picture of this size") from None


def keep(token: str, library: Library) -> None:
    """Keep a batch's library in this process, for the batch's other jobs."""
    _libraries[token] = library
    for old in list(_libraries)[:-_KEPT]:  # nothing tells a pool's worker that a batch is over
        forget(old)


def forget(token: str) -> None:
    _libraries.pop(token, None)


def _detached(job: Job) -> Job | VdnError:
    """The job with its own copy of the picture: a worker may lack the file, and a video reader reuses its array."""
    try:
        depth = None if job.depth is None else _copied(job.depth)
        return replace(job, source=_copied(job.source), depth=depth, options={**job.options, "threads": 1})
    except VdnError as error:
        return error


def _copied(source: Source) -> Source:
    if isinstance(source, Encoded):
        return source
    if isinstance(source, str | os.PathLike):
        return Encoded.read(source)
    return (source if isinstance(source, np.ndarray) else as_array(source)).copy()  # a masked array keeps its mask


def _work(token: str, library: Library | None, views: Views) -> Outcomes | None:
    """On a worker: the outcomes, or None to ask for the library."""
    if library is not None:
        keep(token, library)
    elif (library := _libraries.get(token)) is None:
        return None
    return _run_views(library, views)
