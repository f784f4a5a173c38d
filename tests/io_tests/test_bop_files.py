import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from vdn.api import bop
from vdn.errors import VdnError
from vdn.pose.transform import Pose


def scene(folder, pictures, images, cameras="scene_camera.json"):
    (folder / pictures).mkdir(parents=True)
    for image in images:
        (folder / pictures / f"{image:06d}.tif").touch()
    matrices = {image: {"cam_K": [500 + image, 0, 10, 0, 500, 10, 0, 0, 1]} for image in images}
    (folder / cameras).write_text(json.dumps(matrices))


def test_scenes_sensors_and_a_camera_for_each_picture(tmp_path):
    scene(tmp_path / "test_primesense" / "000002", "gray", [10, 3])
    scene(tmp_path / "test_primesense" / "000001", "rgb_left", [7], "scene_camera_left.json")
    frames = bop.find_frames(tmp_path)
    assert [(f.scene, f.image, f.camera((64, 48)).K[0, 0]) for f in frames] == [(1, 7, 507), (2, 3, 503), (2, 10, 510)]
    assert [f.image for f in bop.find_frames(tmp_path, targets={(2, 10): None})] == [10]
    scene(tmp_path / "test_primesense" / "000001", "rgb_right", [8], "scene_camera_right.json")
    with pytest.raises(VdnError, match="--sensor"):
        bop.find_frames(tmp_path)
    assert [f.image for f in bop.find_frames(tmp_path, sensor="right", targets={(1, 8): None})] == [8]


def test_sensors_in_colour_and_in_grey_are_asked_about(tmp_path):
    folder = tmp_path / "test" / "000001"
    for image, name in enumerate(["gray_xyz", "gray_photoneo", "rgb_realsense"]):  # XYZ-IBD's
        scene(folder, name, [image], f"scene_camera_{name.partition('_')[2]}.json")
    with pytest.raises(VdnError, match="photoneo, realsense, xyz with --sensor"):
        bop.find_frames(tmp_path)
    with pytest.raises(VdnError, match="no sensor kinect.*realsense"):
        bop.find_frames(tmp_path, sensor="kinect")
    (frame,) = bop.find_frames(tmp_path, sensor="photoneo")
    assert (frame.path.parent.name, frame.camera((64, 48)).K[0, 0]) == ("gray_photoneo", 501)


@pytest.mark.parametrize("suffix", ["", "_left"])
def test_one_sensor_in_colour_and_in_grey_is_read_in_colour(tmp_path, suffix):
    for kind in ("rgb", "gray"):
        scene(tmp_path / "test" / "000001", kind + suffix, [0], f"scene_camera{suffix}.json")
    assert [frame.path.parent.name for frame in bop.find_frames(tmp_path)] == ["rgb" + suffix]


def test_a_pictures_lens_is_read_or_named(tmp_path):
    folder, K = tmp_path / "test" / "000001", [500, 0, 10, 0, 500, 10, 0, 0, 1]
    scene(folder, "rgb", [0, 1])
    (folder / "rgb_masked").mkdir()
    entries = {0: {"cam_K": K, "dist_coeffs": [-0.2, 0, 0, 0, 0], "depth_scale": 0.1}, 1: {"cam_K": K, "kc": [0.1]}}
    (folder / "scene_camera.json").write_text(json.dumps(entries))
    first, second = bop.find_frames(tmp_path)
    assert first.camera((64, 48)).distortion[0] == -0.2
    with pytest.raises(VdnError, match="scene_camera.json: 'kc'"):
        second.camera((64, 48))
    entries = {0: {"cam_model": {"projection_model_type": "CameraModelType.FISHEYE624"}}}
    (folder / "scene_camera_rgb.json").write_text(json.dumps(entries))  # HOT3D's
    with pytest.raises(VdnError, match="scene_camera_rgb.json: .*cam_model.*FISHEYE624"):
        bop.find_frames(tmp_path)


def test_a_broken_data_set_is_named(tmp_path):
    with pytest.raises(VdnError, match="no folder test"):
        bop.find_frames(tmp_path)
    scene(tmp_path / "test" / "000001", "rgb", [0])
    with pytest.raises(VdnError, match="scene 5"):
        bop.find_frames(tmp_path, targets={(5, 0): None})
    (tmp_path / "test" / "000001" / "scene_camera.json").write_text("[1]")
    with pytest.raises(VdnError, match="scene_camera.json: expected"):
        bop.find_frames(tmp_path)
    with pytest.raises(VdnError, match="'wedge' has no BOP number"):
        bop.object_ids(["obj_000001", "wedge"])


def test_rows_are_in_millimetres_and_keep_to_the_targets(tmp_path):
    entries = [{"scene_id": 1, "im_id": 2, "obj_id": 4, "inst_count": 1}, {"scene_id": 1, "im_id": 3}]
    (tmp_path / "targets.json").write_text(json.dumps(entries))
    targets = bop.read_targets(tmp_path / "targets.json")
    assert targets == {(1, 2): Counter({4: 1}), (1, 3): None}
    pose, names = Pose(np.roll(np.eye(3), 1, axis=1), (0, 0, 0.5)), ("obj_000005", "obj_000004", "obj_000004")
    found = [SimpleNamespace(model=name, score=s, pose=pose) for name, s in zip(names, (0.9, 0.8, 0.7), strict=True)]
    result, frame = SimpleNamespace(detections=found, unit="m", seconds=0.25), SimpleNamespace(scene=1, image=2)
    assert list(bop.rows(frame, result, bop.object_ids(names), targets[1, 2])) == [
        "1,2,4,0.8,0.0 1.0 0.0 0.0 0.0 1.0 1.0 0.0 0.0,0.0 0.0 500.0,0.250000\n"
    ]
    assert len(list(bop.rows(frame, result, bop.object_ids(names)))) == 3
