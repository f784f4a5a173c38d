"""Results drawn on the original picture, distortion and all. Canvases are RGB, uint8, (h, w, 3)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from polyhedra import Polyhedron, visible_edges
from polyhedra.visibility import hidden
from vdn.camera import Camera
from vdn.pose.transform import Pose
from vdn.support.files import PathLike, atomic_write
lazy from polyhedra.features import features_of  # with scipy, which matching does not need
lazy from vdn.report.results import Detection, Result

type Colour = tuple[int, int, int]

COLOURS = ((0, 230, 118), (255, 214, 0), (0, 200, 255), (255, 110, 199), (255, 145, 40), (190, 160, 255), (198, 255, 0))
ABSENT = 255, 70, 60  # of a feature that the picture does not show
LEAST_SUPPORT = 0.48  # of the edges of one that it does: the grain of a blank face gives up to 0.45
REJECTED_SHOWN, STALLED_SHOWN = 5, 2  # a colour each

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_PIECES = 100  # to a diameter: short enough to bend with the lens and to stop at an occluder
_SHIFT = 4  # OpenCV draws at sixteenths of a pixel
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def overlay(picture: np.ndarray, camera: Camera, solids: Mapping[str, Polyhedron], result: Result) -> np.ndarray:
    """The picture with each detection's name, score and edges, less those that it or another detection hides.

    A feature whose edges are missing is drawn in red.
    """
    canvas, drawings = canvas_of(picture), []
    for found in result.detections:
        absent = _absent_rows(found, solids[found.model])
        draw_lines(canvas, _drawing(found, result.detections, camera, solids, absent), ABSENT)
        drawings.append(_drawing(found, result.detections, camera, solids, ~absent))
    colours = [COLOURS[(i if d.id is None else d.id) % len(COLOURS)] for i, d in enumerate(result.detections)]
    labels = [f"#{d.id} " * (d.id is not None) + f"{d.model} {d.score:.2f}" for d in result.detections]
    annotate(canvas, drawings, labels, colours)
    return canvas


def explanation(picture: np.ndarray, camera: Camera, solids: Mapping[str, Polyhedron], result: Result) -> np.ndarray:
    """Four panels for a result matched with `explain=True`: segments, groups, the best rejected matches, detections."""
    segments = np.asarray(result.segments).reshape(-1, 2, 2)
    lines, groups, rejected = (canvas_of(picture) // 2 for _ in range(3))
    draw_lines(lines, segments, _WHITE)
    if result.arcs is not None:
        draw_lines(
            lines, np.stack([result.arcs, np.roll(result.arcs, 1, axis=1)], axis=2).reshape(-1, 2, 2), COLOURS[0]
        )
    for i, group in reversed(list(enumerate(result.groups))):
        draw_lines(groups, segments[list(group)], COLOURS[i % len(COLOURS)])
    best = result.rejected[:REJECTED_SHOWN]
    drawings = [_drawing(found, [], camera, solids) for found in best]
    reasons = [f"{found.model} {found.score:.2f}: {found.reason}" for found in best]
    for match in result.stalled[:STALLED_SHOWN]:  # these never reached a pose, so only their segments can be drawn
        drawings.append(np.reshape([line for line in match.segments if line is not None], (-1, 2, 2)))
        reasons.append(f"{match.name}, in 2D: {match.reason}")
    annotate(rejected, drawings, [str(i + 1) for i in range(len(drawings))])

    panels = lines, groups, rejected, overlay(picture, camera, solids, result)
    titles = (
        f"{len(segments)} segments" + ("" if result.arcs is None else f", {len(result.arcs)} arcs"),
        f"{len(result.groups)} convex groups",
        f"the best {len(drawings)} rejected matches",
        f"{len(result.detections)} found" + (", the search cut short" if result.cut_short else ""),
    )
    for panel, title in zip(panels, titles, strict=True):
        draw_label(panel, title, (0, 0), _WHITE)
    # The reasons go under the panels, where they cover nothing.
    row = label_size(lines, "")[1]
    legend = np.zeros((row * len(reasons), 2 * lines.shape[1], 3), np.uint8)
    for i, reason in enumerate(reasons):
        draw_label(legend, f"{i + 1}  {reason}", (0, i * row), COLOURS[i % len(COLOURS)], like=lines)
    return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:]), legend])


def canvas_of(picture: np.ndarray) -> np.ndarray:
    """A copy to draw on of what `read_picture` gives."""
    return np.array(np.broadcast_to(picture, (*picture.shape[:2], 3)), order="C")


def draw_lines(canvas: np.ndarray, lines: np.ndarray, colour: Colour) -> None:
    """Draw segments (n, 2, 2), in pixels, as thick as suits the canvas."""
    lines = lines[(np.abs(lines) < 1e6).all(axis=(1, 2))]
    ends = np.rint(lines * (1 << _SHIFT)).astype(np.int32)
    cv2.polylines(canvas, list(ends), False, colour, round(_zoom(canvas)), cv2.LINE_AA, _SHIFT)


def draw_label(
    canvas: np.ndarray, text: str, corner: Sequence[int], colour: Colour, like: np.ndarray | None = None
) -> None:
    """Draw text on a coloured plate with its top left at `corner`, in the size that suits the canvas or `like`."""
    like = canvas if like is None else like
    (x, y), (width, height), zoom = corner, label_size(like, text), _zoom(like)
    cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), colour, cv2.FILLED)
    origin = x + round(3 * zoom), y + round(12 * zoom)
    cv2.putText(canvas, _printable(text), origin, _FONT, 0.42 * zoom, _BLACK, max(1, int(zoom / 2)), cv2.LINE_AA)


def encode_png(canvas: np.ndarray) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR))[1].tobytes()


def save_png(canvas: np.ndarray, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(encode_png(canvas))


def output_paths(pictures: Iterable[PathLike], folder: PathLike, kind: str = "overlay") -> list[Path]:
    """`folder/STEM.KIND.png` for each picture, and `STEM.KIND-2.png` and so on where a stem repeats, in any case."""
    seen: Counter[str] = Counter()
    paths = []
    for picture in pictures:
        stem = Path(picture).stem
        seen[stem.casefold()] += 1
        count = seen[stem.casefold()]
        paths.append(Path(folder, f"{stem}.{kind}{f'-{count}' if count > 1 else ''}.png"))
    return paths


def edge_lines(solid: Polyhedron, pose: Pose, camera: Camera, rows: np.ndarray | None = None) -> np.ndarray:
    """Short pieces (n, 2, 2), in pixels, of what shows of a solid's edges, or of some `rows` of them."""
    return _projected(_pieces(solid, pose, rows), camera)


