import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from vdn.camera.intrinsics import Pinhole
from vdn.pose.geometry import move, project, to_camera, to_model
from vdn.pose.terms import HERE, ON_LINE, POSE, add_hold, add_lines, improve
from vdn.support.least_squares import add_residual, clear, new_equations, solve

CAMERA = Pinhole(800.0, 790.0, 310.0, 250.0)
seeded = settings(derandomize=True, deadline=None, max_examples=15)
rngs = st.integers(0, 10**6).map(np.random.default_rng)


def any_pose(rng, distance=6.0):
    return np.c_[Rotation.random(random_state=rng).as_matrix(), rng.normal((0, 0, distance), 0.5)]


def pixels(points, pose, place=HERE):
    seen = (points @ pose[:, :3].T + pose[:, 3]) @ place[:, :3].T + place[:, 3]
    return seen[:, :2] / seen[:, 2:] * CAMERA[:2] + CAMERA[2:]


def lines_through(points, where, rng):
    """Each point is to lie on a line of any direction through its pixel."""
    lines, turns = np.recarray(len(points), ON_LINE), rng.uniform(0, 7, len(points))
    lines.x, lines.y, lines.z = points.T
    lines.nx, lines.ny, lines.weight = np.cos(turns), np.sin(turns), 1
    lines.offset = lines.nx * where[:, 0] + lines.ny * where[:, 1]
    return lines


def moved(pose, step):
    move(pose := pose.copy(), np.array(step, float))
    return pose


@seeded
@given(rngs, st.integers(1, 9))
def test_any_number_of_unknowns_gives_the_weighted_least_squares(rng, unknowns):
    J, r, weights = rng.normal(size=(20, unknowns)), rng.normal(size=20), rng.uniform(0.1, 5, 20)
    equations = new_equations(unknowns)
    for row in zip(map(tuple, J), r, weights, strict=True):
        add_residual(equations, *row)
    solve(equations)
    step, [left], *_ = np.linalg.lstsq(J * np.sqrt(weights)[:, None], -r * np.sqrt(weights))
    L = np.tril(equations.information)
    assert equations.step == pytest.approx(step) and equations.chi_square[0] == pytest.approx(left)
    assert pytest.approx(J.T @ (J * weights[:, None])) == L @ L.T


@seeded
@given(rngs)
def test_points_go_to_the_camera_and_back(rng):
    pose, point = any_pose(rng), rng.normal(size=3) / 3
    assert to_model(pose, to_camera(pose, point)) == pytest.approx(point)
    assert project(pose, CAMERA, point) == pytest.approx(pixels(point[None], pose)[0])
    assert CAMERA.rays(np.array(project(pose, CAMERA, point))) * to_camera(pose, point)[2] == pytest.approx(
        to_camera(pose, point)
    )


@seeded
@given(rngs)
def test_a_step_is_a_rotation_by_omega_and_a_shift(rng):
    pose, step = any_pose(rng), rng.normal(size=6) / 100
    after, far = moved(pose, step), moved(pose, 100 * step)[:, :3]
    assert after[:, :3] == pytest.approx(Rotation.from_rotvec(step[:3]).as_matrix() @ pose[:, :3], abs=1e-5)
    assert after[:, 3] == pytest.approx(pose[:, 3] + step[3:]) and far @ far.T == pytest.approx(np.eye(3))


@seeded
@given(rngs)
def test_the_jacobian_of_a_line_agrees_with_differences_from_any_place(rng):
    place, pose, point = any_pose(rng), any_pose(rng, 0.0), rng.normal(size=(1, 3)) / 3
    [line] = lines = lines_through(point, pixels(point, pose, place) + 3, rng)

    def residual(step):
        return pixels(point, moved(pose, step), place)[0] @ (line.nx, line.ny) - line.offset

    J = np.array([(residual(step) - residual(-step)) / 2e-6 for step in 1e-6 * np.eye(6)])
    add_lines(equations := new_equations(POSE), lines, CAMERA, place, pose, 1e9)
    assert equations.gradient == pytest.approx(J * residual(np.zeros(6)), rel=1e-4, abs=1e-4)
    assert np.tril(equations.information) == pytest.approx(np.tril(np.outer(J, J)), rel=1e-4, abs=1e-2)


@seeded
@given(rngs)
def test_a_pose_is_recovered_in_spite_of_outliers(rng):
    truth, points = any_pose(rng), rng.uniform(-0.4, 0.4, (40, 3))
    lines, pose = lines_through(points, pixels(points, truth), rng), moved(truth, rng.normal(size=6) / 30)
    lines.offset[:4] += 25
    for outlier in (20, 10, 5, 2, 1, 0.5, 0.2, 0.2):
        improve(new_equations(POSE), lines, CAMERA, pose, outlier)
    assert abs(pixels(points, pose) - pixels(points, truth)).max() < 0.05


def test_the_information_predicts_the_scatter_of_poses():
    rng = np.random.default_rng(0)
    truth, points, errors, equations = any_pose(rng), rng.uniform(-0.4, 0.4, (15, 3)), [], new_equations(POSE)
    exact = lines_through(points, pixels(points, truth), rng)
    for _ in range(150):
        lines, pose = exact.copy(), truth.copy()
        lines.offset += rng.normal(size=len(lines))
        improve(equations, lines, CAMERA, pose, 1e9)
        errors.append(equations.step @ np.tril(equations.information))
    assert np.cov(np.transpose(errors)) == pytest.approx(np.eye(6), abs=0.35)


def test_a_second_camera_is_one_more_term_and_fixes_the_range():
    rng = np.random.default_rng(1)
    truth, points = np.c_[np.eye(3), (0, 0, 20.0)], rng.uniform(-0.4, 0.4, (20, 3))
    side = np.array([[0, 0, -1, 20], [0, 1, 0, 0], [1, 0, 0, 20.0]])

    def range_error(*places):
        pose, equations = truth.copy(), new_equations(POSE)
        views = [(lines_through(points, pixels(1.02 * points, truth, place), rng), place) for place in places]
        for _ in range(10):
            clear(equations)
            for lines, place in views:
                add_lines(equations, lines, CAMERA, place, pose, 1e9)
            add_hold(equations, 20)
            solve(equations)
            move(pose, equations.step)
        return abs(pose[2, 3] - 20)

    assert range_error(HERE) == pytest.approx(0.4, rel=0.1)  # a part that is 2% large looks 2% nearer
    assert range_error(HERE, side) < 0.01
