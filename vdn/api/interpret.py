"""`Library.interpret`: a picture or its segments in, 2D matches out."""

from collections.abc import Callable, Iterable

import numpy as np

from vdn.camera import Camera
from vdn.errors import CameraError, PictureError
from vdn.lines import salient_segments
from vdn.match.matcher import Matcher
from vdn.match.plain import Interpretation, Match, batched, interpretations
from vdn.match.scene import prepare
from vdn.network.arrays import Frozen
from vdn.picture.decode import Source, read_picture
from vdn.search.find import decoded

USUAL_VIEW = 45.0  # degrees across the picture, where no camera is given
GIVEN = 0.9  # the probability that a caller's segment is an edge of something
MAX_SEGMENTS, MAX_EXTENT = 100_000, 20_000  # the extent is in pixels


def interpret(
    network: Frozen,
    source: Source,
    camera: Camera | None,
    budget: int,
    extension: Callable[[Match, Match], Iterable[Match]] | None,
) -> list[Interpretation]:
    given = _segments(source)
    if given is None:
        picture = read_picture(source) if camera is None else decoded(source, camera)
        camera = camera or Camera.from_fov(USUAL_VIEW, picture.shape[1::-1])
        image, K, valid = camera.rectify(picture)
        (segments, probability), shape = salient_segments(image, valid), image.shape
    elif len(given):
        origin = np.floor(given.reshape(-1, 2).min(axis=0))
        width, height = (given.reshape(-1, 2).max(axis=0) - origin + 2).astype(int).tolist()
        segments, probability, shape = given - np.tile(origin, 2), np.full(len(given), GIVEN), (height, width)
        if camera is None:
            focal = Camera.from_fov(USUAL_VIEW, (max(width, height, 640), 1)).K[0, 0]
            camera = Camera([[focal, 0, origin[0] + width / 2], [0, focal, origin[1] + height / 2], [0, 0, 1]])
        if not isinstance(camera, Camera) or not camera.lens.ideal or camera.K[0, 1]:
            raise CameraError("segments need a vdn.Camera with no distortion or skew: give the picture instead")
        K = camera.K - np.outer([*origin, 0], [0, 0, 1])
    else:
        return []
    scene = prepare(segments, probability, K, shape, "groper")
    tails = camera.project(np.c_[scene.tails, np.ones(len(scene.tails))] @ np.linalg.inv(K).T).round(2)
    return interpretations(Matcher(network, scene, budget, batched(network, extension)), tails)


def _segments(source: Source) -> np.ndarray | None:
    """The source as segments (n, 4), or None if it is a picture."""
    if not isinstance(source, np.ndarray | list | tuple):
        return None
    try:
        array = np.asarray(source)
        if len(array) and array.shape[1:] not in ((4,), (1, 4), (2, 2)):  # ours, OpenCV's, and pairs of points
            return None
        segments = array.astype(float).reshape(-1, 4)
    except (TypeError, ValueError):
        raise PictureError("give a picture, or segments as rows of four numbers: x0, y0, x1, y1") from None
    if not np.isfinite(segments).all() or (segments[:, :2] == segments[:, 2:]).all(axis=1).any():
        raise PictureError("a segment needs two ends that are finite and distinct")
    if len(segments) > MAX_SEGMENTS or abs(segments).max(initial=0) > MAX_EXTENT:
        raise PictureError(f"the limit is {MAX_SEGMENTS:,} segments, within {MAX_EXTENT:,} pixels of the origin")
    return segments
