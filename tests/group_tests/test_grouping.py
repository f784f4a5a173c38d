import dataclasses
import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vdn.group import Parameters, affinities, convex_groups, likelihoods, ranked_pairs, ranking, triple_likelihoods


def chain(*points):
    return np.column_stack([points[:-1], points[1:]]).astype(float)


def grouped(*chains, **changes):
    return convex_groups(np.vstack(chains), Parameters(**changes))


def member_sets(groups):
    return sorted(sorted(groups.members(g).tolist()) for g in range(len(groups)))


def likelihood(first, second, **changes):
    groups = grouped(first, second, max_gap=3, **changes)
    assert len(groups) == 2
    return likelihoods(groups, [[0, 1]])[0]


def corner(x, y, facing):
    """A right angle with its tip at (x, y), open towards `facing` degrees."""
    z = complex(x, y) + 20 * np.exp(1j * np.radians(facing + np.array([45, 0, -45]))) * [1, 0, 1]
    return chain(*np.column_stack([z.real, z.imag]))


def scattered(count, seed=0):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 25 * count**0.5, (count, 2))
    return np.column_stack([starts, starts + rng.normal(0, 15, (count, 2))])


def test_a_square_is_one_group_with_its_figure_inside():
    groups = grouped([[0, 0, 50, 0], [50, 50, 0, 50], [50, 48, 50, 2], [0, 9, 0, 50]])
    assert len(groups) == 1
    assert groups.members(0).tolist() == [0, 2, 1, 3]  # opened at its widest gap
    assert groups.curve(0).tolist() == [[0, 0, 50, 0], [50, 2, 50, 48], [50, 50, 0, 50], [0, 50, 0, 9]]


def test_a_concavity_makes_a_group_of_the_ground():
    outline = chain((0, 0), (90, 0), (90, 40), (40, 40), (40, 90), (0, 90), (0, 0))
    assert [2, 3] in member_sets(grouped(outline))
    assert [2, 3] not in member_sets(grouped(outline[:3], outline[4:]))


def test_a_drawn_cube_gives_its_faces():
    rim = [(60 * np.cos(a), 60 * np.sin(a)) for a in np.radians(np.arange(0, 361, 60))]
    groups = grouped(chain(*rim), *(chain((0, 0), rim[i]) for i in (0, 2, 4)))
    assert member_sets(groups) == [[0, 1, 6, 7], [2, 3, 7, 8], [4, 5, 6, 8]]


def test_a_gap_is_bridged_only_to_the_nearest_end_and_up_to_a_limit():
    first, second = chain((0, 0), (50, 0)), chain((62, 5), (80, 50))
    assert member_sets(grouped(first, second)) == [[0, 1]]
    assert [0, 1] not in member_sets(grouped(first, second, max_gap=10))
    assert [0, 1] not in member_sets(grouped(first, second, chain((51, -1), (70, -50))))


def test_a_spiral_is_cut():
    spiral = chain((0, 0), (200, 0), (200, 200), (40, 200), (40, 40), (160, 40), (160, 160))
    assert member_sets(grouped(spiral)) == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(("segments", "count"), [([], 0), ([[1, 2, 30, 4]], 2), ([[5, 5, 5, 5]], 0)])
def test_next_to_nothing(segments, count):
    groups = convex_groups(np.array(segments), Parameters())
    assert len(groups) == count
    assert len(ranked_pairs(groups)[0]) == len(affinities(groups, np.empty((0, 2), np.int32))) == 0


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(np.float64, st.tuples(st.integers(1, 14), st.just(4)), elements=st.integers(0, 6).map(lambda v: 9.0 * v)))
def test_any_segments_lie_in_one_or_two_groups_and_get_likelihoods(segments):
    groups = convex_groups(segments, Parameters())
    held = np.bincount(groups.sides >> 1, minlength=len(segments))
    assert ((held > 0) == (segments[:, :2] != segments[:, 2:]).any(axis=1)).all()
    assert len(set(groups.sides.tolist())) == len(groups.sides)
    pairs = np.array(list(itertools.product(range(len(segments)), repeat=2)))
    values = affinities(groups, pairs).reshape(len(segments), -1)
    assert ((values >= 0) & (values <= 1)).all()
    assert values == pytest.approx(values.T)


