"""Loading the kernels before a process's first search, so that its time and its time-out are those of any other."""

import contextlib
import multiprocessing
import threading
from concurrent.futures import wait

import cv2
import numpy as np

from polyhedra.jit import awaits_caching
from vdn.api.find import find, new_search
from vdn.camera import Camera
from vdn.network.arrays import Frozen
from vdn.report.detections import Reporter
from vdn.score.compete import Verdict
from vdn.score.observe import observed
from vdn.search.options import Options
from vdn.support.threads import cores
lazy from vdn.support.workers import local_pool

_lock = threading.Lock()
_warm: set[tuple[bool, bool]] = set()  # the kinds of library that are ready: with figures, and with relations

CAMERA, OPTIONS = Camera.from_focal(4000, (200, 160)), Options(threads=1, budget=300, max_detections=2)
TURN, SIZE, SHIFTS = cv2.Rodrigues(np.array([0.6, 0.7, 0.2]))[0], 110, (-30, 30)  # the last two in pixels


def warm_up(network: Frozen) -> None:
    """Search a sketch, which takes each kind of step."""
    with _lock, contextlib.ExitStack() as stack:
        kind = network.needs_figures, len(network.index.node) > 0
        if kind in _warm or not network.labels["objects"]:
            return
        helping = []
        if awaits_caching(observed) and cores() > 1 and multiprocessing.parent_process() is None:
            # On a first run, another core compiles the later steps' kernels while this one does the earlier.
            helping.append(stack.enter_context(local_pool(1)).submit(_verify_sketch, network))
        find(network, _sketch(network), CAMERA, OPTIONS)
        wait(helping)  # it may be writing to the cache
        _warm.add(kind)


def _sketch(network: Frozen) -> np.ndarray:
    """The first model, twice over and overlapping."""
    shapes, picture = network.shapes, np.zeros((160, 200, 1), np.uint8)
    triangles = (shapes.vertices[: shapes.vertex_start[1]] @ TURN.T)[shapes.triangles[: shapes.triangle_start[1]]]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    shades = 150 + 90 * normals @ (0.8, 0.5, 0.3) / (np.linalg.norm(normals, axis=1) + 1e-12)
    for x in SHIFTS:
        for i in np.argsort(-triangles[..., 2].mean(axis=1)):
            if normals[i, 2] < 0:
                cv2.fillConvexPoly(picture, (SIZE * triangles[i, :, :2] + (100 + x, 80)).astype(np.int32), (shades[i],))
    return picture


def _verify_sketch(network: Frozen) -> None:
    search = new_search(network, _sketch(network), CAMERA, OPTIONS)
    poses = (np.c_[TURN, (x / SIZE, 0, CAMERA.K[0, 0] / SIZE)] for x in SHIFTS)
    back, front = (search.judge.examine(search.view.full, 0, pose).changed(log_odds=1.0) for pose in poses)
    Reporter(search.judge, search.view, OPTIONS).winner(Verdict([back], np.ones(1)), [front])
    search.referee.contest(back, front)
