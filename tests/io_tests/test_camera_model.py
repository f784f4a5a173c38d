import pickle

import cv2
import numpy as np
import pytest

from vdn.camera import Camera
from vdn.errors import CameraError

K = np.array([[800, 0, 325.5], [0, 800, 235.5], [0, 0, 1]])
WIDE = np.array([[330, 0, 325.5], [0, 328, 235.5], [0, 0, 1]])
CAMERAS = {
    "barrel": Camera(K, [-0.21, 0.09, 0.0008, -1e-5, 0]),
    "pincushion": Camera(K, [0.3, 0.1, 0, 0]),
    "rational": Camera(WIDE, [0.5, 0.02, 1e-3, -1e-3, 0, 0.85, 0.1, 0]),
    "tilted": Camera(K, [-0.1, 0.02, 0, 0, 0, 0, 0, 0, 0.01, 0, -0.01, 0, 0.02, -0.03]),
    "fisheye": Camera(WIDE, [-0.02, 0.004, 0, 0], fisheye=True),
    "skewed": Camera([[800, 15, 325.5], [0, 700, 235.5], [0, 0, 1]]),
}
COORDINATES = np.dstack(np.meshgrid(np.arange(640, dtype=np.float32), np.arange(480, dtype=np.float32)))


def test_projection_is_opencvs():
    points, zero = np.random.default_rng(0).uniform((-1, -1, 3), (1, 1, 4), (20, 1, 3)), np.zeros(3)
    for name, project in (("tilted", cv2.projectPoints), ("fisheye", cv2.fisheye.projectPoints)):
        camera = CAMERAS[name]
        assert np.allclose(camera.project(points), project(points, zero, zero, camera.K, camera.distortion)[0])
    assert np.isnan(camera.project([0, 0, -1])).all()


@pytest.mark.parametrize("name", CAMERAS)
def test_the_pinhole_picture_is_exact_out_to_the_corners(name):
    camera = CAMERAS[name]
    source, pinhole, valid = camera.rectify(COORDINATES)  # each pixel says where it came from
    assert pinhole[0, 0] == pinhole[1, 1]
    assert pinhole[0, 1] == 0
    rows, columns = np.nonzero(np.ones(source.shape[:2]) if valid is None else valid)
    rays = np.column_stack([columns, rows, np.ones(len(rows))])[::97] @ np.linalg.inv(pinhole).T
    assert np.abs(np.clip(camera.project(rays), 0, (639, 479)) - source[rows, columns][::97]).max() < 0.05
    for corner in ((0, 0), (639, 0), (0, 479), (639, 479)):
        assert np.abs(source[rows, columns] - corner).max(axis=1).min() < 1.5


def test_a_lens_that_folds_brings_nothing_back_into_the_picture():
    camera = Camera(K, [-0.5, 0, 0, 0, 0])  # r (1 - r²/2) turns at r = 0.82, and is 0 again at 1.41
    assert camera.project([1.41, 0, 1])[0] > 640


def test_a_full_fisheye_stays_bounded():
    camera = Camera([[150, 0, 319.5], [0, 150, 239.5], [0, 0, 1]], fisheye=True)
    assert camera.rectify(np.zeros((480, 640, 1), np.uint8))[0].shape <= (1682, 2242, 1)


def test_an_ideal_picture_is_not_copied_and_masks_stay_masks():
    picture = np.zeros((480, 640, 3), np.uint8)
    same, _, valid = Camera(K).rectify(picture)
    assert same is picture
    assert valid is None
    mask = CAMERAS["barrel"].rectify(COORDINATES[..., 0] > 325.5)[0]
    assert mask.dtype == bool
    assert mask.mean() == pytest.approx(0.49, abs=0.01)


@pytest.mark.parametrize("size", [(640, 480), None])
@pytest.mark.parametrize("shape", [(240, 320), (640, 480), (600, 800), (720, 1280)])
def test_another_size_is_refused(size, shape):
    Camera(K, size=size).check((480, 640, 3))
    with pytest.raises(CameraError, match=f"{shape[1]}×{shape[0]}"):
        Camera(K, size=size).check(shape)


def test_uncalibrated_cameras():
    camera = Camera.from_fov(90, (640, 480))
    assert np.allclose(camera.project([[1, 0, 1], [0, 0, 1]]), [[639.5, 239.5], [319.5, 239.5]])
    assert np.allclose(camera.K, Camera.from_focal(320, (640, 480)).K)
    assert pickle.loads(pickle.dumps(camera)) == camera


@pytest.mark.parametrize(("focal", "size"), [(26, (4032, 3024)), (120, (3024, 4032)), (50, (640, 480))])
def test_a_focal_length_in_millimetres_is_caught(focal, size):
    with pytest.raises(CameraError, match="not millimetres"):
        Camera.from_focal(focal, size)
    with pytest.raises(CameraError, match="not millimetres"):
        Camera([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    assert Camera.from_focal(max(size) / 4, size).K[0, 0] == max(size) / 4  # as wide as ordinary lenses come
