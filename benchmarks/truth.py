"""A data set's pictures with their reference poses, and the search's hypotheses judged against them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import vdn
from benchmarks.dataset import picture_path, read, scenes
from benchmarks.score import Fit, claim
from polyhedra import Polyhedron
from vdn.api.find import new_search
from vdn.match.matcher import Correspondences, Matcher
from vdn.picture.view import Level
from vdn.pose.complete import TALLY
from vdn.pose.propose import Solved
from vdn.score.hypothesis import Hypothesis
from vdn.score.weights import Weights
from vdn.search.observer import Observer
from vdn.search.seeds import Seed


class Placed(NamedTuple):
    model: str
    pose: vdn.Pose
    visible: float


class Shot(NamedTuple):
    picture: np.ndarray
    camera: vdn.Camera
    objects: list[Placed]


# A pose that was solved: the scale of its level, the round, and how many matches there were by then.
SOLVED = np.dtype(
    [
        ("scale", float),
        ("round", int),
        ("pooled", int),
        ("match", int),
        ("solid", int),
        ("pose", float, (3, 4)),
        ("completed", bool),
        ("tally", TALLY),
    ]
)


class Record(Observer):
    """A search, with all that it would forget."""

    def __init__(
        self,
        library: vdn.Library,
        shot: Shot,
        weights: Weights | None = None,
        seeds: Iterable[Seed] = (),
        **options: Any,
    ) -> None:
        self.rounds, self._batches = 0, [np.empty(0, SOLVED)]
        self.refined_in: list[int] = []  # the round of each hypothesis
        given = shot.picture, shot.camera, vdn.Options(threads=1, **options)
        self.search = new_search(library.frozen, *given, self, weights)
        self.verdicts = self.search.run(seeds).verdicts
        self.poses = np.concatenate(self._batches)

    def level_started(self, level: Level, matcher: Matcher) -> None:
        self.level, self.matcher = level, matcher

    def solved(self, given: Correspondences, solved: Solved) -> None:
        self._batches.append(batch := np.empty(len(solved.row), SOLVED))
        batch["scale"], batch["round"], batch["pooled"] = self.level.scale, self.rounds + 1, self.matcher.pool.size[0]
        batch["match"], batch["solid"] = given.match[solved.row], given.solid[solved.row]
        batch["pose"], batch["completed"], batch["tally"] = solved.pose, solved.completed, solved.tally

    def refined(self, found: Hypothesis) -> None:
        self.refined_in.append(self.rounds + 1)

    def round_ended(self) -> None:
        self.rounds += 1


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


def true_seeds(library: vdn.Library, shot: Shot) -> list[Seed]:
    """The reference poses of the objects that are half visible."""
    known = [o for o in shot.objects if o.visible >= 0.5 and o.model in library.solids]
    return [Seed(library.frozen.solid_number(o.model), o.pose, reach=3) for o in known]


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
