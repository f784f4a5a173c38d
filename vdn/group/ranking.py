"""The pool of pairs of groups, likeliest first (step 5 of the grouping paper's section 4)."""

import numpy as np
lazy from scipy.spatial import KDTree

from vdn.group.convex import Groups
from vdn.group.likelihood import likelihoods

_POOL = 1_000_000  # pairs weighed: all of them up to 1,000 groups, and then those of each group's nearest
_FEWEST_PARTNERS = 16


def ranked_pairs(groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (m, 2) of groups that could share an object, and their likelihoods (m,), in falling order.

    Two groups that hold the same segment disagree on which of its sides is figure, and are no pair.

    >>> from vdn.group import group_picture, ranked_pairs
    >>> pairs, likelihoods = ranked_pairs(group_picture(vdn.read_picture("belt.png")))
    >>> first, second = pairs[0]  # the two groups likeliest to be of one object
    """
    count = len(groups)
    if count**2 <= _POOL:
        first, second = np.triu_indices(count, 1)
    else:
        first, second = _nearest(groups, max(_POOL // count, _FEWEST_PARTNERS))
    rivals = np.sort(groups.holders, axis=1).astype(np.int64)
    pairs = np.column_stack([first, second])[~np.isin(first * count + second, rivals[:, 0] * count + rivals[:, 1])]
    values = likelihoods(groups, pairs)
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values)]
    return pairs[order], values[order]


def _nearest(groups: Groups, partners: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group with those that start nearest to its end, once a pair and the lower index first."""
    first, last = groups.extremes()
    starts, ends = (groups.points[ids].view(np.float64).reshape(-1, 2) for ids in (first, last ^ 1))
    own, other = np.arange(len(groups))[:, None], KDTree(starts).query(ends, partners)[1]
    return np.divmod(
        np.unique((np.minimum(own, other) * len(groups) + np.maximum(own, other))[own != other]), len(groups)
    )
