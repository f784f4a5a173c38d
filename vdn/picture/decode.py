"""Pictures, from files and arrays of any depth, as the 8-bit arrays that the matcher takes."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, UnidentifiedImageError

from vdn.camera import Camera
from vdn.errors import PictureError
from vdn.picture import tiff
from vdn.picture.depth import decode_in_full, to_8_bits
from vdn.picture.folders import OTHER_SUFFIXES, RAW_SUFFIXES
from vdn.support.files import PathLike, naming, read_bytes

MAX_PIXELS = 160_000_000
MAX_FILE_BYTES = 2 << 30

type Exif = Literal["auto", "apply", "ignore"]

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "F")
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
    def read(cls, path: PathLike) -> Encoded:
        return cls(os.fspath(path), read_bytes(path, MAX_FILE_BYTES, PictureError))


type Source = PathLike | Encoded | ArrayLike


def read_picture(source: Source, camera: Camera | None = None, exif: Exif = "auto") -> np.ndarray:
    """A file or array as C-contiguous uint8, (h, w, 3) or (h, w, 1), checked against the camera's size.

    Files come as RGB, and arrays keep their order of channels. Alpha is dropped. With `exif="auto"`, a file with an
    EXIF rotation comes in the grid that fits the camera, or without a camera as a viewer shows it.

    >>> vdn.read_picture("scene.jpg").shape
    (480, 640, 3)
    """
    if isinstance(source, str | os.PathLike):
        source = Encoded.read(source)
    if not isinstance(source, Encoded):
        return _finish(as_array(source), camera)
    with naming(source.name):
        stored, orientation = decode_stored(source.data, Path(source.name).suffix.lower())
        return _finish(_orient(stored, orientation, camera, exif), camera)


def as_array(source: ArrayLike | Image.Image) -> np.ndarray:
    """An array, nested lists or a Pillow image as an array of any depth."""
    if isinstance(source, Image.Image) and not (source.mode in _PLAIN_MODES or source.mode.startswith("I")):
        source = source.convert("RGBA")  # from a palette, CMYK and the like
    try:
        return np.asarray(source)
    except ValueError as cause:
        raise PictureError(f"not a picture: {cause}") from cause


def decode_stored(data: bytes, suffix: str) -> tuple[np.ndarray, int]:
    """The pixels as stored, and the EXIF orientation."""
    if suffix in RAW_SUFFIXES:  # most are TIFFs whose first page is a small preview
        raise PictureError("a camera's raw files are not read; convert it to PNG, JPEG or TIFF")
    try:
        tags = tiff.read_tags(data)
        orientation: int = tags.get(_TAG.Orientation, 1)
        if tiff.is_deep(tags):
            _check_pixels(tags[_TAG.ImageWidth], tags[_TAG.ImageLength])
            return tiff.decode_deep(data, tags), orientation
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            _check_pixels(*image.size)
            image.load()  # unlike OpenCV, Pillow notices a truncated file
            pixels = decode_in_full(data) if _is_deep_colour(image, data) else as_array(image)
            if not tags:
                return pixels, image.getexif().get(_TAG.Orientation, 1)
        # Pillow applies a TIFF's orientation: undo that. All but the quarter turns are their own inverse.
        return _turn(pixels, {6: 8, 8: 6}.get(orientation, orientation)), orientation
    except PictureError:
        raise
    except Image.DecompressionBombError:
        raise PictureError(f"the picture is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        if suffix in OTHER_SUFFIXES:
            raise PictureError(f"{suffix[1:].upper()} pictures are not read; convert it to PNG, JPEG or TIFF") from None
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
    return np.require(pixels if pixels.dtype == np.uint8 else to_8_bits(pixels), requirements=("C", "W"))


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PictureError(f"the picture is {width}×{height}, past the limit of {MAX_PIXELS:,} pixels")
