"""`Library.match`: a picture in, a result out."""

import time
from dataclasses import replace

import numpy as np

from vdn.camera import Camera
from vdn.errors import CameraError
from vdn.network.arrays import Frozen
from vdn.picture.decode import Source, read_picture
from vdn.report.results import Detection, Result, Stats
from vdn.search.control import Search
from vdn.search.explain import explained
from vdn.search.level import Level
from vdn.search.narrow import Narrowing
from vdn.search.options import Options
from vdn.search.report import Reporter
from vdn.support.threads import Crew
from vdn.verify.compete import Verdict

LEAST_RIVAL = 0.001  # a less probable rival is not listed


def decoded(image: Source, camera: Camera) -> np.ndarray:
    if not isinstance(camera, Camera):
        raise CameraError(
            f"the camera must be a vdn.Camera, not {type(camera).__name__}: try Camera(K) or Camera.load(path)"
        )
    return read_picture(image, camera)


def prepared(network: Frozen, picture: np.ndarray, camera: Camera, options: Options) -> tuple[Search, list[Level]]:
    """A search that is ready to run, and the picture's levels."""
    started = time.perf_counter()
    narrowing = Narrowing(network, options, camera, picture.shape)
    image, K, valid = camera.rectify(picture)
    wanted = narrowing.wanted if valid is None or narrowing.wanted is None else narrowing.wanted & valid
    levels = list(Level(image, K, valid, wanted, 1.0, options.grouping, Crew(options.threads)).pyramid())
    return Search(network, narrowing, options, started), levels


def find(network: Frozen, picture: np.ndarray, camera: Camera, options: Options) -> Result:
    search, levels = prepared(network, picture, camera, options)
    return result_of(search, search.run(levels), Reporter(network, camera, levels, search.searched))


def result_of(search: Search, verdicts: list[Verdict], reporter: Reporter) -> Result:
    options = search.options
    verdicts = sorted(verdicts, key=lambda verdict: -verdict.probabilities[0])
    present = [verdict.contenders[0] for verdict in verdicts if verdict.probabilities.sum() > 0.5]
    detections, reported, unreported = list[Detection](), [], []
    for verdict in verdicts:
        best, score, limit = verdict.contenders[0], verdict.probabilities[0], None
        if not search.narrowing.reports(best):
            limit = "outside the limits of the search"
        elif score >= options.min_score and len(detections) == options.max_detections:
            limit = "past the number of detections asked for"
        if limit or score < options.min_score:
            unreported.append((verdict, limit))
            continue
        rivals = [
            pair
            for pair in zip(verdict.contenders[1:], verdict.probabilities[1:], strict=True)
            if pair[1] >= LEAST_RIVAL
        ]
        polished = reporter.levels[-1].polish(search.network, best)
        found = reporter.detection(polished, score, rivals, [other for other in present if other is not best])
        if options.up is not None:
            found = reporter.turned(found, search.narrowing.upright(best))
        detections.append(found)
        reported.append(verdict)
    result = Result(detections, 0.0, search.network.labels["unit"], Stats(**search.stats), search.cut_short)
    result = explained(result, search, reporter, unreported, reported) if options.explain else result
    return replace(result, seconds=time.perf_counter() - search.started)
