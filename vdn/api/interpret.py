"""`Library.interpret`: a picture or its segments in, 2D matches out."""

from collections.abc import Callable, Iterable

import numpy as np

from vdn.api.extension import Match, batched
from vdn.api.find import decoded
from vdn.api.interpretation import Interpretation
from vdn.camera import Camera
from vdn.camera.intrinsics import Pinhole
from vdn.errors import CameraError, PictureError
from vdn.match.matcher import Matcher
from vdn.network.arrays import Frozen
from vdn.picture.decode import Source, read_picture
from vdn.picture.noise import USUAL_NOISE
from vdn.picture.scene import Scene, scene_of
from vdn.picture.view import View
from vdn.report.derivation import ToPicture

USUAL_VIEW, USUAL_WIDTH = 45.0, 640  # degrees across the picture and its least pixels, where no camera is given
GIVEN = 0.9  # the probability that a caller's segment is an edge of something
MAX_SEGMENTS, MAX_EXTENT = 100_000, 20_000  # the extent is in pixels
EXTENDED, PROMISING = 500, 0.001  # matches that a round extends, and the least priority of one


def interpret(
    network: Frozen,
    source: Source,
    camera: Camera | None,
    budget: int,
    extension: Callable[[Match, Match], Iterable[Match]] | None,
) -> list[Interpretation]:
    given = _segments(source)
    if given is not None and not len(given):
        return []
    scene, to_picture = _scene_in_picture(source, camera) if given is None else _scene_of_segments(given, camera)
    matcher = Matcher(network, scene, budget, extension=batched(network, extension))
    while matcher.grow(EXTENDED, PROMISING):
        pass
    made = len(scene.length) + np.arange(matcher.matches)
    chances, held = matcher.pool.probability[made], (matcher.pool.segments[made] >= 0).sum(axis=1)
    return [Interpretation(matcher, m, to_picture) for m in made[np.lexsort((-chances, -held * (chances > 0.5)))]]


def _scene_in_picture(source: Source, camera: Camera | None) -> tuple[Scene, ToPicture]:
    picture = read_picture(source) if camera is None else decoded(source, camera)
    view = View.of(picture, camera or Camera.from_fov(USUAL_VIEW, picture.shape[1::-1]))
    return view.full.scene, view.to_original


def _scene_of_segments(given: np.ndarray, camera: Camera | None) -> tuple[Scene, ToPicture]:
    """They are moved into a picture that just holds them."""
    origin = np.floor(given.reshape(-1, 2).min(axis=0))
    width, height = (given.reshape(-1, 2).max(axis=0) - origin + 2).astype(int).tolist()
    if camera is None:
        focal = float(Camera.from_fov(USUAL_VIEW, (max(width, height, USUAL_WIDTH), 1)).K[0, 0])
        pinhole = Pinhole(focal, focal, width / 2, height / 2)
    elif isinstance(camera, Camera) and camera.lens.ideal and not camera.K[0, 1]:
        pinhole = Pinhole.of(camera.K - np.outer([*origin, 0], [0, 0, 1]))
    else:
        raise CameraError("segments need a vdn.Camera with no distortion or skew: give the picture instead")
    scene = scene_of(given - np.tile(origin, 2), np.full(len(given), GIVEN), (height, width), pinhole, USUAL_NOISE)
    return scene, lambda points: points + origin


def _segments(source: Source) -> np.ndarray | None:
    """The source as segments (n, 4), or None if it is a picture."""
    if not isinstance(source, np.ndarray | list | tuple):
        return None
    try:
        array = np.asarray(source)
        if len(array) and array.shape[1:] not in ((4,), (1, 4), (2, 2)):  # ours, OpenCV's, and pairs of points
            return None
        segments = array.astype(float).reshape(-1, 4)
    except TypeError, ValueError:
        raise PictureError("give a picture, or segments as rows of four numbers: x0, y0, x1, y1") from None
    if not np.isfinite(segments).all() or (segments[:, :2] == segments[:, 2:]).all(axis=1).any():
        raise PictureError("a segment needs two ends that are finite and distinct")
    if len(segments) > MAX_SEGMENTS or abs(segments).max(initial=0) > MAX_EXTENT:
        raise PictureError(f"the limit is {MAX_SEGMENTS:,} segments, within {MAX_EXTENT:,} pixels of the origin")
    return segments
