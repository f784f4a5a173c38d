"""Each feature on a usual input and on one ten times as large: its time, and the most memory that its process held.

    python -m benchmarks.scaling CELL [--only FEATURE...]

CELL is a data set with three placed cameras and depth, whose pictures are enlarged for ten times the pixels.
"""

import argparse
import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import vdn
from benchmarks import solids
from benchmarks.release import measured
from benchmarks.tables import table
from benchmarks.truth import Shot, library_of, shots
from vdn.cli import main as command
from vdn.report import draw

Work = Callable[[], Any]
MODELS, FRAMES = 20, 100


def enlarged(shot: Shot, times: int) -> tuple[np.ndarray, vdn.Camera, np.ndarray]:
    """With so many times the pixels: the picture, its camera and its depth."""
    width, height = (round(side * times**0.5) for side in shot.camera.size)
    x, y = width / shot.camera.size[0], height / shot.camera.size[1]
    camera = vdn.Camera([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]] @ shot.camera.K, size=(width, height))
    depth = cv2.resize(cv2.imread(str(shot.depth), -1), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    picture = cv2.resize(shot.picture, (width, height), interpolation=cv2.INTER_CUBIC)
    return picture, camera.placed(shot.camera.place), depth


def features(cell: Path, scratch: Path, times: int) -> dict[str, Work]:
    library, views = vdn.load(scratch / "cell.vdn"), list(itertools.islice(shots(cell), 3))
    (picture, camera, depth), placed = enlarged(views[0], times), max(views[0].objects, key=lambda o: o.visible)
    frames = lambda: (np.roll(views[0].picture, i % 2, axis=1) for i in range(FRAMES * times))  # noqa: E731
    result, many = library.match(views[0].picture, views[0].camera), str(scratch / f"{times}.vdn")
    return {
        "Several views: 3, and 30": lambda: library.match_together(*zip(*[v[:2] for v in views * times], strict=True)),
        "A picture: 0.3, and 3 megapixels": lambda: library.match(picture, camera),
        "With depth and a table": lambda: library.match(picture, camera, depth=depth, depth_scale=1, table=True),
        "Refining": lambda: library.refine(picture, camera, placed.model, placed.pose),
        "Inspecting": lambda: library.verify(picture, camera, placed.model, placed.pose),
        "An overlay": lambda: draw.encode_png(draw.overlay(picture, camera, library.solids, result)),
        "Tracking: 100, and 1,000 frames": lambda: sum(1 for _ in vdn.track(library, frames(), views[0].camera)),
        "vdn info: 20, and 200 models": lambda: command(["info", many]),
        "vdn explore": lambda: command(["explore", many, "-o", str(scratch / "page.html")]),
        "The first vdn query": lambda: command(["query", many, "MATCH (o:Object) RETURN count(o)"]),
    }


def seconds_of(name: str, cell: Path, scratch: Path, times: int) -> float:
    """Python's calls are made once beforehand, to load their kernels. A command pays for that, as users do."""
    work = features(cell, scratch, times)[name]
    if "vdn" not in name and "Tracking" not in name:
        features(cell, scratch, 1)[name]()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cell", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="words that a feature's name holds")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        print(json.dumps(seconds_of(args.one[0], args.cell, Path(args.one[1]), int(args.one[2]))))
        return
    with tempfile.TemporaryDirectory() as folder:
        scratch, rng, rows = Path(folder), np.random.default_rng(0), []
        library_of(args.cell).save(scratch / "cell.vdn")
        for times in (1, 10):
            models = {f"part_{i}": solids.random_part(rng) for i in range(MODELS * times)}
            vdn.compile_library(models).save(scratch / f"{times}.vdn")
        settings = {"PYTHONPATH": str(Path(__file__).parents[1]), "VDN_CACHE": folder}
        for name in features(args.cell, scratch, 1):
            if any(word in name for word in args.only):
                job = sys.executable, "-m", "benchmarks.scaling", args.cell, "--one", name, scratch
                runs = [measured(*job, times, **settings) for times in (1, 10)]
                usual, large = (json.loads(said.splitlines()[-1]) for _, _, said in runs)
                rows.append((name, usual, large, large / usual, *(gigabytes for _, gigabytes, _ in runs)))
    table("Ten times the input", ("", "Seconds", "Ten times", "Ratio", "GB", "Ten times"), rows)


if __name__ == "__main__":
    main()
