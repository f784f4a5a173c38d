"""Time editing, querying and drawing a large library, against compiling it.

python -m benchmarks.network MODELS [--keep LIB.vdn]
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import vdn
from vdn.explore import write_graphml, write_page
from vdn.query import summary

NEIGHBOURS = "MATCH (:Node {id: $id})-[r]-(m:Node) RETURN m.id, m.name, r.kind"


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return job(), time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder of models")
    parser.add_argument("--keep", metavar="LIB.vdn", help="save the compiled library")
    args = parser.parse_args()
    *most, last = sorted(path for path in args.models.iterdir() if path.suffix in (".ply", ".stl"))
    summary(vdn.compile_library({"one": last, "two": last}))  # loads the kernels

    smaller, compiling = timed(lambda: vdn.compile_library(most))
    print(f"{f'compile {len(most)} models':28}{compiling:8.1f} s", flush=True)

    def report(what: str, job: Callable[[], Any]) -> Any:
        result, seconds = timed(job)
        print(f"{what:28}{seconds:8.1f} s {seconds / compiling:8.1%} of compiling", flush=True)
        return result

    library = report("add one", lambda: smaller.add(last))
    report("remove one", lambda: library.remove(last.stem))
    if args.keep:
        library.save(args.keep)
    report("info", lambda: summary(library))
    with tempfile.TemporaryDirectory() as folder:
        for name, write in (("network.html", write_page), ("network.graphml", write_graphml)):
            path = Path(folder, name)
            report(name, lambda: write(vdn.Library(library.frozen), path))  # noqa: B023
            print(f"{'':28}{path.stat().st_size / 1e6:8.1f} MB")
        os.environ["VDN_CACHE"] = folder
        report("first query ever", lambda: vdn.Library(library.frozen).query("RETURN 1"))
        report("first query of a process", lambda: library.query("RETURN 1"))
        structural = library.frozen.labels["ids"][: len(library.frozen.nodes.size)]
        times = [1000 * timed(lambda: library.query(NEIGHBOURS, {"id": node}))[1] for node in structural]  # noqa: B023
        print(f"a node's neighbours: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")


if __name__ == "__main__":
    main()
