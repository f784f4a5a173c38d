"""The order in which sets of sides are tried: GROPER's, by grouping, and SEARCHER's, by backtracking."""

import heapq
import itertools
from collections.abc import Iterator

import numpy as np

from vdn.group import Groups, Parameters, convex_groups, ranked_pairs, triple_likelihoods
from vdn.outlines.search import Outcome, Search
from vdn.outlines.settings import SHORTEST

_TELLING = 4  # sides that make a convex group worth looking up alone
_NEXT = 5  # triples tried straight after the pair that they extend
_GROUPS_A_FIND = 120  # the paper groups anew after each find; in a crowd that would take cubic time
_SALVAGED = 5  # of a group that failed, so many of the longest sides are tried in pairs

type Sides = frozenset[int]


def groper(search: Search, parameters: Parameters) -> None:
    """Steps 3 to 8 of the paper's section 4: group what is left anew as objects are found."""
    tried: dict[Sides, Outcome] = {}
    while _find_some(search, parameters, tried):
        pass


def _find_some(search: Search, parameters: Parameters, tried: dict[Sides, Outcome]) -> bool:
    groups = convex_groups(search.points.view(np.float64).reshape(-1, 4)[search.left], parameters)
    sides = 2 * search.left[groups.sides >> 1] + (groups.sides & 1)
    by_length = list(zip(search.lengths(sides).tolist(), sides.tolist(), strict=True))
    runs = [  # each group's sides that can be looked up, longest first
        [side for length, side in sorted(by_length[a:b], reverse=True) if length >= SHORTEST]
        for a, b in itertools.pairwise(groups.starts)
    ]
    ambiguous: dict[Sides, None] = {}
    left, finds, enough = set(search.left.tolist()), 0, 1 + len(groups) // _GROUPS_A_FIND

    def explore(key: Sides, last_resort: bool) -> None:
        nonlocal left, finds
        if all(side >> 1 in left for side in key):
            tried[key] = search.explore(key, last_resort=last_resort)
            if tried[key] is Outcome.FOUND:
                left, finds = set(search.left.tolist()), finds + 1

    for key in _pool(groups, runs, tried):
        if key not in tried:
            explore(key, False)
        if finds == enough or search.out_of_patience:
            break
        if tried.get(key) is Outcome.MANY:
            ambiguous[key] = None
    if not finds:
        for key in sorted(ambiguous, key=len, reverse=True)[: search.settings.patience // 10]:
            if finds < enough:
                explore(key, True)
    return finds > 0


def _pool(groups: Groups, runs: list[list[int]], tried: dict[Sides, Outcome]) -> Iterator[Sides]:
    """Large groups, then pairs and triples by likelihood. The caller fills `tried` before it asks for the next."""
    keys = [frozenset(run) for run in runs]
    yield from sorted((key for key in keys if len(key) >= _TELLING), key=len, reverse=True)

    def failed(key: Sides) -> bool:
        return not key or tried.get(key) is Outcome.NOTHING

    def joined(*chosen: int) -> Iterator[Sides]:
        parts, key = [keys[g] for g in chosen], frozenset().union(*(keys[g] for g in chosen))
        dead = any(failed(part) or failed(part | parts[-1]) for part in parts)
        if not dead and len({side >> 1 for side in key}) == len(key):
            yield key
            if failed(key):  # a part that fails alone need never be paired again
                yield from (part for part in parts if len(part) >= 2)

    usable = np.array([not failed(key) for key in keys], bool)
    pairs, values = ranked_pairs(groups)
    kept = usable[pairs].all(axis=1)
    triples: list[tuple[float, int, int, int]] = []
    for (a, b), value in zip(pairs[kept], values[kept], strict=True):
        while triples and -triples[0][0] > value:
            yield from joined(*heapq.heappop(triples)[1:])
        yield from joined(a, b)
        if tried.get(keys[a] | keys[b]) is Outcome.MANY:
            thirds = _thirds(groups, a, b, usable)
            for _, c in thirds[:_NEXT]:
                yield from joined(a, b, c)
            for likelihood, c in thirds[_NEXT:]:
                heapq.heappush(triples, (-likelihood, a, b, c))
    for triple in sorted(triples):
        yield from joined(*triple[1:])

    # One stray side, such as a chord of a rounded corner, spoils a whole group: the paper's commonest mistake.
    for run, key in zip(runs, keys, strict=True):
        if len(run) >= 2:
            yield key
        if failed(key):
            yield from map(frozenset, itertools.combinations(run[:_SALVAGED], 2))


def _thirds(groups: Groups, a: int, b: int, usable: np.ndarray) -> list[tuple[float, int]]:
    """The groups that could join a pair, with each triple's likelihood, best first."""
    others = np.setdiff1d(np.flatnonzero(usable), [a, b])
    values = triple_likelihoods(groups, np.column_stack(np.broadcast_arrays(a, b, others)))
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values)]
    return list(zip(values[order].tolist(), others[order].tolist(), strict=True))


def searcher(search: Search) -> None:
    """Section 5.1: backtrack through all sets of sides, and never extend a set that matched nothing."""
    sides = (2 * search.left[:, None] + [0, 1]).ravel()
    sides = sides[search.lengths(sides) >= SHORTEST].tolist()
    for at, side in enumerate(sides):
        _extend(search, [side], sides[at + 1 :])


def _extend(search: Search, chosen: list[int], later: list[int]) -> None:
    """Try `chosen` with each later side, and go deeper with the sides that left it ambiguous."""
    left, open_ = set(search.left.tolist()), []
    if any(side >> 1 not in left for side in chosen):
        return
    for side in later:
        if side >> 1 in left and side ^ 1 not in chosen and not search.out_of_patience:
            outcome = search.explore([*chosen, side])
            if outcome is Outcome.FOUND:
                return
            if outcome is Outcome.MANY:
                open_.append(side)
    for at, side in enumerate(open_):
        _extend(search, [*chosen, side], open_[at + 1 :])
