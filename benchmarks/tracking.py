"""Tracking, on generated sequences and on data sets that have the `video.mp4` that their pictures came from.

    python -m benchmarks.tracking [DATASET...] [--seeds 1 2] [--kinds turns fast] [--frames 60] [--overlay DIR]

Right: of the parts that are three quarters visible, frame by frame; `match` is the same for each frame on its own.
Switches: how often a part changed its identity, or jumped to another of its symmetric poses.
Time: the median frame and the mean frame over the mean `match`, in processor time on one thread.
"""

import argparse
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import vdn
from benchmarks import faults, raster, solids
from benchmarks.awkward import DIAMETER, SIZE, Shape
from benchmarks.dataset import read, scenes
from benchmarks.prints import FINISHES, textures
from benchmarks.tables import table
from benchmarks.truth import Placed, Shot, Tolerance, judged, library_of, shots, which_objects
from vdn.picture.video import Video
from vdn.report import draw
from vdn.report.film import Film
from vdn.search.seeds import centred

HEADER = "Sequence", "Right", "By match", "False", "Switches", "Searched", "Median time", "Mean time"
FOCAL, RANGE = 800.0, 850.0
TOLERANCE = Tolerance(5.0, 0.1)
EVERY = 5  # frames, of which one is also matched on its own


class Kind(NamedTuple):
    parts: int
    speed: float  # the most pixels a frame
    turns: float  # whole ones over the sequence
    tumbles: bool = False  # about any axis, and not the table's normal
    shutter: float = 0.0  # the share of a frame for which it is open
    occluder: bool = False
    jerks: bool = False  # it starts, stops and turns back at once


KINDS = {
    "five": Kind(5, 4, 0.25),
    "turns": Kind(3, 4, 1, tumbles=True),
    "fast": Kind(2, 40, 0.5, jerks=True),
    "blurred": Kind(2, 25, 0.5, shutter=0.4),
    "occluded": Kind(3, 3, 0.25, occluder=True),
}


def motion(kind: Kind, number: int, shape: Shape, frames: int, rng: np.random.Generator) -> Iterator[list[vdn.Pose]]:
    """A part's poses in the world while the shutter is open. It swings along a lane, or about a place, of its own."""
    R, axis = shape.turned(False, rng), rng.normal(size=3) if kind.tumbles else np.array([0, 0, rng.choice([-1, 1])])
    height = DIAMETER * 0.6 if kind.tumbles else -(shape.corners @ R[2]).min()
    swing = 190 if kind.parts == 2 else 30
    places = [(0, -100), (0, 100)] if kind.parts == 2 else [(-190, -110), (0, 0), (190, 110), (190, -110), (-190, 110)]
    rate, phase = kind.speed * RANGE / FOCAL / swing, rng.uniform(0, 7)
    for frame in range(frames):
        poses = []
        for t in frame + kind.shutter * np.linspace(-0.5, 0.5, 5 if kind.shutter else 1):
            along = (
                np.clip(1.4 * np.arcsin(np.sin(rate * t / 1.4 + phase)), -1, 1)
                if kind.jerks
                else np.sin(rate * t + phase)
            )
            turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * 2 * np.pi * kind.turns * t / frames).as_matrix()
            poses.append(vdn.Pose(turn @ R, (places[number][0] + swing * along, places[number][1], height)))
        yield poses


