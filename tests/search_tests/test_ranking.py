"""What the search turns to first: the edges of parts, and the classes of occurrences that fit a figure."""

import cv2
import numpy as np
import pytest

import vdn
from benchmarks import solids
from tests.search_tests.test_right_and_wrong import CAMERA, pictured, posed
from vdn.network.classes import FORMS, OPENED, SHARE, WIDTH, classes_of
from vdn.picture.elements import elements_of
from vdn.picture.view import View
from vdn.score.belonging import belonging
from vdn.score.weights import shipped_weights


@pytest.mark.parametrize("seed", range(3))
def test_a_part_comes_before_the_marker_board_around_it(bench, seed):
    cells = np.ones((10, 9, 13, 9))
    cells[:, :7, :, :7] = np.pad(np.random.default_rng(seed).random((10, 5, 13, 5)) < 0.5, ((0, 0), (1, 1)) * 2)
    board = cv2.resize(np.kron(cells.reshape(90, 117), np.ones((8, 8))), (640, 480), interpolation=cv2.INTER_AREA)
    board = np.dstack([30 + 190 * board] * 3)
    board[130:350, 200:440] = bench.picture(("ell", bench.pose("ell")))[130:350, 200:440]
    level = View.of(np.uint8(cv2.GaussianBlur(board, (0, 0), 0.7)), bench.camera).full
    elements = elements_of(level.scene, level.arcs)
    on_part = (abs(elements["centre"].real - 320) < 100) & (abs(elements["centre"].imag - 240) < 90)
    by_finder, by_setting = elements["probability"], belonging(level, elements, shipped_weights().elements)
    first = [on_part[np.argsort(-chances)[:30]].sum() for chances in (by_finder, by_setting)]
    assert first[1] >= max(first[0] + 3, 8)


@pytest.fixture(scope="module")
def many():
    rng = np.random.default_rng(5)
    return vdn.compile_library({f"part_{i:02d}": solids.random_part(rng) for i in range(60)})


def test_each_occurrence_is_in_one_class_with_its_own_form(many):
    classes, occurrences, sizes = classes_of(many.frozen), many.frozen.occurrences, many.frozen.nodes.size
    assert np.diff(classes.start).max() > 2 * OPENED
    for node in np.flatnonzero(np.diff(classes.start)):
        rows = classes.rows[slice(*classes.start[node : node + 2] * WIDTH)]
        blocks = classes.blocks[classes.block_start[node] : classes.mean_start[node]]
        columns = blocks.reshape(len(rows) // WIDTH, -1, WIDTH).swapaxes(0, 1).reshape(-1, len(rows))
        real, (first, last) = columns[SHARE] > 0, occurrences.start[node : node + 2]
        assert sorted(rows[real]) == list(range(first, last))
        forms = occurrences.forms[slice(*occurrences.form_start[node : node + 2])].reshape(
            6 * (sizes[node] - 2), np.diff(occurrences.start)[node]
        )
        np.testing.assert_array_equal(columns[FORMS:, real], forms[:, rows[real] - first])


def test_parts_are_found_through_the_classes(many):
    names = list(many.solids)[::6]
    results = [many.match(pictured(many.solids[name], posed(many.solids[name])), CAMERA) for name in names]
    assert sum([found.model for found in r.detections] == [name] for r, name in zip(results, names, strict=True)) >= 9
