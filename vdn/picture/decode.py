"""Pictures, from files and arrays of any depth, as the 8-bit arrays that the matcher takes."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from vdn.camera import Camera
from vdn.errors import PictureError
from vdn.support.files import PathLike, naming, read_bytes

MAX_PIXELS = 160_000_000
MAX_FILE_BYTES = 2 << 30
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm", ".webp")

Exif = Literal["auto", "apply", "ignore"]

_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "F")
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_TAG = ExifTags.Base
# EXIF orientation: its name; then whether showing the picture transposes it, and the steps of rows and columns.
_ORIENTATIONS = {
    2: ("a left-right mirroring", False, 1, -1),
    3: ("a rotation by 180°", False, -1, -1),
    4: ("a top-bottom mirroring", False, -1, 1),
    5: ("a mirrored rotation by 90°", True, 1, 1),
    6: ("a rotation by 90° clockwise", True, 1, -1),
    7: ("a mirrored rotation by 90°", True, -1, -1),
    8: ("a rotation by 90° anticlockwise", True, -1, 1),
}


@dataclass(frozen=True)
class Encoded:
    """A picture file's name and bytes: what travels to a machine that cannot see our disk."""

    name: str
    data: bytes

    @classmethod
    def read(cls, path: PathLike) -> "Encoded":
        return cls(os.fspath(path), read_bytes(path, MAX_FILE_BYTES, PictureError))


Source = PathLike | Encoded | ArrayLike


def read_picture(source: Source, camera: Camera | None = None, exif: Exif = "auto") -> np.ndarray:
    """A file or array as C-contiguous uint8, (h, w, 3) or (h, w, 1), checked against the camera's size.

    Files come as RGB, and arrays keep their order of channels. Alpha is dropped. With `exif="auto"`, a file with an
    EXIF rotation comes in the grid that fits the camera, or without a camera as a viewer shows it.
    """
    if isinstance(source, str | os.PathLike):
        source = Encoded.read(source)
    if not isinstance(source, Encoded):
        return _finish(as_array(source), camera)
    with naming(source.name):
        stored, orientation = _decode(source.data)
        return _finish(_orient(stored, orientation, camera, exif), camera)


def as_array(source: ArrayLike | Image.Image) -> np.ndarray:
    """An array, nested lists or a Pillow image as an array of any depth."""
    if isinstance(source, Image.Image) and not (source.mode in _PLAIN_MODES or source.mode.startswith("I")):
        source = source.convert("RGBA")  # from a palette, CMYK and the like
    try:
        return np.asarray(source)
    except ValueError as cause:
        raise PictureError(f"not a picture: {cause}") from cause


def find_pictures(paths: Iterable[PathLike]) -> list[Path]:
    """The paths, with each folder replaced by the pictures directly in it, by name. Hidden files are left out."""
    found = []
    for path in map(Path, paths):
        if not os.path.isdir(path):
            found.append(path)
            continue
        with naming(path, PictureError):
            inside = [file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != "."]
            if not inside:
                raise PictureError(f"the folder holds no pictures ({' '.join(SUFFIXES)})")
        found += sorted(inside)
    return found


