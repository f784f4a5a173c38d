"""Gauss-Newton least squares: terms add their residuals to the normal equations, which are then solved.

The equations have as many unknowns as they are made with.
"""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner, nested


class Equations(NamedTuple):
    """H x = -g, for residuals r with Jacobian J and weights W."""

    information: np.ndarray  # (n, n) H = Jᵀ W J, in the lower triangle; once solved, L of H = L Lᵀ
    gradient: np.ndarray  # (n,) g = Jᵀ W r
    chi_square: np.ndarray  # (1,) rᵀ W r; once solved, what the step is expected to leave of it
    step: np.ndarray  # (n,) x, once solved


@nested
def new_equations(unknowns: int) -> Equations:
    return Equations(np.zeros((unknowns, unknowns)), np.zeros(unknowns), np.zeros(1), np.zeros(unknowns))


@inner
def clear(equations: Equations) -> None:
    equations.chi_square[0] = 0.0
    for i in range(len(equations.gradient)):
        equations.gradient[i] = 0.0
        for j in range(i + 1):
            equations.information[i, j] = 0.0


@inlined
def add_residual(equations: Equations, J: tuple[float, ...], r: float, weight: float) -> None:
    """Add one residual r, whose derivatives by the first unknowns are J, and by any others zero."""
    for i in range(len(J)):
        weighted = weight * J[i]
        equations.gradient[i] += weighted * r
        for j in range(len(J)):  # a loop of constant length is unrolled; the upper triangle is ignored
            equations.information[i, j] += weighted * J[j]
    equations.chi_square[0] += weight * r * r


@inner
def add_equations(equations: Equations, other: Equations, weight: float) -> None:
    """Add all the residuals of other equations, in the same unknowns."""
    for i in range(len(equations.gradient)):
        equations.gradient[i] += weight * other.gradient[i]
        for j in range(i + 1):
            equations.information[i, j] += weight * other.information[i, j]
    equations.chi_square[0] += weight * other.chi_square[0]


@inner
def solve(equations: Equations) -> None:
    """Find the step, by Cholesky's factorisation."""
    L, g, x = equations.information, equations.gradient, equations.step
    for i in range(len(g)):
        for j in range(i + 1):
            rest = L[i, j]
            for k in range(j):
                rest -= L[i, k] * L[j, k]
            L[i, j] = rest / L[j, j] if j < i else math.sqrt(max(rest, 1e-12))
        # L y = -g, and the step lowers the chi-square by yᵀ y.
        rest = -g[i]
        for k in range(i):
            rest -= L[i, k] * x[k]
        x[i] = rest / L[i, i]
        equations.chi_square[0] -= x[i] * x[i]
    # Lᵀ x = y
    for i in range(len(g) - 1, -1, -1):
        for k in range(i + 1, len(g)):
            x[i] -= L[k, i] * x[k]
        x[i] /= L[i, i]
