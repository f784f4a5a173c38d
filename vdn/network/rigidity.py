"""The joint density of a figure's features, as a test that needs neither a view nor a pose.

Write the picture of edge vector D_i as the complex number w_i. Under weak perspective w_i = q·D_i, where q·q = 0
because the camera's two axes are orthogonal and of equal length. For three edges with Gram matrix G, that is

    F = wᵀ adj(G) w = 0,

two real equations that hold from every view. An occurrence stores the form adj(G) of each of its triples.
"""

import functools

import numpy as np

from vdn.network.structure import Structure

ENTRIES = (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)  # of a symmetric matrix, as they are stored


@functools.cache
def testing_order(structure: Structure) -> tuple[int, ...]:
    """A figure's elements: two that meet, then the others, each of which makes a triple with those two.

    Elements with a junction at both ends come first, as their lengths are sure, and parallel ones last, as they say
    the least.
    """
    if structure.size < 3:
        return tuple(range(structure.size))
    degrees, classes = structure.degrees, structure.parallels
    free = [sum(degrees[junction] == 1 for junction in element) for element in structure.elements]
    pair = min(((a >> 1, b >> 1) for a, b in structure.joints), key=lambda pair: free[pair[0]] + free[pair[1]])
    others = [i for i in range(structure.size) if i not in pair]
    return (*pair, *sorted(others, key=lambda i: (classes[i] in (classes[pair[0]], classes[pair[1]]), free[i])))


def rigidity_forms(edges: np.ndarray) -> np.ndarray:
    """The forms (k - 2, 6, n) of n figures, from their edge vectors (n, k, 3) in testing order.

    adj(G) is the Gram matrix of the three cross products. It is scaled to a trace of one.
    """
    vectors = np.ascontiguousarray(edges.T)  # (3, k, n): the long axis last, where numpy is quick
    a, b, others = vectors[:, :1], vectors[:, 1:2], vectors[:, 2:]
    crossed = np.broadcast_arrays(*(np.cross(u, v, axis=0) for u, v in ((b, others), (others, a), (a, b))))
    forms = np.stack([np.einsum("xkn,xkn->kn", crossed[i], crossed[j]) for i, j in ENTRIES], axis=1)
    return (forms / (forms[:, :3].sum(axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def corner_shapes(edges: np.ndarray) -> np.ndarray:
    """(2, n): each figure's second edge, along its first and across it, in lengths of the first."""
    a, b = edges[:, 0], edges[:, min(1, edges.shape[1] - 1)]
    shapes = np.stack([(a * b).sum(axis=1), np.linalg.norm(np.cross(a, b), axis=1)]) / (a * a).sum(axis=1)
    return shapes.astype(np.float32)
