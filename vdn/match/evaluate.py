"""Match evaluation (section 4.2): Bayes' rule over an extension and the five classes of mistake that it could be."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.match.extend import CONTACT, ENTRY, FIRST, NODE, PAIR, SECOND, SEGMENTS
from vdn.match.figure import Figure, measure, metric_evidence, parallel_evidence, reconstruct, turns_agree
from vdn.match.pool import Pool, enlist, mix, slot_of
from vdn.match.scene import Scene
from vdn.network.arrays import SHARED, Nodes
from vdn.network.structure import MAX_ELEMENTS

COMBINE_SHARED, COMBINE_MEETING = 0.92, 0.5  # that two correct matches in such contact are of one figure
HALF_WRONG = 0.3  # matches that touch tend to be both right or both wrong: a mixed pair is this much rarer
LEAST = 0.004  # a match that is less probable is not kept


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


@kernel
def evaluate(nodes: Nodes, scene: Scene, pool: Pool, figure: Figure, pairs: np.ndarray, made: np.ndarray) -> None:
    """Evaluate a batch of extensions, and add the probable new ones to the pool."""
    evidence, supports, keys, mistakes = (
        np.empty(len(made)),
        np.empty(len(made)),
        np.empty(len(made), np.int64),
        np.empty(4),
    )
    _evaluate(nodes, scene, pool, figure, pairs, made, evidence, supports, keys, mistakes)


@inner
def _evaluate(
    nodes: Nodes,
    scene: Scene,
    pool: Pool,
    figure: Figure,
    pairs: np.ndarray,
    made: np.ndarray,
    evidence: np.ndarray,
    supports: np.ndarray,
    keys: np.ndarray,
    mistakes: np.ndarray,
) -> None:
    high = 0
    while high < len(made):
        low, pair, priors = high, made[high, PAIR], 1e-12
        first, second = pairs[pair, FIRST], pairs[pair, SECOND]
        while high < len(made) and made[high, PAIR] == pair:
            node, segments = made[high, NODE], made[high, SEGMENTS:]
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
                added = evidence[high] - pool.evidence[first] - pool.evidence[second]
                supports[high] = nodes.prior[node] * math.exp(min(added, 20.0))
                priors += nodes.prior[node]
            high += 1
        for row in range(low, high):
            supports[row] /= priors
        combine = COMBINE_SHARED if pairs[pair, CONTACT] == SHARED else COMBINE_MEETING
        posteriors(pool.probability[first], pool.probability[second], combine, supports[low:high], mistakes)
        for row in range(low, high):
            if supports[row] < LEAST:
                continue
            match, slot = pool.counts[0], slot_of(pool.keys, keys[row])
            for parent in (first, second):
                pool.absorbed[parent] = max(pool.absorbed[parent], min(supports[row] / pool.probability[parent], 1.0))
            if pool.keys[slot] != 0:  # made before, perhaps from less likely parents
                pool.probability[pool.values[slot]] = max(pool.probability[pool.values[slot]], supports[row])
            elif match < len(pool.node):
                pool.keys[slot], pool.values[slot] = keys[row], match
                pool.node[match], pool.entry[match] = made[row, NODE], made[row, ENTRY]
                pool.parents[match, 0], pool.parents[match, 1] = first, second
                pool.evidence[match], pool.probability[match] = evidence[row], supports[row]
                for i in range(MAX_ELEMENTS):
                    pool.segments[match, i] = made[row, SEGMENTS + i]
                if nodes.size[made[row, NODE]] == 2:
                    enlist(pool, match, nodes.size[made[row, NODE]])
                pool.counts[0] += 1


@inner
def _evidence(nodes: Nodes, node: int, segments: np.ndarray, scene: Scene, figure: Figure) -> float:
    """The log likelihood ratio of all of a match's features, structural and metric."""
    fit = reconstruct(nodes, node, segments, scene, figure)
    if fit < -15:
        return -np.inf
    radius = measure(nodes, node, scene.camera, figure)
    return fit + parallel_evidence(nodes, node, figure, radius) + metric_evidence(nodes, node, figure)
