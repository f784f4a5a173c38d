"""Plane geometry for kernels. A point or a direction is the complex number x + iy.

"Left" is the side on which `cross` is positive. On a screen, where y points down, that is the right hand.
"""

import math

from polyhedra.jit import inner


@inner
def cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@inner
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inner
def norm(a: complex) -> float:
    """`abs` without its guard against overflow, which takes several times as long."""
    return math.sqrt(a.real * a.real + a.imag * a.imag)


@inner
def turn(a: complex, b: complex) -> float:
    """The angle from direction a to direction b, in (-pi, pi], positive to the left."""
    return math.atan2(cross(a, b), dot(a, b))
