"""Series of the error, against closed forms, classical variances and differences of solutions."""

import mpmath
import pytest
import sympy as sp

from derive import Problem
from derive.answers.setting import setting
from derive.errors import InputError, LimitError, TheoryError
from derive.model.symbols import DELTA, LAM, parameter
from derive.system.series import MAX_TERMS, expand

SPARSE = "0.9*point(0) + 0.1*normal(0, var=10)"
UNIT, NOISE = "normal(0, 1)", "normal(0, sigma)"
SIGMA, RHO = parameter("sigma"), parameter("rho")


def solve_at(model, digits):
    found = setting(model, {})
    point = found.solve(found.lam, digits)
    return point.regime, point.alpha, point.kappa


def series(problem, symbol, at, terms, digits=None, solver=solve_at):
    return expand(problem._model, symbol, sp.S(at), terms, solver, digits)


def coefficients(found, symbol):
    """The coefficients by power of the symbol, in rising order."""
    terms = {}
    for term in sp.Add.make_args(found.removeO()):
        value, power = term.as_independent(symbol, as_Add=False)
        key = power.as_base_exp()[1] if power != 1 else sp.S.Zero
        terms[key] = terms.get(key, 0) + value
    return dict(sorted(terms.items()))


def same(found, expected):
    return (
        found.getO() == expected.getO() and sp.simplify(found.removeO() - expected.removeO()) == 0
    )


def test_least_squares_follows_21():
    problem, exact = Problem("square", "none", NOISE), SIGMA**2 / (DELTA - 1)
    assert same(series(problem, DELTA, sp.oo, 3), exact.series(DELTA, sp.oo, 4))
    assert series(problem, SIGMA, 0, 3) == exact
    assert series(problem, DELTA, 1, 3) == exact


def test_a_cone_follows_37():
    d = parameter("d")
    found = series(Problem("square", "cone(d)", NOISE), DELTA, sp.oo, 3)
    assert same(found, (SIGMA**2 * d / (DELTA - d)).series(DELTA, sp.oo, 4))


@pytest.mark.parametrize(
    ("delta", "at"), [(2, 0), ("1/2", 0), (1, 0), (2, sp.oo), (2, "1/3")], ids=str
)
def test_ridge_follows_26(delta, at):
    problem, delta, at = Problem("square", "ridge", NOISE, delta=delta), sp.S(delta), sp.S(at)
    b = delta + LAM - 1
    kappa = (sp.sqrt(b**2 + 4 * LAM) - b) / (2 * LAM)
    gain = delta * (kappa / (1 + kappa)) ** 2
    exact = (gain * SIGMA**2 + (LAM * kappa * parameter("sigma_x")) ** 2) / (1 - gain)
    found, eps = series(problem, LAM, at, 3), sp.Rational(1, 10**20)
    point = {LAM: 1 / eps if at == sp.oo else at + eps, SIGMA: 3, parameter("sigma_x"): 2}
    left = ((exact - found.removeO()) / found.getO().expr).xreplace(point).evalf(5, maxn=400)
    assert 1e-3 < abs(left) < 1e5


def test_huber_starts_with_the_classical_variance():
    found = series(Problem("huber(rho)", "none", UNIT), DELTA, sp.oo, 2)
    variance = coefficients(found, DELTA)[-1]
    assert found.getO() == sp.Order(DELTA**-3, (DELTA, sp.oo))
    assert 1 / float(variance.subs(RHO, 1.344997508512)) == pytest.approx(0.95, abs=1e-12)
    top = mpmath.quad(lambda z: min(z * z, 4) * mpmath.npdf(z), [-mpmath.inf, -2, 2, mpmath.inf])
    classical = top / mpmath.erf(mpmath.sqrt(2)) ** 2
    assert float(variance.subs(RHO, 2)) == pytest.approx(float(classical), rel=1e-13)


