"""The papers' densities: derived with sympy, checked by Monte Carlo, and compared with the product's numbers."""

import itertools

import numpy as np
import pytest
import sympy as sp
from scipy.spatial.transform import Rotation

import polyhedra
import vdn
from polyhedra.jit import kernel
from vdn.group.distance import occlusion_density
from vdn.group.orientation import chance_of_meeting, intersection_distances, projection
from vdn.network.density import bin_edges, smooth

pi = sp.pi


def largest_gap(samples, edges, masses):
    """Kolmogorov's distance between samples and a histogram."""
    return np.abs(np.searchsorted(np.sort(samples), edges[1:]) / len(samples) - np.cumsum(masses)).max()


def product_masses(occlusions, bins=500):
    return np.linspace(0, 1, bins + 1), occlusion_density((np.arange(bins) + 0.5) / bins, occlusions) / bins


# Appendix B


@pytest.fixture(scope="module")
def circle_density():
    """The density of x = D / 2, the half chord in which two circles of radii up to 1 meet."""
    x, w, R, h_1, h_2 = sp.symbols("x w R h_1 h_2", positive=True)
    # With h = sqrt(R^2 - x^2), the half chord exceeds x where the second centre lies in a ring of area
    ring = sp.expand(pi * (h_1 + h_2) ** 2 - pi * (h_1 - h_2) ** 2)
    assert ring == 4 * pi * h_1 * h_2
    # which factors, so each radius is integrated alone, with R = x cosh w.
    one_radius = sp.integrate(x**2 * sp.sinh(w) ** 2, (w, 0, sp.acosh(1 / x)))
    longer = ring.subs({h_1: one_radius, h_2: one_radius})
    at_all = ring.subs({h_1: sp.integrate(R, (R, 0, 1)), h_2: sp.integrate(R, (R, 0, 1))})
    return sp.lambdify(x, -sp.diff(longer / at_all, x))


def test_the_circle_density_is_the_derived_one(circle_density):
    x = np.linspace(0.01, 0.99, 50)
    assert occlusion_density(x, "circles") == pytest.approx(circle_density(x))


def test_the_last_formula_of_appendix_b_is_a_quarter_of_the_density(circle_density):
    D = np.linspace(0.1, 1.9, 10)
    root, arcosh = np.sqrt(1 - D**2 / 4), np.arccosh(2 / D)
    printed = -2 * (root / 2 - D**2 / 8 * arcosh) * (-D / 8 / root - D / 4 * arcosh + 1 / 4 / np.sqrt(4 / D**2 - 1))
    assert 4 * printed == pytest.approx(circle_density(D / 2) / 2)


def test_random_circles_follow_the_circle_density():
    r_1, r_2, area = np.random.default_rng(0).random((3, 400_000))
    apart = 2 * np.sqrt(area)
    squared = r_1**2 - ((apart**2 + r_1**2 - r_2**2) / (2 * apart)) ** 2
    assert (squared > 0).mean() == pytest.approx(1 / 4, abs=0.003)
    assert largest_gap(np.sqrt(squared[squared > 0]), *product_masses("circles")) < 0.006


# Appendix A


def cross(a, b):
    return (np.conj(a) * b).imag


def random_convex_polygon(rng):
    """A random triangle, with edges broken outwards until it has 3 to 7, scaled to a uniform area."""

    def apex(p, q, room_p, room_q):
        at_p = rng.uniform(0, room_p)
        at_q = rng.uniform(0, min(room_q, np.pi - at_p))
        return p + (q - p) * np.exp(-1j * at_p) * np.sin(at_q) / np.sin(at_p + at_q)

    z = np.array([0, apex(0, 1, np.pi, np.pi), 1])
    for _ in range(rng.integers(0, 5)):
        z = np.roll(z, rng.integers(len(z)))
        rooms = np.angle((z[0] - z[-1]) / (z[-1] - z[-2])), np.angle((z[1] - z[0]) / (z[0] - z[-1]))
        z = np.append(z, apex(z[-1], z[0], *rooms))
    z -= z.mean()
    return z * np.sqrt(rng.random() / (cross(z, np.roll(z, -1)).sum() / 2))


def occlusions(under, over):
    """The distances from where `under`'s perimeter passes beneath `over` to where it comes out."""
    u, v, offset = (np.roll(under, -1) - under)[:, None], np.roll(over, -1) - over, over - under[:, None]
    s, t = cross(offset, v) / cross(u, v), cross(offset, u) / cross(u, v)
    i, j = np.nonzero((s >= 0) & (s < 1) & (t >= 0) & (t < 1))
    order = np.argsort(i + s[i, j])
    points, entering = (under[i] + s[i, j] * u[i, 0])[order], (cross(u, v)[i, j] < 0)[order]
    return np.abs(np.roll(points, -1) - points)[entering]


