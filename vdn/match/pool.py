"""The pool of 2D matches. A match assigns a directed segment, or -1 for none, to each element of a node."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, kernel
from vdn.network.structure import MAX_ELEMENTS

EXTEND, VERIFY = range(2)  # what a match is selected for
HOLDERS = 28  # the likeliest so many of the matches that hold a segment are its partners
SLOTS = 6  # of the hash table, for each match: it holds the pairs too, and stays under two thirds full


class Pool(NamedTuple):
    size: np.ndarray  # (1,) how many matches there are
    tried: np.ndarray  # (1,) and how many pairs of them were tried
    keys: np.ndarray  # hash table of both
    values: np.ndarray

    # By match:
    node: np.ndarray
    segments: np.ndarray  # (capacity, MAX_ELEMENTS)
    parents: np.ndarray  # (capacity, 2), -1 for a bare segment
    entry: np.ndarray  # of the extension table, or -1
    evidence: np.ndarray  # log likelihood ratio of all its features
    probability: np.ndarray  # that it is correct
    absorbed: np.ndarray  # the chance, if it is correct, that a larger match made from it is too
    tries: np.ndarray  # (2, capacity) how often it was selected for extension and for verification

    # By segment:
    holders: np.ndarray  # (segments, HOLDERS) matches that hold it
    held: np.ndarray  # how many
    selections: np.ndarray  # (2, segments) how often a match that holds it was selected
    closed: np.ndarray  # explained or not wanted: a match that holds no other is removed


def new_pool(capacity: int, segments: int) -> Pool:
    slots = 1 << (SLOTS * (capacity + 1)).bit_length()
    return Pool(
        size=np.zeros(1, np.int64),
        tried=np.zeros(1, np.int64),
        keys=np.zeros(slots, np.int64),
        values=np.empty(slots, np.int32),
        node=np.empty(capacity, np.int32),
        segments=np.empty((capacity, MAX_ELEMENTS), np.int32),
        parents=np.empty((capacity, 2), np.int32),
        entry=np.empty(capacity, np.int32),
        evidence=np.empty(capacity),
        probability=np.empty(capacity),
        absorbed=np.zeros(capacity),
        tries=np.zeros((2, capacity), np.int8),
        holders=np.empty((segments, HOLDERS), np.int32),
        held=np.zeros(segments, np.int32),
        selections=np.zeros((2, segments), np.int32),
        closed=np.zeros(segments, bool),
    )


def enlarged(pool: Pool, capacity: int) -> Pool:
    """The same matches, with room for more."""
    larger = new_pool(capacity, len(pool.held))
    for name in set(Pool._fields) - {"keys", "values"}:
        old = getattr(pool, name)
        getattr(larger, name)[tuple(map(slice, old.shape))] = old
    _rehash(pool.keys, pool.values, larger.keys, larger.values)
    return larger


@kernel
def _rehash(keys: np.ndarray, values: np.ndarray, new_keys: np.ndarray, new_values: np.ndarray) -> None:
    for i in range(len(keys)):
        if keys[i] != 0:
            slot = slot_of(new_keys, keys[i])
            new_keys[slot], new_values[slot] = keys[i], values[i]


@inlined
def mix(key: int, value: int) -> int:
    """Fold a number into a 64-bit hash that is never zero."""
    key = (key ^ (key >> 29) ^ (value + 2)) * 0x5851F42D4C957F2D
    return (key ^ (key >> 32)) | 1 << 62


@inlined
def slot_of(keys: np.ndarray, key: int) -> int:
    """Where a key is, or where it would go."""
    slot = key & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@inlined
def enlist(pool: Pool, match: int) -> None:
    """Offer a match as a partner to those that hold or meet its segments."""
    for directed in pool.segments[match]:
        if directed < 0:
            continue
        holders, at = pool.holders[directed >> 1], pool.held[directed >> 1]
        if at == HOLDERS:
            at = 1  # the first is the bare segment, which stays
            for h in range(2, HOLDERS):
                at = h if pool.probability[holders[h]] < pool.probability[holders[at]] else at
            holders[at] = match if pool.probability[match] > pool.probability[holders[at]] else holders[at]
        else:
            holders[at] = match
            pool.held[directed >> 1] += 1


@inlined
def open_share(pool: Pool, match: int) -> float:
    """The share of a match's segments that are not closed. At zero, the match is removed."""
    held, free = 0, 0
    for d in pool.segments[match]:
        if d >= 0:
            held += 1
            free += not pool.closed[d >> 1]
    return free / held


@kernel
def open_shares(pool: Pool, matches: np.ndarray) -> np.ndarray:
    shares = np.empty(len(matches))
    for i in range(len(matches)):
        shares[i] = shares[i - 1] if i and matches[i] == matches[i - 1] else open_share(pool, matches[i])
    return shares
