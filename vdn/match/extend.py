"""Match extension (section 4.1): look a pair of matches up in the table, compose the maps and merge them."""

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.arrays import Nodes, Table, table_key
from vdn.network.structure import MAX_ELEMENTS

FIRST, SECOND, CONTACT, A, B = range(5)  # columns of a batch of pairs: two matches, and how they touch
PAIR, ENTRY, NODE, SEGMENTS = range(4)  # columns of a batch of extensions; the segments take the rest of the row


@inner
def first_entry(keys: np.ndarray, key: int) -> int:
    """Where a key's run starts in the sorted keys, or their length if it has none."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else len(keys)


@kernel
def extend(nodes: Nodes, table: Table, node: np.ndarray, segments: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Every extension of each pair of the matches (`node`, `segments`), in order. Nothing is measured."""
    starts = np.empty((len(pairs), 2), np.int64)
    room = 0
    for p in range(len(pairs)):
        key = table_key(pairs[p, CONTACT], node[pairs[p, FIRST]], pairs[p, A], node[pairs[p, SECOND]], pairs[p, B])
        low = high = first_entry(table.keys, key)
        while high < len(table.keys) and table.keys[high] == key:
            high += 1
        starts[p, 0], starts[p, 1] = low, high
        room += high - low
    made = np.empty((room, SEGMENTS + MAX_ELEMENTS), np.int32)
    merged = np.empty(MAX_ELEMENTS, np.int32)
    count = 0
    for p in range(len(pairs)):
        for k in range(starts[p, 0], starts[p, 1]):
            entry = table.entries[k]
            if _merge(table.maps, entry, segments, pairs[p, FIRST], pairs[p, SECOND], merged):
                made[count, PAIR], made[count, ENTRY], made[count, NODE] = p, entry, table.successor[entry]
                _store_least(nodes.automorphism_start, nodes.automorphisms, merged, made, count)
                count += 1
    return made[:count]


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
def _store_least(start: np.ndarray, automorphisms: np.ndarray, merged: np.ndarray, made: np.ndarray, row: int) -> None:
    """Of the labellings that the node's automorphisms allow, store the least, so that a match has one form."""
    for turn in range(start[made[row, NODE]], start[made[row, NODE] + 1]):
        less = turn == start[made[row, NODE]]
        for i in range(MAX_ELEMENTS):
            source = automorphisms[turn, i]
            segment = merged[source >> 1] ^ (source & 1) if source >= 0 and merged[source >> 1] >= 0 else -1
            if not less and segment > made[row, SEGMENTS + i]:
                break
            less = less or segment < made[row, SEGMENTS + i]
            made[row, SEGMENTS + i] = segment
