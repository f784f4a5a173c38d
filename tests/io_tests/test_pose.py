import pickle

import cv2
import numpy as np
import pytest

from vdn.errors import VdnError
from vdn.pose.transform import Pose

A = Pose(cv2.Rodrigues(np.array([0.3, -1.1, 0.5]))[0], (1, 2, 30))
B = Pose(cv2.Rodrigues(np.array([2.0, 0.1, 0.4]))[0], (-4, 0, 7))


def test_composition_and_inverse_agree_with_matrices():
    for product in (A @ B, A @ B.matrix, A.matrix @ B):
        assert isinstance(product, Pose)
        assert np.allclose(np.asarray(product), A.matrix @ B.matrix)
    assert np.allclose(A.inv().matrix, np.linalg.inv(A.matrix))
    assert np.allclose(A.apply([[1, 0, 0]]), A.R[:, 0] + A.t)


def test_other_forms_of_the_rotation():
    assert np.allclose(A.rvec, (0.3, -1.1, 0.5))
    assert np.allclose(A.rotation.as_rotvec(), A.rvec)
    assert pickle.loads(pickle.dumps(A)) == A != B


def test_a_rounded_matrix_is_made_rigid():
    R = Pose.of(A.matrix.round(4)).R
    assert np.allclose(R @ R.T, np.eye(3), atol=1e-12)
    assert np.allclose(R, A.R, atol=1e-4)


@pytest.mark.parametrize(
    "matrix", [A.matrix.T, np.diag([2, 2, 2, 1]), np.diag([1, 1, -1, 1]), np.eye(3), np.full((4, 4), np.nan), "pose"]
)
def test_what_is_not_rigid_is_refused(matrix):
    with pytest.raises(VdnError):
        Pose.of(matrix)
