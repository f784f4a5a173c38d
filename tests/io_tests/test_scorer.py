import json

import numpy as np
import pytest
import trimesh
from PIL import Image

from benchmarks.score import score


def test_hits_twins_doubles_and_hidden_objects(tmp_path):
    scene, half_turn = tmp_path / "test" / "000001", np.diag([-1, -1, 1, 1])
    (scene / "rgb").mkdir(parents=True)
    (tmp_path / "models").mkdir()
    Image.new("L", (640, 480)).save(scene / "rgb" / "000000.png")
    trimesh.creation.box((60, 40, 20)).export(tmp_path / "models" / "obj_000001.ply")
    files = {
        tmp_path / "models" / "models_info.json": {1: {"diameter": 75, "symmetries_discrete": [half_turn.tolist()]}},
        scene / "scene_camera.json": {0: {"cam_K": [800, 0, 320, 0, 800, 240, 0, 0, 1]}},
        scene / "scene_gt.json": {
            0: [{"obj_id": 1, "cam_R_m2c": np.eye(3).tolist(), "cam_t_m2c": [x, 0, 500]} for x in (-100, 0, 100)]
        },
        scene / "scene_gt_info.json": {0: [{"visib_fract": share} for share in (1, 1, 0.2)]},
    }
    for path, content in files.items():
        path.write_text(json.dumps(content))
    (tmp_path / "r.csv").write_text(
        "scene_id,im_id,obj_id,score,R,t,time\n"
        "1,0,1,0.9,-1 0 0 0 -1 0 0 0 1,-100 0 500,1\n"  # a symmetric twin: a hit
        "1,0,1,0.8,1 0 0 0 1 0 0 0 1,-100 0 500,1\n"  # the same object again: false
        "1,0,1,0.7,1 0 0 0 1 0 0 0 1,5 0 500,1\n"  # 8 px off: a hit only when coarse
        "1,0,1,0.6,1 0 0 0 1 0 0 0 1,100 0 500,1\n"  # mostly hidden: neither
    )
    for coarse, expected in ((False, (2, 0.5, 1 / 3)), (True, (2, 1, 2 / 3))):
        figures = score(tmp_path, tmp_path / "r.csv", coarse)[0]
        assert (figures["targets"], figures["recall"], figures["precision"]) == pytest.approx(expected, abs=1e-3)
