"""One timing, as JSON. Any release's interpreter can run this file, since it uses only what 0.1.0 documents.

python -P benchmarks/timings.py pictures LIBRARY DATASET THREADS
python -P benchmarks/timings.py add LIBRARY MODEL
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import vdn


def pictures(library: vdn.Library, dataset: str, threads: str) -> list[float]:
    """Milliseconds for each picture: the quicker of two searches."""
    given = []
    for scene in sorted(Path(dataset).glob("test/*")):
        for image, entry in json.loads((scene / "scene_camera.json").read_text()).items():
            picture = vdn.read_picture(next(scene.glob(f"rgb/{int(image):06d}.*")))
            given.append((picture, vdn.Camera(np.reshape(entry["cam_K"], (3, 3)))))
    runs = [[library.match(*shot, threads=int(threads)).seconds for shot in given] for _ in range(2)]
    return (1000 * np.min(runs, axis=0)).tolist()


def add(library: vdn.Library, model: str) -> float:
    """Seconds beyond describing the model."""
    seconds = []
    for work in (vdn.compile_library, vdn.compile_library, library.add):
        start = time.perf_counter()
        work({"new": model})
        seconds.append(time.perf_counter() - start)
    return seconds[2] - seconds[1]


if __name__ == "__main__":
    job, file, *rest = sys.argv[1:]
    print(json.dumps({"pictures": pictures, "add": add}[job](vdn.load(file), *rest)))
