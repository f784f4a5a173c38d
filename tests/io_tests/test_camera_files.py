import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vdn.camera import Camera
from vdn.errors import CameraError

SAMPLES = Path(__file__).parent / "data" / "cameras"
FILES = sorted([*SAMPLES.glob("plain/*"), *SAMPLES.glob("distorted/*")])
K = [[800, 0, 325.5], [0, 800, 235.5], [0, 0, 1]]
D = [-0.21, 0.09, 0.0008, -1e-5, 0]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_every_format_gives_the_same_camera(path, load):
    size = None if path.name in ("calibration.npz", "cam_K.txt") else (640, 480)
    expected = Camera(K, D if path.parent.name == "distorted" else None, size)
    assert Camera.load(path) == expected
    if path.suffix != ".npz":
        for encoding in ("utf-8-sig", "utf-16"):
            assert load(("\r\n" + path.read_text().replace("\n", "\r\n")).encode(encoding)) == expected
        pasted = path.read_text().replace("\n", "\r").replace("\r   ", "\r\t").replace(": ", ":\N{NO-BREAK SPACE}")
        assert load(pasted) == expected


@pytest.mark.parametrize(
    "content",
    [
        {"Camera_Matrix": K, "Distortion_Coefficients": D, "image_Width": 640, "image_Height": 480},
        {"cameraMatrix": K, "dist_coeffs": [D], "cameraResolution": [640, 480], "fisheye_model": 0},
        {
            "fx": 800,
            "fy": 800,
            "cx": 325.5,
            "cy": 235.5,
            "k1": -0.21,
            "k2": 0.09,
            "p1": 8e-4,
            "p2": -1e-5,
            "w": 640,
            "h": 480,
        },
        f"width: 640\nheight: 480\ndistortion_model: plumb_bob\nd: {D}\nk: {K}\n---\nwidth: 640\n---\n",
    ],
)
def test_other_programs_names(content, load):
    assert load(content) == Camera(K, D, (640, 480))


def test_an_npz_with_pickled_extras_is_read_without_them(tmp_path):
    np.savez(tmp_path / "c.npz", mtx=K, dist=D, corners=np.array([[1], [2, 3]], dtype=object), rvecs=np.ones((99, 3)))
    assert Camera.load(tmp_path / "c.npz") == Camera(K, D)


def test_four_coefficients_need_their_model_named(load):
    four = {"K": K, "D": D[:4]}
    with pytest.raises(CameraError, match="--fisheye"):
        load(four)
    assert not load(four, fisheye=False).fisheye
    colmap = "1 OPENCV_FISHEYE 640 480 800 800 326 236 -0.21 0.09 0.0008 -1e-5"
    stated = load(four | {"distortion_model": "equidistant"}), load(four | {"fisheye_model": 1}), load(colmap)
    for camera in (load(four, fisheye=True), *stated):
        assert camera.fisheye
        assert camera.distortion.tolist() == D[:4]


def test_rectified_pictures_use_the_projection_matrix():
    camera = Camera.load(SAMPLES / "distorted" / "ros_camera_info.yaml", rectified=True)
    assert camera == Camera([[773.403, 0, 325.901], [0, 784.985, 235.533], [0, 0, 1]], size=(640, 480))


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_a_ros_message_with_binning_and_a_region(case):
    roi = SimpleNamespace(x_offset=100, y_offset=40, width=400, height=300)
    arrays = {case("k"): np.ravel(K), case("d"): D}
    message = SimpleNamespace(
        width=640, height=480, distortion_model="plumb_bob", binning_x=2, binning_y=2, roi=roi, **arrays
    )
    camera, point = Camera.from_ros(message), (0.1, -0.05, 1)
    assert camera.size == (200, 150)
    # The binned pixel 0 covers the region's pixels 0 and 1.
    assert np.allclose(2 * camera.project(point) + 0.5 + (100, 40), Camera(K, D).project(point))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a shopping list", "not a calibration"),
        ({"K": [0] * 9}, "not been calibrated"),
        ({"K": np.transpose(K).tolist()}, "transposed"),
        ({"fx": 4.2, "fy": 4.2, "cx": 320, "cy": 240}, "millimetres"),
        ({"K": K, "D": [0.1] * 6}, "6 distortion coefficients"),
        ({"K": K, "D": D, "distortion_model": "double_sphere"}, "double_sphere"),
        ({"K": K, "lens_distortion": D}, "not understood"),
        ({"M1": K, "M2": K}, "stereo"),
        ({"0": {"cam_K": K}, "1": {"cam_K": np.multiply(K, 2).tolist()}}, "vdn bop"),
        ("1 PINHOLE 640 480 800 800 326 236\n2 PINHOLE 640 480 900 900 326 236", "2 different cameras"),
        ("1 FOV 640 480 800 800 326 236 0.9", "FOV"),
        ("800,0 0,0 325,5\n0,0 800,0 235,5\n0,0 0,0 1,0", "9 numbers"),
        ("K: " + "[" * 1000, "nesting"),
        ("a: &a [1, 1]\nK: [*a, *a]", "aliases"),
        (f"K: {K}\nD: {D}\nD: [0, 0, 0, 0, 0]", "twice"),
        ({"K": K, "camera_matrix": np.multiply(K, [[2], [2], [1]]).tolist()}, "disagree"),
        (
            (SAMPLES / "distorted" / "ros_camera_info.yaml").read_text().partition("distortion_coefficients")[0],
            "no coefficients",
        ),
    ],
)
def test_a_wrong_or_ambiguous_file_is_named_with_its_cause(content, cause, load):
    with pytest.raises(CameraError, match=f"camera: .*{cause}"):
        load(content)


def survives(path, data):
    """The reader gives a camera that works, or one line of error."""
    path.write_bytes(data)
    try:
        camera = Camera.load(path)
    except CameraError as error:
        return str(error).startswith(str(path)) and "\n" not in str(error)
    return np.isfinite(camera.project([0, 0, 1])).all()


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(sample=st.sampled_from(sorted(SAMPLES.glob("*/*"))), data=st.data())
def test_fuzzed_bytes(tmp_path_factory, sample, data):
    content = bytearray(sample.read_bytes())
    pieces = st.binary(max_size=3) | st.sampled_from([b"nan", b"-", b"e999", b"[", b"{", b": ", b"\n", b"null", b"0"])
    for start, cut, piece in data.draw(
        st.lists(st.tuples(st.integers(0, len(content)), st.integers(0, 30), pieces), max_size=3)
    ):
        content[start : start + cut] = piece
    assert survives(tmp_path_factory.getbasetemp() / "fuzzed-camera", content)


NAMES = st.sampled_from(
    ["K", "D", "fx", "k1", "width", "size", "roi", "binning_x", "distortion_model", "data", "model", "coeffs", "ppx"]
    + ["cam0", "intrinsics", "fl_x", "frames", "RadialDistortion", "intrinsic_matrix", "fisheye", "P", "other"]
)
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.sampled_from([K, D]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(fields=st.dictionaries(NAMES, VALUES, max_size=3))
def test_fuzzed_fields(tmp_path_factory, fields):
    assert survives(tmp_path_factory.getbasetemp() / "fuzzed-camera", json.dumps({"K": K} | fields).encode())
