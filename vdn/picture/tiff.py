"""TIFFs of more than 8 bits a sample. Pillow opens few of them, and OpenCV misreads planar and white-is-zero ones."""

import io
import struct
from typing import Any

import numpy as np
from PIL import ExifTags, TiffImagePlugin

from vdn.errors import PictureError
from vdn.picture.depth import FULL_SCALES, decode_in_full

type Tags = dict[int, Any]

_TAG = ExifTags.Base
_WHITE_IS_ZERO, _GREY, _RGB = 0, 1, 2  # values of PhotometricInterpretation
_OTHER_COLOURS = {3: "a palette", 5: "CMYK", 6: "YCbCr", 8: "Lab", 32803: "a raw mosaic", 34892: "raw colour"}
_PLANAR = 2  # of PlanarConfiguration: all of red, then all of green, then all of blue
_NO_PREDICTOR, _DIFFERENCES = 1, 2  # of Predictor
_BIG_TIFF = 43
_LONG = 4  # the type of a tag that holds 32-bit numbers
_PIECES = (_TAG.StripOffsets, _TAG.StripByteCounts, _TAG.TileOffsets, _TAG.TileByteCounts)
_LAYOUT = (
    *(_TAG.ImageWidth, _TAG.ImageLength, _TAG.BitsPerSample, _TAG.SampleFormat, _TAG.SamplesPerPixel),
    *(_TAG.Compression, _TAG.Predictor, _TAG.FillOrder, _TAG.RowsPerStrip, _TAG.TileWidth, _TAG.TileLength),
)


def read_tags(data: bytes) -> Tags:
    """The tags of a TIFF's first page; none for another format."""
    if not data.startswith((b"II", b"MM")):
        return {}
    file = io.BytesIO(data)
    tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(16 if data[2] == _BIG_TIFF else 8))
    file.seek(tags.next)
    tags.load(file)
    return dict(tags)


def is_deep(tags: Tags) -> bool:
    return bool(np.max(tags.get(_TAG.BitsPerSample, 1)) > 8)


def decode_deep(data: bytes, tags: Tags) -> np.ndarray:
    """The first page as stored, (h, w, 1) or as RGB (h, w, 3), with black at zero."""
    colours = tags.get(_TAG.PhotometricInterpretation, _GREY)
    if colours not in (_WHITE_IS_ZERO, _GREY, _RGB):
        kind = _OTHER_COLOURS.get(colours, f"colours of kind {colours}")
        raise PictureError(f"a TIFF of more than 8 bits is read as grey or RGB, not as {kind}; convert it")
    channels, samples = 3 if colours == _RGB else 1, tags.get(_TAG.SamplesPerPixel, 1)
    page: Tags = {tag: np.ravel(tags[tag])[:1] for tag in _LAYOUT if tag in tags}
    pieces: Tags = {tag: np.ravel(tags[tag]) for tag in _PIECES if tag in tags}
    if tags.get(_TAG.PlanarConfiguration) == _PLANAR:  # each plane is a grey picture of its own
        page[_TAG.SamplesPerPixel] = np.array([1])
        planes = [{tag: np.split(values, samples)[at] for tag, values in pieces.items()} for at in range(channels)]
        pixels = np.dstack([_decode_page(data, page | plane, _GREY) for plane in planes])
    elif samples == 2:
        pixels = _grey_without_alpha(data, page | pieces)
    else:
        pixels = _decode_page(data, page | pieces, _RGB if samples >= 3 else _GREY)[..., :channels]
    if colours != _WHITE_IS_ZERO:
        return pixels
    darkest = float(np.nanmax(pixels))  # 12 bits stored in 16 are black at 4095
    return next((full for full in FULL_SCALES if darkest <= full), darkest) - pixels.astype(np.float32)


def _grey_without_alpha(data: bytes, page: Tags) -> np.ndarray:
    """OpenCV would keep only 8 bits: read the pairs as a grey picture twice as wide, and take every other column."""
    predictor = page.get(_TAG.Predictor, [_NO_PREDICTOR])[0]
    if predictor not in (_NO_PREDICTOR, _DIFFERENCES):
        raise PictureError("a float TIFF with alpha and a predictor is not read; save it without one of them")
    wide = {tag: 2 * page[tag] for tag in (_TAG.ImageWidth, _TAG.TileWidth) if tag in page}
    wide |= {_TAG.SamplesPerPixel: np.array([1]), _TAG.Predictor: np.array([_NO_PREDICTOR])}
    grey = _decode_page(data, page | wide, _GREY)[:, ::2]
    if predictor == _DIFFERENCES:  # from the pixel to the left, within each tile
        width = int(page[_TAG.TileWidth if _TAG.TileWidth in page else _TAG.ImageWidth][0])
        tiles = [grey[:, left : left + width] for left in range(0, grey.shape[1], width)]
        grey = np.hstack([tile.cumsum(axis=1, dtype=grey.dtype) for tile in tiles])
    return grey


def _decode_page(data: bytes, page: Tags, colours: int) -> np.ndarray:
    """Give OpenCV the same compressed pixels under a new directory, which holds only the tags of `page`."""
    order = "<" if data.startswith(b"II") else ">"
    page = page | {_TAG.PhotometricInterpretation: np.array([colours])}
    entries, lists = b"", b""  # a value that is too long for its entry goes into `lists`, before the directory
    for tag, values in sorted(page.items()):
        packed = values.astype(f"{order}u4").tobytes()
        if len(values) > 1:
            packed, lists = struct.pack(f"{order}I", len(data) + len(lists)), lists + packed
        entries += struct.pack(f"{order}HHI", tag, _LONG, len(values)) + packed
    header = data[:2] + struct.pack(f"{order}HI", 42, len(data) + len(lists))
    directory = struct.pack(f"{order}H", len(page)) + entries + bytes(4)
    for offsets, counts in (_PIECES[:2], _PIECES[2:]):
        if offsets in page and counts in page and (page[offsets] + page[counts]).max() > len(data):
            raise ValueError("the pixels run past the file's end")  # and would run on into the new directory
    return decode_in_full(b"".join([header, memoryview(data)[len(header) :], lists, directory]))