def test_the_default_density_lies_between_random_polygons_and_circles():
    rng = np.random.default_rng(0)
    polygons = (random_convex_polygon(rng) for _ in itertools.count())
    polygons = list(itertools.islice((z for z in polygons if np.abs(z - z[:, None]).max() < 3), 300))  # MaxD = 3
    assert all((cross(np.roll(z, -1) - z, np.roll(z, -2) - z) > 0).all() for z in polygons)
    lengths = []
    for a, b in rng.integers(len(polygons), size=(8000, 2)):
        moved = polygons[b] * np.exp(2j * np.pi * rng.random()) + rng.uniform(-3, 3, 2) @ [1, 1j]
        lengths += occlusions(polygons[a], moved).tolist()
    x = np.array(lengths) / 3
    counts = np.histogram(x, np.linspace(0, 1, 6))[0]
    assert (np.diff(counts) <= 0).all() and counts[0] > 0.5 * len(x) > 300  # short occlusions are the commonest
    edges, quadratic = product_masses("quadratic")
    assert quadratic.sum() == pytest.approx(1, abs=1e-4)
    assert x.mean() < quadratic @ edges[1:] < product_masses("circles")[1] @ edges[1:]
    assert largest_gap(x, edges, quadratic) < largest_gap(x, *product_masses("circles"))


# Appendix C


def test_the_chance_of_meeting_is_the_derived_one():
    alpha, beta, theta = sp.symbols("alpha beta theta", positive=True)
    # A's projection runs from theta to theta + alpha, from the direction of B. The projections meet when B's overlaps
    # the directions in which B sees A's: all of them if A's holds B, and otherwise those from A round to the far ray.
    holds_b = 2 * pi * alpha
    to_one_side = sp.integrate(beta + pi - theta, (theta, 0, pi - alpha))  # and as much to the other
    behind = sp.integrate(beta + alpha, (theta, pi - alpha, pi))
    chance = (holds_b + 2 * to_one_side + behind) / (2 * pi) ** 2
    assert sp.simplify(chance - (pi / 2 + alpha + beta - alpha * beta / (2 * pi)) / (2 * pi)) == 0
    for a, b in np.random.default_rng(0).uniform(0, np.pi, (10, 2)):
        assert chance_of_meeting(a, b) == pytest.approx(float(chance.subs({alpha: a, beta: b})))


@kernel
def count_meetings(scenes):
    count = 0
    for points in scenes:
        count += intersection_distances(projection(points, 0, 2), projection(points, 4, 6))[0] < np.inf
    return count


@pytest.mark.parametrize(("alpha", "beta"), [(0.01, 0.01), (0.5, 1.2), (2.5, 0.3), (2.0, 3.0)])
def test_tiny_random_groups_meet_as_often_as_derived(alpha, beta):
    def wedges(at, opening, heading):
        first, last = at + 0.01 * np.exp(1j * (heading + opening)), at + 0.01 * np.exp(1j * heading)
        return np.column_stack(np.broadcast_arrays(first, at, at, last))

    headings = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 40_000))
    scenes = np.hstack([wedges(0j, alpha, headings[0]), wedges(100 + 0j, beta, headings[1])])
    assert count_meetings(scenes) / len(scenes) == pytest.approx(chance_of_meeting(alpha, beta), abs=0.008)


# A projected angle and length ratio


@pytest.fixture(scope="module")
def view_density():
    """p(alpha, ln s) for two edges at an angle A and in a ratio S, under uniform orthographic views."""
    c, S, s = sp.symbols("c S s", positive=True)
    phi, A, alpha = sp.symbols("phi A alpha", real=True)
    # A view squeezes the edges' plane by c, uniform on (0, 1), about an axis at phi, uniform on (0, pi).
    u, v = (sp.Matrix([sp.cos(angle), c * sp.sin(angle)]) for angle in (phi, phi + A))
    x, y = S * u.dot(v) / u.dot(u), S * c * sp.sin(A) / u.dot(u)  # s cos(alpha) and s sin(alpha)
    assert sp.simplify(u.row_join(v).det() - c * sp.sin(A)) == 0

    def vanishes(expression):
        return sp.cancel(sp.together(sp.expand_trig(expression).rewrite(sp.tan))) == 0

    stretch = (1 - c**2) / c**2
    assert vanishes((sp.Matrix([x, y]).jacobian([c, phi]).det() / y**2) ** 2 - stretch**2)
    # The picture gives c back, through q = (c + 1 / c) / 2.
    assert vanishes((x**2 + y**2 + S**2 - 2 * x * S * sp.cos(A)) / (2 * y * S * sp.sin(A)) - (c + 1 / c) / 2)
    q = ((s / S + S / s) / 2 - sp.cos(alpha) * sp.cos(A)) / (sp.sin(alpha) * sp.sin(A))
    # dx dy = s^2 d(alpha) d(ln s), and y = s sin(alpha)
    density = (1 / (pi * stretch * sp.sin(alpha) ** 2)).subs(c, 1 / (q + sp.sqrt(q**2 - 1)))
    return sp.lambdify((alpha, s, A, S), density)