@pytest.mark.parametrize(
    ("loss", "noise", "variance"),
    [
        ("absolute", NOISE, sp.pi * SIGMA**2 / 2),
        ("absolute", "laplace(0, b)", parameter("b") ** 2),
        ("absolute", "cauchy(0, 1)", sp.pi**2 / 4),
        ("quantile(0.3)", UNIT, sp.pi * sp.Rational(29, 50)),  # E psi^2 = (q^2 + (1 - q)^2)/2
        ("square", None, parameter("sigma_z") ** 2),
    ],
)
def test_classical_variances(loss, noise, variance):
    found = series(Problem(loss, "none", noise), DELTA, sp.oo, 1)
    assert found.removeO() == variance / DELTA


def test_a_smooth_loss_has_integrals_that_print_and_evaluate():
    found = series(Problem("logcosh", "none", UNIT), DELTA, sp.oo, 1)
    top = mpmath.quad(lambda z: mpmath.tanh(z) ** 2 * mpmath.npdf(z), [-12, -3, 0, 3, 12])
    assert "Integral" in str(found)
    variance = float(coefficients(found, DELTA)[-1])
    assert variance == pytest.approx(float(top / (1 - top) ** 2), rel=1e-13)


@pytest.mark.parametrize(
    ("problem", "name", "at", "powers"),
    [
        (Problem("absolute", "none", "laplace(0, 1)"), "delta", sp.oo, "-1, -3/2, -2"),
        (Problem("square", "l1", UNIT, SPARSE, lam=1), "delta", sp.oo, "-1, -3/2, -2"),
        (Problem("square", "group_l1(2)", UNIT, SPARSE, lam=1), "delta", sp.oo, "-1, -3/2, -2"),
        (Problem("huber(1)", "ridge", UNIT, UNIT, lam=1), "delta", sp.oo, "-1, -2, -3"),
        (Problem("square", "l1", NOISE, SPARSE, 0.7, "2*sigma"), "sigma", 0, "2, 3, 4"),
        (Problem("square", "l1", NOISE, SPARSE, 0.7, "0+"), "sigma", 0, "2, 3, 4"),
        (Problem("square", "l1", NOISE, SPARSE, 0.7, 1), "sigma", 0, "0, 2, 4"),
        (Problem("huber(1)", "ridge", UNIT, UNIT, 2), "lam", 0, "0, 1, 2"),
        (Problem("huber(1)", "ridge", UNIT, UNIT, 2), "lam", sp.oo, "0, -1, -2"),
        (Problem("square", "l1", UNIT, SPARSE, 0.7), "lam", 0, "0, 1, 2"),
        (Problem("square", "l1", UNIT, SPARSE, 1), "lam", 0, "-2/3, 0, 2/3"),
        (Problem("absolute", "l1", UNIT, SPARSE, 2), "lam", 0, "0, 1, 2"),
    ],
)
def test_each_coefficient_is_what_the_earlier_ones_leave(problem, name, at, powers):
    symbol = {"delta": DELTA, "lam": LAM, "sigma": SIGMA}[name]
    terms = coefficients(series(problem, symbol, at, 3, digits=110), symbol)
    text = "1e24" if at == sp.oo else "1e-24"
    left, x = sp.Float(problem.solve(digits=110, **{name: text}).mse, 110), sp.Rational(text)
    assert set(terms) == set(sp.S(powers))
    for power in sp.S(powers):
        assert float(left / x**power) == pytest.approx(float(terms[power]), rel=1e-10)
        left -= (terms[power] * x**power).evalf(110)


def test_a_kink_in_the_density_leaves_the_leading_term():
    problem = Problem("logcosh", "none", "laplace(0, 1)")
    top = mpmath.quad(lambda z: mpmath.tanh(z) ** 2 * mpmath.exp(-z), [0, 3, mpmath.inf])
    variance = coefficients(series(problem, DELTA, sp.oo, 1), DELTA)[-1]
    assert float(variance) == pytest.approx(float(top / (1 - top) ** 2), rel=1e-13)
    with pytest.raises(TheoryError, match="disagrees"):  # the tails that it drops matter here
        series(problem, DELTA, sp.oo, 2)


