"""All that the picture says of one pose, in one kernel: it is refined, and then its edges are read."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.models import Shapes
from vdn.picture.pixels import Pixels
from vdn.picture.scene import Scene
from vdn.pose.pieces import bounds
from vdn.pose.refine import refine
from vdn.score.context import Background, account, background
from vdn.score.readings import readings_of
from vdn.score.support import supported_pieces

type Box = tuple[float, float, float, float]  # left, top, right, bottom


class Source(NamedTuple):
    """The pixels that a pose is judged in, and the level that it was found on."""

    pixels: Pixels
    larger: float  # the size of those pixels, in the level's
    scene: Scene
    commonness: np.ndarray
    scale: float  # and of the level's, in the full picture's


class Observed(NamedTuple):
    """As in a `Hypothesis`."""

    pose: np.ndarray
    information: np.ndarray
    pieces: np.ndarray
    readings: np.ndarray
    box: Box
    explained: np.ndarray
    background: Background


def observe(shapes: Shapes, solid: int, source: Source, pose: np.ndarray, reaches: tuple[int, ...]) -> Observed:
    *seen, around = observed(shapes, solid, source, np.array(pose, float, order="C"), np.array(reaches))
    return Observed._make((*seen, Background(*around)))  # numba is slow to return a named tuple


@kernel
def observed(shapes: Shapes, solid: int, source: Source, pose: np.ndarray, reaches: np.ndarray) -> tuple:
    pixels, larger, scene, commonness, scale = source
    information = refine(shapes, solid, pixels, pose, reaches)
    pieces, profiles = supported_pieces(shapes, solid, pixels, pose)
    readings = readings_of(pieces, profiles, commonness)
    _enlarge(pieces, larger)
    explained, pieces = account(shapes, solid, pose, scene, pieces, larger * pixels.noise.resolved)
    _enlarge(pieces, scale)
    around = background(scene, scale, pieces, explained, np.zeros(len(scene.length), np.bool_))
    return pose, information, pieces, readings, bounds(pieces), explained, around[:]


@inner
def _enlarge(pieces: np.ndarray, scale: float) -> None:
    """Carry pieces to a picture that is `scale` times as large."""
    for piece in pieces:
        piece.u, piece.v = (piece.u + 0.5) * scale - 0.5, (piece.v + 0.5) * scale - 0.5
        piece.length *= scale
