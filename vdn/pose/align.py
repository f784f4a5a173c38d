"""From a view that is laid on the picture to a 3D match: pull its points onto the picture's edgels."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner, kernel, lean
from vdn.camera.intrinsics import Pinhole
from vdn.match.figure import quick_angle
from vdn.match.overlay import LARGEST, Views
from vdn.network.appearance import POINTS
from vdn.picture.edgels import Edgels
from vdn.pose.geometry import project, rotate_back, size_in_pixels
from vdn.pose.terms import ON_LINE, POSE, improve, put_on_line
from vdn.support.least_squares import Equations, new_equations

# What alignment found. The first six are means over the view's points.
ALIGNMENT = np.dtype(
    [
        ("found", float),  # the quality of the best edgel near each
        ("found_first", float),  # the same for the first third, which are spread the widest
        ("strong", float),  # share that is clear
        ("exact", float),  # share that fits to a fraction of a pixel
        ("rivalled", float),  # the quality of the other edgels within reach at first: texture fits anything
        ("outside", float),
        ("own", float),  # share that lies on the pair itself
        ("overlay", float),  # the fit before alignment
        ("turned", float),  # radians, out of the picture's plane
        ("pixels", float),  # across the object
        ("length", float),  # pixels of the view's edges
    ]
)

REACHES, USUAL_SIZE = (5, 4, 3, 2, 2), 170.0  # pixels that each step searches, up to this size of object
LEAST_FOUND = 0.2, 0.23, 0.25, 0.26, 0.26
SPREAD, OUTLIER, EXACT = 0.7, 0.45, 0.2  # shares of the reach
ALONG, NONE = 15, 128  # between an edgel and a point's edge, in 128ths of half a turn; and what stands for no edgel
PLAIN, CLEAR = 1.0, 0.75  # grey levels a pixel of an edgel of half the best quality; the quality of a clear one
HOLD = 500.0  # on the turn of each step: the view is right to a few degrees
UNSEEN = 0.3  # the weight of a point outside the picture, as if it were missing

# On the model; in the picture, with the quality of its best edgel and how far off that is; and a row of `_NORMALS`.
_POINT = np.dtype([*((name, float) for name in ("x", "y", "z", "u", "v", "best", "offset")), ("normal", np.int64)])
_NORMALS = np.c_[np.cos(np.arange(256) * np.pi / 256), np.sin(np.arange(256) * np.pi / 256)]


class Aligned(NamedTuple):
    """A row for each overlay."""

    pose: np.ndarray  # (n, 3, 4)
    completed: np.ndarray  # whether it found enough edgels
    tally: np.ndarray  # `ALIGNMENT`, if so


class Workspace(NamedTuple):
    points: np.ndarray
    met: np.ndarray  # (m, 2) a pixel, and the point that reaches it
    lines: np.ndarray
    equations: Equations


def align(views: Views, edgels: Edgels, turns: np.ndarray, camera: Pinhole, overlays: np.ndarray) -> Aligned:
    count = len(overlays)
    aligned = Aligned(np.empty((count, 3, 4)), np.zeros(count, bool), np.zeros(count, ALIGNMENT))
    met = np.empty((POINTS * (2 * int(REACHES[0] * LARGEST / USUAL_SIZE) + 4), 2), np.uint32)
    work = Workspace(np.empty(POINTS, _POINT), met, np.empty(POINTS, ON_LINE), new_equations(POSE))
    left, top = edgels.origin
    _align(
        views,
        edgels,
        turns,
        camera,
        Pinhole(camera.fx, camera.fy, camera.cx - left, camera.cy - top),
        overlays,
        work,
        aligned,
    )
    aligned.tally["own"] = np.bitwise_count(views.entries["own"][overlays["entry"]]) / POINTS
    return aligned


@lean
def _align(
    views: Views,
    edgels: Edgels,
    turns: np.ndarray,
    camera: Pinhole,
    cropped: Pinhole,
    overlays: np.ndarray,
    work: Workspace,
    aligned: Aligned,
) -> None:
    for i in range(len(overlays)):
        overlay, pose, tally = overlays[i], aligned.pose[i], aligned.tally[i]
        entry = views.entries[overlay.entry]
        viewpoint = views.viewpoints[entry.viewpoint]
        wider = max(abs(overlay.turned) / USUAL_SIZE / viewpoint.zoom, 1.0) / math.sqrt(viewpoint.zoom)
        overlay_pose(overlay.centre, overlay.turned, viewpoint.rotation, camera, pose)
        _lift(
            views.points[entry.viewpoint],
            views.probes[entry.viewpoint],
            viewpoint,
            overlay.turned,
            work.points,
        )
        for step in range(len(REACHES)):
            reach = REACHES[step] * wider
            count, rivalled = _gather(edgels, turns, cropped, pose, reach, work, tally)
            tally.rivalled = tally.rivalled if step else rivalled
            aligned.completed[i] = tally.found > LEAST_FOUND[step] and step == len(REACHES) - 1
            if tally.found <= LEAST_FOUND[step] or aligned.completed[i]:
                break
            if improve(work.equations, work.lines[:count], cropped, pose, OUTLIER * reach, HOLD) == np.inf:
                break
            tally.turned += math.sqrt(work.equations.step[0] ** 2 + work.equations.step[1] ** 2)
        tally.overlay, tally.pixels = overlay.fit, size_in_pixels(pose, camera)
        tally.length = viewpoint.length * tally.pixels


@kernel
def overlay_poses(views: Views, camera: Pinhole, overlays: np.ndarray) -> np.ndarray:
    """The poses (n, 3, 4) that overlays stand for, before they are aligned."""
    poses = np.empty((len(overlays), 3, 4))
    for i in range(len(overlays)):
        view = views.viewpoints[views.entries[overlays[i].entry].viewpoint].rotation
        overlay_pose(overlays[i].centre, overlays[i].turned, view, camera, poses[i])
    return poses


@inner
def overlay_pose(centre: complex, turned: complex, view: np.ndarray, camera: Pinhole, pose: np.ndarray) -> None:
    """R = (the least turn from the camera's axis to the ray through the centre) (the turn in the picture) `view`."""
    x, y = (centre.real - camera.cx) / camera.fx, (centre.imag - camera.cy) / camera.fy
    z = 1 / math.sqrt(1 + x * x + y * y)
    x, y, turn, distance = x * z, y * z, turned / abs(turned), camera.fx / abs(turned)
    for j in range(3):
        a, b = turn.real * view[0, j] - turn.imag * view[1, j], turn.imag * view[0, j] + turn.real * view[1, j]
        lean_in = view[2, j] - (x * a + y * b) / (1 + z)
        pose[0, j], pose[1, j], pose[2, j] = a + x * lean_in, b + y * lean_in, z * view[2, j] - x * a - y * b
    pose[0, 3], pose[1, 3], pose[2, 3] = x * distance, y * distance, z * distance


@inner
def _lift(shown: np.ndarray, probes: np.ndarray, viewpoint: Any, turn: complex, points: np.ndarray) -> None:
    """A view's points in the model's frame, with their normals turned into the picture."""
    more = int(quick_angle(turn.real, turn.imag) * (256 / math.pi) + 512.5)
    for k in range(len(shown)):
        point, further = points[k], 1 + shown[k].z / viewpoint.distance
        there = shown[k].x * further + 0.0, shown[k].y * further + 0.0, shown[k].z + 0.0
        point.x, point.y, point.z = rotate_back(viewpoint.rotation, there)
        point.normal = (probes[k] >> 16) + more & 255


@inner
def _gather(
    edgels: Edgels, turns: np.ndarray, camera: Pinhole, pose: np.ndarray, reach: float, work: Workspace, tally: Any
) -> tuple[int, float]:
    """Put each point on its best edgel, and fill the tally. Returns how many were, and how rivalled they are."""
    met, inside = _meet(turns, edgels.at.shape, camera, pose, reach, work)
    table, at, others, spread = edgels.table, edgels.at.reshape(-1), 0.0, 1 / (SPREAD * reach)
    for m in range(met):
        point, e = work.points[work.met[m, 1]], np.uint32(at[work.met[m, 0]])
        apart = (table[e].x - point.u) * _NORMALS[point.normal, 0] + (table[e].y - point.v) * _NORMALS[point.normal, 1]
        quality = table[e].strength / ((table[e].strength + PLAIN) * (1 + (apart * spread) ** 2))
        others += min(quality, point.best)
        point.offset += (quality > point.best) * (apart - point.offset)
        point.best = max(quality, point.best)
    count, found, first, strong, exact = 0, 0.0, 0.0, 0.0, 0.0
    for k in range(POINTS):
        point = work.points[k]
        nx, ny, best, offset = _NORMALS[point.normal, 0], _NORMALS[point.normal, 1], point.best, point.offset
        through = point.u + offset * nx, point.v + offset * ny
        put_on_line(work.lines[np.uint64(count)], (point.x, point.y, point.z), (nx, ny), through, best)
        count, found, first = count + (best > 0), found + best, first + best * (3 * k < POINTS)
        strong, exact = strong + (best > CLEAR), exact + best / (1 + (offset / (EXACT * reach)) ** 2)
    total = inside + UNSEEN * (POINTS - inside)
    tally.found, tally.found_first, tally.strong = found / total, 3 * first / total, strong / total
    tally.exact, tally.outside = exact / total, 1 - inside / POINTS
    return count, others / total


@inlined
def _meet(
    turns: np.ndarray, shape: tuple[int, int], camera: Pinhole, pose: np.ndarray, reach: float, work: Workspace
) -> tuple[int, int]:
    """Project the points, and list the edgels along their normals that run their way, with no branch on the picture.

    Returns how many were met, and how many points lie in the picture.
    """
    (height, width), count, inside, most = shape, np.uint64(0), 0, int(reach + 0.5)
    for k in range(POINTS):
        point = work.points[k]
        u, v = project(pose, camera, (point.x, point.y, point.z))
        point.u, point.v, point.best, point.offset = u, v, 0.0, 0.0
        if most + 1 <= u < width - most - 2 and most + 1 <= v < height - most - 2:
            nx, ny = _NORMALS[point.normal, 0], _NORMALS[point.normal, 1]
            major, lowest, inside = max(abs(nx), abs(ny)), (point.normal >> 1) - ALONG, inside + 1
            steps, dx, dy = int(reach * major + 0.5), int(nx / major * 65536), int(ny / major * 65536)
            x, y = int((u + 0.5) * 65536), int((v + 0.5) * 65536)
            for s in range(-most, most + 1):
                pixel = np.uint64((y + s * dy >> 16) * width + (x + s * dx >> 16))
                work.met[count, 0], work.met[count, 1] = pixel, k
                count += np.uint64(
                    ((turns[pixel] - lowest & 127 | turns[pixel] & NONE) <= 2 * ALONG) & (abs(s) <= steps)
                )
    return int(count), inside


@kernel
def turns_of(edgels: Edgels) -> np.ndarray:
    """For each pixel, row after row, the direction of its edgel's normal in 128ths of half a turn, or `NONE`."""
    at, turns = edgels.at.reshape(-1), np.full(edgels.at.size, NONE, np.uint8)
    for pixel in range(len(at)):
        if at[pixel] >= 0:
            edgel = edgels.table[at[pixel]]
            turns[pixel] = int(quick_angle(edgel.cos2, edgel.sin2) * (64 / math.pi) + 128.5) & 127
    return turns
