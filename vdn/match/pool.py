"""The pool of 2D matches. A match assigns a directed segment, or -1 for none, to each element of a node."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.structure import MAX_ELEMENTS

HOLDERS = 28  # matches that one segment offers as partners


class Pool(NamedTuple):
    counts: np.ndarray  # (2,) the matches, and the pairs of them that were tried
    node: np.ndarray
    segments: np.ndarray  # (capacity, MAX_ELEMENTS)
    parents: np.ndarray  # (capacity, 2), -1 for a bare segment
    entry: np.ndarray  # of the extension table, or -1
    evidence: np.ndarray  # log likelihood ratio of all its features
    probability: np.ndarray  # that it is correct
    absorbed: np.ndarray  # the chance, if it is correct, that a larger match made from it is too
    tries: np.ndarray  # (2, capacity) how often it was selected for extension and for verification
    keys: np.ndarray  # hash table of the matches made and of the pairs tried
    values: np.ndarray
    holders: np.ndarray  # (segments, HOLDERS) matches that hold each segment
    held: np.ndarray  # (segments,) how many
    wear: np.ndarray  # (2, segments) how often a match that holds it was selected
    explained: np.ndarray  # (segments,) by a verified object
    closed: np.ndarray  # (segments,) explained or not wanted: a match that holds no other is removed


def new_pool(capacity: int, segments: int) -> Pool:
    slots = 1 << (6 * capacity + 16).bit_length()
    return Pool(
        counts=np.zeros(2, np.int64),
        node=np.empty(capacity, np.int32),
        segments=np.empty((capacity, MAX_ELEMENTS), np.int32),
        parents=np.empty((capacity, 2), np.int32),
        entry=np.empty(capacity, np.int32),
        evidence=np.empty(capacity),
        probability=np.empty(capacity),
        absorbed=np.zeros(capacity),
        tries=np.zeros((2, capacity), np.int8),
        keys=np.zeros(slots, np.int64),
        values=np.empty(slots, np.int32),
        holders=np.empty((segments, HOLDERS), np.int32),
        held=np.zeros(segments, np.int32),
        wear=np.zeros((2, segments), np.int32),
        explained=np.zeros(segments, bool),
        closed=np.zeros(segments, bool),
    )


@inner
def mix(key: int, value: int) -> int:
    """Fold a number into a 64-bit hash that is never zero."""
    key = (key ^ (key >> 29) ^ (value + 2)) * 0x5851F42D4C957F2D
    return (key ^ (key >> 32)) | 1 << 62


@inner
def slot_of(keys: np.ndarray, key: int) -> int:
    """Where a key is, or where it would go."""
    slot = key & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@inner
def enlist(pool: Pool, match: int, size: int) -> None:
    """Offer a match as a partner to those that hold or meet its segments."""
    for i in range(size):
        segment = pool.segments[match, i] >> 1
        if segment >= 0 and pool.held[segment] < HOLDERS:
            pool.holders[segment, pool.held[segment]] = match
            pool.held[segment] += 1


@inner
def unexplained(pool: Pool, match: int) -> float:
    """The share of a match's segments that are not closed. At zero, the match is removed."""
    held, free = 0, 0
    for d in pool.segments[match]:
        if d >= 0:
            held += 1
            free += not pool.closed[d >> 1]
    return free / held


@kernel
def unexplained_shares(pool: Pool, matches: np.ndarray) -> np.ndarray:
    shares = np.empty(len(matches))
    for i in range(len(matches)):
        shares[i] = shares[i - 1] if i and matches[i] == matches[i - 1] else unexplained(pool, matches[i])
    return shares
