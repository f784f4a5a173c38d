"""Make the score's weights from nothing, on generated scenes, and write them into the package.

    python -m benchmarks.fit FOLDER [-o WEIGHTS.json]

FOLDER keeps the scenes and their libraries; what it lacks is made first. Everything is seeded; no photograph is used,
and no seed that the docs report on. Each picture is searched as it is and as a worse camera would give it. The
search's own competitions are then the examples, so the weights are fitted in passes: the first searches with a rule
of thumb, and each later one with the weights of the last. The weights in the package are never read.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import loky
import numpy as np

import polyhedra
import vdn
from benchmarks.belonging import element_examples
from benchmarks.descent import Examples, fit_score, fit_screen, joined, shown_together
from benchmarks.faults import worsened
from benchmarks.flats import walls
from benchmarks.truth import Record, Shot, Tolerance, library_of, objects_found, shots, which_objects
from benchmarks.writing import SCENE
from vdn.score.compete import settle
from vdn.score.layers import Perceptron, Reader
from vdn.score.weights import MEASURES, SHIPPED, UNITS, Weights, tally_measures

TRACED = {  # folder: arguments of benchmarks.scenes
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
AWKWARD = {  # kind of benchmarks.awkward: sets, and pictures in each
    "boxes": (8, 150),
    "parts": (4, 120),
    "relatives": (5, 120),
    "designs": (6, 60),
    "hardware": (3, 60),
    "stock": (2, 60),
    "grilles": (2, 40),
    "groceries": (4, 130),
    "studio": (6, 130),
}
SETS = {name: f"scenes {recipe}" for name, recipe in TRACED.items()} | {
    f"awkward_{kind}_{i}": f"awkward {kind} --seed {1000 + 100 * number + i} --images {images}"
    for number, (kind, (sets, images)) in enumerate(AWKWARD.items())
    for i in range(sets)
}
# Pictures of no part, for these libraries.
WALLS = {"parts_a": 240, "awkward_boxes_0": 120, "grilles_a": 60, "designs_a": 40, "hardware_a": 40, "stock_a": 30}
KEPT = (1, 0), (1, 0.3), (0.5, 0.5)  # shares of a picture's models, and of the others, that a smaller library keeps
GROUNDED = 0.75  # of the searches infer the ground, from any poses; the rest never, so the score holds without it too
SURE = 4.0  # log odds at which a search leaves a part: later than usual, so that it meets more rivals
SCREENED, ELEMENT_UNITS = 40, 32  # pictures of each set that the screen of elements is fitted on, and its size
SAMPLED = 60  # completed matches of each search
FLOOR, CONTENDERS = -6.0, 10  # competitions down to these log odds are examples, with so many of their best poses
PASSES = 24, 7, 3, 1  # each takes every so many-th picture
TRUE, UNTRUE, ROUGH = Tolerance(5, 0.025), Tolerance(5, 0.055), Tolerance(8, 0.06)  # the last, before refinement
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Trial(NamedTuple):
    library: vdn.Library
    shot: Shot
    tolerance: Tolerance


class Gathered(NamedTuple):
    completed: Examples
    aligned: Examples
    contests: list[Examples]


def rule_of_thumb() -> Weights:
    def linear(name: str, offset: float, **direct: float) -> Perceptron:
        weights = np.array([direct.get(measure, 0) for measure in MEASURES[name]], np.float32)
        return Perceptron(
            MEASURES[name], 0 * weights[:, None], weights[:1] * 0, weights[:1] * 0, weights, np.array(offset)
        )

    shapes = (len(MEASURES["reader"]), UNITS), UNITS, (UNITS + 1, UNITS), UNITS
    return Weights(
        linear("elements", 0, log_odds=1),
        linear("completed", -6, found_share=10),
        linear("aligned", -21, log_found=12, log_exact=12, log_own=-5, log_length=2),
        Reader(MEASURES["reader"], *(np.zeros(shape, np.float32) for shape in shapes)),
        linear("score", -30, overall=36, log_length=0.7),
    )


def kept_library(dataset: Path, count: int = 20) -> vdn.Library:
    if not (path := dataset / f"first_{count}.vdn").exists():
        library_of(dataset, count).save(path)
    return vdn.load(path)


def narrowed(whole: vdn.Library, shot: Shot, rng: np.random.Generator, shares: Sequence = KEPT) -> vdn.Library:
    """Many users look for one part, or a few. The parts that are left out are strangers that resemble the others."""
    shown, (of_shown, of_others) = {placed.model for placed in shot.objects}, rng.choice(shares)
    kept = [name for name in whole.solids if rng.random() < (of_shown if name in shown else of_others)]
    return whole.remove(set(whole.solids) - set(kept or [rng.choice(list(whole.solids))]))


def mistaken(whole: vdn.Library, shot: Shot, rng: np.random.Generator) -> vdn.Library:
    """The wrong parts were delivered: the library lacks them, and has those next to them, which are their relatives."""
    names, shown = list(whole.solids), {placed.model for placed in shot.objects}
    near = {other for i, name in enumerate(names) if name in shown for other in names[max(i - 2, 0) : i + 3]}
    return whole.remove(set(names) - ((near if rng.random() < 0.4 else set(names)) - shown or {rng.choice(names)}))


def trials_on_scenes(dataset: Path, step: int) -> Iterator[Trial]:
    rng, whole = np.random.default_rng([step, *dataset.name.encode()]), kept_library(dataset)
    larger = [kept_library(dataset, count) for count in (150, 1000) if dataset.name.startswith("wide") and step == 1]
    tolerance, fewer = UNTRUE if dataset.name.startswith("awkward") else TRUE, whole
    for i, shot in enumerate(islice(shots(dataset), step // 2, None, step)):
        slow = len(whole.frozen.index.node) > 0  # to narrow, and to search
        fewer = fewer if slow and i % 8 else narrowed(whole, shot, rng)
        first, second = rng.permutation([0, 1])
        yield from (Trial(library, shot, tolerance) for library in ((whole, fewer)[first], *larger))
        if not slow and tolerance is TRUE:  # few, quick, and the most like photographs
            yield from (Trial(narrowed(whole, shot, rng, [(0.5, 0.5)]), shot, tolerance) for _ in range(2))
        if "studio" in dataset.name:
            yield Trial(narrowed(whole, shot, rng, [(1, 0)]), shot, tolerance)
        if ("studio" in dataset.name or "relatives" in dataset.name) and i % 3 == 0:
            yield Trial(mistaken(whole, shot, rng), shot, tolerance)
        if not slow or i % 2:
            yield Trial((whole, fewer)[second], shot._replace(picture=worsened(shot.picture, rng)), tolerance)


def trials_on_walls(dataset: Path, step: int) -> Iterator[Trial]:
    """Plain boxes are the parts that walls pass for most easily."""
    rng, parts = np.random.default_rng([113, step, *dataset.name.encode()]), kept_library(dataset)
    for i in range(WALLS[dataset.name] // step):
        shot, sides = walls(rng), rng.choice([1, 1, 1.3, 1.7, 2.4], 3)
        shot = shot._replace(picture=worsened(shot.picture, rng)) if i % 2 else shot
        boxed = i % 3 and dataset.name.startswith("parts")
        yield Trial(vdn.compile_library([polyhedra.box(*sides)]) if boxed else parts, shot, TRUE)


def screen_examples(trial: Trial, poses: np.ndarray) -> Examples:
    """Some completed 3D matches, each on its own: is it near enough to the truth to refine?"""
    some = np.random.default_rng(0).permutation(poses[poses["completed"]])[:SAMPLED]
    near = which_objects(trial.library, some["solid"], some["pose"], trial.shot, ROUGH) >= 0
    return Examples(tally_measures(some["tally"]), near, np.arange(len(near)))


def contests_of(trial: Trial, run: Record) -> Iterator[Examples]:
    """The competitions, as the weights of the search settle them. A second answer for one object is wrong."""
    taken = {-1}
    for contenders, _ in settle(run.search.referee, run.search.hypotheses, FLOOR):
        objects = objects_found(trial.library, contenders, trial.shot, trial.tolerance)
        kept = [
            (h, i not in taken)
            for rank, (h, i) in enumerate(zip(contenders, objects, strict=True))
            if rank < CONTENDERS or i not in taken
        ]
        shown = shown_together([found.shown for found, _ in kept])
        measured, right = np.float32([found.measured for found, _ in kept]), np.array([right for _, right in kept])
        yield Examples(measured, right, np.zeros(len(kept), int), shown._replace(readings=np.float16(shown.readings)))
        taken.add(objects[0])


def gathered_in(source: Callable[[Path, int], Iterator[Trial]], dataset: Path, weights: Weights, step: int) -> Gathered:
    rng = np.random.default_rng(step)
    runs = (
        (t, Record(t.library, t.shot, weights, ground_needs=-np.inf if rng.random() < GROUNDED else np.inf, sure=SURE))
        for t in source(dataset, step)
    )
    return together(
        [
            Gathered(screen_examples(t, r.poses), screen_examples(t, r.alignments), list(contests_of(t, r)))
            for t, r in runs
        ]
    )


def together(some: Sequence[Gathered]) -> Gathered:
    completed, aligned, contests = zip(*some, strict=True)
    return Gathered(joined(completed), joined(aligned), [contest for own in contests for contest in own])


def gathered(pool: Executor, folder: Path, weights: Weights, step: int) -> Gathered:
    sources = [*((trials_on_scenes, name) for name in reversed(SETS)), *((trials_on_walls, name) for name in WALLS)]
    jobs = [pool.submit(gathered_in, source, folder / name, weights, step) for source, name in sources]
    return together([job.result() for job in jobs])


def elements_in(dataset: Path) -> Examples:
    rng, library = np.random.default_rng(0), kept_library(dataset)
    some = enumerate(islice(shots(dataset), SCREENED))
    pictures = (shot._replace(picture=worsened(shot.picture, rng)) if i % 3 == 2 else shot for i, shot in some)
    return joined([element_examples(library, shot) for shot in pictures])


def fitted_to_elements(pool: Executor, folder: Path) -> Perceptron:
    """This screen needs no search: the true poses label its examples."""
    examples = pool.map(elements_in, [folder / name for name in SETS if "empty" not in name])
    return pool.submit(fit_screen, MEASURES["elements"], joined(list(examples)), ELEMENT_UNITS).result()


def fitted(pool: Executor, elements: Perceptron, data: Gathered) -> Weights:
    score = pool.submit(fit_score, data.contests)
    screens = [pool.submit(fit_screen, MEASURES[name], getattr(data, name)) for name in ("completed", "aligned")]
    return Weights(elements, *(job.result() for job in screens), *score.result())


def passes(pool: Executor, folder: Path) -> Iterator[tuple[Weights, Gathered]]:
    """The weights after each pass, and their examples: those of that pass, and of the one before it."""
    weights, recent = rule_of_thumb()._replace(elements=fitted_to_elements(pool, folder)), list[Gathered]()
    for step in PASSES:
        recent = [*recent[-1:], gathered(pool, folder, weights, step)]
        weights = fitted(pool, weights.elements, data := together(recent))
        yield weights, data


def prepare(folder: Path, name: str) -> None:
    if not (folder / name / SCENE / "scene_gt.json").exists():
        generator, kind, *options = SETS[name].split()
        subprocess.run([sys.executable, "-m", f"benchmarks.{generator}", kind, folder / name, *options], check=True)
    kept_library(folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    args = parser.parse_args()
    with loky.ProcessPoolExecutor(env=ONE_THREAD) as pool:  # sums then come in one order, whatever the cores
        list(pool.map(prepare, [args.folder] * len(SETS), SETS))
        for weights, data in passes(pool, args.folder):
            print(f"{len(data.contests)} competitions, {sum(c.right.any() for c in data.contests)} with a right pose")
            last = weights
    last.save(args.output)


if __name__ == "__main__":
    main()
