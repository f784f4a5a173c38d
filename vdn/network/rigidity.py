"""The joint density of a figure's features, as a test that needs neither a view nor a pose.

Write the picture of edge vector D_i as the complex number w_i. Under weak perspective w_i = q·D_i, where q·q = 0
because the camera's two axes are orthogonal and of equal length. For three edges with Gram matrix G, that is

    F = wᵀ adj(G) w = 0,

two real equations that hold from every view. An occurrence stores the form adj(G) of its first triple of elements.
"""

import functools

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.structure import Structure

Form = tuple[np.float32, np.float32, np.float32, np.float32, np.float32, np.float32]  # entries 00 11 22 01 02 12
Vector = tuple[float, float, float]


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


@inner
def line_vector(vectors: np.ndarray, base: int, directed: int) -> Vector:
    """A directed line of the object whose rows of `vectors` start at `base`."""
    row, sign = base + (directed >> 1), 1.0 - 2.0 * (directed & 1)
    return sign * vectors[row, 0], sign * vectors[row, 1], sign * vectors[row, 2]


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def rigidity_form(a: Vector, b: Vector, c: Vector) -> Form:
    """adj(G), scaled to a trace of one. It is the Gram matrix of the three cross products."""
    u, v, w = cross(b, c), cross(c, a), cross(a, b)
    scale, f = 1 / (dot(u, u) + dot(v, v) + dot(w, w)), np.float32
    uu, vv, ww = f(dot(u, u) * scale), f(dot(v, v) * scale), f(dot(w, w) * scale)
    return uu, vv, ww, f(dot(u, v) * scale), f(dot(u, w) * scale), f(dot(v, w) * scale)


@kernel
def fill_forms(vectors: np.ndarray, bases: np.ndarray, triples: np.ndarray, forms: np.ndarray) -> None:
    """The forms (6, n) of triples (n, 3) of directed lines."""
    for i in range(len(triples)):
        a, b = line_vector(vectors, bases[i], triples[i, 0]), line_vector(vectors, bases[i], triples[i, 1])
        form = rigidity_form(a, b, line_vector(vectors, bases[i], triples[i, 2]))
        for entry in range(6):
            forms[entry, i] = form[entry]
