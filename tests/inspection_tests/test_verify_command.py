import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import vdn
from vdn.cli import main
from vdn.inspection.pose_file import read_pose
from vdn.report.draw import ABSENT

COMMAND = ["verify", "parts.vdn", "--camera", "camera.json", "--model", "plate", "--pose", "pose.json"]
POSE = vdn.Pose([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (10, -20, 400))
MATRIX, R, T = POSE.matrix.tolist(), POSE.R.tolist(), POSE.t.tolist()


def verify(*more):
    return main([*COMMAND[:2], *more, *COMMAND[2:]])


@pytest.fixture
def line(fixture, tmp_path, monkeypatch):
    """Works in a folder with the files of `COMMAND`, and `line/` with a good part and an undrilled one."""
    monkeypatch.chdir(tmp_path)
    fixture.library.save("parts.vdn")
    fixture.camera.save("camera.json")
    Path("pose.json").write_text(json.dumps(fixture.pose.matrix.tolist()))
    Path("line").mkdir()
    cv2.imwrite("line/1.png", fixture.picture())
    cv2.imwrite("line/2.png", fixture.picture(fixture.made(without="bore 1")))


def test_the_exit_status_says_whether_all_are_right(line, capsys):
    assert verify("line/1.png") == 0
    assert capsys.readouterr().out.startswith(f"{Path('line/1.png')}: right\n")
    assert verify("line", "--json") == 3
    lines = [json.loads(text) for text in capsys.readouterr().out.splitlines()]
    assert [(Path(row["image"]).name, row["verdict"]) for row in lines] == [("1.png", "right"), ("2.png", "faulty")]
    assert verify("line/1.png", "--size-tolerance", "0.01,inf,inf") == 3
    assert verify("absent.png", "line") == 1
    said = capsys.readouterr()
    assert "absent.png" in said.err and "FAULT      bore 1 at (-25, -12, 6) is missing" in said.out


def test_the_overlay_marks_the_fault_and_spares_the_inputs(line, fixture):
    verify("line", "--overlay", "out")
    good, bad = ((vdn.read_picture(f"out/{i}.verify.png")[:320] == ABSENT).all(axis=2) for i in (1, 2))
    bore = fixture.camera.project(fixture.pose.apply((-25, -12, 6)))
    assert not good.any() and np.linalg.norm(np.argwhere(bad).mean(axis=0)[::-1] - bore) < 80
    before = Path("out/1.verify.png").read_bytes()
    assert verify("line/1.png", "out/1.verify.png", "--overlay", "out") == 1
    assert Path("out/1.verify.png").read_bytes() == before


def test_several_cameras_give_one_verdict(line, fixture, capsys):
    below, above = (camera.place for camera in fixture.from_below())
    above.save("above.yaml")
    below.save("below.yaml")
    cv2.imwrite("below.png", fixture.picture(pose=below.world_to_camera))
    places = "--place", "above.yaml", "--place", "below.yaml"
    assert verify("line/1.png", "below.png", "--together", "--json", "--overlay", "out", *places) == 0
    assert len(json.loads(capsys.readouterr().out)["images"]) == len(list(Path("out").iterdir())) == 2
    assert verify("line/1.png", "below.png", "--together", *places[:2]) == verify("line", *places) == 1
    said = capsys.readouterr().err
    assert "as many --place" in said and "need --together" in said


def test_each_camera_may_have_a_bop_file_of_its_own(line, fixture, capsys):
    below, above = (camera.place.world_to_camera for camera in fixture.from_below())
    for name, pose in (("above", above), ("below", below)):
        entry = {"cam_R_w2c": pose.R.ravel().tolist(), "cam_t_w2c": pose.t.tolist()}
        Path(f"{name}.json").write_text(json.dumps({0: entry | {"cam_t_w2c": [0, 0, 900]}, 7: entry}))
    cv2.imwrite("below.png", fixture.picture(pose=below))
    places = "--place", "above.json", "--place", "below.json", "--place-picture", "7"
    assert verify("line/1.png", "below.png", "--together", "--json", *places) == 0
    assert json.loads(capsys.readouterr().out)["unchecked"] == []


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(MATRIX, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps({"pose": MATRIX}).encode("utf-16"),
        "\n".join(" ".join(map(str, row)) for row in MATRIX[:3]).encode(),
        json.dumps({"R": R, "t": [0.01, -0.02, 0.4], "unit": "m"}).encode(),
        json.dumps({"cam_R_m2c": POSE.R.ravel().tolist(), "cam_t_m2c": T, "obj_id": 1}).encode(),
        json.dumps({"unit": "mm", "detections": [{"model": "nut"}, {"model": "plate", "R": R, "t": T}]}).encode(),
    ],
)
def test_poses_as_users_save_them(tmp_path, data):
    (tmp_path / "pose").write_bytes(data)
    np.testing.assert_allclose(read_pose(tmp_path / "pose", "plate", "mm"), MATRIX)


@pytest.mark.parametrize(
    "document, cause",
    [
        (POSE.matrix.T.tolist(), "transposed"),
        (R, "12 or 16 numbers"),
        ((POSE.matrix * (2, 2, 2, 1)).tolist(), "not rigid"),
        ({"camera_to_model": MATRIX}, "holds no poses"),
        ({"pose": MATRIX, "R": R, "t": T}, "holds 2 poses"),
        ({"model": "nut", "R": R, "t": T}, "not of 'plate'"),
        ({"detections": []}, "0 detections of plate"),
        ("a pose", "cannot be read as a pose"),
    ],
)
def test_a_bad_pose_file_is_named_with_its_cause(tmp_path, document, cause):
    (tmp_path / "pose.json").write_text(json.dumps(document))
    with pytest.raises(vdn.VdnError, match=f"pose.json: .*{cause}"):
        read_pose(tmp_path / "pose.json", "plate", "mm")
