"""For each object that the search misses, the stage that lost it; and the recall that the score alone would allow.

    python -m benchmarks.misses DATASET... [--models N] [--coarse]
"""

import argparse
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

import vdn
from benchmarks.groper import table
from benchmarks.truth import Placed, Shot, kernel_pose, library_of, pose_error, shots, which_object
from vdn.match.matcher import Matcher
from vdn.search import control
from vdn.search.find import prepared
from vdn.verify.compete import Verdict, settle

STAGES = ("segments", "primitive matches", "extension", "specialization", "pose", "refinement", "score", "competition")


def lines_of_segments(library: vdn.Library, matcher: Matcher, placed: Placed, camera: vdn.Camera) -> np.ndarray:
    """For each segment, the line of the object that it lies along, or -1; then one more -1, for a missing segment."""
    solid, scene = library.solids[placed.model], matcher.scene
    ends = camera.project(placed.pose.apply(solid.corners[solid.lines])) @ (1, 1j)
    length = abs(ends[:, 1] - ends[:, 0])
    tails = (scene.tails @ (1, 1j)).reshape(-1, 2, 1)
    local = (tails - ends[:, 0]) * length / (ends[:, 1] - ends[:, 0])  # along each line, and across it
    overlap = np.minimum(local.real.max(axis=1), length) - np.maximum(local.real.min(axis=1), 0)
    stray = np.where(overlap > 0.6 * scene.length[:, None], abs(local.imag).max(axis=1), np.inf)
    return np.r_[np.where(stray.min(axis=1) < 2, stray.argmin(axis=1), -1), -1]


def stage(library: vdn.Library, search: control.Search, posed: list, shot: Shot, index: int, tolerance: float) -> str:
    placed, matcher, names = shot.objects[index], search.matchers[-1], library.frozen.labels["objects"]
    solid, occurrences, pool = library.solids[placed.model], library.frozen.occurrences, matcher.pool
    if right := [h for h in search.hypotheses if which_object(library, h, shot, tolerance) == index]:
        return "competition" if max(h.log_odds for h in right) > 0 else "score"
    lines = lines_of_segments(library, matcher, placed, shot.camera)
    held = pool.segments[: pool.count[0]]
    on_object = ((lines[held >> 1] >= 0) | (held < 0)).all(axis=1)
    sizes, solved = library.frozen.nodes.size[pool.node[: pool.count[0]]], False
    for candidates, poses, merits in posed:
        own = library.frozen.nodes.object[occurrences.node[candidates[:, 1]]] == names.index(placed.model)
        solved |= (own & on_object[candidates[:, 0]]).any()
        if any(pose_error(solid, pose, placed.pose, shot.camera) < 2 * tolerance for pose in poses[own & (merits > -np.inf)]):
            return "refinement"
    if len(set(lines[lines >= 0])) < 4:
        return "segments"
    if (on_object & (sizes == 2)).sum() < 2:
        return "primitive matches"
    return "pose" if solved else "specialization" if (on_object & (sizes >= 3)).any() else "extension"


def found_in(library: vdn.Library, verdicts: list[Verdict], shot: Shot, tolerance: float) -> set[int | None]:
    return {which_object(library, v.contenders[0], shot, tolerance) for v in verdicts if v.probabilities[0] >= 0.5}


def breakdown(dataset: Path, library: vdn.Library, tolerance: float = 5.0) -> Counter[str]:
    counts: Counter[str] = Counter()
    hypothesise, names = control.hypothesise, library.frozen.labels["objects"]
    for shot in shots(dataset):
        posed: list = []

        def recorded(*arguments, posed=posed):
            poses, merits, solved = hypothesise(*arguments)
            posed.append((arguments[-1], poses, merits))
            return poses, merits, solved

        search, levels = prepared(library.frozen, shot.picture, shot.camera, vdn.Options(threads=1))
        with mock.patch.object(control, "hypothesise", recorded):
            found = found_in(library, search.run(levels), shot, tolerance)
        offered = [
            levels[-1].examine(library.frozen, names.index(o.model), kernel_pose(library.solids[o.model], o.pose))[0]
            for o in shot.objects
        ]
        ceiling = found_in(library, settle(search.hypotheses + offered, library.frozen.shapes, levels[-1].camera), shot, tolerance)
        for index, placed in enumerate(shot.objects):
            if placed.visible >= 0.5:
                last = [batch for batch in posed if batch[0][:, 0].max(initial=0) < search.matchers[-1].pool.count[0]]
                counts["found" if index in found else stage(library, search, last, shot, index, tolerance)] += 1
                counts.update(objects=1, ceiling=int(index in ceiling))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--models", type=int, default=20)
    parser.add_argument("--coarse", action="store_true", help="for photographs, whose reference poses are rough")
    args = parser.parse_args()
    columns = ("objects", "found", "ceiling", *STAGES)
    counts = [breakdown(d, library_of(d, args.models), 15 if args.coarse else 5) for d in args.datasets]
    rows = [(d.name, *(count[column] for column in columns)) for d, count in zip(args.datasets, counts, strict=True)]
    table("Misses by stage; the ceiling is what is found when the true poses are offered too", ("set", *columns), rows)


if __name__ == "__main__":
    main()
