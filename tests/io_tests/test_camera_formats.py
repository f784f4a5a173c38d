"""Each program's calibrations, and the rule that nothing which could describe the lens is passed over."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from vdn.camera import Camera
from vdn.errors import CameraError

OTHERS = Path(__file__).parent / "data" / "cameras" / "others"
SIZE = (640, 480)
K = [[800, 0, 325.5], [0, 800, 235.5], [0, 0, 1]]
D = [-0.28, 0.09, 0.001, -0.002, 0.01]
FOUR = [0.03, 0.005, 0.0006, 0.0001]
BY_HAND = "fx: 800\nfy: 800\ncx: 325.5\ncy: 235.5\n"


def matrix(fx, fy, cx, cy, skew=0):
    return [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]


def text(name):
    return (OTHERS / name).read_text()


def fields(name):
    return json.loads(text(name))


READ = {
    "kalibr.yaml": Camera(matrix(458.6, 457.3, 367.2, 248.4), [-0.28, 0.07, 0.0002, 0.00002], (752, 480)),
    "matlab.json": Camera(K, [-0.28, 0.09, 0, 0, 0], SIZE),
    "nerf_fisheye.json": Camera(matrix(300, 300, 319.5, 239.5), FOUR, SIZE, fisheye=True),
    "newmtx.npz": Camera(K, D),
    "open3d.json": Camera(K, size=SIZE),
    "ost.txt": Camera(K, [-0.28, 0.09, 0, 0, 0], SIZE),
    "realsense.json": Camera(matrix(606, 606, 319.6, 256.9), size=SIZE),
    "realsense_kb4.json": Camera(matrix(286, 286, 424, 400), [-0.007, 0.044, -0.041, 0.0077], (848, 800), True),
    "scene_dist.json": Camera(K, D),
}
REFUSED = {
    "double_sphere.json": "double sphere",
    "kc.json": "'kc'",
    "lens_blank.yaml": "k1 has a blank",
    "lens_comma.yaml": "decimal commas, as in -0,28",
    "nested_lens.json": "'lens.k1'",
    "omnidir.xml": "omnidirectional",
}


@pytest.mark.parametrize("name", READ)
def test_samples_that_are_read(name):
    assert Camera.load(OTHERS / name) == READ[name]


@pytest.mark.parametrize("name", REFUSED)
def test_samples_that_are_refused(name):
    with pytest.raises(CameraError, match=REFUSED[name]):
        Camera.load(OTHERS / name)


def test_rectified_pictures_use_the_new_matrix_and_its_crop():
    whole = Camera.load(OTHERS / "newmtx.npz", rectified=True)
    assert whole == Camera(matrix(690, 690, 325.5, 235.5))
    with pytest.raises(CameraError, match="roi.*--size"):
        whole.check((440, 600))
    cropped = Camera.load(OTHERS / "newmtx.npz", rectified=True, size=(600, 440))
    assert cropped == Camera(matrix(690, 690, 315.5, 225.5), size=(600, 440))


def test_kalibr_and_euroc(load):
    pose = np.round(np.eye(4) * 0.99, 2)
    extra = f"  T_cam_imu: {pose.tolist()}\n  cam_overlaps: []\n  rostopic: /fisheye/raw\n  timeshift_cam_imu: 0.002\n"
    assert load(text("kalibr.yaml") + extra) == READ["kalibr.yaml"]
    assert load(text("kalibr.yaml").replace("radtan", "equidistant")).fisheye
    euroc = (
        f"sensor_type: camera\ncomment: left (MT9M034)\nT_BS:\n  cols: 4\n  rows: 4\n  data: {pose.ravel().tolist()}\n"
        "rate_hz: 20\nresolution: [640, 480]\ncamera_model: pinhole\nintrinsics: [800, 800, 325.5, 235.5] #fu, fv\n"
        f"distortion_model: radial-tangential\ndistortion_coefficients: {D[:4]}\n"
    )
    assert load(euroc) == Camera(K, D[:4], SIZE)


@pytest.mark.parametrize(
    "model", ["distortion.brown_conrady", "Inverse Brown Conrady", "RS2_DISTORTION_MODIFIED_BROWN_CONRADY", 2, 4]
)
def test_realsense_projects_as_its_sdk_does(model, load):
    k1, k2, p1, p2, k3 = coeffs = [-0.055, 0.065, -0.0007, 0.0005, -0.021]
    camera, (x, y) = load(fields("realsense.json") | {"model": model, "coeffs": coeffs}), (0.5, -0.4)
    pixel, r2 = camera.project([x, y, 1]), x * x + y * y
    x, y = np.multiply((x, y), 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3)
    seen = x + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    assert pixel == pytest.approx(np.multiply(seen, 606) + (319.6, 256.9), abs=0.05)


def test_open3d_parameters_and_trajectories(load):
    step = {"class_name": "PinholeCameraParameters", "extrinsic": [0.5] * 16, "intrinsic": fields("open3d.json")}
    step |= {"version_major": 1, "version_minor": 0}
    by_rows = fields("open3d.json") | {"intrinsic_matrix": np.ravel(K).tolist()}
    for content in (step, {"class_name": "PinholeCameraTrajectory", "parameters": [step, step]}, by_rows):
        assert load(content) == READ["open3d.json"]


def test_nerfstudio(load):
    camera = {"fl_x": 800, "fl_y": 800, "cx": 326, "cy": 236, "w": 640.0, "h": 480.0, "k4": 0}
    camera |= dict(zip(["k1", "k2", "p1", "p2", "k3"], D, strict=True))
    frame = {"file_path": "a.png", "transform_matrix": [[0.5] * 4] * 4, "colmap_im_id": 3, "sharpness": 31.5}
    scene = {"camera_angle_x": 0.76, "aabb_scale": 16, "scale": 0.3, "applied_transform": [[0.5] * 4] * 3}
    for content in (camera | scene | {"frames": [frame] * 2}, {"camera_model": "OPENCV", "frames": [camera | frame]}):
        assert load(content) == Camera(K, D, SIZE)
    assert load(fields("nerf_fisheye.json") | {"p1": -6e-5}) == READ["nerf_fisheye.json"]


def test_matlab(load):
    one_based = np.array(matrix(800, 810, 326.5, 236.5, skew=0.5))
    lens = {"RadialDistortion": [-0.28, 0.09, 0.01], "TangentialDistortion": [0.001, -0.002], "ImageSize": [480, 640]}
    intrinsics = lens | {"FocalLength": [800, 810], "PrincipalPoint": [326.5, 236.5], "Skew": 0.5}
    views = {"WorldPoints": [[0, 2.5]], "WorldUnits": "millimeters", "TranslationVectors": [[1.5, 2, 3]]}
    views |= {"EstimateSkew": True, "NumRadialDistortionCoefficients": 3, "EstimateTangentialDistortion": True}
    views |= {"MeanReprojectionError": 0.2, "DetectedKeypoints": [[True]], "Intrinsics": intrinsics}
    for content in (intrinsics, lens | {"IntrinsicMatrix": one_based.T.tolist()}, intrinsics | views):
        assert load(content) == Camera(matrix(800, 810, 325.5, 235.5, skew=0.5), D, SIZE)


def test_ost_with_its_projection(load):
    ost = text("ost.txt") + "\nrectification\n1 0 0\n0 1 0\n0 0 1\n\nprojection\n700 0 320 0\n0 710 240 0\n0 0 1 0\n"
    assert load(ost) == READ["ost.txt"]
    assert load(ost, rectified=True) == Camera(matrix(700, 710, 320, 240), size=SIZE)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_all_that_opencvs_samples_write(tmp_path, suffix):
    counts = {"nr_of_frames": 2, "nframes": 2, "framesCount": 2, "board_width": 9, "flags": 6158, "fisheye_model": 0}
    lengths = {"square_size": 0.025, "marker_size": 0.01, "fix_aspect_ratio": 1.01, "aspectRatio": 1.01}
    tables = ["per_view_reprojection_errors", "extrinsic_parameters", "image_points", "grid_points", "rvecs", "tvecs"]
    tables += ["cameraMatrix_std_dev", "dist_coeffs_std_dev", "avg_reprojection_error"]
    values = counts | lengths | dict.fromkeys(tables, np.full((2, 3), 0.25)) | {"calibration_time": "Sat Jan  2 2027"}
    values |= {"camera_matrix": np.array(K), "distortion_coefficients": np.array(D), "image_width": 640}
    storage = cv2.FileStorage(str(tmp_path / f"camera{suffix}"), cv2.FILE_STORAGE_WRITE)
    for name, value in (values | {"image_height": 480}).items():
        storage.write(name, value)
    storage.release()
    assert Camera.load(tmp_path / f"camera{suffix}") == Camera(K, D, SIZE)


@pytest.mark.parametrize(
    "extra",
    [
        {"date": "2027-01-02", "timestamp": 1.8e9, "rms": 0.21, "ret": 0.21, "serial_number": 123456, "images": 20},
        {"camera_name": "fisheye_left", "comment": "no distortion, k1 = 0", "model": "Logitech C920"},
        {"lens": {"name": "Computar", "focal_length_mm": 8.5, "aperture": 2.8}, "sensor": "OmniVision OV5647"},
        {"board": {"size": [9, 6], "side": 0.025}, "views": [{"rvec": [0.1, 0.2, 0.3], "error": 0.2}]},
        {"R": [[0.5] * 3] * 3, "T": [0.1, 0.2, 0.3], "working_distance": 0.4, "fov_x": 43.6, "fps": 29.97},
        {"fx": 800, "cx": 325.5, "k1": -0.28, "k3": 0.01, "kc": [0, 0], "xi": 0, "fix_k3": True},
        {"new_camera_matrix": K, "alpha": 0.5, "roi": [1, 1, 600, 400], "camera_model": "pinhole"},
    ],
)
def test_harmless_extras_pass(extra, load):
    assert load({"K": K, "D": D} | extra) == Camera(K, D)


@pytest.mark.parametrize("key", ["model", "camera_model", "lens_type", "distortion_model"])
def test_a_model_under_any_usual_key(key, load):
    assert load({"K": K, "D": FOUR, key: "Kannala-Brandt"}) == Camera(K, FOUR, fisheye=True)
    assert load({"K": K, "D": FOUR, key: "radtan"}) == Camera(K, FOUR)
    for model in ("ds", "FISHEYE624", "double sphere", "newfangled"):
        with pytest.raises(CameraError, match=model):
            load({"K": K, "D": D, key: model})


def test_coefficients_one_by_one(load):
    assert load(BY_HAND + "k1: 0.1\nk4: 0.2\nk5: 0\ns4: 0.3").distortion.tolist() == [0.1, *[0] * 4, 0.2, *[0] * 5, 0.3]
    assert load(BY_HAND + "k1: 0.1\nk3: 0.2\nfisheye: true") == Camera(K, [0.1, 0, 0.2, 0], fisheye=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"K": K, "omega": 0.9}, "'omega'"),
        ({"K": K, "warp": [0.1, 0.02]}, "'warp'"),
        ({"K": K, "alpha": 0.6, "beta": 1.1}, "EUCM"),
        ({"K": K, "radial_distortion": D[:2]}, "'radial_distortion'"),
        ({"K": K, "metadata": {"optics": [{"k1": 0.1}]}}, "'metadata.optics.k1'"),
        ({"K": K, "D": D, "projection": "stereographic"}, "stereographic"),
        ({"K": K, "distortion_file": "lens.yaml"}, "'distortion_file'"),
        ({"K": K, "p": [0.001, 0.002]}, "p must be 9 or 12"),
        ({"K": K, "D": D, "k1": 0.3}, "k1 and the list"),
        ({"K": K, "fx": 700}, "fx and the camera matrix"),
        ({"K": K, "D": D, "distortion_model": "none"}, "none"),
        ({"K": K, "D": FOUR, "model": "radtan", "fisheye": True}, "disagree"),
        ({"K": K, "k1": 0.1, "p1": 0.01, "fisheye": True}, "p1 is not zero"),
        ({"K": K, "k1": 0.1, "k4": 0.1, "p1": 0, "p2": 0}, "--fisheye"),
        ({"K": K, "k1": 0.1, "k4": 0.1, "p1": 0.01}, "k4 without"),
        ({"K": K, "D": [0.1, None, 0, 0, 0]}, "blank"),
        (BY_HAND + "dist:", "dist has a blank"),
        (BY_HAND + "k1: -0,28", "decimal comma"),
        (BY_HAND + "dist: [0,1,0,0,0,0,0,0]", "decimal comma"),
        (BY_HAND + "dist: [-2,8e-01, 7,0e-02, 1,0e-03, 2,0e-04]", "decimal comma"),
        ("{fx: 800, fy: 800, cx: 325,5, cy: 240}", "decimal comma"),
        ('<c><K>800 0 320 0 800 240 0 0 1</K><lens k1="-0.2"/></c>', "'lens.k1'"),
        (text("kalibr.yaml") + text("kalibr.yaml").replace("cam0", "cam1"), "cameras cam0, cam1"),
        (text("kalibr.yaml").replace("pinhole", "ds"), "double sphere"),
        (text("kalibr.yaml").replace("radtan", "fov"), "'fov'"),
        (text("ost.txt") * 2, "stereo"),
        (text("ost.txt").partition("distortion")[0], "cut short"),
        (text("ost.txt").replace("0.09 0 0 0", "0.09 0 0"), "--fisheye"),
        (fields("realsense.json") | {"model": "distortion.ftheta"}, "ftheta"),
        (fields("realsense.json") | {"coeffs": [0.3, 0, 0.02, 0.02, 0]}, "inverse_brown_conrady.*pixels"),
        (fields("nerf_fisheye.json") | {"camera_model": "OPENCV"}, "k4"),
        (fields("nerf_fisheye.json") | {"camera_model": "EQUIRECTANGULAR"}, "EQUIRECTANGULAR"),
        (fields("nerf_fisheye.json") | {"frames": [{}, {"fl_x": 310}]}, "different camera"),
        (fields("matlab.json") | {"FocalLength": [700, 700]}, "different cameras"),
        ({"Intrinsics": {"MappingCoefficients": FOUR}}, "Scaramuzza"),
        (b"MATLAB 5.0 MAT-file", "jsonencode"),
        ({"0": {"cam_model": {"projection_model_type": "FISHEYE624"}}}, "cam_model.*FISHEYE624"),
    ],
)
def test_what_is_not_understood_is_named(content, cause, load):
    with pytest.raises(CameraError, match=cause):
        load(content)


def test_an_unread_array_may_not_be_the_lens(tmp_path):
    np.savez(tmp_path / "c.npz", mtx=K, distortion_table=np.ones(500))
    with pytest.raises(CameraError, match="'distortion_table'"):
        Camera.load(tmp_path / "c.npz")