def test_groups_do_not_depend_on_where_or_how_large_the_picture_is():
    segments = scattered(400)
    plain = convex_groups(segments, Parameters.for_picture((480, 640)))
    moved = (segments.view(complex) * 3 * np.exp(0.7j) + 1000).view(float)
    large = convex_groups(moved, Parameters.for_picture((1440, 1920, 3)))
    assert plain.sides.tolist() == large.sides.tolist() and len(plain.sides) > len(plain)
    assert ranked_pairs(plain)[1] == pytest.approx(ranked_pairs(large)[1])


def test_a_lower_type_is_likelier():
    """The paper's Figure 10, with the nearest ends equally far apart."""
    type_1, type_2, type_3 = (
        likelihood(corner(0, 0, a), corner(x, 0, b), use_distance=False, use_intersection=False)
        for a, x, b in ((0, 90, 180), (90, 90, 90), (180, 90, 0))
    )
    assert type_1 > type_2 > type_3
    assert type_2 == pytest.approx(1 / (1 + 1 / (1 / 3 / (11 / 16) + 1 / 3)))  # P(type 1 or 2) = 11 / 16
    assert type_3 == pytest.approx(1 / 4)


def test_a_far_intersection_is_less_likely_and_past_max_part_is_type_3():
    """The paper's Figure 11."""
    near, far, beyond = (
        likelihood(corner(0, 0, 90 + splay), corner(80, 0, 90 - splay), use_distance=False) for splay in (0, 20, 38)
    )
    assert near > far > beyond == pytest.approx(1 / 4)


@pytest.mark.parametrize("k", [0, 0.2, 0.5])
def test_distance_alone_gives_the_papers_fraction(k):
    first, second = corner(0, 0, 0), corner(120, 0, 180)
    d = 120 - 2 * 20 * np.cos(np.pi / 4)
    same = 3 * (300 - d) ** 2 / 300**3
    different = k * same + (1 - k) * 2 * d / 300**2
    assert likelihood(first, second, k=k, use_orientation=False) == pytest.approx(same / (same + different), abs=0.002)
    assert likelihood(first, second, max_diameter=80) == 0


def test_affinity_is_the_best_over_the_groups_that_hold_two_segments():
    groups = convex_groups(scattered(60), Parameters())
    pairs = np.array(list(itertools.combinations(range(60), 2)))
    holding = [[g for g in range(len(groups)) if i in groups.members(g)] for i in range(60)]
    expected = [likelihoods(groups, list(itertools.product(holding[i], holding[j]))).max() for i, j in pairs]
    assert affinities(groups, pairs) == pytest.approx(expected)
    assert 1 in expected
    with pytest.raises(IndexError):
        affinities(groups, [[0, 60]])


def test_a_triple_uses_no_end_twice():
    def best_of(*chains):
        groups = grouped(*chains, max_gap=3, use_orientation=False)
        links = np.sort(likelihoods(groups, [[0, 1], [0, 2], [1, 2]]))
        return triple_likelihoods(groups, [[0, 1, 2]])[0], links[1] * links[2]

    middle, after = chain((0, 0), (100, -30), (200, 0)), chain((210, 10), (250, 60), (250, 200))
    triple, product = best_of(middle, after, chain((-50, 200), (-50, 60), (-10, 10)))
    assert triple == pytest.approx(product)
    triple, product = best_of(middle, after, chain((210, -10), (300, -60), (400, -60)))  # both at the middle one's end
    assert triple < 0.5 * product


def test_ranking_leaves_out_rivals_and_keeps_its_head_in_a_crowd(monkeypatch):
    groups = convex_groups(scattered(500), Parameters())
    pairs, values = ranked_pairs(groups)
    assert (np.diff(values) <= 0).all() and values[-1] > 0
    assert not any(set(groups.members(a)) & set(groups.members(b)) for a, b in pairs[:2000])
    monkeypatch.setattr(ranking, "_POOL", 100 * len(groups))
    fewer = ranked_pairs(groups)[0]
    assert len(fewer) < len(pairs) and fewer[:30].tolist() == pairs[:30].tolist()


@pytest.mark.parametrize("change", [{"k": 2}, {"max_part": 0}, {"sections": (1, 1, 1)}, {"occlusions": "squares"}])
def test_senseless_parameters_are_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        dataclasses.replace(Parameters(), **change)


def test_grouping_imports_nothing_heavy():
    code = "import sys, vdn.group; print(*{'scipy.spatial', 'sympy', 'networkx', 'trimesh'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
