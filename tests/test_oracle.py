"""The oracle against values known on paper."""

from math import erfc, exp, pi, sqrt

import numpy as np
import pytest

from tests import oracle
from tests.oracle import FUNCTIONS, LAWS


def close(expected):
    return pytest.approx(expected, rel=1e-11, abs=1e-14)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_prox_minimizes_the_value(name):
    """The prox sees only the slope, so this ties each slope to its value."""
    f, x, tau = FUNCTIONS[name], np.linspace(-6, 6, 49), 0.7
    for shift in (-1e-5, 1e-5):
        v = np.clip(f.prox(x, tau) + shift, *f.domain)
        assert np.all((x - v) ** 2 / (2 * tau) + f.value(v) >= f.envelope(x, tau) - 1e-13)


def test_known_proxes():
    x = np.array([-3, -0.5, 0, 0.25, 2])
    assert FUNCTIONS["absolute"].prox(x, 1) == close([-2, 0, 0, 0, 1])
    assert FUNCTIONS["nonnegative_l1"].prox(x, 0.5) == close([0, 0, 0, 0, 1.5])
    assert FUNCTIONS["box(-1, 1)"].prox(x, 9) == close([-1, -0.5, 0, 0.25, 1])
    assert FUNCTIONS["power(3)"].prox(6, 1) == close(2)
    assert FUNCTIONS["absolute"].envelope(x, 1) == close(FUNCTIONS["huber(1)"].value(x))


@pytest.mark.parametrize("c", [0.02, 50])
@pytest.mark.parametrize("law", LAWS)
def test_mass_is_one_and_g_is_standard(law, c):
    moments = oracle.expect(lambda g, x, p: (g**0, g, g**2), FUNCTIONS["huber(1)"], LAWS[law], c, 1)
    assert moments == close([1, 0, 1])


@pytest.mark.parametrize(
    ("law", "second_moment"),
    [
        ("0.9*point(0) + 0.1*normal(0, var=10)", 1),
        ("laplace(0.3, 0.5)", 0.09 + 0.5),
        ("student_t(3)", 3),
        ("student_t(5, 0.5, 2)", 0.25 + 20 / 3),
        ("uniform(0, 2)", 4 / 3),
        ("0.7*point(0) + 0.3*exponential(1)", 0.6),
        ("empirical([-1.5, -0.2, 0, 0.4, 2])", 1.29),
        ("density(3*(1 - x^2)/4, -1, 1)", 0.2),
    ],
)
def test_envelope_of_the_square(law, second_moment):
    envelope = oracle.expected_envelope(FUNCTIONS["square"], LAWS[law], 0.5, 3)
    assert envelope == close((0.25 + second_moment) / 8 - second_moment / 2)


def test_envelope_leaves_out_infinite_values():
    envelope = oracle.expected_envelope(FUNCTIONS["nonnegative"], oracle.normal(0, 4), 3, 2)
    assert envelope == close(25 / 8)


def test_soft_threshold_lands_exactly_on_zero():
    survivors = oracle.expect(
        lambda g, x, p: p != 0, FUNCTIONS["absolute"], oracle.normal(0, 4), 3, 2
    )
    assert survivors == close(erfc(2 / 5 / sqrt(2)))


def test_cauchy_tails():
    """1/(1 + v^2) is pi times a Cauchy density, so its mean is a Voigt profile at the centre."""
    mean = oracle.expect(lambda g, x, p: 1 / (1 + p**2), FUNCTIONS["none"], oracle.cauchy(), 2, 1)
    assert mean == close(sqrt(pi / 8) * exp(0.5) * erfc(sqrt(0.5)))


def ridge_residuals(factors):
    """Ridge regression, delta = 2, lam = 1/2, unit variances: kappa^2 + 3 kappa = 2."""
    kappa = (sqrt(17) - 3) / 2
    nu = 2 / (1 + kappa)
    gain = 2 / (1 + kappa) ** 2  # beta^2 = gain (alpha^2 + 1)
    alpha = sqrt((gain + 0.25) / ((nu + 0.5) ** 2 - gain))
    solution = np.array([alpha, sqrt(gain * (alpha**2 + 1)), nu, kappa])
    square, law = FUNCTIONS["square"], oracle.normal()
    return oracle.residuals(square, square, law, law, 2, 0.5, *solution * factors)


def test_accepts_the_ridge_solution():
    assert abs(ridge_residuals(1)).max() < 1e-13


@pytest.mark.parametrize("variable", range(4))
def test_rejects_a_perturbed_solution(variable):
    assert abs(ridge_residuals(1 + 1e-6 * np.eye(4)[variable])).max() > 1e-7
