"""Control (section 4.3): which matches to extend or verify next."""

import math

import numpy as np

from polyhedra.jit import kernel
from vdn.match.pool import VERIFY, Pool, open_share

LEVELS, LEVELS_TO_HALVE = 64, 3  # of priority
NEIGHBOURHOOD = 10  # matches selected in one round that may hold the same segment
WORKED_OVER = 30.0  # selections around a segment that halve the priority of its matches
ABSORPTION = 0.75  # a match adds little to the verification of a larger one that holds it


@kernel
def select(pool: Pool, purpose: int, promise: np.ndarray, floor: float, count: int) -> np.ndarray:
    """The best `count` matches whose priority reaches the floor, spread over the picture.

    Priority is the probability that a match is correct, times `promise[node, tries]`, the chance that this selection
    leads anywhere if it is. It falls where the picture has been worked over or is partly explained.
    """
    total, tries, selections = pool.size[0], pool.tries[purpose], pool.selections[purpose]
    head, following = np.full(LEVELS, -1, np.int32), np.empty(total, np.int32)
    for match in range(total - 1, -1, -1):
        priority = pool.probability[match] * promise[pool.node[match], tries[match]]
        priority *= 1 - ABSORPTION * pool.absorbed[match] * (purpose == VERIFY)
        if priority >= floor:
            selected, held = 0, 0
            for i in range(pool.segments.shape[1]):
                if pool.segments[match, i] >= 0:
                    selected, held = selected + selections[pool.segments[match, i] >> 1], held + 1
            priority *= open_share(pool, match) ** 2 / (1 + selected / held / WORKED_OVER)
            if priority >= floor:
                level = min(max(int(-LEVELS_TO_HALVE * math.log2(priority)), 0), LEVELS - 1)
                following[match], head[level] = head[level], match
    chosen, used = np.empty(count, np.int32), np.zeros(len(selections), np.int32)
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
                        selections[pool.segments[match, i] >> 1] += 1
                chosen[found] = match
                tries[match] += 1
                found += 1
            match = following[match]
    return chosen[:found]