def joint_masses(view_density, A, S):
    """The density summed over a fine grid: the middles of its cells in alpha and ln s, and their masses."""
    alpha, log_s = np.meshgrid((np.arange(640) + 0.5) * np.pi / 640, (np.arange(-600, 600) + 0.5) * 0.01)
    masses = view_density(alpha, np.exp(log_s), A, S) * np.pi / 640 * 0.01
    return alpha.ravel(), log_s.ravel(), masses.ravel()


def test_the_documented_form_of_the_view_density(view_density):
    alpha, s, A, S = np.random.default_rng(0).uniform(0.2, 3, (4, 20))
    q = (np.cosh(np.log(s / S)) - np.cos(alpha) * np.cos(A)) / (np.sin(alpha) * np.sin(A))
    assert view_density(alpha, s, A, S) == pytest.approx((q / np.sqrt(q**2 - 1) - 1) / (2 * np.pi * np.sin(alpha) ** 2))


@pytest.mark.parametrize(("A", "S"), [(np.pi / 2, 1), (1.0, 2.5), (2.4, 0.6)])
def test_random_views_follow_the_view_density(view_density, A, S):
    turned = Rotation.random(100_000, 0).as_matrix()[:, :2] @ [[1, S * np.cos(A)], [0, S * np.sin(A)], [0, 0]]
    u, v = (turned[:, 0] + 1j * turned[:, 1]).T
    edges = np.linspace(0, np.pi, 9), np.linspace(-2.4, 2.4, 9)
    sampled = np.histogram2d(np.abs(np.angle(v / u)), np.log(np.abs(v / u)), edges)[0] / len(u)
    alpha, log_s, masses = joint_masses(view_density, A, S)
    assert masses.sum() == pytest.approx(1, abs=0.015)
    assert np.histogram2d(alpha, log_s, edges, weights=masses)[0] == pytest.approx(sampled, abs=0.008)


def marginal(view_density, kind, corners):
    """One feature's density over equally likely corners (A, S), in the network's bins and with its blur."""
    edges, counts = bin_edges(kind), 0
    for corner in corners:
        alpha, log_s, masses = joint_masses(view_density, *corner)
        seen = np.sin(alpha) > np.sin(np.radians(7))  # the compiler takes a flatter or sharper corner as unseen
        counts += np.histogram(
            (alpha if kind == "angle" else log_s.clip(-2.39, 2.39))[seen], edges, weights=masses[seen]
        )[0]
    return smooth(counts)


RIGHT = np.pi / 2
SIDES = (30, 45, 70)


@pytest.mark.parametrize(
    ("solid", "name", "corners", "wrong"),
    [
        (lambda: polyhedra.box(40, 40, 40), "PARALLELOGRAM", [(RIGHT, 1)], [(RIGHT - 0.6, 2)]),
        (
            lambda: polyhedra.box(*SIDES),
            "PARALLELOGRAM",
            [(RIGHT, a / b) for a, b in itertools.permutations(SIDES, 2)],
            [(RIGHT - 0.6, 1)],
        ),
        (lambda: polyhedra.prism([(0, 0), (50, 0), (25, 43.3)], 60), "TRIANGLE", [(np.pi / 3, 1)], [(RIGHT, 2)]),
    ],
)
def test_the_compiled_network_holds_the_derived_densities(view_density, solid, name, corners, wrong):
    network = vdn.compile_library([solid()]).network
    (node,) = (held for _, held in network.nodes(data=True) if held["name"].startswith(name) and held["object"])
    checked = set()
    for (kind, first, second), density in zip(node["features"], node["densities"], strict=True):
        if (first, second) == (0, 1):  # two elements that leave one junction
            right_gap, wrong_gap = (
                np.abs(np.cumsum(density - marginal(view_density, kind, some))).max() for some in (corners, wrong)
            )
            assert right_gap < 0.04 and wrong_gap > 0.08
            checked.add(kind)
    assert checked == {"angle", "ratio"}
