"""A data set's pictures with their reference poses, and the search's hypotheses judged against them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import vdn
from benchmarks.dataset import picture_path, read, scenes
from benchmarks.score import Fit, claim
from polyhedra import Polyhedron
from vdn.match.specialize import MATCH, OCCURRENCE
from vdn.search import control, rounds
from vdn.search.find import prepared
from vdn.search.level import Level
from vdn.verify.compete import Hypothesis, Verdict
from vdn.verify.hypothesise import hypothesise


class Placed(NamedTuple):
    model: str
    pose: vdn.Pose
    visible: float


class Shot(NamedTuple):
    picture: np.ndarray
    camera: vdn.Camera
    objects: list[Placed]


class Solved(NamedTuple):
    """Every pose that was solved."""

    pixel: np.ndarray  # of its level
    iteration: np.ndarray
    pooled: np.ndarray  # matches in the pool at the time
    match: np.ndarray
    solid: np.ndarray
    pose: np.ndarray
    tally: np.ndarray


class Searched(NamedTuple):
    search: control.Search
    levels: list[Level]
    verdicts: list[Verdict]
    solved: Solved
    refined_in: np.ndarray  # the iteration of each hypothesis


def shots(dataset: Path) -> Iterator[Shot]:
    for scene in scenes(dataset):
        cameras, truth = read(scene / "scene_camera.json"), read(scene / "scene_gt.json")
        info = read(scene / "scene_gt_info.json") if (scene / "scene_gt_info.json").exists() else None
        for image, objects in truth.items():
            picture = vdn.read_picture(picture_path(scene, image))
            camera = vdn.Camera(np.reshape(cameras[image]["cam_K"], (3, 3)), size=picture.shape[1::-1])
            poses = [vdn.Pose(np.reshape(o["cam_R_m2c"], (3, 3)), o["cam_t_m2c"]) for o in objects]
            shares = [i["visib_fract"] for i in info[image]] if info else [1.0] * len(objects)
            names = [f"obj_{o['obj_id']:06d}" for o in objects]
            yield Shot(picture, camera, list(map(Placed, names, poses, shares)))


def library_of(dataset: Path, count: int = 20) -> vdn.Library:
    """The library of a data set's first models."""
    return vdn.compile_library(sorted((dataset / "models").glob("*.ply"))[:count])


def searched(library: vdn.Library, picture: np.ndarray, camera: vdn.Camera, **options: Any) -> Searched:
    """Run a search, and keep what it would forget."""
    search, levels = prepared(library.frozen, picture, camera, vdn.Options(threads=1, **options))
    batches, before = [], []

    def recorded(*arguments: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (candidates, poses, tallies), network = hypothesise(*arguments), library.frozen
        solids = network.nodes.object[network.occurrences.node[candidates[:, OCCURRENCE]]]
        before.append((search.stats["iterations"], len(search.hypotheses)))
        when = (
            min(search.searched),
            search.stats["iterations"],
            search.searched[min(search.searched)].matcher.pool.counts[0],
        )
        batches.append(
            Solved(*(np.full(len(solids), value) for value in when), candidates[:, MATCH], solids, poses, tallies)
        )
        return candidates, poses, tallies

    with mock.patch.object(rounds, "hypothesise", recorded):
        verdicts = search.run(levels)
    iterations, counts = np.array(before).T
    refined_in = iterations[np.searchsorted(counts, np.arange(len(search.hypotheses)), side="right") - 1]
    return Searched(search, levels, verdicts, Solved(*map(np.concatenate, zip(*batches, strict=True))), refined_in)


def offered(library: vdn.Library, run: Searched, shot: Shot) -> list[Hypothesis]:
    """The reference poses of the objects that are half visible, refined and judged as the search's own are."""
    known = [o for o in shot.objects if o.visible >= 0.5 and o.model in library.solids]
    starts = [(library.frozen.solid_number(o.model), kernel_pose(library.solids[o.model], o.pose)) for o in known]
    return [run.levels[-1].examine(library.frozen, number, pose)[0] for number, pose in starts]


def kernel_pose(solid: Polyhedron, pose: vdn.Pose) -> np.ndarray:
    """A pose as `vdn.verify` takes it."""
    return np.c_[pose.R, pose.apply(solid.centre) / solid.diameter]


def pose_error(solid: Polyhedron, pose: np.ndarray, truth: vdn.Pose, camera: vdn.Camera) -> float:
    """How far a corner is from its place, in pixels at a width of 640; infinite if 0.2 diameters off in space."""
    ours = ((solid.corners - solid.centre) @ pose[:, :3].T) + pose[:, 3] * solid.diameter
    theirs = truth.apply(solid.corners @ solid.symmetries[:, :3, :3].mT + solid.symmetries[:, None, :3, 3])
    if np.linalg.norm(ours - theirs, axis=2).max(axis=1).min() > 0.2 * solid.diameter:
        return np.inf
    return (
        np.linalg.norm(camera.project(ours) - camera.project(theirs), axis=2).max(axis=1).min() * 640 / camera.size[0]
    )


def which_object(library: vdn.Library, number: int, pose: np.ndarray, shot: Shot, tolerance: float = 5.0) -> int | None:
    """The object of the shot that a pose of a model has found, if any."""
    solid = library.solids[library.frozen.labels["objects"][number]]
    for i, placed in enumerate(shot.objects):
        if placed.model == solid.name and pose_error(solid, pose, placed.pose, shot.camera) < tolerance:
            return i
    return None


def judged(
    dataset: Path, shot: Shot, detections: list[vdn.Detection], coarse: bool = False
) -> Iterator[tuple[vdn.Detection, Placed | None, Fit]]:
    """Each detection, best first, with the object that the scorer gives it, if any, and its errors."""
    left = {
        i: {"obj_id": int(o.model[4:]), "cam_R_m2c": o.pose.R, "cam_t_m2c": o.pose.t}
        for i, o in enumerate(shot.objects)
    }
    for found in sorted(detections, key=lambda d: -d.score):
        pixel = shot.picture.shape[1] / 640
        index, fit = claim(dataset, int(found.model[4:]), found.pose.matrix, left, shot.camera.K, pixel, coarse)
        left.pop(index, None)
        yield found, None if index is None else shot.objects[index], fit


def tally(
    dataset: Path, pictures: list[Shot], found: list[list[vdn.Detection]], coarse: bool = False
) -> tuple[int, int, int]:
    """The objects found, the false alarms, and the objects to find: those at least half visible."""
    owners = [o for shot, some in zip(pictures, found, strict=True) for _, o, _ in judged(dataset, shot, some, coarse)]
    hits = sum(o is not None and o.visible >= 0.5 for o in owners)
    return hits, sum(o is None for o in owners), sum(o.visible >= 0.5 for shot in pictures for o in shot.objects)
