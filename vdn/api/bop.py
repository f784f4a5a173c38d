"""Data sets and result files of the BOP benchmark. Reference poses are never read."""

import itertools
import json
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyhedra import UNITS
from vdn.camera import Camera, Place, place_files
from vdn.camera.calibration import interpret
from vdn.camera.formats.bop import check as check_camera
from vdn.errors import CameraError, VdnError
from vdn.picture import ranges
from vdn.picture.folders import find_pictures
from vdn.support.files import PathLike, naming, read_bytes
lazy from vdn.report.results import Result

log = logging.getLogger(__name__)

HEADER = "scene_id,im_id,obj_id,score,R,t,time\n"
TARGETS = ("test_targets_bop24.json", "test_targets_bop19.json")  # the newer first
MAX_JSON_BYTES = 256 << 20

# rgb or gray; rgb_SENSOR or gray_SENSOR; or HOT3D's gray1 and gray2.
_PICTURES = re.compile(r"(rgb|gray)(_.+|\d*)")
_SCORED = "BOP scores xyz in XYZ-IBD, photoneo in IPD and 3dlong in ITODD-MV"

# By (scene, image): how many of each object to report, or None for all that are found.
type Targets = Mapping[tuple[int, int], Counter[int] | None]


@dataclass(frozen=True)
class Frame:
    """One picture of a data set."""

    scene: int
    image: int
    path: Path
    cameras: Path  # its scene's camera file
    entry: Mapping[str, Any]  # its camera as that file gives it, if at all

    def camera(self, size: tuple[int, int]) -> Camera:
        with naming(self.cameras):
            if self.entry.get("cam_K") is None:
                raise CameraError(f"no cam_K for image {self.image}")
            found = interpret(self.entry, size=size)
            return Camera(found.K, found.distortion, size, found.fisheye)

    def depth(self) -> tuple[Path, float]:
        """Its depth image, which may be absent, and the millimetres to a count of that."""
        pictures, scale = self.path.parent, self.entry.get("depth_scale")
        folder = pictures.with_name(f"depth_{_sensor(pictures)}" if "_" in pictures.name else "depth")
        if not folder.is_dir():
            raise VdnError(f"{folder.parent}: has no folder {folder.name}, which --depth needs")
        if not isinstance(scale, int | float) or not 0 < scale < math.inf:
            raise VdnError(f"{self.cameras}: image {self.image} has no depth_scale above zero, which --depth needs")
        paths = [folder / (self.path.stem + suffix) for suffix in ranges.SUFFIXES]
        return next(filter(Path.exists, paths), paths[0]), scale

    def place(self, unit: str | None) -> Place | None:
        """Its camera's place, if it has one, for a library in `unit`. One with no unit is in BOP's millimetres."""
        given = {name: value for name in ("cam_R_w2c", "cam_t_w2c") if (value := self.entry.get(name)) is not None}
        if not given:
            return None
        try:
            place = Place(**place_files.interpret(given))
        except CameraError as cause:  # BOP's own results need no place
            log.warning(
                "%s: poses are not given in the world where cam_R_w2c or cam_t_w2c is wrong: %s", self.cameras, cause
            )
            return None
        return place if unit else Place(camera_to_world=place.camera_to_world, unit=place_files.LIBRARY_UNIT)


def find_frames(
    dataset: PathLike, split: str = "test", sensor: str | None = None, targets: Targets | None = None
) -> list[Frame]:
    """The split's pictures, or those that `targets` names, in order. One that is named but absent is listed too."""
    with naming(dataset):
        folder = _split_folder(Path(dataset), split)
        scenes = {int(path.name): path for path in folder.iterdir() if path.name.isdecimal() and path.is_dir()}
        if not scenes:
            raise VdnError(f"{folder.name} holds no scenes, such as 000001")
        if absent := {scene for scene, _ in targets or ()} - set(scenes):
            raise VdnError(f"the targets name scene {min(absent)}, which {folder.name} lacks")
    wanted: dict[int, set[int]] = {}
    for scene, image in targets or ():
        wanted.setdefault(scene, set()).add(image)
    return [
        frame
        for scene in sorted(scenes if targets is None else wanted)
        for frame in _scene_frames(scenes[scene], sensor, wanted.get(scene))
    ]


