"""A data set's pictures with their reference poses, and the search's hypotheses judged against them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import vdn
from benchmarks.dataset import picture_path, read, scenes
from benchmarks.score import Fit, claim
from vdn.api.find import new_search
from vdn.match.matcher import Correspondences, Matcher
from vdn.match.relater import Relater
from vdn.picture.view import Level
from vdn.pose.align import ALIGNMENT, Aligned
from vdn.pose.complete import TALLY
from vdn.pose.propose import Solved
from vdn.score.compete import ACCEPTED
from vdn.score.hypothesis import Hypothesis
from vdn.score.weights import Weights
from vdn.search.control import SURE
from vdn.search.observer import Observer
from vdn.search.seeds import Seed, centred


class Placed(NamedTuple):
    model: str
    pose: vdn.Pose
    visible: float


class Shot(NamedTuple):
    picture: np.ndarray
    camera: vdn.Camera
    objects: list[Placed]
    depth: Path | None = None  # in millimetres
    scene: int = 0


class Tolerance(NamedTuple):
    """How far a right pose may be from the truth."""

    pixels: float
    share: float = 0.0  # or of its size in the picture, if that is more; and of its range, in space


EXACT = Tolerance(5.0)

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
# And one that was aligned from a view.
ALIGNED = np.dtype([("pair", int), ("solid", int), ("pose", float, (3, 4)), ("completed", bool), ("tally", ALIGNMENT)])


class Record(Observer):
    """A search, with all that it would forget."""

    def __init__(
        self,
        library: vdn.Library,
        shot: Shot,
        weights: Weights | None = None,
        seeds: Iterable[Seed] = (),
        *,
        ground_needs: float = ACCEPTED,
        sure: float = SURE,
        **options: Any,
    ) -> None:
        self.rounds, self._batches, self._alignments = 0, [np.empty(0, SOLVED)], [np.empty(0, ALIGNED)]
        self.refined_in: list[int] = []  # the round of each hypothesis
        given = shot.picture, shot.camera, vdn.Options(threads=1, **options)
        self.search = new_search(library.frozen, *given, self, weights)
        self.search.ground_needs, self.search.sure = ground_needs, sure
        self.verdicts = self.search.run(seeds).verdicts
        self.poses, self.alignments = np.concatenate(self._batches), np.concatenate(self._alignments)

    def level_started(self, level: Level, matcher: Matcher | None, relater: Relater | None) -> None:
        self.level, self.matcher, self.relater = level, matcher, relater

    def solved(self, given: Correspondences, solved: Solved) -> None:
        self._batches.append(batch := np.empty(len(solved.row), SOLVED))
        batch["scale"], batch["round"], batch["pooled"] = self.level.scale, self.rounds + 1, self.matcher.pool.size[0]
        batch["match"], batch["solid"] = given.match[solved.row], given.solid[solved.row]
        batch["pose"], batch["completed"], batch["tally"] = solved.pose, solved.completed, solved.tally

    def aligned(self, overlays: np.ndarray, solids: np.ndarray, aligned: Aligned) -> None:
        self._alignments.append(batch := np.empty(len(solids), ALIGNED))
        batch["pair"], batch["solid"] = overlays["pair"], solids
        batch["pose"], batch["completed"], batch["tally"] = aligned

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
            if "cam_R_w2c" in (entry := cameras[image]):
                place = vdn.Pose(np.reshape(entry["cam_R_w2c"], (3, 3)), entry["cam_t_w2c"])
                camera = camera.placed(vdn.Place(world_to_camera=place, unit="library"))
            depth = next(scene.glob(f"depth/{image:06d}.png"), None)
            yield Shot(picture, camera, list(map(Placed, names, poses, shares, strict=True)), depth, int(scene.name))


def library_of(dataset: Path, count: int = 20) -> vdn.Library:
    """The library of a data set's first models."""
    return vdn.compile_library(sorted((dataset / "models").glob("*.ply"))[:count])


def true_seeds(library: vdn.Library, shot: Shot) -> list[Seed]:
    """The reference poses of the objects that are half visible."""
    known = [o for o in shot.objects if o.visible >= 0.5 and o.model in library.solids]
    return [Seed(library.frozen.solid_number(o.model), o.pose, reach=3) for o in known]


def pose_errors(
    library: vdn.Library, number: int, poses: np.ndarray, truth: vdn.Pose, camera: vdn.Camera, apart: float = 0.2
) -> np.ndarray:
    """For kernels' poses (n, 3, 4): how far the solid is from its place, up to symmetry, in pixels at a width of 640.

    It is infinite for one that is `apart` diameters off in space.
    """
    solid, points = library.frozen.solid(number), library.frozen.shapes.extremes[number]
    spins = Rotation.from_rotvec(np.radians(np.arange(0, 360, 3 if solid.spin.any() else 360))[:, None] * solid.spin)
    turns = (spins.as_matrix()[:, None] @ solid.symmetries[:, :3, :3]).reshape(-1, 3, 3)
    true = centred(library.frozen, number, truth)
    errors, near = np.full(len(poses), np.inf), np.linalg.norm(poses[:, :, 3] - true[:, 3], axis=1) < apart
    nearest = turns[np.einsum("nij,sij->ns", true[:, :3].T @ poses[near, :, :3], turns).argmax(axis=1)]
    ours = points @ poses[near, :, :3].mT + poses[near, None, :, 3]
    theirs = points @ (true[:, :3] @ nearest).mT + true[:, 3]
    pixels = np.linalg.norm(np.subtract(*(p[..., :2] / p[..., 2:] for p in (ours, theirs))), axis=2).max(axis=1)
    errors[near] = np.where(np.linalg.norm(ours - theirs, axis=2).max(axis=1) < apart, pixels, np.inf)
    return errors * camera.K[0, 0] * 640 / camera.size[0]


def which_objects(
    library: vdn.Library, numbers: np.ndarray, poses: np.ndarray, shot: Shot, tolerance: Tolerance = EXACT
) -> np.ndarray:
    """For each pose of a model, the object of the shot that it has found, or -1."""
    found, names = np.full(len(poses), -1), library.frozen.labels["objects"]
    for i, placed in enumerate(shot.objects):
        if placed.model in names and len(own := np.flatnonzero(numbers == (number := names.index(placed.model)))):
            distance = centred(library.frozen, number, placed.pose)[2, 3]
            apart, pixels = max(0.2, tolerance.share * distance), tolerance.share * shot.camera.K[0, 0] / distance
            errors = pose_errors(library, number, poses[own], placed.pose, shot.camera, apart)
            found[own[errors < max(tolerance.pixels, pixels)]] = i
    return found


def objects_found(
    library: vdn.Library, found: Sequence[Hypothesis], shot: Shot, tolerance: Tolerance = EXACT
) -> list[int]:
    """The same for hypotheses."""
    numbers, poses = np.array([h.solid for h in found]), np.reshape([h.pose for h in found], (-1, 3, 4))
    return which_objects(library, numbers, poses, shot, tolerance).tolist()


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
