"""Make the score's weights from nothing, on generated scenes, and write them into the package.

    python -m benchmarks.fit FOLDER [-o WEIGHTS.json]

Scenes that FOLDER lacks are rendered into it first. Everything is seeded; no photograph is used, and no seed that the
docs report on. Each picture is searched as it is and as a worse camera would give it. The search's own competitions
are then the examples, so the weights are fitted in passes: the first searches with a rule of thumb, and the second
with the weights of the first. The weights in the package are never read.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import loky
import numpy as np

import polyhedra
import vdn
from benchmarks.flats import walls
from benchmarks.perceptron import Examples, fit, joined, linear, surprise
from benchmarks.truth import Record, Shot, library_of, objects_found, shots, which_objects
from vdn.score.compete import settle
from vdn.score.weights import MEASURES, SHIPPED, Weights, tally_measures

SETS = {  # folder: arguments of benchmarks.scenes
    "parts_a": "parts --seed 101 --images 24 --size 800 600 --focal 950",
    "clutter_a": "clutter --seed 102 --images 24",
    "empty_a": "empty --seed 102 --images 24",
    "blocks_a": "blocks --seed 103 --images 24 --focal 600",
    "parts_b": "parts --seed 105 --images 20 --focal 380",
    "wide_a": "wide --seed 106 --images 14",
    "clutter_b": "clutter --seed 107 --images 20 --focal 650",
    "empty_b": "empty --seed 107 --images 20 --focal 650",
    "printed_a": "printed --seed 108 --images 60 --focal 650 --samples 16",
    "facades_a": "facades --seed 109 --images 30 --focal 650 --samples 16",
    "clutter_c": "clutter --seed 110 --images 30 --focal 900",
    "parts_c": "parts --seed 111 --images 40",
    "wide_b": "wide --seed 112 --images 30 --focal 700",
    "trays_a": "trays --seed 114 --images 30 --samples 16",
    "clutter_d": "clutter --seed 115 --images 50 --focal 750",
    "empty_c": "empty --seed 116 --images 40 --samples 16",
    "printed_b": "printed --seed 117 --images 40 --focal 520 --samples 16",
    "spread_a": "spread --seed 118 --images 16 --samples 16",
    "designs_a": "designs --seed 119 --images 30 --samples 16",
    "hardware_a": "hardware --seed 120 --images 30 --samples 16",
    "designs_b": "designs --seed 121 --images 30 --focal 650 --samples 16",
    "designs_c": "designs --seed 122 --images 30 --focal 1000 --samples 16",
    "hardware_b": "hardware --seed 123 --images 30 --focal 950 --samples 16",
    "designs_d": "designs --seed 124 --images 30 --focal 550 --samples 16",
    "hardware_c": "hardware --seed 125 --images 40 --focal 700 --samples 16",
    "designs_e": "designs --seed 126 --images 30 --focal 850 --samples 16",
    "stock_a": "stock --seed 127 --images 36 --samples 16",
    "grilles_a": "grilles --seed 128 --images 16 --samples 16",
}
WALLS = {"parts_a": 240, "grilles_a": 60, "designs_a": 40, "hardware_a": 40}  # pictures of no part, for these libraries
ONE_MODEL = "blocks_a", "printed_a", "printed_b", "trays_a", "spread_a"
SAMPLED = 80  # completed matches of each search
FLOOR = -9.0  # competitions down to these log odds are examples
PASSES = 6, 1  # each takes every so many-th picture
EXACT, WARPED, ROUGH = 5.0, 9.0, 8.0  # pixels from the truth: as rendered, once worsened, and before refinement
RULE_OF_THUMB = Weights(
    linear(MEASURES["completed"], -6, found_share=10),
    linear(MEASURES["aligned"], -21, log_found=12, log_exact=12, log_own=-5, log_length=2),
    linear(MEASURES["score"], -16, overall=24),
)
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Trial(NamedTuple):
    library: vdn.Library
    shot: Shot
    tolerance: float


def worsened(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Grey, dim, blurred, noisy and compressed, by chance; and warped, as by a poor calibration or a dented box."""
    height, width = picture.shape[:2]
    warp = cv2.resize(
        np.float32(rng.normal(0, rng.choice([0, 0.7, 1.3]), (7, 9, 2))), (width, height), interpolation=cv2.INTER_CUBIC
    )
    grid = np.float32(np.dstack(np.meshgrid(np.arange(width), np.arange(height))))
    image = cv2.remap(np.float32(picture), grid + warp, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    image = image.mean(axis=2) if rng.random() < 0.5 else image
    image = cv2.GaussianBlur(image, (0, 0), rng.choice([0.1, 0.1, 0.8, 1.3])) * rng.uniform(0.5, 1.1)
    image += rng.choice([0, 0, 0.8]) * (image - cv2.GaussianBlur(image, (0, 0), 1.5))  # a camera's sharpening
    image = np.uint8(np.clip(image + rng.normal(0, rng.uniform(0, 2), image.shape), 0, 255))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 100))]
    return vdn.read_picture(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_UNCHANGED))


