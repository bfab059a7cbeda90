"""The nuclear norm, against real-line quadrature, Marchenko-Pastur integrals and an SVD."""

from itertools import pairwise
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq, minimize_scalar

from derive import Problem, statistical_dimension
from derive.model.statement import stated
from derive.model.symbols import TAU, C
from derive.sides.build import sides_of
from derive.sides.side import VALUE
from derive.sides.store import Store
from numeric.formula import Formula
from numeric.program import Inputs

TINY = 1e-100  # a height that stands for the real axis


class Signal(NamedTuple):
    text: str
    transform: object  # the Cauchy transform of the symmetrized law, and its derivative
    mean: float
    square: float


def atoms(text, weights, values):
    w, x = np.array(weights), np.array(values)

    def transform(z):
        return w @ (z / (z**2 - x**2)), -w @ ((z**2 + x**2) / (z**2 - x**2) ** 2)

    return Signal(text, transform, w @ abs(x), w @ x**2)


def uniform_transform(z):
    logs = np.log((z - 1) / (z - 3)) + np.log((z + 3) / (z + 1))
    return 0.9 / z + logs / 40, -0.9 / z**2 + (2 / (z**2 - 1) - 6 / (z**2 - 9)) / 40


LOW_RANK = atoms("0.9*point(0) + 0.1*point(sqrt(10))", [0.9, 0.1], [0, 10**0.5])
SAMPLE = atoms("empirical([0, 0, 1, -1, 2.5])", [0.4, 0.4, 0.2], [0, 1, 2.5])
FULL_RANK = atoms("point(-2)", [1.0], [2.0])
UNIFORM = Signal("0.9*point(0) + 0.1*uniform(1, 3)", uniform_transform, 0.2, 13 / 30)


def real_line_envelope(signal, c, tau):
    """F, from the density of the free convolution on each interval of its support."""

    def excess(u, v=TINY):
        return -(c**2) * signal.transform(u + 1j * v)[0].imag / v - 1

    def trace(u):
        v = brentq(lambda v: excess(u, v), TINY, 2 * c, xtol=1e-15) if excess(u) > 0 else TINY
        g, slope = signal.transform(u + 1j * v)
        return u + c**2 * g.real, v / (np.pi * c**2) / (1 / (1 + c**2 * slope)).real

    def tail(angle, lo, hi):  # the cosine removes the square roots at the edges
        s, density = trace((lo + hi - (hi - lo) * np.cos(angle)) / 2)
        return (s - tau) ** 2 * density * (hi - lo) * np.sin(angle)

    grid = np.linspace(brentq(lambda u: trace(u)[0] - tau, 1e-6, 20, xtol=1e-15), 20, 400)
    edges = [
        brentq(excess, a, b, xtol=1e-15) for a, b in pairwise(grid) if excess(a) * excess(b) < 0
    ]
    pieces = [ends for ends in pairwise([grid[0], *edges]) if excess(np.mean(ends)) > 0]
    beyond = sum(quad(tail, 0, np.pi, ends, epsabs=1e-13, epsrel=1e-13)[0] for ends in pieces)
    return (signal.square + c**2 - beyond) / (2 * tau) - signal.mean


def derivative(f, x):
    h = x / 1000
    return (8 * (f(x + h) - f(x - h)) - f(x + 2 * h) + f(x - 2 * h)) / (12 * h)


def envelope(signal, c, tau):
    store = Store()
    side = sides_of(stated(loss="square", regularizer="nuclear_norm", signal=signal))[1]
    formula = Formula([side.envelope(store).combine(VALUE, C, TAU)], [C, TAU, *store.data])
    return float(formula.precise(Inputs((c, tau, *store.data.values())), 44)[0])


def problem(signal=LOW_RANK.text, loss="square", noise="normal(0, 0.5)"):
    return Problem(loss=loss, regularizer="nuclear_norm", noise=noise, signal=signal)


@pytest.mark.parametrize(("delta", "lam", "mse"), [(0.7, 0.5, 0.1595), (1.5, 1, 0.0800)])
def test_known_predictions(delta, lam, mse):
    assert problem().solve(delta=delta, lam=lam).mse == pytest.approx(mse, abs=5e-5)


def test_known_envelope():
    assert envelope(LOW_RANK.text, 0.7, 0.9) == pytest.approx(0.1844, abs=5e-5)


