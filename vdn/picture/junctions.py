"""Where the ends of segments may meet, and the corners among those (section 5 of the network paper)."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, lean
from vdn.picture.grid import near_pairs
from vdn.picture.joins import reaches
from vdn.picture.noise import Noise
from vdn.picture.scene import Scene

WIDEST_GAP = 0.6, 9.0, 50.0  # of a segment's length, and its least and most in pixels
GAP, OVERSHOOT = 0.125, 0.035  # at a primitive corner: of a segment's length, beyond what any corner blurs
LONGEST_OVERSHOOT = 0.6  # of its length: past this, the junction is nearer to a segment's other end
SHALLOWEST = np.sin(np.radians(8))  # two segments that are nearer to parallel make no junction
LEAST_JUNCTION = -7.0  # log likelihood ratio, with the segments' own log probabilities

# The density of the gap at a true junction, over that of chance: its log at the peak, and at the start of each tail.
PEAK, FADING, RUNNING_ON = 1.6, -1.1, -2.0
FADE_LENGTH, RUN_LENGTH = 0.35, 0.2  # of the segment: the scales of those tails


class Junctions(NamedTuple):
    """Pairs of directed segments whose tails may meet. Each is listed under both, the best fit first."""

    pairs: np.ndarray  # (m, 2) each pair once
    start: np.ndarray  # (2n + 1,) each directed segment's run in the rest
    pair: np.ndarray  # (2m,) the row of `pairs`
    other: np.ndarray  # the pair's other directed segment
    tight: np.ndarray  # whether they make a primitive corner
    fit: np.ndarray  # the likelihood ratio of that junction


def junctions_of(scene: Scene) -> Junctions:
    length, probability, noise = scene.length, scene.probability, scene.noise
    pairs = np.column_stack(near_pairs(scene.tails, reaches(length, probability, WIDEST_GAP), scene.shape))
    gaps, evidence = np.empty(pairs.shape), np.empty(len(pairs))
    _cross(scene, pairs, gaps, evidence)
    plausible = evidence + np.log(probability[pairs[:, 0] >> 1] * probability[pairs[:, 1] >> 1]) > LEAST_JUNCTION
    pairs, gaps, evidence = pairs[plausible], gaps[plausible], evidence[plausible]
    lengths = length[pairs >> 1]
    tight = (gaps < 3 * noise.shortfall + GAP * lengths) & (gaps > -noise.resolved - OVERSHOOT * lengths)

    own = pairs.T.ravel()
    order = np.lexsort((np.tile(-evidence, 2), own))
    start, pair = np.searchsorted(own[order], np.arange(len(scene.tails) + 1)), order % max(len(pairs), 1)
    found = Junctions(pairs, start, pair, pairs.T[::-1].ravel()[order], tight.all(axis=1)[pair], np.exp(evidence)[pair])
    _drop_redundant(scene, found)
    return found


@inlined
def end_evidence(gap: float, length: float, noise: Noise) -> float:
    """ln p(gap | the segment's edge ends at the junction) / p(gap | it does not). An overshoot is a negative gap.

    The detection error is narrow, about what a corner blurs. It has a long tail for edges that fade or are hidden
    before their end, and a thin one for edges that run on into a shadow or the background.
    """
    if gap > 0:
        tail = FADING - gap / (FADE_LENGTH * length + 2 * noise.shortfall)
    else:
        tail = RUNNING_ON + gap / (RUN_LENGTH * length + noise.resolved)
    return max(PEAK - abs(gap / noise.shortfall - 1), tail)


@lean
def _cross(scene: Scene, pairs: np.ndarray, gaps: np.ndarray, evidence: np.ndarray) -> None:
    """For each pair of directed segments: the gap from each tail back to where their lines cross, and the evidence."""
    tails, directions = scene.tails, scene.directions
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        ux, uy, vx, vy = directions[a, 0], directions[a, 1], directions[b, 0], directions[b, 1]
        dx, dy, sine = tails[a, 0] - tails[b, 0], tails[a, 1] - tails[b, 1], ux * vy - uy * vx
        gaps[i, 0], gaps[i, 1] = (dx * vy - dy * vx) / sine, (dx * uy - dy * ux) / sine
        evidence[i] = 0.0 if abs(sine) > SHALLOWEST else -np.inf
        for end in range(2):
            gap, length = gaps[i, end], scene.length[pairs[i, end] >> 1]
            evidence[i] += end_evidence(gap, length, scene.noise) if gap > -LONGEST_OVERSHOOT * length else -np.inf


@lean
def _drop_redundant(scene: Scene, junctions: Junctions) -> None:
    """Of the corners that a segment makes with parallel neighbours, keep the best: they show one edge twice."""
    start, directions, joined = junctions.start, scene.directions, scene.joined
    for a in range(len(start) - 1):
        for k in range(start[a], start[a + 1]):
            for better in range(start[a], k):
                b, c = junctions.other[k], junctions.other[better]
                sine = directions[b, 0] * directions[c, 1] - directions[b, 1] * directions[c, 0]
                cosine = directions[b, 0] * directions[c, 0] + directions[b, 1] * directions[c, 1]
                alike = abs(sine) < SHALLOWEST and cosine > 0 and not joined[b >> 1] and not joined[c >> 1]
                if alike and junctions.tight[better]:
                    junctions.tight[k] = False
