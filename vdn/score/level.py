"""Levelling a winner on the ground. From above, a plate's own edges hardly tell its tilt, and its neighbours do."""

from collections.abc import Sequence

import numpy as np

from vdn.picture.view import Level
from vdn.pose.adjust import Adjusted
from vdn.pose.table import Table
from vdn.score.ground import Grounds
from vdn.score.hypothesis import Hypothesis, Judge, standing

LOOSE, MOST_TILT, LEVEL = np.radians([0.5, 15, 1.0])  # a pose's deviation; its tilt; and an inferred ground's deviation
MOST_FURTHER = 0.06  # of its range, from where it would rest
AS_SHOWN = 0.97  # of its support, that it must keep


def levelled(judge: Judge, level: Level, found: Hypothesis, others: Sequence[Hypothesis]) -> Adjusted:
    """The last fit of a pose, held level if it is loose, the `others` agree on a ground, and its edges allow."""
    free = judge.polished(level, found)
    if len(others) < 2 or np.linalg.norm(np.linalg.inv(np.tril(free.information))[:, :3], axis=0).max() < LOOSE:
        return free
    if (plane := Grounds(judge.network.rests, standing(others)).agreed()) is None:
        return free
    table = Table(judge.network, plane)
    tilt, further = table.offsets(found.solid, free.pose, np.zeros(3))
    if tilt > MOST_TILT or abs(further - 1) > MOST_FURTHER:
        return free
    start = np.c_[table.levelled(found.solid, free.pose), free.pose[:, 3]]
    held = judge.polished(level, found.changed(pose=start), [table.level_term(found.solid, start, LEVEL)])
    before, after = (judge.support_of(level, found.solid, fit.stretched) for fit in (free, held))
    return held if after >= AS_SHOWN * before else free