def sequence(kind: Kind, shapes: dict[str, Shape], printed: bool, frames: int, seed: int) -> Iterator[Shot]:
    rng, surfaces = np.random.default_rng([seed, 1]), textures(np.random.default_rng(seed))
    R = Rotation.from_euler("x", rng.uniform(135, 160), degrees=True).as_matrix()
    camera = vdn.Camera.from_focal(FOCAL, SIZE)
    lens = raster.Lens(camera.K, vdn.Pose(R, (0, 0, RANGE) - R @ (0, 0, 25)).matrix, SIZE)
    names = rng.choice(list(shapes), kind.parts).tolist()
    looks = [(rng.uniform(0.2, 0.9, 3), rng.choice(FINISHES["packaging" if printed else "bare"], 6)) for _ in names]
    paths = [motion(kind, i, shapes[name], frames, rng) for i, name in enumerate(names)]
    plank = Shape.of(solids.to_mesh(solids.block((130, 700, 10), (-65, -350, 0))))

    def body(shape: Shape, pose: vdn.Pose, colour: np.ndarray, tiles: np.ndarray) -> raster.Body:
        texels = raster.texels_of(shape.corners, tiles)
        return raster.Body(pose.apply(shape.corners), shape.normals @ pose.R.T, texels, colour, 0.02)

    for frame, moving in enumerate(zip(*paths, strict=True)):
        moments = [
            [body(shapes[name], pose, *look) for name, pose, look in zip(names, poses, looks, strict=True)]
            for poses in zip(*moving, strict=True)
        ]
        over = vdn.Pose(np.eye(3), (900 * frame / frames - 450, 0, 130))
        moments = [
            bodies + [body(plank, over, np.array([0.5, 0.3, 0.2]), np.ones(6, int))] * kind.occluder
            for bodies in moments
        ]
        # One seed keeps the lamps and the table as they are.
        light = np.mean([raster.light(b, lens, surfaces, 350, np.random.default_rng(seed)) for b in moments], axis=0)
        picture = faults.developed(light, rng, blur=(0.7, 0.7), exposure=(0.7, 0.7))
        poses = [lens.to_camera @ some[len(some) // 2] for some in moving]
        shares = raster.visible_shares(moments[len(moments) // 2], lens)
        yield Shot(picture, camera, list(map(Placed, names, poses, shares, strict=False)))  # occluders come last


def owners(library: vdn.Library, shot: Shot, detections: list[vdn.Detection]) -> list[int]:
    numbers = np.array([library.frozen.solid_number(found.model) for found in detections], int)
    poses = np.reshape(
        [centred(library.frozen, n, d.pose) for n, d in zip(numbers, detections, strict=True)], (-1, 3, 4)
    )
    return which_objects(library, numbers, poses, shot, TOLERANCE).tolist()


def tracked(library: vdn.Library, frames: Iterable[Shot], film: Path | None) -> Iterator[tuple[Shot, vdn.Result]]:
    """Each result's `seconds` are the processor's."""
    tracker = None
    with Film(film, 10) if film else contextlib.nullcontext() as writer:
        for shot in frames:
            tracker, started = tracker or vdn.Tracker(library, shot.camera, threads=1), time.process_time()
            result = replace(tracker.update(shot.picture), seconds=time.process_time() - started)
            if writer:
                writer.add(draw.overlay(shot.picture, shot.camera, library.solids, result))
            yield shot, result


def matched(library: vdn.Library, shot: Shot) -> vdn.Result:
    started = time.process_time()
    return replace(library.match(shot.picture, shot.camera, threads=1), seconds=time.process_time() - started)


def work(results: list[vdn.Result], alone: list[vdn.Result]) -> list[float]:
    times = np.array([result.seconds for result in results]) / np.mean([result.seconds for result in alone])
    return [np.mean([result.stats.segments > 0 for result in results]), np.median(times), times.mean()]


def generated_row(name: str, library: vdn.Library, frames: Iterable[Shot], film: Path | None) -> list:
    count, last, results, alone = Counter(), {}, [], []
    for frame, (shot, result) in enumerate(tracked(library, frames, film)):
        wanted, found = (
            {i for i, o in enumerate(shot.objects) if o.visible >= 0.75},
            owners(library, shot, result.detections),
        )
        count.update(wanted=len(wanted), right=len(wanted & set(found)), false=found.count(-1))
        for i, detection in zip(found, result.detections, strict=True):
            if i >= 0:
                solid, turn = library.solids[detection.model], shot.objects[i].pose.R.T @ detection.pose.R
                choice = int(np.einsum("sij,ij->s", solid.symmetries[:, :3, :3], turn).argmax())
                count["switches"] += last.setdefault(i, (detection.id, choice)) != (detection.id, choice)
                last[i] = detection.id, choice
        results.append(result)
        if frame % EVERY == 0:
            alone.append(matched(library, shot))
            count.update(asked=len(wanted), alone=len(wanted & set(owners(library, shot, alone[-1].detections))))
    rates = count["right"] / count["wanted"], count["alone"] / count["asked"]
    return [name, *rates, count["false"], count["switches"], *work(results, alone)]


def video_row(dataset: Path, film: Path | None) -> list:
    library, labelled = library_of(dataset), list(shots(dataset))
    frames = (Shot(picture, labelled[0].camera, []) for picture in Video(dataset / "video.mp4"))
    results, alone = [result for _, result in tracked(library, frames, film)], [matched(library, s) for s in labelled]
    at_labels = [results[int(number)] for number in read(next(iter(scenes(dataset))) / "scene_gt.json")]
    right = [
        sum(
            o is not None
            for s, r in zip(labelled, some, strict=True)
            for _, o, _ in judged(dataset, s, r.detections, True)
        )
        for some in (at_labels, alone)
    ]
    ids, shown = {d.id for r in results for d in r.detections}, sum(bool(r.detections) for r in results)
    name, false = (
        f"{dataset.name}, in {shown} of {len(results)} frames",
        sum(len(r.detections) for r in at_labels) - right[0],
    )
    return [name, *(f"{count} of {len(labelled)}" for count in right), false, len(ids) - 1, *work(results, alone)]


def generated_rows(args: argparse.Namespace) -> Iterator[list]:
    for seed in args.seeds:
        for finish, family in (("plain", solids.machined_parts), ("printed", solids.cartons)):
            meshes = family(np.random.default_rng(seed))
            library, shapes = vdn.compile_library(meshes), {name: Shape.of(mesh) for name, mesh in meshes.items()}
            for kind in args.kinds:
                frames, name = (
                    sequence(KINDS[kind], shapes, finish == "printed", args.frames, seed),
                    f"{kind}-{finish}-{seed}",
                )
                yield generated_row(name, library, frames, args.overlay and args.overlay / f"{name}.mp4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="*")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--overlay", type=Path, metavar="DIR", help="write each sequence's overlay here")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    videos = (video_row(d, args.overlay and args.overlay / f"{d.name}.mp4") for d in args.datasets)
    table("Tracking", HEADER, itertools.chain(videos, generated_rows(args)))


if __name__ == "__main__":
    main()
