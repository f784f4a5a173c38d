"""Recall, precision, pose errors and calibration, with default settings and one library a data set.

    python -m benchmarks.accuracy DATASET... [--coarse] [--models N] [--plot FILE.png]

"Covered" is how often the covariance's 95% region holds the true pose. "Grey" is the recall on grey copies.
"""

import argparse
import dataclasses
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2
lazy import matplotlib.pyplot as plt

import vdn
from benchmarks.tables import table
from benchmarks.truth import judged, library_of, shots, tally

HEADER = "Set", "Objects", "Recall", "False", "Precision", "Grey", "Pixels", "Degrees", "% of range", "Covered"
BINS = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0001])


def covered(found: vdn.Detection, truth: vdn.Pose) -> bool:
    truth = dataclasses.replace(found, pose=truth).nearest(found.pose)
    error = np.r_[Rotation.from_matrix(truth.R @ found.pose.R.T).as_rotvec(), truth.t - found.pose.t]
    return error @ np.linalg.solve(found.covariance, error) < chi2.ppf(0.95, 6)


def measure(dataset: Path, library: vdn.Library, coarse: bool, outcomes: list[tuple[float, bool]]) -> list:
    """A row of the table. Each detection's score and whether it was right are added to `outcomes`."""
    pictures, least = list(shots(dataset)), vdn.Options.min_score
    every = [library.match(shot.picture, shot.camera, min_score=0).detections for shot in pictures]
    greys = [s.picture if s.picture.shape[2] == 1 else cv2.cvtColor(s.picture, cv2.COLOR_RGB2GRAY) for s in pictures]
    in_grey = [library.match(grey, shot.camera).detections for grey, shot in zip(greys, pictures, strict=True)]
    verdicts = [row for shot, some in zip(pictures, every, strict=True) for row in judged(dataset, shot, some, coarse)]
    outcomes += [(found.score, placed is not None) for found, placed, _ in verdicts]
    hits, false, targets = tally(dataset, pictures, [[d for d in some if d.score >= least] for some in every], coarse)
    if not hits:
        return [dataset.name, targets, 0 if targets else "", false, *[""] * 6]
    right = [(found, o, fit) for found, o, fit in verdicts if o and o.visible >= 0.5 and found.score >= least]
    pixels, _, degrees, share = np.median([fit for *_, fit in right], axis=0)
    inside = np.mean([covered(found, placed.pose) for found, placed, _ in right])
    rates = hits / targets, hits / (hits + false), tally(dataset, pictures, in_grey, coarse)[0] / targets
    recall, precision, grey = (f"{rate:.3f}" for rate in rates)
    return [dataset.name, targets, recall, false, precision, grey, pixels, degrees, 100 * share, inside]


def plot_calibration(outcomes: list[tuple[float, bool]], path: Path) -> None:
    scores, right = np.array(outcomes).T
    _, axes = plt.subplots(figsize=(4.6, 4.2), layout="constrained")
    axes.plot([0, 1], [0, 1], color="0.7", lw=1)
    for low, high in zip(BINS[:-1], BINS[1:], strict=True):
        if (inside := (scores >= low) & (scores < high)).any():
            n, share = inside.sum(), right[inside].mean()
            error = np.sqrt((share * n + 1) * ((1 - share) * n + 1) / (n + 2) ** 2 / (n + 3))  # of a beta posterior
            axes.errorbar(scores[inside].mean(), share, error, fmt="o", color="C0", ms=4, clip_on=False)
            offset = (-8, 5 - 16 * (high > 0.9 and high < 1))
            axes.annotate(n, (scores[inside].mean(), share), offset, textcoords="offset points", ha="right", size=8)
    axes.set(xlabel="Score", ylabel="Share that are right", title="Calibration, with the detections in each bin")
    axes.set(xlim=(0, 1.03), ylim=(0, 1.08))
    axes.title.set_fontsize(10)
    plt.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--models", type=int, default=20, help="use only the first so many")
    parser.add_argument("--coarse", action="store_true", help="for photographs, whose reference poses are rough")
    parser.add_argument("--plot", type=Path, help="draw the calibration of all the sets together")
    args = parser.parse_args()
    outcomes: list[tuple[float, bool]] = []
    table("Accuracy", HEADER, [measure(d, library_of(d, args.models), args.coarse, outcomes) for d in args.datasets])
    if args.plot:
        plot_calibration(outcomes, args.plot)


if __name__ == "__main__":
    main()