def arrangements(frames: Sequence[Frame], most: int) -> list[int]:
    """For each picture, a number that it shares with the other views of its scene. A long scene is cut evenly."""
    numbers: list[int] = []
    for _, views in itertools.groupby(frames, lambda frame: frame.scene):
        count, first = len(list(views)), len(numbers)
        numbers += [first + i * math.ceil(count / most) // count for i in range(count)]
    return numbers


def read_targets(path: PathLike) -> Targets:
    """A targets file: a list of scene_id and im_id, with obj_id and inst_count where the task gives them."""
    targets: dict[tuple[int, int], Counter[int]] = {}
    with _json(path, "a list of targets, each with scene_id and im_id") as entries:
        for entry in entries:
            counts = targets.setdefault((int(entry["scene_id"]), int(entry["im_id"])), Counter())
            if "obj_id" in entry:
                counts[int(entry["obj_id"])] += int(entry.get("inst_count", 1))
    return {frame: counts or None for frame, counts in targets.items()}


def object_ids(names: Iterable[str]) -> dict[str, int]:
    """BOP's number for each model, from its name."""
    ids = {}
    for name in names:
        if not (number := re.fullmatch(r"(?:obj_?)?(\d+)", name, re.IGNORECASE)):
            raise VdnError(
                f"the model {name!r} has no BOP number; compile the data set's files, such as obj_000001.ply"
            )
        ids[name] = int(number[1])
    return ids


def rows(frame: Frame, result: Result, ids: Mapping[str, int], counts: Counter[int] | None = None) -> Iterator[str]:
    """The lines of a results file for one picture: all its detections, or the best `counts` of each object."""
    millimetres = UNITS[result.unit or "mm"]
    reported: Counter[int] = Counter()
    for found in result.detections:
        reported[number := ids[found.model]] += 1
        if counts is None or reported[number] <= counts[number]:
            R, t = (" ".join(map(str, part.ravel().tolist())) for part in (found.pose.R, found.pose.t * millimetres))
            yield f"{frame.scene},{frame.image},{number},{found.score},{R},{t},{result.seconds:.6f}\n"


def _scene_frames(folder: Path, sensor: str | None, wanted: set[int] | None) -> list[Frame]:
    with naming(folder):
        pictures = _picture_folder(folder, sensor)
    cameras = _camera_file(pictures)
    with _json(cameras, "a cam_K for each image id") as document:
        entries = {int(image): dict(entry.items()) for image, entry in document.items()}
    with naming(cameras):
        for entry in entries.values():
            check_camera(entry)
    paths = {int(path.stem): path for path in find_pictures([pictures]) if path.stem.isdecimal()}
    return [
        Frame(int(folder.name), image, paths.get(image, pictures / f"{image:06d}"), cameras, entries.get(image, {}))
        for image in sorted(wanted or paths.keys() | entries.keys())
    ]


def _picture_folder(scene: Path, sensor: str | None) -> Path:
    """The folder of a sensor's pictures, in colour if it has both. Poses are in one sensor's frame: never guess it."""
    # Sorted, so that a sensor's rgb replaces its gray.
    folders = sorted(path for path in scene.iterdir() if _PICTURES.fullmatch(path.name) and path.is_dir())
    sensors = {_sensor(path): path for path in folders}
    if "rgb" in sensors:
        sensors.pop("gray", None)
    if not sensors:
        raise VdnError("not laid out as a BOP data set: no folder rgb or gray")
    if sensor is not None:
        if sensor not in sensors:
            raise VdnError(f"has no sensor {sensor}: --sensor may be {' or '.join(sorted(sensors))}")
        return sensors[sensor]
    if sensors.keys() & {"rgb", "gray"}:  # beside these, a folder with no cameras is a copy, such as rgb_masked
        sensors = {name: path for name, path in sensors.items() if _camera_file(path).exists()} or sensors
    if len(sensors) > 1:
        raise VdnError(f"has several sensors; choose among {', '.join(sorted(sensors))} with --sensor ({_SCORED})")
    return sensors.popitem()[1]


def _sensor(pictures: Path) -> str:
    return pictures.name.partition("_")[2] or pictures.name


def _camera_file(pictures: Path) -> Path:
    own = pictures.with_name(f"scene_camera_{_sensor(pictures)}.json")
    return own if "_" in pictures.name or own.exists() else pictures.with_name("scene_camera.json")


def _split_folder(dataset: Path, split: str) -> Path:
    """The folder `split`, or else the only one with a suffix, such as test_primesense."""
    folders = sorted(path for path in dataset.iterdir() if path.is_dir())
    found = [path for path in folders if path.name == split] or [p for p in folders if p.name.startswith(f"{split}_")]
    if not found:
        raise VdnError(f"not laid out as a BOP data set: no folder {split}")
    if len(found) > 1:
        raise VdnError(f"choose among {', '.join(path.name for path in found)} with --split")
    return found[0]


@contextmanager
def _json(path: PathLike, expected: str) -> Iterator[Any]:
    """A JSON file's contents, for a block that takes their shape on trust."""
    data = read_bytes(path, MAX_JSON_BYTES, VdnError)
    try:
        yield json.loads(data)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as cause:
        raise VdnError(f"{path}: expected JSON with {expected} ({type(cause).__name__}: {cause})") from cause
