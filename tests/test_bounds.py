"""The lower bound, against a direct quadrature of the Fisher information."""

import numpy as np
import pytest
from scipy import optimize, stats

from derive import DeriveError, Problem
from tests.common import relative_error, wide

LOSSES = ["square", "absolute", "huber(1)", "quantile(0.3)", "epsilon_insensitive(0.1)", "logcosh"]


def normals(*components):
    """The information of alpha G + Z, for Z a mixture of (weight, mean, sd)."""

    def information(alpha):
        spreads = [np.hypot(alpha, sd) for _, _, sd in components]
        x = np.linspace(-1, 1, 40001) * (2 + 12 * max(spreads))
        density, slope = 1e-300, 0
        for (weight, mean, _), s in zip(components, spreads, strict=True):
            part = weight * stats.norm.pdf(x, mean, s)
            density, slope = density + part, slope - part * (x - mean) / s**2
        return (slope**2 / density).sum() * (x[1] - x[0])

    return information


def student(alpha):
    g, weights = np.polynomial.hermite_e.hermegauss(150)
    u = np.linspace(-9, 9, 901)
    z = np.sinh(u)[:, None] - alpha * g
    pdf = stats.t.pdf(z, 3) * weights / weights.sum()
    density, slope = pdf.sum(axis=1), (pdf * 4 * z / (3 + z**2)).sum(axis=1)
    return (slope**2 / density * np.cosh(u)).sum() * (u[1] - u[0])


def all_roots(information, share, lo, hi):
    def margin(alpha):
        return alpha**2 * information(alpha) - share

    grid = np.geomspace(lo, hi, 40)
    changes = np.flatnonzero(np.diff(np.sign([margin(alpha) for alpha in grid])))
    return [optimize.brentq(margin, grid[k], grid[k + 1], xtol=1e-15) ** 2 for k in changes]


@pytest.mark.parametrize("delta", ["1.000000000001", "1.01", "3", "1e9"])
@pytest.mark.parametrize("sd", ["1e-8", "2"])
def test_it_is_least_squares_under_gaussian_noise(delta, sd):
    problem = Problem(noise=f"normal(0, {sd})", delta=delta)
    expected = wide.mpf(sd) ** 2 / (wide.mpf(delta) - 1)
    assert relative_error(problem.lower_bound(), expected) < 1e-12
    assert relative_error(problem.lower_bound(weak=True), expected) < 1e-12


def test_any_digits():
    bound = Problem(noise="normal(0, 1)", delta=4).lower_bound(digits=40)
    assert relative_error(bound, wide.one / 3) < 1e-40


@pytest.mark.parametrize("noise", ["laplace(0, 1)", "0.9*normal(0, 1) + 0.1*normal(0, 5)"])
def test_no_loss_beats_it(noise):
    errors = [Problem(loss, "none", noise, delta=3).solve().mse for loss in LOSSES]
    problem = Problem(noise=noise, delta=3)
    assert 0 < problem.lower_bound(weak=True) < problem.lower_bound() < min(errors)


def test_the_least_of_three_roots():
    found = all_roots(normals((0.5, -1, 0.1), (0.5, 1, 0.1)), 1 / 1.5, 0.03, 5)
    problem = Problem(noise="0.5*normal(-1, 0.1) + 0.5*normal(1, 0.1)", delta=1.5)
    assert len(found) == 3
    assert problem.lower_bound() == pytest.approx(found[0], rel=1e-11)


def test_student_noise():
    [expected] = all_roots(student, 1 / 6, 0.2, 1)
    problem = Problem(noise="student_t(3)", delta=6)
    assert problem.lower_bound() == pytest.approx(expected, rel=1e-11)
    assert problem.lower_bound(weak=True) == pytest.approx(1.5 / 5, rel=1e-12)


def test_an_atom():
    problem = Problem(noise="0.5*point(0) + 0.5*normal(0, 1)")
    [expected] = all_roots(normals((0.5, 0, 0), (0.5, 0, 1)), 1 / 1.5, 0.03, 5)
    assert problem.lower_bound(delta=1.5) == pytest.approx(expected, rel=1e-11)
    assert problem.lower_bound(delta=2.5) == problem.lower_bound(delta=1.5, weak=True) == 0


def test_a_cone():
    problem = Problem("square", "cone(0.3)", "normal(0, 1)")
    assert problem.lower_bound(delta=0.5) == pytest.approx(1.5, rel=1e-12)
    assert problem.lower_bound(delta=0.3) == np.inf


def test_a_penalty_is_refused():
    with pytest.raises(DeriveError, match="cone"):
        Problem("square", "l1", "normal(0, 1)", "normal(0, 1)", 2, 1).lower_bound()
