"""Times beside those of an earlier release, in one run.

    python -m benchmarks.release FOLDER PYTHON [--photographs DATASET]

FOLDER is as for benchmarks.speed. PYTHON is an interpreter with that release installed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.dataset import picture_path, scenes
from benchmarks.tables import table

TIMINGS = Path(__file__).with_name("timings.py")


def measured(python: str, *arguments: Any, **environment: str) -> tuple[float, float, str]:
    """A process's seconds, the most gigabytes that it and its workers held, and its output."""
    start, most = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        command = [python, "-P", *map(str, arguments)]
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=os.environ | environment)
        while process.poll() is None:
            try:
                most = max(most, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
                process.wait(0.2)
            except psutil.TimeoutExpired, psutil.NoSuchProcess:
                continue
        if process.returncode:
            raise SystemExit(f"failed: {' '.join(command)}")
        output.seek(0)
        return time.perf_counter() - start, most / 1e9, output.read()


def rows(python: str, args: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, float]]:
    parts, wide, library = args.folder / "parts", args.folder / "wide", scratch / "library.vdn"

    def vdn(*arguments: Any, **environment: str) -> tuple[float, float, str]:
        return measured(python, "-m", "vdn", *arguments, **environment)

    def timing(job: str, *arguments: Any) -> Any:
        return json.loads(measured(python, TIMINGS, job, library, *arguments)[2])

    def on_pictures(dataset: Path) -> Iterator[tuple[str, float]]:
        vdn("compile", dataset / "models", "-o", library)
        yield f"Median ms on {dataset.name}, one thread", np.median(timing("pictures", dataset, 1))
        yield "The same, two threads", np.median(timing("pictures", dataset, 2))

    yield from on_pictures(parts)
    picture, match = picture_path(scenes(parts)[0], 0), ("match", library, "--camera", parts / "camera.json")
    yield "Seconds of `vdn match`, one picture", min(vdn(*match, picture)[0] for _ in range(5))
    one, two = (min(vdn(*match, *[picture.parent] * 8, "--threads", n)[0] for _ in range(2)) for n in (1, 2))
    yield "The same, 192 pictures on one core", one
    yield "The same, on two", two
    yield "The same, one picture with no kernel compiled", vdn(*match, picture, NUMBA_CACHE_DIR=f"{scratch}/cold")[0]
    if args.photographs:
        yield from on_pictures(args.photographs)
    seconds, gigabytes, _ = vdn("compile", wide / "models", "-o", library)
    yield "Seconds to compile the 1,000 models of wide", seconds
    yield "Gigabytes of memory for that", gigabytes
    yield "Megabytes on disk", library.stat().st_size / 1e6
    yield "Seconds to add one, beyond describing it", timing("add", next((parts / "models").glob("*.ply")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python")
    parser.add_argument("--photographs", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        both = zip(rows(sys.executable, args, Path(ours)), rows(args.python, args, Path(theirs)), strict=True)
        compared = [(name, a, b, a / b) for (name, a), (_, b) in both]
    table("Beside the release", ("", "vdn", "Release", "Ratio"), compared)


if __name__ == "__main__":
    main()
