"""The calibrated camera."""

import copy
import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vdn.camera import formats, pinhole, syntax
from vdn.camera.calibration import Calibration, interpret
from vdn.camera.fields import numbers
from vdn.camera.formats import ros
from vdn.camera.lens import Lens
from vdn.camera.place import Place
from vdn.errors import CameraError
from vdn.support.files import PathLike, naming, read_bytes

log = logging.getLogger(__name__)

# How far from the picture's centre, as a share of its side, a principal point may lie when no size was calibrated.
_ODD_OFFSET, _WRONG_OFFSET = 0.05, 0.1
# The shortest focal length, as a share of the picture's longer side, that is not taken for millimetres. Any camera may
# be a fisheye, or one undistorted (161° across); one that needs no calibration is an ordinary lens (136°).
_SHORTEST_FOCAL, _SHORTEST_ORDINARY_FOCAL = 1 / 12, 1 / 5
FILM_DIAGONAL = math.hypot(36, 24)  # of 35 mm film, in millimetres


class Camera:
    """OpenCV's camera: x to the right, y down, z forward, and the first pixel's centre at (0, 0).

    `K` is (3, 3), in pixels. `distortion` holds OpenCV's 4, 5, 8, 12 or 14 coefficients, or with `fisheye` the
    4 of `cv2.fisheye`. `size` is the (width, height) that was calibrated. `placed` gives a camera its place
    in the world. Cameras are immutable.

    >>> camera = vdn.Camera([[800, 0, 320], [0, 800, 240], [0, 0, 1]], [-0.1, 0.02, 0, 0, 0], size=(640, 480))
    """

    def __init__(
        self, K: ArrayLike, distortion: ArrayLike | None = None, size: ArrayLike | None = None, fisheye: bool = False
    ) -> None:
        self._lens = _checked_lens(distortion, bool(fisheye))
        self._size = None if size is None else _checked_size(size)
        self._K = tuple(_checked_matrix(K, self._size).ravel().tolist())
        self._crop: tuple[float, ...] | None = None  # see `Calibration`
        self._place: Place | None = None

    @classmethod
    def load(
        cls, path: PathLike, rectified: bool = False, *, fisheye: bool | None = None, size: ArrayLike | None = None
    ) -> Camera:
        """Read a calibration of OpenCV, ROS, Kalibr, RealSense, Open3D, nerfstudio, MATLAB, COLMAP or BOP, or a matrix.

        `rectified` says that the pictures are already undistorted. `fisheye` and `size` supply what a file leaves out.

        >>> vdn.Camera.load("camera.yaml").size
        (640, 480)
        """
        data = read_bytes(path, syntax.MAX_FILE_BYTES, CameraError)
        with naming(path):
            found = {interpret(camera, rectified, fisheye, size) for camera in formats.cameras(syntax.parse(data))}
            if len(found) > 1:
                raise CameraError(
                    "holds a different camera for each picture; keep only one, or for a BOP data set use `vdn bop`"
                )
            return cls._of(found.pop())

    @classmethod
    def from_ros(cls, message: Any, rectified: bool = False) -> Camera:
        """From a ROS 1 or ROS 2 `CameraInfo`, or a dict of its fields, with its binning and region of interest.

        >>> info = {"width": 640, "height": 480, "k": [800, 0, 320, 0, 800, 240, 0, 0, 1], "d": [0, 0, 0, 0, 0]}
        >>> vdn.Camera.from_ros(info).size
        (640, 480)
        """
        return cls._of(interpret(ros.from_message(message), rectified))

    @classmethod
    def from_focal(cls, focal: float, size: Sequence[int]) -> Camera:
        """An uncalibrated camera: the focal length in pixels, for pictures of `size` (width, height).

        >>> ideal = vdn.Camera.from_focal(800, (640, 480))
        """
        width, height = _checked_size(size)
        if 0 < focal < _SHORTEST_ORDINARY_FOCAL * _longer_side(width, height):
            pixels = focal * math.hypot(width, height) / FILM_DIAGONAL
            raise CameraError(
                f"a focal length of {focal:g} is too short for a picture of {width}×{height}: give pixels, not "
                f"millimetres. A 35 mm equivalent of {focal:g} mm is about {pixels:.0f} pixels"
            )
        return cls._centred(focal, size)

    @classmethod
    def from_fov(cls, degrees: float, size: Sequence[int]) -> Camera:
        """An uncalibrated camera: the field of view across the width, for pictures of `size` (width, height).

        >>> guess = vdn.Camera.from_fov(60, (640, 480))
        """
        if not 0 < degrees < 180:
            raise CameraError(f"the field of view must lie between 0 and 180 degrees, not {degrees:g}")
        return cls._centred(_checked_size(size)[0] / 2 / math.tan(math.radians(degrees) / 2), size)

    @classmethod
    def _centred(cls, focal: float, size: Sequence[int]) -> Camera:
        width, height = _checked_size(size)
        return cls(np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]), size=size)

    @classmethod
    def _of(cls, calibration: Calibration) -> Camera:
        camera = cls(calibration.K, calibration.distortion, calibration.size, calibration.fisheye)
        camera._crop = calibration.crop
        return camera

    def placed(self, place: Place | None) -> Camera:
        """This camera at a place, so that poses are given in the world's frame too; or, with None, at no place.

        >>> placed = camera.placed(vdn.Place.load("left_place.yaml"))
        >>> placed.placed(None) == camera
        True
        """
        if not isinstance(place, Place | None):
            raise CameraError("a place must say its direction and unit: try vdn.Place(camera_to_world=..., unit=...)")
        camera = copy.copy(self)
        camera._place = place
        return camera

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the calibration as YAML, or as JSON to a `.json` file. A place has a file of its own.

        >>> camera.save("copy.json")
        >>> vdn.Camera.load("copy.json") == camera
        True
        """
        document: dict[str, Any] = dict(zip(("image_width", "image_height"), self._size or (), strict=False))
        document |= {"camera_matrix": self.K.tolist(), "distortion_coefficients": self.distortion.tolist()}
        syntax.save(path, document | {"fisheye": self.fisheye}, overwrite)

    @property
    def place(self) -> Place | None:
        return self._place

    @property
    def K(self) -> np.ndarray:
        return np.array(self._K).reshape(3, 3)

    @property
    def distortion(self) -> np.ndarray:
        return np.array(self._lens.coefficients)

    @property
    def size(self) -> tuple[int, int] | None:
        return self._size

    @property
    def fisheye(self) -> bool:
        return self._lens.fisheye

    @property
    def lens(self) -> Lens:
        return self._lens

    def project(self, points: ArrayLike) -> np.ndarray:
        """Pixels (..., 2) in the original picture of points (..., 3) in the camera's frame; NaN for those behind it.

        >>> camera.project([[0, 0, 500]]).tolist()
        [[325.5, 235.5]]
        """
        points, K = np.asarray(points, dtype=float), self.K
        xy = points[..., :2] / np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        return self._lens.distort(xy.reshape(-1, 2)).reshape(xy.shape) @ K[:2, :2].T + K[:2, 2]

    def fits(self, shape: Sequence[int]) -> bool:
        """Whether a picture of `shape` (height, width, ...) can be this camera's."""
        return self._size == (shape[1], shape[0]) if self._size else self._offset(shape) <= _WRONG_OFFSET

    def check(self, shape: Sequence[int]) -> None:
        """Raise CameraError unless a picture of `shape` (height, width, ...) can be this camera's."""
        picture = f"the picture is {shape[1]}×{shape[0]}"
        if self._crop == (shape[1], shape[0]):
            raise CameraError(f"{picture}, like the calibration's roi; if it was cut to that, give --size or size=")
        if self._size and not self.fits(shape):
            raise CameraError(f"{picture}, but the camera was calibrated at {self._size[0]}×{self._size[1]}")
        if not self._size and self._offset(shape) > _ODD_OFFSET:
            cx, cy = self.K[:2, 2]
            doubt = (
                f"{picture}, but the camera's principal point ({cx:g}, {cy:g}) suggests about "
                f"{2 * cx + 1:.0f}×{2 * cy + 1:.0f}; if the calibration is for this size, say so with --size or size="
            )
            if not self.fits(shape):
                raise CameraError(doubt)
            log.warning(doubt)

    def rectify(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """A picture or mask (h, w[, c]) as a pinhole camera with the same axes, square pixels and no skew sees it.

        Returns that picture, enlarged to keep the corners; its K; and a bool mask (shared: do not write to it) of
        the pixels that the original covers, or None if it covers all. A picture that needs no change is not copied.

        >>> picture, K, covered = camera.rectify(vdn.read_picture("scene.jpg"))
        """
        return pinhole.rectify(self.placed(None), image)  # a camera that moves keeps its tables

    def _offset(self, shape: Sequence[int]) -> float:
        return float(np.abs((self.K[:2, 2] + 0.5) / (shape[1], shape[0]) - 0.5).max())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[Any, ...]:
        return self._K, self._lens, self._size, self._place

    def __repr__(self) -> str:
        text = f"Camera({self.K.tolist()}, {self.distortion.tolist()}, size={self._size}, fisheye={self.fisheye})"
        return f"{text}.placed({self._place})" if self._place else text


def _checked_matrix(K: ArrayLike, size: tuple[int, int] | None) -> np.ndarray:
    matrix = numbers(K, "the camera matrix", 9).reshape(3, 3)
    if not matrix[:2].any():
        raise CameraError("the camera matrix is zero: this camera has not been calibrated")
    if matrix[1, 0] or not np.allclose(matrix[2], (0, 0, 1), rtol=0, atol=1e-9):
        raise CameraError("the camera matrix must read fx s cx, 0 fy cy, 0 0 1, by rows: is it transposed?")
    fx, fy = matrix[0, 0], matrix[1, 1]
    least = min(10, size[0] / 4) if size else 10  # a picture a few pixels wide does have so short a focal length
    side = _longer_side(*(size or 2 * matrix[:2, 2]))
    if min(fx, fy) < max(least, _SHORTEST_FOCAL * side) or not 0.1 <= fx / fy <= 10:
        raise CameraError(f"the focal lengths {fx:g} and {fy:g} cannot be right: give pixels, not millimetres")
    return matrix


def _longer_side(width: float, height: float) -> float:
    """A strip counts as twice as long as it is wide: its length says little about the lens."""
    return min(max(width, height), 2 * min(width, height))


def _checked_lens(distortion: ArrayLike | None, fisheye: bool) -> Lens:
    given = numbers(() if distortion is None else distortion, "the distortion")
    if fisheye and not given[4:].any():  # some programs pad a fisheye's four to five
        given = given[:4]
    if given.any() and len(given) not in ((4,) if fisheye else (4, 5, 8, 12, 14)):
        expected = "a fisheye has 4" if fisheye else "OpenCV's models have 4, 5, 8, 12 or 14"
        raise CameraError(f"there are {len(given)} distortion coefficients, and {expected}")
    return Lens(tuple(given.tolist()) if given.any() else (0.0,) * (4 if fisheye else 5), fisheye)


def _checked_size(size: ArrayLike) -> tuple[int, int]:
    width, height = sides = numbers(size, "the picture's size", 2)
    if (sides < 1).any() or (sides % 1).any():
        raise CameraError(f"the picture's size must be whole numbers of pixels, not {width:g}×{height:g}")
    return int(width), int(height)