def test_floats_have_the_digits_asked_for():
    problem = Problem("square", "l1", UNIT, SPARSE, 0.7)
    rough, fine = (coefficients(series(problem, LAM, 0, 4, n), LAM) for n in (None, 40))
    assert all(abs(rough[k] / fine[k] - 1) < 1e-12 for k in range(4))
    assert abs(fine[0] / sp.Float(problem.solve(digits=45, lam="0+").mse, 45) - 1) < 1e-40


def test_a_dropped_tail_leaves_an_order_term():
    found = series(Problem("huber(1)", "none", NOISE), SIGMA, 0, 2)
    assert found.removeO() == SIGMA**2 / (DELTA - 1)
    assert found.getO() is not None


def test_exact_recovery_is_zero():
    problem = Problem("absolute", "none", "0.9*point(0) + 0.1*normal(0, 1)")
    assert series(problem, DELTA, sp.oo, 2) == 0


@pytest.mark.parametrize(
    ("problem", "symbol", "at", "reason"),
    [
        (Problem("square", "l1", UNIT, SPARSE, 0.7), LAM, sp.oo, r"E X0\^2 = 1 exponentially"),
        (Problem("absolute", "l1", UNIT, SPARSE, 0.7), LAM, 0, r"3\.08458.* exponentially"),
        (Problem("absolute", "none", UNIT), DELTA, 1, "logarithms"),
        (Problem("square", "none", NOISE, delta=0.5), SIGMA, 0, "infinite"),
        (Problem("linf_norm", "none", "uniform(-1, 1)"), DELTA, sp.oo, "inner root"),
    ],
)
def test_no_power_series(problem, symbol, at, reason):
    with pytest.raises(TheoryError, match=reason):
        series(problem, symbol, at, 2)


@pytest.mark.parametrize(
    ("problem", "symbol", "at", "message"),
    [
        (Problem("huber(rho)", "ridge", UNIT, UNIT, 2), LAM, 0, "^rho: .* no formula"),
        (Problem("square", "ridge", NOISE), LAM, 0, "^delta: .* different forms"),
        (Problem("huber(rho)", "none", "uniform(-99, 99)"), DELTA, sp.oo, "^rho: .* different"),
        (Problem("square", "none", UNIT, delta=2), DELTA, sp.oo, "not free"),
        (Problem("square", "none", UNIT), DELTA, -1, "negative"),
        (Problem("square", "none", NOISE), SIGMA, -1, "negative"),
        (Problem("square", "none", UNIT), DELTA, -sp.oo, "^at"),
        (Problem("huber(1)", "none"), DELTA, sp.oo, "^noise: .* generic"),
        (Problem("square"), DELTA, sp.oo, "^regularizer: .* generic"),
    ],
)
def test_input_that_is_missing_or_out_of_range(problem, symbol, at, message):
    with pytest.raises(InputError, match=message):
        series(problem, symbol, at, 2)


def test_the_limit_on_terms():
    problem = Problem("square", "none", UNIT)
    assert len(coefficients(series(problem, DELTA, sp.oo, MAX_TERMS), DELTA)) == MAX_TERMS
    with pytest.raises(LimitError):
        series(problem, DELTA, sp.oo, MAX_TERMS + 1)
    with pytest.raises(InputError, match="terms"):
        series(problem, DELTA, sp.oo, 0)


def test_a_series_that_the_solver_contradicts_is_refused():
    def shifted(model, digits):
        regime, alpha, kappa = solve_at(model, digits)
        return regime, alpha + alpha / float(model.delta) ** 0.9, kappa

    with pytest.raises(TheoryError, match="disagrees"):
        series(Problem("square", "none", UNIT), DELTA, sp.oo, 2, solver=shifted)