def trials_on_scenes(dataset: Path, step: int) -> Iterator[Trial]:
    rng, whole = np.random.default_rng(list(dataset.name.encode())), library_of(dataset)
    larger = [library_of(dataset, count) for count in (150, 1000) if dataset.name.startswith("wide") and step == 1]
    # In a smaller library, the parts left out are strangers that resemble the others.
    left_out = (rng.choice(list(whole.solids), len(whole.solids) * 3 // 4, replace=False).tolist() for _ in range(3))
    smaller = list(map(whole.remove, left_out))
    for shot in islice(shots(dataset), 0, None, step):
        yield from (Trial(library, shot, EXACT) for library in (whole, *larger))
        fewer = smaller[rng.integers(len(smaller))] if rng.random() < 0.3 else whole
        yield Trial(fewer, shot._replace(picture=worsened(shot.picture, rng)), WARPED)
        # Many users look for a single part. Without these, only the walls would show what so small a library finds.
        for name in sorted({placed.model for placed in shot.objects})[: 2 * (dataset.name in ONE_MODEL)]:
            alone = whole.remove(set(whole.solids) - {name})
            yield Trial(alone, shot._replace(picture=worsened(shot.picture, rng)), WARPED)


def trials_on_walls(dataset: Path, step: int) -> Iterator[Trial]:
    """Plain boxes are the parts that walls pass for most easily."""
    rng, parts = np.random.default_rng([113, *dataset.name.encode()]), library_of(dataset)
    for i in range(WALLS[dataset.name] // step):
        shot, sides = walls(rng), rng.choice([1, 1, 1.3, 1.7, 2.4], 3)
        shot = shot._replace(picture=worsened(shot.picture, rng)) if i % 2 else shot
        yield Trial(
            vdn.compile_library([polyhedra.box(*sides)]) if i % 3 and parts.frozen.needs_figures else parts, shot, EXACT
        )


def screen_examples(trial: Trial, poses: np.ndarray) -> Examples:
    """Some completed 3D matches, each on its own: is it near enough to the truth to refine?"""
    some = np.random.default_rng(0).permutation(poses[poses["completed"]])[:SAMPLED]
    near = which_objects(trial.library, some["solid"], some["pose"], trial.shot, ROUGH) >= 0
    return Examples(tally_measures(some["tally"]), near, np.arange(len(near)))


def score_examples(trial: Trial, run: Record) -> Examples:
    """The competitions, as the weights of the search settle them. A second answer for one object is wrong."""
    measured, right, contests, taken = [], [], [], set()
    for contest, (contenders, _) in enumerate(settle(run.search.judge, run.search.hypotheses, FLOOR)):
        objects = objects_found(trial.library, contenders, trial.shot, trial.tolerance)
        measured += [found.measured for found in contenders]
        right += [index >= 0 and index not in taken for index in objects]
        contests += [contest] * len(contenders)
        taken.add(objects[0])
    return Examples(np.array(measured), np.array(right, bool), np.array(contests, int))


def examples_in(
    source: Callable[[Path, int], Iterator[Trial]], dataset: Path, weights: Weights, step: int
) -> list[Examples]:
    """For each of the `Weights`."""
    runs = ((trial, Record(trial.library, trial.shot, weights)) for trial in source(dataset, step))
    examples = [(screen_examples(t, r.poses), screen_examples(t, r.alignments), score_examples(t, r)) for t, r in runs]
    return [joined(some) for some in zip(*examples, strict=True)]


def refitted(folder: Path, weights: Weights, step: int) -> Weights:
    pool = loky.ProcessPoolExecutor(env=ONE_THREAD)  # sums then come in one order, whatever the machine's cores
    sources = [*((trials_on_walls, name) for name in WALLS), *((trials_on_scenes, name) for name in reversed(SETS))]
    jobs = [pool.submit(examples_in, source, folder / name, weights, step) for source, name in sources]
    both = [joined(some) for some in zip(*(job.result() for job in jobs), strict=True)]
    fits = [pool.submit(fit, old.measures, data) for old, data in zip(weights, both, strict=True)]
    weights = Weights(*(job.result() for job in fits))
    pool.shutdown()
    for name, new, data in zip(Weights._fields, weights, both, strict=True):
        left = surprise(new.log_odds(data.measured), data)[0]
        print(
            f"{name}: {data.contest.max() + 1} competitions, {data.right.sum()} right, surprise {left:.0f}", flush=True
        )
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    args, weights = parser.parse_args(), RULE_OF_THUMB
    for name, recipe in SETS.items():
        if not (args.folder / name / "camera.json").exists():
            kind, *options = recipe.split()
            subprocess.run([sys.executable, "-m", "benchmarks.scenes", kind, args.folder / name, *options], check=True)
    for step in PASSES:
        weights = refitted(args.folder, weights, step)
    weights.save(args.output)


if __name__ == "__main__":
    main()
