import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from vdn.camera import Camera
from vdn.errors import CameraError, PictureError
from vdn.picture.decode import Encoded, read_picture
from vdn.picture.folders import find_pictures

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (64, 48))
GREY = RGB[..., :1]
CAMERA = Camera.from_fov(60, (64, 48))
DEPTHS = {
    "8": lambda a: a,
    "10": lambda a: a.astype(np.uint16) * 4,
    "12": lambda a: a.astype(np.uint16) * 16,
    "16": lambda a: a.astype(np.uint16) * 257,
    "float": lambda a: a.astype(np.float32) / 255,
    "float255": lambda a: a.astype(np.float32),
}


def near(found, expected, tolerance=1):
    return found.shape == expected.shape and np.abs(found.astype(int) - expected).max() <= tolerance


@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("depth", DEPTHS)
def test_every_depth_in_files_and_arrays(tmp_path, pixels, depth):
    deep = DEPTHS[depth](pixels)
    assert near(read_picture(deep), pixels)
    for suffix in [".tif"] + [".png", ".pnm"] * (deep.dtype.kind == "u") + [".bmp"] * (depth == "8"):
        path = tmp_path / f"部品 é{suffix}"
        lossless = [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (suffix == ".tif")
        path.write_bytes(cv2.imencode(suffix, deep[..., ::-1], lossless)[1].tobytes())
        assert near(read_picture(path), pixels), suffix


@pytest.mark.parametrize(
    "case",
    [
        "RGBA.png",
        "LA.png",
        "P.png",
        "1.png",
        "RGBA.tif",
        "LA.tif",
        "P.tif",
        "1.tif",
        "CMYK.tif",
        "P.bmp",
        "RGB.webp",
        "RGB.jpg",
        "CMYK.jpg",
    ],
)
def test_every_mode(tmp_path, case):
    Image.fromarray(RGB).convert(case.partition(".")[0]).save(tmp_path / case, lossless=True)
    expected = np.asarray(Image.open(tmp_path / case).convert("RGB"))
    assert near(np.broadcast_to(read_picture(tmp_path / case), expected.shape), expected)


def test_odd_tiffs(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "big.tif", big_tiff=True)
    Image.fromarray(RGB).save(tmp_path / "lzw.tif", compression="tiff_lzw")
    Image.fromarray(np.dstack([RGB, 0 * GREY])).save(tmp_path / "clear.tif")
    for name in ("big.tif", "lzw.tif", "clear.tif"):
        assert near(read_picture(tmp_path / name), RGB), name


def test_odd_arrays():
    frozen = RGB.copy()
    frozen.flags.writeable = False
    for array in (frozen, np.asfortranarray(RGB), np.dstack([RGB, 0 * GREY]), RGB.tolist(), Image.fromarray(RGB)):
        picture = read_picture(array)
        assert near(picture, RGB, 0)
        assert picture.flags.carray
    assert read_picture(np.zeros((1, 1))).tolist() == [[[0]]]


def test_a_hot_pixel_or_a_nan_does_not_set_the_scale():
    large = cv2.resize(RGB, (640, 480))
    for depth, hot in (("12", 65535), ("float", np.nan), ("float", 1e30)):
        deep = DEPTHS[depth](large)
        deep[0, 0] = hot
        assert near(read_picture(deep)[1:], large[1:])


def tiff(pixels, photometric, planar=False, order="<", packed=False, orientation=1):
    """A TIFF with one strip for each plane. `packed` stores deflated differences."""
    height, width, samples = pixels.shape
    kind = 3 if pixels.dtype.kind == "f" else 1
    if packed:
        pixels = np.diff(pixels, axis=1, prepend=pixels.dtype.type(0))
    pixels = pixels.astype(pixels.dtype.newbyteorder(order))
    strips = [plane.tobytes() for plane in (np.moveaxis(pixels, 2, 0) if planar else [pixels])]
    strips = [zlib.compress(strip) if packed else strip for strip in strips]
    sizes = [len(strip) for strip in strips]
    tags = {256: [width], 257: [height], 258: [8 * pixels.itemsize] * samples, 259: [8 if packed else 1]}
    tags |= {262: [photometric], 273: np.cumsum([8, *sizes[:-1]]), 274: [orientation], 277: [samples], 278: [height]}
    tags |= {279: sizes, 284: [1 + planar], 317: [1 + packed], 339: [kind] * samples}
    body, entries = b"".join(strips), b""
    for tag, values in tags.items():
        value = struct.pack(f"{order}{len(values)}I", *values)
        if len(values) > 1:
            value, body = struct.pack(f"{order}I", 8 + len(body)), body + value
        entries += struct.pack(f"{order}HHI", tag, 4, len(values)) + value
    header = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8 + len(body))
    return Encoded("deep.tif", header + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(("depth", "white"), [("12", 4095), ("16", 65535), ("float", 1)])
@pytest.mark.parametrize(("order", "packed"), [("<", False), (">", False), ("<", True), (">", True)])
def test_deep_tiffs_in_every_layout(planar, depth, white, order, packed):
    colour, grey = DEPTHS[depth](RGB), DEPTHS[depth](GREY)
    alpha, layout = np.full_like(grey, white), (planar, order, packed and depth != "float")
    assert near(read_picture(tiff(colour, 2, *layout)), RGB)
    assert near(read_picture(tiff(np.dstack([colour, alpha]), 2, *layout)), RGB)
    assert near(read_picture(tiff(np.dstack([grey, alpha]), 1, *layout)), GREY)
    assert near(read_picture(tiff(white - grey, 0, *layout)), GREY)


def test_a_deep_tiff_is_turned_once_and_other_colours_are_named():
    turned = tiff(DEPTHS["16"](RGB), 2, planar=True, orientation=6)
    assert near(read_picture(turned), np.rot90(RGB, -1))
    assert near(read_picture(turned, CAMERA), RGB)
    with pytest.raises(PictureError, match="CMYK"):
        read_picture(tiff(np.zeros((4, 4, 4), np.uint16), 5))


Y, X = np.mgrid[:480, :640]
GLINTS = {
    "patch": (abs(X - 50) < 4) & (abs(Y - 50) < 4),
    "lamp": (abs(X - 50) < 40) & (abs(Y - 50) < 40),
    "streak": (abs(Y - 50) < 2) * (0.3 + X / 2000),
    "sparkles": (X % 40 < 3) & (Y % 40 < 3) & (Y < 100),
    "unsaturated": 0.4 * np.exp(-((X - 50) ** 2 + (Y - 50) ** 2) / 50),
    "bloom": np.minimum(3 * np.exp(-((X - 50) ** 2 + (Y - 50) ** 2) / 128), 1),
}


@pytest.mark.parametrize("glint", GLINTS)
@pytest.mark.parametrize("full", [4095, 65535])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_glint_leaves_a_dim_picture_as_it_was(glint, full, channels):
    dim = 2 * cv2.resize(RGB, (640, 480))[..., :channels].astype(np.uint16)
    lit = np.maximum(dim, (full * GLINTS[glint]).astype(np.uint16)[..., None])
    assert near(read_picture(lit)[100:], dim[100:] // 4)


def test_a_small_bright_part_on_a_dark_ground_is_no_glint():
    picture = np.random.default_rng(0).integers(200, 400, (480, 640, 1)).astype(np.uint16)
    picture[100:140, 100:120], picture[100:140, 120:140], picture[105:110, 105:110] = 40_000, 25_000, 65535
    assert near(read_picture(picture), picture // 257)


@pytest.mark.parametrize("array", [None, np.zeros((0, 5)), np.zeros((3, 48, 64)), np.zeros(9), [[1], [1, 2]]])
def test_what_is_no_picture(array):
    with pytest.raises(PictureError):
        read_picture(array)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".ppm", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6, 0.95])
def test_a_truncated_file_is_an_error(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(PictureError, match=path.name):
        read_picture(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    png = cv2.imencode(".png", RGB)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(PictureError, match="limit"):
        read_picture(tmp_path / "huge.png")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_gives_the_calibrated_grid_or_is_named(tmp_path, suffix, orientation):
    path, image = tmp_path / f"turned{suffix}", Image.fromarray(RGB)
    image.getexif()[274] = orientation
    image.save(path, exif=image.getexif(), lossless=True, quality=100, subsampling=0)
    shown = np.asarray(ImageOps.exif_transpose(image))
    assert near(read_picture(path), shown, 4)
    assert near(read_picture(path, CAMERA, "ignore"), RGB, 4)
    if orientation > 4:
        assert near(read_picture(path, CAMERA), RGB, 4)
        assert near(read_picture(path, Camera.from_fov(60, (48, 64))), shown, 4)
    else:
        with pytest.raises(PictureError, match="EXIF.*(180°|mirror)"):
            read_picture(path, CAMERA)


def test_a_wrong_size_names_the_file(tmp_path):
    Image.fromarray(RGB[:40]).save(tmp_path / "small.png")
    with pytest.raises(CameraError, match="small.png.*64×40.*64×48"):
        read_picture(tmp_path / "small.png", CAMERA)


def test_folders_give_their_pictures(tmp_path):
    with pytest.raises(PictureError, match="no pictures"):
        find_pictures([tmp_path])
    for name in ("b.JPG", "a.png", "._a.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in find_pictures([tmp_path, "c.dat"])] == ["a.png", "b.JPG", "c.dat"]


def test_a_picture_that_cannot_be_read_is_not_passed_over(tmp_path):
    (tmp_path / "a.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    Image.fromarray(RGB).save(tmp_path / "b.dng", "TIFF")  # a raw file's first page is its preview
    Image.fromarray(RGB).save(tmp_path / "c.heic", "PNG")
    heic, raw, misnamed = find_pictures([tmp_path])
    with pytest.raises(PictureError, match="a.HEIC: HEIC pictures are not read"):
        read_picture(heic)
    with pytest.raises(PictureError, match="b.dng: .*raw"):
        read_picture(raw)
    assert near(read_picture(misnamed), RGB)
