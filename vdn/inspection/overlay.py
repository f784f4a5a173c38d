"""An inspection drawn on its picture, with the faults marked."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np

from polyhedra import Polyhedron
from polyhedra.features import features_of
from vdn.camera import Camera
from vdn.inspection.results import FAULTS, Inspection
from vdn.pose.transform import Pose
from vdn.report import draw

GOOD, UNSURE, UNSEEN, EXPECTED = draw.COLOURS[0], draw.COLOURS[1], (170, 170, 170), draw.COLOURS[2]
COLOURS = {"right": GOOD, "there": GOOD, "undecided": UNSURE, "unsure": UNSURE, "not visible": UNSEEN}
RING = np.exp(2j * np.pi * np.arange(33) / 32)
AROUND = 1.4  # times the radius of a fault, of the ring around it
SPOT = 0.1  # diameters across a fault of the outline
SAMPLE = "bore 1 at (-15, 5, 7.5) has a shadow"  # of the legend's text, for the width of a letter


def overlay(picture: np.ndarray, camera: Camera, solid: Polyhedron, inspection: Inspection, place: Pose) -> np.ndarray:
    """Each feature in the colour of its state, over the verdict. `place` leads here from the first camera's frame."""
    canvas, pose = draw.canvas_of(picture), place @ inspection.pose
    if not inspection.features:
        draw.draw_lines(canvas, draw.edge_lines(solid, pose, camera), _colour(inspection.verdict))
        return _with_legend(canvas, inspection)

    def spot(centre: Sequence[float], across: float) -> np.ndarray:
        return camera.project(pose.apply(centre) + across / 2 * np.c_[RING.real, RING.imag, np.zeros(len(RING))])

    measured = {measurement.state for measurement in inspection.measurements}
    seating = "out of place" if "outside" in measured else "unsure" if "unsure" in measured else None
    if seating:
        draw.draw_lines(canvas, draw.edge_lines(solid, place @ inspection.expected, camera), EXPECTED)
    marks = [(spot(hole.centre, hole.size[0]), "not in the model", draw.ABSENT) for hole in inspection.holes]
    for feature, verdict in zip(features_of(solid), inspection.features, strict=True):
        lines, is_outline = draw.edge_lines(solid, pose, camera, feature.rows), feature.kind == "outline"
        draw.draw_lines(canvas, lines, _colour(seating if is_outline and seating else verdict.state))
        if verdict.state in (*FAULTS, "unsure"):
            pixels = spot(verdict.centre, SPOT * solid.diameter) if is_outline else lines.reshape(-1, 2)
            marks.append((pixels, f"{verdict.name}: {verdict.state}", _colour(verdict.state)))
    if marks := [mark for mark in marks if len(mark[0]) and np.isfinite(mark[0]).all()]:
        around, labels, colours = zip(*marks, strict=True)
        draw.annotate(canvas, [_ring(pixels) for pixels in around], labels, colours)
    return _with_legend(canvas, inspection)


def _colour(state: str) -> draw.Colour:
    return COLOURS.get(state, draw.ABSENT)


def _ring(pixels: np.ndarray) -> np.ndarray:
    """Segments (n, 2, 2) around some pixels."""
    middle, radius = cv2.minEnclosingCircle(pixels.astype(np.float32))
    corners = middle + AROUND * radius * np.c_[RING.real, RING.imag]
    return np.stack([corners[:-1], corners[1:]], axis=1)


def _with_legend(canvas: np.ndarray, inspection: Inspection) -> np.ndarray:
    """The verdict and its reasons go under the picture, where they cover nothing."""
    width, row = draw.label_size(canvas, SAMPLE)
    letters = max(int(0.9 * canvas.shape[1] / width * len(SAMPLE)), len(SAMPLE))
    texts = [f"{inspection.model}: {inspection.verdict}", *inspection.reason.split("; ")]
    lines = [line for text in texts for line in textwrap.wrap(text, letters, subsequent_indent="  ")]
    legend = np.zeros((row * len(lines), *canvas.shape[1:]), np.uint8)
    for i, line in enumerate(lines):
        draw.draw_label(legend, line, (0, i * row), _colour(inspection.verdict), like=canvas)
    return np.vstack([canvas, legend])
