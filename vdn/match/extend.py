"""Match extension (section 4.1): look a pair of matches up in the table, compose the maps and merge them."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.arrays import Nodes, Table, table_key
from vdn.network.structure import MAX_ELEMENTS

# Two matches, and how they touch: at directed element `a` of the first and `b` of the second.
PAIR = np.dtype([(name, np.int32) for name in ("first", "second", "contact", "a", "b")])


class Extensions(NamedTuple):
    """The matches that a batch of pairs makes, in the order of the pairs."""

    pair: np.ndarray
    entry: np.ndarray  # of the extension table, or -1
    node: np.ndarray
    segments: np.ndarray  # (n, MAX_ELEMENTS)


@inner
def first_entry(keys: np.ndarray, key: int) -> int:
    """Where a key's run starts in the sorted keys, or their length if it has none."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else len(keys)


@kernel
def extend(nodes: Nodes, table: Table, node: np.ndarray, segments: np.ndarray, pairs: np.ndarray) -> Extensions:
    """Every extension of each `PAIR` of the matches (`node`, `segments`). Nothing is measured."""
    low, high, room = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int64), 0
    for p in range(len(pairs)):
        key = table_key(pairs[p].contact, node[pairs[p].first], pairs[p].a, node[pairs[p].second], pairs[p].b)
        low[p] = high[p] = first_entry(table.keys, key)
        while high[p] < len(table.keys) and table.keys[high[p]] == key:
            high[p] += 1
        room += high[p] - low[p]
    pair, entries, successor = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    made, merged, count = np.empty((room, MAX_ELEMENTS), np.int32), np.empty(MAX_ELEMENTS, np.int32), 0
    for p in range(len(pairs)):
        for k in range(low[p], high[p]):
            entry = table.entries[k]
            if _merge(table.maps, entry, segments, pairs[p].first, pairs[p].second, merged):
                pair[count], entries[count], successor[count] = p, entry, table.successor[entry]
                _store_least(nodes.automorphism_start, nodes.automorphisms, successor[count], merged, made, count)
                count += 1
    return Extensions(pair[:count], entries[:count], successor[:count], made[:count])


@inner
def _merge(maps: np.ndarray, entry: int, segments: np.ndarray, first: int, second: int, merged: np.ndarray) -> bool:
    """Carry both parents' segments through their maps. False unless the result is one-to-one."""
    for i in range(MAX_ELEMENTS):
        merged[i] = -1
    for slot in range(2):
        for i in range(MAX_ELEMENTS):
            target, segment = maps[entry, slot, i], segments[second if slot else first, i]
            if target < 0:
                break
            if segment >= 0 and merged[target >> 1] != segment ^ (target & 1):
                for other in range(MAX_ELEMENTS):
                    if merged[other] >> 1 == segment >> 1 or (other == target >> 1 and merged[other] >= 0):
                        return False
                merged[target >> 1] = segment ^ (target & 1)
    return True


@inner
def _store_least(
    start: np.ndarray, automorphisms: np.ndarray, node: int, merged: np.ndarray, made: np.ndarray, row: int
) -> None:
    """Of the labellings that the node's automorphisms allow, store the least, so that a match has one form."""
    for turn in range(start[node], start[node + 1]):
        less = turn == start[node]
        for i in range(MAX_ELEMENTS):
            source = automorphisms[turn, i]
            segment = merged[source >> 1] ^ (source & 1) if source >= 0 and merged[source >> 1] >= 0 else -1
            if not less and segment > made[row, i]:
                break
            less = less or segment < made[row, i]
            made[row, i] = segment
