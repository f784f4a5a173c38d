import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vdn.camera.intrinsics import Pinhole
from vdn.picture.edgels import find_edgels
from vdn.picture.junctions import junctions_of
from vdn.picture.noise import USUAL_NOISE
from vdn.picture.salience import salient_segments
from vdn.picture.scene import scene_of
from vdn.picture.segments import lines_of, trace_segments

CAMERA = Pinhole(500.0, 500.0, 100.0, 100.0)


def find_segments(image):
    return lines_of(trace_segments(find_edgels(image)))


def step(angle, offset, dark, bright):
    """A straight edge through a 120-pixel square, and its unit normal."""
    normal, (y, x) = np.array([np.cos(angle), np.sin(angle)]), np.mgrid[:120, :120]
    share = 1 / (1 + np.exp(-2 * ((x - 60) * normal[0] + (y - 60) * normal[1] - offset)))
    return np.rint(np.add(dark, share[..., None] * np.subtract(bright, dark))).astype(np.uint8), normal


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0, 2 * np.pi), st.floats(-1, 1))
def test_an_edge_is_one_segment_to_a_tenth_of_a_pixel(angle, offset):
    image, normal = step(angle, offset, [40], [160])
    [ends] = find_segments(image).reshape(-1, 2, 2)
    assert (ends - 60) @ normal == pytest.approx([offset] * 2, abs=0.1) and np.linalg.norm(ends[1] - ends[0]) > 105


def test_an_edge_of_hue_alone_is_found():
    image, _ = step(0.4, 0, (120, 90, 90), (90, 90, 120))
    assert len(find_segments(image)) == 1 and not len(
        find_segments(image.mean(axis=2, keepdims=True).round().astype(np.uint8))
    )


def test_grain_is_less_salient_than_an_edge_across_it():
    image = np.repeat(np.uint8(110 + 25 * (np.arange(200) // 5 % 2))[:, None], 200, axis=1)
    image[:, 140:] = 190
    segments, probability, *_ = salient_segments(cv2.GaussianBlur(image, (0, 0), 0.7)[..., None])
    across = abs(segments[:, 0] - segments[:, 2]) < 2
    assert probability[across].max() > 3 * np.median(probability[~across])


def test_collinear_pieces_are_joined_and_corners_are_linked():
    segments = np.array([[20, 20, 60, 20], [80, 20, 140, 20.0], [142, 22, 142, 90]])
    scene = scene_of(segments, np.full(3, 0.8), (200, 200), CAMERA, USUAL_NOISE)
    assert scene.tails.reshape(-1, 4)[scene.joined].tolist() == [[20, 20, 140, 20]]
    junctions = junctions_of(scene)
    run = slice(*junctions.start[4:6])  # the third segment's first end
    assert junctions.other[run][junctions.tight[run]].tolist() == [3, 7]
