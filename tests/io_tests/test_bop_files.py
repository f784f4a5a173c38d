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
