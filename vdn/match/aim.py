"""Elements as a camera aimed at them would see them, so that one library serves every camera. Points are x + iy."""

import math
from typing import Any, NamedTuple

from polyhedra.jit import inlined, inner
from vdn.camera.intrinsics import Pinhole
from vdn.network.relations import Shape, norm


class Aim(NamedTuple):
    """Near a place in the picture, a step z is the step `along` z + `across` conj(z) in the aimed camera.

    At an angle θ from the axis, that shrinks steps by cos² θ along the radius and by cos θ across it.
    """

    place: complex
    along: float
    across: complex


@inner
def aim_at(place: complex, camera: Pinhole) -> Aim:
    ray = complex((place.real - camera.cx) / camera.fx, (place.imag - camera.cy) / camera.fy) + 1e-9
    cosine = 1 / math.sqrt(1 + norm(ray) ** 2)
    return Aim(place + 0j, cosine * (1 + cosine) / 2, ray * ray * (cosine * (cosine - 1) / 2 / norm(ray) ** 2))


@inlined
def unaimed(step: complex, aim: Aim) -> complex:
    """A step in the aimed camera, in the picture."""
    return (aim.along * step - aim.across * step.conjugate()) * (1 / (aim.along**2 - norm(aim.across) ** 2))


@inner
def aimed(element: Any, aim: Aim) -> Shape:
    centre, axis = element.centre - aim.place, element.axis + 0j
    centre = aim.along * centre + aim.across * centre.conjugate()
    if element.roundness == 0:
        return Shape(centre, aim.along * axis + aim.across * axis.conjugate(), 0.0)
    # An ellipse is P e^(it) + Q e^(-it). Its semi-axes are |P| ± |Q|, and the major one lies midway between P and Q.
    P, Q = axis * ((1 + element.roundness) / 2), axis * ((1 - element.roundness) / 2 + 1e-6)
    P, Q = aim.along * P + aim.across * Q.conjugate(), aim.along * Q + aim.across * P.conjugate()
    major = P * (1 / norm(P)) + Q * (1 / norm(Q)) + 1e-9
    return Shape(centre, major * ((norm(P) + norm(Q)) / norm(major)), (norm(P) - norm(Q)) / (norm(P) + norm(Q)))
