"""The partners of a match (section 4.3): the matches that touch it, ranked by grouping."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, kernel
from vdn.group import Parameters, affinities, convex_groups
from vdn.match.extend import PAIR, first_entry
from vdn.match.pool import EXTEND, Pool, enlist, mix, open_share, slot_of
from vdn.network.arrays import MEETING, SHARED, Nodes, Table, table_key
from vdn.picture.junctions import Junctions
from vdn.picture.scene import Scene

LEAST_PAIR = 0.0007  # product of the probabilities of a pair that is worth trying
GOOD_FIT = 2.0  # likelihood ratio of a junction across a gap: a worse one needs likelier partners
PARTNERS = 4  # for each selection; a re-selection gets the next ones
CONNECTED, CONTINUOUS, NEAR = 4.0, 2.0, 0.0  # the tiers of partners. Grouping adds from 0 to 1.
USUAL_SHAPE, LARGE = (480, 640), 800  # a picture longer than this shows more parts, not larger ones


class Ranking(NamedTuple):
    """What ranks partners, and working space for that."""

    affinity: np.ndarray  # by row of the junctions' `pairs`: how likely they are of one object, from 0 to 1
    joined: np.ndarray  # the scene's
    nearest: np.ndarray  # by segment: its best affinity to one of the present match's
    ranks: np.ndarray  # (PARTNERS,) of that match's best partners so far
    keys: np.ndarray


def ranking_of(scene: Scene, junctions: Junctions, grouping: str) -> Ranking:
    pairs = junctions.pairs
    if grouping == "groper":
        parameters = Parameters.for_picture(scene.shape if max(scene.shape) < LARGE else USUAL_SHAPE)
        affinity = affinities(convex_groups(scene.tails, parameters), pairs >> 1)
    elif grouping == "proximity":
        affinity = 1 / (1 + np.hypot(*(scene.tails[pairs[:, 0]] - scene.tails[pairs[:, 1]]).T))
    else:
        affinity = np.random.default_rng(0).random(len(pairs))
    nearest = np.zeros(len(scene.length))
    return Ranking(affinity, scene.joined, nearest, np.empty(PARTNERS), np.empty(PARTNERS, np.int64))


@kernel
def partners(
    nodes: Nodes, table: Table, junctions: Junctions, pool: Pool, ranking: Ranking, selected: np.ndarray
) -> np.ndarray:
    """`PAIR`s of each selected match with the best partners that it has not been tried with."""
    pairs, count = np.empty(PARTNERS * len(selected), PAIR), 0
    for match in selected:
        if pool.tries[EXTEND, match] == 1 and nodes.size[pool.node[match]] > 2:  # smaller ones always are partners
            enlist(pool, match)
        _spread_affinity(junctions, pool.segments[match], ranking, 1.0)
        found = _best_partners(nodes, table, junctions, pool, ranking, match, pairs[count : count + PARTNERS])
        _spread_affinity(junctions, pool.segments[match], ranking, 0.0)
        for at in range(found):
            if pool.tried[0] < len(pool.keys) // 2:  # past that a pair may be tried twice, which only wastes time
                pool.keys[slot_of(pool.keys, ranking.keys[at])] = ranking.keys[at]
            pool.tried[0] += 1
        count += found
    return pairs[:count]


@inlined
def _best_partners(
    nodes: Nodes, table: Table, junctions: Junctions, pool: Pool, ranking: Ranking, match: int, pairs: np.ndarray
) -> int:
    node, own, ranks, keys = pool.node[match], pool.segments[match], ranking.ranks, ranking.keys
    size, count = nodes.size[node], 0
    for a in range(2 * size):
        if own[a >> 1] < 0:
            continue
        tail = own[a >> 1] ^ (a & 1)
        # Partners hold this very segment (k just before the run), or one that it meets across a gap.
        for k in range(junctions.start[tail] - 1 + (a & 1), junctions.start[tail + 1]):
            contact = SHARED if k < junctions.start[tail] else MEETING
            if contact == MEETING and junctions.tight[k]:
                continue
            wanted = tail if contact == SHARED else junctions.other[k]
            tier = NEAR if contact == MEETING else CONTINUOUS if ranking.joined[tail >> 1] else CONNECTED
            if count == PARTNERS and ranks[count - 1] >= tier + 1:
                continue
            fit = 1.0 if contact == SHARED else min(junctions.fit[k] / GOOD_FIT, 1.0)
            faintest = LEAST_PAIR / pool.probability[match] / fit
            for h in range(pool.held[wanted >> 1]):
                other = pool.holders[wanted >> 1, h]
                if pool.probability[other] < faintest or not table.combinable[contact, node, pool.node[other]]:
                    continue
                b, shared, best = 0, 0, 0.0
                for i in range(nodes.size[pool.node[other]]):
                    segment = pool.segments[other, i]
                    b = 2 * i + ((segment ^ wanted) & 1) if segment >> 1 == wanted >> 1 else b
                    mine = False
                    for j in range(size):
                        mine |= segment >= 0 and own[j] >> 1 == segment >> 1
                    shared += mine
                    best = max(best, ranking.nearest[segment >> 1]) if segment >= 0 and not mine else best
                rank = tier + best
                if shared != (contact == SHARED) or (count == PARTNERS and ranks[count - 1] >= rank):
                    continue
                key = mix(mix(mix(2, min(match, other)), max(match, other)), (tail + wanted) * contact)
                if pool.keys[slot_of(pool.keys, key)] != 0 or open_share(pool, other) == 0:
                    continue
                if first_entry(table.keys, table_key(contact, node, a, pool.node[other], b)) == len(table.keys):
                    continue
                at, count = min(count, PARTNERS - 1), min(count + 1, PARTNERS)
                while at and ranks[at - 1] < rank:
                    ranks[at], keys[at], pairs[at] = ranks[at - 1], keys[at - 1], pairs[at - 1]
                    at -= 1
                ranks[at], keys[at], pair = rank, key, pairs[at]
                pair.first, pair.second, pair.contact, pair.a, pair.b = match, other, contact, a, b
    return count


@inlined
def _spread_affinity(junctions: Junctions, own: np.ndarray, ranking: Ranking, on: float) -> None:
    """Give each segment near a match its best affinity to one of the match's own, or clear that again."""
    for segment in own:
        if segment >= 0:
            for k in range(junctions.start[segment & ~1], junctions.start[(segment | 1) + 1]):
                near = junctions.other[k] >> 1
                ranking.nearest[near] = on * max(ranking.nearest[near], ranking.affinity[junctions.pair[k]])