@pytest.mark.parametrize(
    ("signal", "c", "tau"),
    [
        pytest.param(LOW_RANK, 0.7, 0.9, id="in the noise"),
        pytest.param(LOW_RANK, 0.3, 1.5, id="in a gap"),
        pytest.param(LOW_RANK, 0.3, 3.2, id="in the signal"),
        pytest.param(LOW_RANK, 0.3, 5.0, id="beyond the edge"),
        pytest.param(FULL_RANK, 0.5, 0.4, id="in a gap around zero"),
        pytest.param(SAMPLE, 0.8, 1.1, id="repeated and negative values"),
        pytest.param(UNIFORM, 0.6, 2.0, id="continuous"),
    ],
)
def test_envelope_matches_real_line_quadrature(signal, c, tau):
    expected = real_line_envelope(signal, c, tau)
    assert envelope(signal.text, c, tau) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    ("signal", "delta", "lam"),
    [(LOW_RANK, 0.7, 0.5), (LOW_RANK, 3, 4), (LOW_RANK, 0.7, 2.5), (UNIFORM, 0.7, 0.5)],
)
def test_solution_satisfies_the_real_line_equations(signal, delta, lam):
    found = problem(signal.text).solve(delta=delta, lam=lam)
    c, t = found.beta / found.nu, lam / found.nu
    by_c = derivative(lambda c: real_line_envelope(signal, c, t), c)
    by_tau = derivative(lambda t: real_line_envelope(signal, c, t), t)
    assert found.mse == pytest.approx(c**2 - 2 * c * t * by_c - 2 * t**2 * by_tau, abs=1e-9)
    assert found.kappa * found.nu == pytest.approx(1 - t * by_c / c, abs=1e-9)


def test_zero_signal_follows_the_semicircle_law_to_50_digits():
    found = problem("point(0)").solve(delta=0.7, lam=0.5, digits=50)
    with mpmath.workdps(60):
        beta, nu, kappa, mse = map(mpmath.mpf, (found.beta, found.nu, found.kappa, found.mse))
        c, t = beta / nu, 1 / (2 * nu)

        def tail(f):
            return mpmath.quad(lambda s: f(s) * mpmath.sqrt(4 - s**2), [t / c, 2]) / mpmath.pi

        assert abs(tail(lambda s: (c * s - t) ** 2) / mse - 1) < 1e-48
        assert abs(tail(lambda s: s * (s - t / c)) / (kappa * nu) - 1) < 1e-48


def marchenko_pastur_dimension(rho):
    """The formula of Amelunxen, Lotz, McCoy and Tropp, for square matrices."""

    def distance(t):
        tail = quad(lambda s: (s - t) ** 2 * np.sqrt(4 - s**2) / np.pi, t, 2, epsabs=1e-13)[0]
        return rho + (1 - rho) * (rho * (1 + t**2) + (1 - rho) * tail)

    return minimize_scalar(distance, bounds=(0, 2), options={"xatol": 1e-9}).fun


@pytest.mark.parametrize(
    ("signal", "rho"),
    [(LOW_RANK.text, 0.1), (SAMPLE.text, 0.6), ("0.99*point(0) + 0.01*normal(0, 1)", 0.01)],
)
def test_statistical_dimension(signal, rho):
    expected = marchenko_pastur_dimension(rho)
    assert statistical_dimension("nuclear_norm", signal) == pytest.approx(expected, abs=1e-10)


def test_full_rank_has_full_dimension():
    assert statistical_dimension("nuclear_norm", FULL_RANK.text) == 1


def test_a_large_penalty_gives_exactly_the_zero_matrix():
    found = problem().solve(delta=0.7, lam=1000)
    assert found.kappa == 0
    assert found.mse == pytest.approx(LOW_RANK.square, rel=1e-12)


def test_absolute_loss_recovers_from_sparse_noise_given_enough_rows():
    sparse = problem(loss="absolute", noise="0.9*point(0) + 0.1*normal(0, 3)")
    assert sparse.solve(delta=1.5, lam=1).regime == "exact_recovery"
    assert sparse.solve(delta=0.3, lam=1).regime == "interior"  # below the dimension, 0.351


def test_error_matches_singular_value_thresholding():
    found, k = problem().solve(delta=0.7, lam=0.5), 400
    c, t = found.beta / found.nu, 0.5 / found.nu
    signal = np.diag(np.where(np.arange(k) < k // 10, 10**0.5, 0))
    noise = np.random.default_rng(0).standard_normal((k, k)) / k**0.5
    left, values, right = np.linalg.svd(signal + c * noise)
    estimate = left * np.maximum(values - t, 0) @ right
    assert np.sum((estimate - signal) ** 2) / k == pytest.approx(found.mse, rel=0.02)