def _decode(data: bytes) -> tuple[np.ndarray, int]:
    """The pixels as stored, and the EXIF orientation."""
    try:
        tiff = _tiff_tags(data)
        orientation = tiff.get(_TAG.Orientation, 1)
        if np.max(tiff.get(_TAG.BitsPerSample, 1)) > 8:  # Pillow cannot even open most of these
            _check_pixels(tiff[_TAG.ImageWidth], tiff[_TAG.ImageLength])
            pixels = _decode_deep(data)
        else:
            with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
                _check_pixels(*image.size)
                image.load()  # unlike OpenCV, Pillow notices a truncated file
                pixels = _decode_deep(data) if _is_deep_colour(image, data) else as_array(image)
                if not tiff:
                    return pixels, image.getexif().get(_TAG.Orientation, 1)
        # Both decoders apply a TIFF's orientation: undo that. All but the quarter turns are their own inverse.
        return _turn(pixels, {6: 8, 8: 6}.get(orientation, orientation)), orientation
    except PictureError:
        raise
    except Image.DecompressionBombError:
        raise PictureError(f"the picture is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise PictureError("not a PNG, JPEG, TIFF, BMP, PGM or WebP picture, or its header is damaged") from None
    except MemoryError:
        raise PictureError("not enough memory to decode the picture") from None
    except Exception as cause:  # each decoder has kinds of its own
        raise PictureError("the picture is truncated or damaged") from cause


def _is_deep_colour(image: Image.Image, data: bytes) -> bool:
    """Pillow keeps only the top 8 bits of 16-bit colour, which leaves a 12-bit picture nearly black."""
    if image.format == "PNG":
        return data[24] == 16 and not image.mode.startswith("I")  # IHDR's bit depth
    return data.startswith(b"P6") and len(data) > 6 * image.width * image.height


def _decode_deep(data: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    return pixels[..., 2::-1] if pixels.ndim == 3 and pixels.shape[2] >= 3 else pixels


def _tiff_tags(data: bytes) -> dict[int, Any]:
    """The tags of a TIFF's first page; none for another format."""
    if not data.startswith((b"II", b"MM")):
        return {}
    file = io.BytesIO(data)
    tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(16 if data[2] == 43 else 8))  # 43 marks a BigTIFF
    file.seek(tags.next)
    tags.load(file)
    return dict(tags)


def _turn(pixels: np.ndarray, orientation: int) -> np.ndarray:
    _, transposed, rows, columns = _ORIENTATIONS.get(orientation, ("", False, 1, 1))
    return (pixels.swapaxes(0, 1) if transposed else pixels)[::rows, ::columns]


def _orient(stored: np.ndarray, orientation: int, camera: Camera | None, exif: Exif) -> np.ndarray:
    """The grid that was calibrated. No calibration file says which it was, but often only one has the right size."""
    if orientation not in _ORIENTATIONS or exif == "ignore":
        return stored
    shown = _turn(stored, orientation)
    if camera is None or exif == "apply":
        return shown
    if camera.fits(stored.shape) and camera.fits(shown.shape):
        raise PictureError(
            f"its EXIF orientation asks for {_ORIENTATIONS[orientation][0]}, and the calibration may be for the "
            "pixels as stored or as shown; say which with --exif ignore or --exif apply (read_picture's exif=)"
        )
    return stored if camera.fits(stored.shape) else shown


def _finish(pixels: np.ndarray, camera: Camera | None) -> np.ndarray:
    if pixels.dtype.kind not in "buif":
        raise PictureError("a picture is a path or an array of numbers (cv2.imread gives None for a file it lacks)")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise PictureError(f"a picture has shape (height, width) or (height, width, 1 to 4), not {pixels.shape}")
    _check_pixels(*pixels.shape[1::-1])
    if camera:
        camera.check(pixels.shape)
    pixels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1]
    # Writable too, or numba would compile its kernels a second time for read-only arrays.
    return np.require(pixels if pixels.dtype == np.uint8 else _to_8_bits(pixels), requirements=("C", "W"))


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual full scale (1.0, or 8, 10, 12, 14 or 16 bits) that the picture fits and uses."""
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32, order="C")
    if pixels.dtype.kind == "f":
        np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    step = max(1, int(np.sqrt(values.size / 1e5)))
    low, high = np.percentile(values[::step, ::step], (0.01, 99.99)).tolist()  # a hot pixel must not set the scale
    if low == high:
        low, high = float(values.min()), float(values.max())
    black = low if low < -0.1 * abs(high) else 0.0  # signed pictures; noise just below zero is clipped
    span = high - black
    white = next((full for full in _FULL_SCALES if full / 4 <= span <= full * 1.02), span) or 1
    values -= black
    np.clip(values, 0, white, out=values)
    return cv2.convertScaleAbs(values, alpha=255 / white).reshape(pixels.shape)


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PictureError(f"the picture is {width}×{height}, past the limit of {MAX_PIXELS:,} pixels")
