"""L(O1 = O2), the likelihood that groups come from one object (sections 3.2 to 3.4 of the grouping paper)."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import kernel
from vdn.group.convex import Groups
from vdn.group.distance import distance_odds
from vdn.group.orientation import (
    chance_of_covering,
    chance_of_meeting,
    intersection_distances,
    is_type_1,
    projection,
)
from vdn.group.plane import norm


class _Curves(NamedTuple):
    """Groups, by their first and last sides and by how far they turn between those."""

    points: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    turns: np.ndarray


def likelihoods(groups: Groups, pairs: np.ndarray, directed: bool = False) -> np.ndarray:
    """L in [0, 1] for (m, 2) pairs of groups.

    Their distance is the shorter gap from one's end to the other's start; if `directed`, the gap from the first's end.

    >>> from vdn.group import group_picture, likelihoods
    >>> groups = group_picture(vdn.read_picture("belt.png"))
    >>> likelihoods(groups, [[0, 1], [0, 2]]).shape
    (2,)
    """
    return _best(groups, np.arange(len(groups), dtype=np.int32)[:, None], pairs, directed)


def affinities(groups: Groups, pairs: np.ndarray) -> np.ndarray:
    """For (m, 2) pairs of segments, the best L over the groups that hold them: 1 where one group holds both.

    >>> from vdn.group import Parameters, affinities, convex_groups
    >>> groups = convex_groups([(0, 0, 50, 0), (50, 0, 50, 50), (50, 50, 0, 50)], Parameters())
    >>> affinities(groups, [[0, 2]]).tolist()
    [1.0]
    """
    return _best(groups, groups.holders, pairs, False)


def triple_likelihoods(groups: Groups, triples: np.ndarray) -> np.ndarray:
    """For (m, 3) triples of groups, the best product of two links, in which no end of a group is used twice.

    >>> from vdn.group import group_picture, triple_likelihoods
    >>> groups = group_picture(vdn.read_picture("belt.png"))
    >>> (likelihood,) = triple_likelihoods(groups, [[0, 1, 2]])
    """
    links = {
        link: likelihoods(groups, np.reshape(triples, (-1, 3))[:, link], directed=True)
        for link in itertools.permutations(range(3), 2)
    }
    return np.max([links[a, b] * links[b, c] for a, b, c in itertools.permutations(range(3))], axis=0)


def _best(groups: Groups, choices: np.ndarray, pairs: np.ndarray, directed: bool) -> np.ndarray:
    """For each pair of rows of `choices`, the best L between a group of one and a group of the other."""
    pairs = np.ascontiguousarray(pairs, np.int32).reshape(-1, 2)
    if len(pairs) and not 0 <= pairs.min() <= pairs.max() < len(choices):
        raise IndexError(f"pairs must hold indices below {len(choices)}")
    p, result = groups.parameters, np.empty(len(pairs))
    sections = p.sections if p.use_orientation else (0, 0, 1)  # groups that are never adjacent may lie anyhow
    near = p.near if p.use_intersection else math.inf
    settings = tuple(map(float, (p.max_diameter, p.max_part, p.intersection_power, near, p.error, *sections)))
    curves = _Curves(groups.points, *groups.extremes(), groups.turns)
    _weigh(curves, choices, pairs, directed, distance_odds(p), settings, result)
    return result


@kernel
def _weigh(
    curves: _Curves,
    choices: np.ndarray,
    pairs: np.ndarray,
    directed: bool,
    by_distance: np.ndarray,
    settings: tuple[float, ...],
    result: np.ndarray,
) -> None:
    points, firsts, lasts, turns = curves
    max_diameter, max_part, power, near, error, same, adjacent, apart = settings
    bins, width = len(by_distance) - 1, choices.shape[1]
    for pair in range(len(pairs)):
        best = 0.0
        for i in range(width):
            for j in range(width):
                g, h = choices[pairs[pair, 0], i], choices[pairs[pair, 1], j]
                if g == h and g >= 0:
                    best = math.inf
                if g < 0 or h < 0 or best == math.inf:
                    continue
                a, b = projection(points, firsts[g], lasts[g]), projection(points, firsts[h], lasts[h])
                d = norm(a[1] - b[0]) if directed else min(norm(a[1] - b[0]), norm(b[1] - a[0]))
                odds = by_distance[int(min(d / max_diameter, 1.0) * bins)]

                # P(type | O1 = O2) / P(type | O1 != O2) has a term for each way in which two sections can lie:
                #   type 1: P(same) / P(type 1) + P(adjacent) / P(type 1 or 2) + P(not adjacent)
                #   type 2: the last two terms;  type 3: the last term
                a_1, a_2 = math.pi - min(max(turns[g], 0.0), math.pi), math.pi - min(max(turns[h], 0.0), math.pi)
                term = adjacent / chance_of_meeting(a_1, a_2)
                if is_type_1(a, b, error):
                    term += same / (chance_of_covering(a, turns[g], b, d) * chance_of_covering(b, turns[h], a, d))
                elif odds * (term * (power + 1) ** 2 + apart) <= best:
                    continue  # even the best type 2 would lose
                else:
                    int_1, int_2 = intersection_distances(a, b)
                    if int_1 == math.inf:
                        term = 0.0
                    elif d >= near:  # P(int | adjacent) / P(int | O1 != O2) = (n + 1) (1 - int / MaxP)^n, for each
                        closeness = max(1 - int_1 / max_part, 0.0) * max(1 - int_2 / max_part, 0.0)
                        term *= (power + 1) ** 2 * (closeness if power == 1 else closeness**power)
                best = max(best, odds * (term + apart))
        result[pair] = 1 - 1 / (1 + best)