def _pieces(solid: Polyhedron, pose: Pose, rows: np.ndarray | None) -> np.ndarray:
    if rows is not None:
        solid = replace(
            solid, **{name: getattr(solid, name)[rows] for name in ("edges", "normals", "convex", "smooth")}
        )
    edges = pose.apply(visible_edges(solid, pose.inv().t))
    counts = 2 + (np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1) / solid.diameter * _PIECES).astype(int)
    runs = [np.linspace(start, end, count) for (start, end), count in zip(edges, counts, strict=True)]
    return np.concatenate([np.empty((0, 2, 3)), *(np.stack([run[:-1], run[1:]], axis=1) for run in runs)])


def _projected(pieces: np.ndarray, camera: Camera) -> np.ndarray:
    pixels = camera.project(pieces)
    return pixels[np.isfinite(pixels).all(axis=(1, 2))]


def _absent_rows(found: Detection, solid: Polyhedron) -> np.ndarray:
    """Which of a solid's edges are those of a feature that has no more support than chance gives."""
    judged = [edge for edge in found.edges if edge.state in ("found", "partial", "missing")]
    absent = np.zeros(len(solid.edges), bool)
    for feature in features_of(solid)[1:]:
        own = [edge for edge in judged if edge.edge in feature.rows]
        lengths = [np.hypot(*np.subtract(edge.line[:2], edge.line[2:])) for edge in own]
        absent[feature.rows] = np.dot(lengths, [edge.support - LEAST_SUPPORT for edge in own]) < 0
    return absent


def _drawing(
    found: Detection,
    others: Sequence[Detection],
    camera: Camera,
    solids: Mapping[str, Polyhedron],
    rows: np.ndarray | None = None,
) -> np.ndarray:
    """Short pieces (n, 2, 2), in pixels, of the edges of `found` that neither it nor the `others` hide."""
    pieces = _pieces(solids[found.model], found.pose, rows)
    for other in others:
        if other is not found:
            back, occluder = other.pose.inv(), solids[other.model]
            slack = 0.02 * occluder.diameter  # parts that touch overlap by the error of their poses
            middles = back.apply(pieces.mean(axis=1))
            pieces = pieces[~hidden(middles, back.t, occluder.vertices, occluder.triangles, slack)]
    return _projected(pieces, camera)


def annotate(
    canvas: np.ndarray, drawings: Sequence[np.ndarray], labels: Sequence[str], colours: Sequence[Colour] = COLOURS
) -> None:
    """Draw each drawing in its own colour, then its label where that covers least."""
    busy = np.zeros(canvas.shape[:2], np.uint8)
    for i, drawing in enumerate(drawings):
        draw_lines(canvas, drawing, colours[i % len(colours)])
        draw_lines(busy, drawing, (40, 0, 0))
    size = np.array(canvas.shape[1::-1])
    for i, (drawing, label) in enumerate(zip(drawings, labels, strict=True)):
        if len(drawing):
            plate, gap = np.array(label_size(canvas, label)), 3 * _zoom(canvas)
            points = drawing.reshape(-1, 2)
            # Candidates: above the top corner, below the bottom one, beside the outermost ones, in the middle.
            ends = points[[points[:, 1].argmin(), points[:, 1].argmax(), points[:, 0].argmin(), points[:, 0].argmax()]]
            centres = np.vstack([ends + np.array([(0, -1), (0, 1), (-1, 0), (1, 0)]) * (plate / 2 + gap), ends.mean(0)])
            corners = np.clip(centres - plate / 2, 0, np.maximum(size - plate, 0)).astype(int).tolist()
            covered = [busy[y : y + plate[1], x : x + plate[0]] for x, y in corners]
            best = int(np.argmin([area.sum() for area in covered]))
            covered[best][:] = 255
            draw_label(canvas, label, corners[best], colours[i % len(colours)])


def label_size(canvas: np.ndarray, text: str) -> tuple[int, int]:
    zoom = _zoom(canvas)
    (width, _), _ = cv2.getTextSize(_printable(text), _FONT, 0.42 * zoom, max(1, int(zoom / 2)))
    return width + round(6 * zoom), round(16 * zoom)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()  # a file's name need not be Unicode, and OpenCV crashes on that


def _zoom(canvas: np.ndarray) -> float:
    return max(1.0, max(canvas.shape[:2]) / 800)
