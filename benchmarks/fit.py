"""Fit the score's weights on generated scenes, and write them into the package.

    python -m benchmarks.fit FOLDER

Scenes that FOLDER lacks are rendered into it first, which takes about half an hour. No photograph is used, and no
seed that the docs report on. Each picture is searched as it is and as a worse camera would give it. The search's own
competitions are then the examples: the weights maximise the probability of the right contender, or of none.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize

import polyhedra
import vdn
from benchmarks.flats import walls
from benchmarks.truth import Shot, library_of, searched, shots, which_object
from vdn.match.scene import pinhole_of
from vdn.verify import score
from vdn.verify.compete import Hypothesis, settle
from vdn.verify.complete import FOUND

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
}
HIDDEN, NETWORKS = 12, 4  # units in each network, and networks averaged
DECAYS = 30.0, 3.0, 4.0  # penalties on the hidden, output and direct weights, chosen by cross-validation
WALLS = 240  # pictures that hold no part
ONE_MODEL = "blocks_a", "printed_a", "printed_b", "trays_a"
SAMPLED = 80  # completed matches of each search
FLOOR = -9.0  # competitions down to these log odds are examples


class Run(NamedTuple):
    library: vdn.Library
    shot: Shot
    hypotheses: list[Hypothesis]
    tolerance: float
    completed: np.ndarray  # measures of some completed 3D matches
    near: np.ndarray  # whether each is near enough to the truth to refine


class Examples(NamedTuple):
    measured: np.ndarray  # a row for each contender
    right: np.ndarray
    contest: np.ndarray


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


def search(library: vdn.Library, shot: Shot, tolerance: float, rng: np.random.Generator) -> Run:
    run = searched(library, shot.picture, shot.camera)
    completed = rng.permutation(np.flatnonzero(run.solved.tally[:, FOUND] > 0))[:SAMPLED]
    near = [which_object(library, run.solved.solid[i], run.solved.pose[i], shot, 8) is not None for i in completed]
    merits = score.merit_measures(run.solved.tally[completed]), np.array(near, bool)
    return Run(library, shot._replace(picture=None), run.search.hypotheses, tolerance, *merits)


def runs_on(dataset: Path) -> Iterator[Run]:
    rng, whole = np.random.default_rng(list(dataset.name.encode())), library_of(dataset)
    larger = [library_of(dataset, count) for count in (150, 1000) if dataset.name.startswith("wide")]
    for shot in shots(dataset):
        yield from (search(library, shot, 5, rng) for library in (whole, *larger))
        # In a smaller library, the parts left out are strangers that resemble the others.
        left_out = rng.choice(list(whole.solids), len(whole.solids) * 3 // 4, replace=False).tolist()
        fewer = whole.remove(left_out) if rng.random() < 0.25 else whole
        yield search(fewer, shot._replace(picture=worsened(shot.picture, rng)), 9, rng)


def runs_with_one_model(dataset: Path) -> Iterator[Run]:
    """Many users look for a single part. Without these, only the walls would show what so small a library finds."""
    rng, whole = np.random.default_rng([1, *dataset.name.encode()]), library_of(dataset)
    for shot in shots(dataset):
        for name in sorted({placed.model for placed in shot.objects})[:2]:
            alone = whole.remove(set(whole.solids) - {name})
            yield search(alone, shot._replace(picture=worsened(shot.picture, rng)), 9, rng)


def runs_on_walls(parts: vdn.Library) -> Iterator[Run]:
    """Plain boxes are the parts that walls pass for most easily."""
    rng = np.random.default_rng(113)
    for i in range(WALLS):
        shot, sides = walls(rng), rng.choice([1, 1, 1.3, 1.7, 2.4], 3)
        shot = shot._replace(picture=worsened(shot.picture, rng)) if i % 2 else shot
        yield search(vdn.compile_library([polyhedra.box(*sides)]) if i % 3 else parts, shot, 5, rng)


def examples(runs: list[Run]) -> Examples:
    """The competitions as the current weights settle them."""
    rows = []
    for library, shot, hypotheses, tolerance, *_ in runs:
        for found in hypotheses:
            found.judge()
        camera, taken = pinhole_of(shot.camera.K), set()
        for verdict in settle(hypotheses, library.frozen.shapes, camera, FLOOR):
            contest, objects = (
                len(rows),
                [which_object(library, h.solid, h.pose, shot, tolerance) for h in verdict.contenders],
            )
            rows += [
                (h.measured, o is not None and o not in taken, contest)
                for h, o in zip(verdict.contenders, objects, strict=True)
            ]
            taken.add(objects[0])
    measured, right, contest = map(np.array, zip(*rows, strict=True))
    return Examples(measured, right, np.unique(contest, return_inverse=True)[1])


def surprise(log_odds: np.ndarray, data: Examples) -> tuple[float, np.ndarray]:
    """-ln P(the right answer), summed over the competitions, and its gradient."""
    odds = np.exp(np.minimum(log_odds, 60))
    total, right = 1 + np.bincount(data.contest, odds), np.bincount(data.contest, odds * data.right)
    right += np.bincount(data.contest, data.right) == 0
    return np.log(total / right).sum(), odds / total[data.contest] - odds * data.right / right[data.contest]


def fit(data: Examples) -> dict[str, np.ndarray]:
    mean, deviation = data.measured.mean(axis=0), data.measured.std(axis=0) + 1e-6
    x = np.c_[(data.measured - mean) / deviation, np.ones(len(data.right))]
    n = x.shape[1]

    def parts(w: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return w[: n * HIDDEN].reshape(n, HIDDEN), w[n * HIDDEN : -n], w[-n:]

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, output, direct = parts(w)
        active = np.tanh(x @ hidden)
        value, slope = surprise(active @ output + x @ direct, data)
        gradient = np.r_[(x.T @ (np.outer(slope, output) * (1 - active**2))).ravel(), slope @ active, slope @ x]
        decay = np.r_[np.full(n * HIDDEN, DECAYS[0]), np.full(HIDDEN, DECAYS[1]), np.full(n - 1, DECAYS[2]), 0]
        return value + decay @ w**2 / 2, gradient + decay * w

    starts = np.random.default_rng(0).normal(0, 0.1, (NETWORKS, (n + 1) * HIDDEN + n))
    fitted = [parts(minimize(loss, w, jac=True, method="L-BFGS-B", options={"maxiter": 250}).x) for w in starts]
    hiddens, outputs, directs = zip(*fitted, strict=True)
    hidden, direct = np.hstack(hiddens), np.mean(directs, axis=0)
    return {
        "hidden": hidden[:-1] / deviation[:, None],
        "bias": hidden[-1] - mean / deviation @ hidden[:-1],
        "output": np.concatenate(outputs) / NETWORKS,
        "direct": direct[:-1] / deviation,
        "offset": direct[-1] - mean / deviation @ direct[:-1],
    }


def refit(network: str, data: Examples) -> None:
    every = score.weights() | {network: fit(data)}
    rounded = {name: {part: value.round(5).tolist() for part, value in parts.items()} for name, parts in every.items()}
    score.WEIGHTS.write_text(json.dumps(rounded) + "\n")
    score.weights.cache_clear()
    left = surprise(score.log_odds(network, data.measured), data)[0]
    print(f"{network}: {data.contest.max() + 1} competitions, {data.right.sum()} right, surprise {left:.0f}")


def refit_both(runs: list[Run]) -> None:
    near = np.concatenate([run.near for run in runs])
    refit("merit", Examples(np.concatenate([run.completed for run in runs]), near, np.arange(len(near))))
    for _ in range(2):  # new weights change who meets whom
        refit("score", examples(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, recipe in SETS.items():
        if not (folder / name / "camera.json").exists():
            kind, *options = recipe.split()
            subprocess.run([sys.executable, "-m", "benchmarks.scenes", kind, folder / name, *options], check=True)
    runs = [run for name in SETS for run in runs_on(folder / name)]
    runs += [run for name in ONE_MODEL for run in runs_with_one_model(folder / name)]
    refit_both([*runs, *runs_on_walls(library_of(folder / "parts_a"))])


if __name__ == "__main__":
    main()
