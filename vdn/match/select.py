"""Control (section 4.3): which matches to extend or verify next, and with which partners."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.match.extend import first_entry
from vdn.match.pool import Pool, enlist, mix, slot_of, unexplained
from vdn.match.scene import Scene
from vdn.network.arrays import MEETING, SHARED, Nodes, Table, table_key

EXTEND, VERIFY = range(2)  # what a match is selected for
LEVELS = 64  # of priority, three to a factor of two
NEIGHBOURHOOD = 10  # matches selected in one round that may hold the same segment
WEAR = 30.0  # selections around a segment that halve the priority of its matches
ABSORPTION = 0.75  # a match adds little to the verification of a larger one that holds it
LEAST_PAIR = 0.0007  # product of the probabilities of a pair that is worth trying
PARTNERS = 4  # for each selection; a re-selection gets the next ones
CONNECTED, CONTINUOUS, NEAR = 4.0, 2.0, 0.0  # the tiers of partners. Grouping adds from 0 to 1.


@kernel
def select(pool: Pool, purpose: int, promise: np.ndarray, floor: float, count: int) -> np.ndarray:
    """The best `count` matches whose priority reaches the floor, spread over the picture.

    Priority is the probability that a match is correct, times `promise[node, tries]`, the chance that this selection
    leads anywhere if it is. It falls where the picture has been worked over or is partly explained.
    """
    total, tries, wear = pool.counts[0], pool.tries[purpose], pool.wear[purpose]
    head, following = np.full(LEVELS, -1, np.int32), np.empty(total, np.int32)
    for match in range(total - 1, -1, -1):
        priority = pool.probability[match] * promise[pool.node[match], tries[match]]
        priority *= 1 - ABSORPTION * pool.absorbed[match] * (purpose == VERIFY)
        if priority >= floor:
            worn, held = 0, 0
            for i in range(pool.segments.shape[1]):
                if pool.segments[match, i] >= 0:
                    worn, held = worn + wear[pool.segments[match, i] >> 1], held + 1
            priority *= unexplained(pool, match) ** 2 / (1 + worn / held / WEAR)
            if priority >= floor:
                level = min(max(int(-3 * math.log2(priority)), 0), LEVELS - 1)
                following[match], head[level] = head[level], match
    chosen, used = np.empty(count, np.int32), np.zeros(len(wear), np.int32)
    found = 0
    for level in range(LEVELS):
        match = head[level]
        while match >= 0 and found < count:
            crowded = False
            for i in range(pool.segments.shape[1]):
                crowded |= pool.segments[match, i] >= 0 and used[pool.segments[match, i] >> 1] >= NEIGHBOURHOOD
            if not crowded:
                for i in range(pool.segments.shape[1]):
                    if pool.segments[match, i] >= 0:
                        used[pool.segments[match, i] >> 1] += 1
                        wear[pool.segments[match, i] >> 1] += 1
                chosen[found] = match
                tries[match] += 1
                found += 1
            match = following[match]
    return chosen[:found]


@kernel
def partners(nodes: Nodes, table: Table, scene: Scene, pool: Pool, selected: np.ndarray) -> np.ndarray:
    """A batch of pairs: each selected match with the best partners that it has not been tried with."""
    pairs = np.empty((PARTNERS * len(selected), 5), np.int32)
    pull, ranks, keys = np.zeros(len(scene.length)), np.empty(PARTNERS), np.empty(PARTNERS, np.int64)
    count = 0
    for match in selected:
        if pool.tries[EXTEND, match] == 1 and nodes.size[pool.node[match]] > 2:  # smaller ones always are partners
            enlist(pool, match, nodes.size[pool.node[match]])
        count += _partners(nodes, table, scene, pool, match, pull, ranks, keys, pairs[count : count + PARTNERS])
    return pairs[:count]


@inner
def _partners(
    nodes: Nodes,
    table: Table,
    scene: Scene,
    pool: Pool,
    match: int,
    pull: np.ndarray,
    ranks: np.ndarray,
    keys: np.ndarray,
    pairs: np.ndarray,
) -> int:
    node, own = pool.node[match], pool.segments[match]
    size, count = nodes.size[node], 0
    _spread_pull(scene, own, size, pull, 1.0)
    for a in range(2 * size):
        if own[a >> 1] < 0:
            continue
        tail = own[a >> 1] ^ (a & 1)
        # Partners hold this very segment (k just before the run), or one that it meets across a gap.
        for k in range(scene.near_start[tail] - 1 + (a & 1), scene.near_start[tail + 1]):
            contact = SHARED if k < scene.near_start[tail] else MEETING
            if contact == MEETING and scene.tight[k]:
                continue
            wanted = tail if contact == SHARED else scene.near[k]
            tier = NEAR if contact == MEETING else CONTINUOUS if scene.joined[tail >> 1] else CONNECTED
            if count == PARTNERS and ranks[count - 1] >= tier + 1:
                continue
            faintest = LEAST_PAIR / pool.probability[match] / (1.0 if contact == SHARED else min(scene.fit[k] / 2, 1.0))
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
                    best = max(best, pull[segment >> 1]) if segment >= 0 and not mine else best
                rank = tier + best
                if shared != (contact == SHARED) or (count == PARTNERS and ranks[count - 1] >= rank):
                    continue
                key = mix(mix(mix(2, min(match, other)), max(match, other)), (tail + wanted) * contact)
                if pool.keys[slot_of(pool.keys, key)] != 0 or unexplained(pool, other) == 0:
                    continue
                if first_entry(table.keys, table_key(contact, node, a, pool.node[other], b)) == len(table.keys):
                    continue
                at, count = min(count, PARTNERS - 1), min(count + 1, PARTNERS)
                while at and ranks[at - 1] < rank:
                    ranks[at], keys[at] = ranks[at - 1], keys[at - 1]
                    for column in range(5):
                        pairs[at, column] = pairs[at - 1, column]
                    at -= 1
                ranks[at], keys[at] = rank, key
                pairs[at, 0], pairs[at, 1], pairs[at, 2], pairs[at, 3], pairs[at, 4] = match, other, contact, a, b
    _spread_pull(scene, own, size, pull, 0.0)
    for at in range(count):
        if pool.counts[1] < len(pool.keys) // 2:  # past that a pair may be tried twice, which only wastes time
            pool.keys[slot_of(pool.keys, keys[at])] = keys[at]
        pool.counts[1] += 1
    return count


@inner
def _spread_pull(scene: Scene, own: np.ndarray, size: int, pull: np.ndarray, on: float) -> None:
    """Give each segment near a match its best affinity to one of the match's own, or clear that again."""
    for i in range(size):
        if own[i] >= 0:
            for k in range(scene.near_start[own[i] & ~1], scene.near_start[(own[i] | 1) + 1]):
                pull[scene.near[k] >> 1] = on * max(pull[scene.near[k] >> 1], scene.affinity[k])
