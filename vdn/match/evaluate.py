"""Match evaluation (section 4.2): Bayes' rule over an extension and the five classes of mistake that it could be."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner, lean
from vdn.match.extend import Extensions
from vdn.match.figure import Figure, measure, metric_evidence, parallel_evidence, reconstruct, turns_agree
from vdn.match.pool import Pool, enlist, mix, slot_of
from vdn.network.arrays import SHARED, Nodes
from vdn.network.structure import MAX_ELEMENTS
from vdn.picture.scene import Scene

COMBINE_SHARED, COMBINE_MEETING = 0.92, 0.5  # that two correct matches in such contact are of one figure
HALF_WRONG = 0.3  # matches that touch tend to be both right or both wrong: a mixed pair is this much rarer
LEAST = 0.004  # a match that is less probable is not kept
HOPELESS_FIT = -15.0  # log likelihood ratio of a figure's junctions, below which it is not measured
MOST_ADDED = 20.0  # log likelihood ratio that one extension may add


class Weighed(NamedTuple):
    """Working space, by row of a batch of extensions."""

    evidence: np.ndarray
    supports: np.ndarray
    keys: np.ndarray
    mistakes: np.ndarray  # (4,) of the present pair


@inner
def posteriors(first: float, second: float, combine: float, supports: np.ndarray, mistakes: np.ndarray) -> None:
    """Turn `supports` into the posterior of each extension of one pair, and fill `mistakes` with classes 2 to 5.

    `first` and `second` are the parents' probabilities. An extension's support is its share of the prior times the
    likelihood ratio of the features that it adds, which under classes 2 to 5 are assignment errors, as chance would
    give. Class 1, some other extension, is the sum of the other supports.
    """
    mistakes[0] = first * second * (1 - combine)  # both are correct, but they do not combine
    mistakes[1] = (1 - first) * second * HALF_WRONG
    mistakes[2] = first * (1 - second) * HALF_WRONG
    mistakes[3] = (1 - first) * (1 - second)
    total = mistakes[0] + mistakes[1] + mistakes[2] + mistakes[3]
    for i in range(len(supports)):
        supports[i] *= first * second * combine
        total += supports[i]
    for i in range(len(supports)):
        supports[i] /= total
    for i in range(4):
        mistakes[i] /= total


def evaluate(nodes: Nodes, scene: Scene, pool: Pool, figure: Figure, pairs: np.ndarray, made: Extensions) -> None:
    """Evaluate a batch of extensions, and add the probable new ones to the pool."""
    count = len(made.pair)
    weighed = Weighed(np.empty(count), np.empty(count), np.empty(count, np.int64), np.empty(4))
    _evaluate(nodes, scene, pool, figure, pairs, made, weighed)


@lean
def _evaluate(
    nodes: Nodes, scene: Scene, pool: Pool, figure: Figure, pairs: np.ndarray, made: Extensions, weighed: Weighed
) -> None:
    evidence, supports, keys, mistakes = weighed
    high = 0
    while high < len(made.pair):
        low, pair, priors = high, pairs[made.pair[high]], 1e-12
        while high < len(made.pair) and made.pair[high] == made.pair[low]:
            node, segments = made.node[high], made.segments[high]
            supports[high] = 0.0
            if turns_agree(nodes, node, segments, scene):
                keys[high] = mix(1, node)
                for i in range(nodes.size[node]):
                    keys[high] = mix(keys[high], segments[i])
                slot = slot_of(pool.keys, keys[high])
                known = pool.keys[slot] != 0
                evidence[high] = (
                    pool.evidence[pool.values[slot]] if known else _evidence(nodes, node, segments, scene, figure)
                )
                added = evidence[high] - pool.evidence[pair.first] - pool.evidence[pair.second]
                supports[high] = nodes.prior[node] * math.exp(min(added, MOST_ADDED))
                priors += nodes.prior[node]
            high += 1
        for row in range(low, high):
            supports[row] /= priors
        combine = COMBINE_SHARED if pair.contact == SHARED else COMBINE_MEETING
        posteriors(pool.probability[pair.first], pool.probability[pair.second], combine, supports[low:high], mistakes)
        for row in range(low, high):
            if supports[row] >= LEAST and _keep(pool, pair, made, weighed, row) and nodes.size[made.node[row]] == 2:
                enlist(pool, pool.size[0] - 1)


@inlined
def _keep(pool: Pool, pair: Any, made: Extensions, weighed: Weighed, row: int) -> bool:
    """Put an extension in the pool. Returns whether it is new there."""
    match, slot, probability = pool.size[0], slot_of(pool.keys, weighed.keys[row]), weighed.supports[row]
    for parent in (pair.first, pair.second):
        pool.absorbed[parent] = max(pool.absorbed[parent], min(probability / pool.probability[parent], 1.0))
    if pool.keys[slot] != 0:  # made before, perhaps from less likely parents
        pool.probability[pool.values[slot]] = max(pool.probability[pool.values[slot]], probability)
        return False
    if match == len(pool.node):
        return False
    pool.keys[slot], pool.values[slot] = weighed.keys[row], match
    pool.node[match], pool.entry[match] = made.node[row], made.entry[row]
    pool.parents[match, 0], pool.parents[match, 1] = pair.first, pair.second
    pool.evidence[match], pool.probability[match] = weighed.evidence[row], probability
    for i in range(MAX_ELEMENTS):
        pool.segments[match, i] = made.segments[row, i]
    pool.size[0] += 1
    return True


@inlined
def _evidence(nodes: Nodes, node: int, segments: np.ndarray, scene: Scene, figure: Figure) -> float:
    """The log likelihood ratio of all of a match's features, structural and metric."""
    fit = reconstruct(nodes, node, segments, scene, figure)
    if fit < HOPELESS_FIT:
        return -np.inf
    radius = measure(nodes, node, scene.camera, figure)
    return fit + parallel_evidence(nodes, node, figure, radius, scene.noise) + metric_evidence(nodes, node, figure)
