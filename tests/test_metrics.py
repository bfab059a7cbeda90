"""`expect` and the named metrics, against plain quadrature, identities and real instances."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, stats

from derive import DeriveError, Problem, empirical
from tests import oracle
from tests.common import SPARSE, at, relative_error

LASSO = Problem("square", "l1", "normal(0, 0.5)", SPARSE, 0.7, 0.5)
BINARY = "0.5*point(-1) + 0.5*point(1)"
VALUES = [0, 0, 0, 1, -1, 0.5, 2.25]
LAWS = {
    SPARSE: oracle.mixture((0.9, oracle.point(0)), (0.1, oracle.normal(0, math.sqrt(10)))),
    "0.5*point(0) + 0.5*point(1)": oracle.mixture((0.5, oracle.point(0)), (0.5, oracle.point(1))),
    "0.5*normal(1, 1) + 0.5*normal(0, 2)": oracle.mixture(
        (0.5, oracle.normal(1, 1)), (0.5, oracle.normal(0, 2))
    ),
    "laplace(0.5, 1)": oracle.laplace(0.5, 1),
    "uniform(-1, 2)": oracle.uniform(-1, 2),
    "student_t(9)": oracle.student_t(9),
    f"empirical({VALUES})": oracle.empirical(VALUES),
    "density(2*x, 0, 1)": oracle.density(lambda x: 2 * x, 0, 1),
}
# The oracle's panels end where x0 or xhat is 0, or x0 is 1.
FORMULAS = {
    "xhat": lambda x, p: p,
    "xhat^4": lambda x, p: p**4,
    "xhat*x0": lambda x, p: p * x,
    "x0^3 + abs(x0)": lambda x, p: x**3 + abs(x),
    "tanh(xhat)": lambda x, p: np.tanh(p),
    "xhat == 0": lambda x, p: p == 0,
    "xhat != 0 and x0 >= 1": lambda x, p: (p != 0) & (x >= 1),
    "xhat > 0 or x0 == 1": lambda x, p: (p > 0) | (x == 1),
    "sign(xhat)*sign(x0)": lambda x, p: np.sign(p) * np.sign(x),
    "max(xhat, 0)*min(x0, 1)": lambda x, p: np.maximum(p, 0) * np.minimum(x, 1),
}


def close(expected, rel=1e-11):
    return pytest.approx(expected, rel=rel, abs=1e-14)


def by_oracle(solution, integrand, regularizer, law):
    c, t = solution.beta / solution.nu, solution.values["lam"] / solution.nu
    function = oracle.FUNCTIONS[regularizer]
    return oracle.expect(lambda h, x, p: integrand(x, p), function, law, c, t, (0, 1))


@pytest.mark.parametrize(
    ("regularizer", "signal"),
    [
        *(("absolute", signal) for signal in LAWS),
        ("nonnegative_l1", "0.5*point(0) + 0.5*point(1)"),
        ("elastic_net(0.7)", "0.5*normal(1, 1) + 0.5*normal(0, 2)"),
        ("abs(v) + log(cosh(v))", SPARSE),
    ],
)
def test_means_over_the_coordinates_match_quadrature(regularizer, signal):
    solution = LASSO.replace(regularizer=regularizer, signal=signal).solve()
    for formula, integrand in FORMULAS.items():
        expected = by_oracle(solution, integrand, regularizer, LAWS[signal])
        assert solution.expect(formula) == close(expected, 1e-9), formula


@pytest.mark.parametrize("loss", ["absolute", "huber(1)", "logcosh"])
def test_means_over_the_residuals_match_quadrature(loss):
    solution = LASSO.replace(loss=loss, noise="laplace(0.5, 1)").solve()
    function = oracle.FUNCTIONS[loss]

    def integrand(g, z, r):
        return r, r**2, function.value(r)

    law = oracle.laplace(0.5, 1)
    expected = oracle.expect(integrand, function, law, solution.alpha, solution.kappa)
    found = solution.expect("residual"), solution.expect("residual^2"), solution.training_loss
    assert found == close(tuple(expected), 1e-9)


@pytest.mark.parametrize(
    ("regularizer", "prox"),
    [
        ("l1", lambda x, t: np.sign(x) * max(abs(x) - t, 0)),
        (
            "logcosh",
            lambda x, t: optimize.brentq(lambda v: v + t * np.tanh(v) - x, -99, 99, xtol=1e-15),
        ),
    ],
)
def test_switches_that_move_with_the_signal(regularizer, prox):
    """Given x = c H + X0, a normal X0 is normal again, which leaves one integral."""
    solution = LASSO.replace(regularizer=regularizer, signal="normal(0, 1)").solve()
    c, t = solution.beta / solution.nu, 0.5 / solution.nu
    s, sd = math.hypot(c, 1), c / math.hypot(c, 1)

    def mean(given):
        def body(x):
            return given(prox(x, t), x / s**2) * math.exp(-((x / s) ** 2) / 2) / s

        total = integrate.quad(body, -12 * s, 12 * s, points=(-t, 0, t), epsabs=1e-12, limit=200)
        return total[0] / math.sqrt(2 * math.pi)

    def distance(p, m):
        u = (p - m) / sd
        return sd * (u * math.erf(u / math.sqrt(2)) + math.sqrt(2 / math.pi) * math.exp(-u * u / 2))

    assert solution.l1_error == close(mean(distance), 1e-9)
    above = mean(lambda p, m: stats.norm.cdf((p**2 + 1 - m) / sd))
    assert solution.expect("xhat^2 > x0 - 1") == close(above, 1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"lam": "0+"},
        {"regularizer": "box(-1, 1)", "signal": BINARY, "delta": 1.2},
        {"regularizer": "none", "delta": 2},
        {"regularizer": "linf_norm", "signal": BINARY},
        {"regularizer": "l2_norm"},
        {"regularizer": "group_l1(3)"},
        {"regularizer": "group_l1(1)"},
        {"row_scale": "0.5*point(0.5) + 0.5*point(2)", "loss": "huber(1)"},
    ],
    ids=str,
)
def test_the_squared_error_from_its_three_terms_is_mse(changes):
    solution = LASSO.replace(**changes).solve(digits=50)
    terms = solution.expect("xhat^2") - 2 * solution.expect("xhat*x0") + solution.expect("x0^2")
    assert relative_error(terms, solution.mse) < 1e-48
    assert solution.expect("(xhat - x0)^2") == solution.mse


@pytest.mark.parametrize(
    ("regularizer", "signal"),
    [("cone(0.3)", None), ("nuclear_norm", "0.9*point(0) + 0.1*point(1)"), ("none", None)],
)
def test_the_squared_error_needs_no_law_of_a_coordinate(regularizer, signal):
    solution = Problem("square", regularizer, "normal(0, 1)", signal, 2, 1).solve()
    assert solution.expect("3*(x0 - xhat)^2 + 1") == close(3 * solution.mse + 1)
    with pytest.raises(DeriveError):
        solution.expect("x0^2")


def test_nonzeros_of_the_lasso_is_kappa_nu_to_any_digits():
    for lam in (0.5, 40):  # the second is a tail of about 1e-200
        solution = LASSO.solve(lam=lam, digits=50)
        assert relative_error(solution.expect("xhat != 0"), solution.kappa * solution.nu) < 1e-49
        assert LASSO.solve(lam=lam).nonzeros == pytest.approx(float(solution.df), rel=1e-12, abs=0)


def test_a_tiny_error_is_not_taken_for_zero():
    solution = Problem("square", "none", "normal(0, 1e-80)", "point(1)", 2).solve()
    assert solution.l1_error == pytest.approx(1e-80 * math.sqrt(2 / math.pi), rel=1e-12, abs=0)


@pytest.mark.parametrize(("regularizer", "signal"), [("l1", BINARY), ("logcosh", SPARSE)])
def test_a_mean_that_is_zero_by_symmetry(regularizer, signal):
    assert LASSO.replace(regularizer=regularizer, signal=signal).solve().expect("xhat") == 0


def test_a_symbolic_mean_is_the_number():
    solution = LASSO.solve()
    values = {name: getattr(solution, name) for name in ("alpha", "beta", "nu", "kappa")}
    for formula in ("xhat != 0", "xhat*x0", "residual^2", "(xhat - x0)^2"):
        expr = solution.expect(formula, symbolic=True)
        assert isinstance(expr, sp.Expr)
        assert float(at(expr, lam=0.5, delta=0.7, **values)) == close(solution.expect(formula))


def test_linf_norm_clips_the_residual():
    solution = Problem("linf_norm", "ridge", "uniform(-1, 1)", SPARSE, 2, 0.5).solve()
    level = 2 * solution.training_loss  # n max|r| per measurement is the level over delta
    clip = oracle.Convex(np.zeros_like, np.zeros_like, domain=(-level, level))

    def integrand(g, z, r):
        return r**2, abs(solution.alpha * g + z - r)

    square, cut = oracle.expect(integrand, clip, oracle.uniform(-1, 1), solution.alpha, 1)
    assert 2 * cut == close(solution.kappa, 1e-9)  # which defines the level
    assert solution.expect("residual^2") == close(square, 1e-9)
    assert solution.expect(f"abs(residual) < {level + 1e-6}") == close(1)
    inside = integrate.quad(lambda z: stats.norm.cdf((0.5 - z) / solution.alpha), -1, 1)[0] - 1
    assert solution.expect("abs(residual) < 0.5") == close(inside, 1e-9)


def test_linf_norm_clips_the_estimate_wherever_its_level_lies():
    rng = np.random.default_rng(0)
    x0, h = rng.uniform(-1, 2, 400_000), rng.normal(size=400_000)
    for lam in (0.02, 0.5):
        solution = Problem(
            "square", "linf_norm", "normal(0, 0.5)", "uniform(-1, 2)", 2, lam
        ).solve()
        x, t = x0 + solution.beta / solution.nu * h, lam / solution.nu
        level = optimize.brentq(lambda a, x, t: np.maximum(abs(x) - a, 0).mean() - t, 0, 9, (x, t))
        xhat = x.clip(-level, level)
        assert solution.l1_error == pytest.approx(abs(xhat - x0).mean(), rel=0.005)
        found = solution.expect("xhat > 1.5 or xhat > x0")
        assert found == pytest.approx(((xhat > 1.5) | (xhat > x0)).mean(), rel=0.005)


def test_group_l1_against_sampled_blocks():
    signal = "0.5*point(0) + 0.25*normal(1, 2) + 0.25*point(2)"
    solution = LASSO.replace(regularizer="group_l1(3)", signal=signal).solve()
    c, t, rng = solution.beta / solution.nu, 0.5 / solution.nu, np.random.default_rng(0)
    size = (100_000, 3)
    x0 = np.vstack([np.zeros(size), np.zeros(size), rng.normal(1, 2, size), np.full(size, 2)])
    x = x0 + c * rng.normal(size=x0.shape)
    xhat = x * np.maximum(0, 1 - t / np.linalg.norm(x, axis=1, keepdims=True))
    means = {"xhat": xhat, "xhat^2": xhat**2, "xhat*x0": xhat * x0, "xhat != 0": xhat != 0}
    for formula, sample in means.items():
        assert solution.expect(formula) == pytest.approx(sample.mean(), rel=0.005)
    false = 0.5 * stats.chi2.sf((t / c) ** 2, 3)
    assert solution.fdp * solution.nonzeros == close(false)


def test_exact_recovery_has_the_laws_of_the_signal_and_the_noise():
    solution = Problem("absolute", "l1", "0.9*point(0) + 0.1*cauchy(0, 1)", SPARSE, 1.2, 1).solve()
    assert solution.regime == "exact_recovery"
    found = [solution.metric(n) for n in ("l1_error", "nonzeros", "tpp", "fdp", "sign_error")]
    assert found == close([0, 0.1, 1, 0, 0])
    assert solution.expect("residual == 0") == close(0.9)
    assert solution.expect("abs(residual) > 1") == close(0.05)
    assert solution.training_loss == math.inf


def test_interpolation_and_unbounded():
    for problem in (LASSO.replace(lam="0+"), LASSO.replace(loss="l2_norm", lam=0.1)):
        solution = problem.solve()
        found = solution.nonzeros, solution.df, solution.expect("residual == 0")
        assert found == close((0.7, 0.7, 1))
        assert solution.training_loss == 0
    unbounded = LASSO.replace(regularizer="none").solve()
    assert unbounded.expect("(xhat - x0)^2") == math.inf
    assert math.isnan(unbounded.l1_error)
    with pytest.raises(DeriveError, match="unbounded"):
        unbounded.expect("xhat", symbolic=True)


def test_a_zero_row_keeps_its_noise():
    """Least squares on half the rows: the others have the residual variance 1 - 1/2."""
    problem = Problem("square", "none", "normal(0, 1)", delta=4)
    solution = problem.replace(row_scale="0.5*point(0) + 0.5*point(1)").solve()
    assert solution.expect("residual^2") == close(0.5 * 1 + 0.5 * 0.5)


def test_a_large_empirical_signal():
    values = np.round(np.random.default_rng(0).normal(size=2000), 1)
    solution = LASSO.replace(signal=empirical(values)).solve()
    c, t = solution.beta / solution.nu, 0.5 / solution.nu
    kept = stats.norm.sf((t - values) / c) + stats.norm.sf((t + values) / c)
    assert solution.tpp == close(kept[values != 0].mean())
    assert solution.fdp == close(kept[values == 0].sum() / kept.sum())


@pytest.mark.parametrize(
    ("problem", "names"),
    [
        (LASSO, "l1_error nonzeros tpp fdp sign_error df training_loss"),
        (
            Problem("huber(1)", "box(-1, 1)", "normal(0, 0.7)", BINARY, 1.2),
            "symbol_error l1_error training_loss",
        ),
        (LASSO.replace(regularizer="group_l1(4)", loss="l2_norm", lam=1), "nonzeros training_loss"),
    ],
)
def test_metrics_agree_with_real_instances(problem, names):
    solution, simulation = problem.solve(), problem.simulate(400, 20)
    for name in names.split():
        value, stderr = solution.metric(name), simulation.metric_stderr(name)
        assert abs(simulation.metric(name) - value) < 4 * stderr < 0.3 * value, name


def test_metrics_can_be_swept_and_tuned_for():
    sweep = LASSO.sweep(lam=np.geomspace(0.2, 3, 15))
    assert sweep.fdp[3] == close(LASSO.solve(lam=float(sweep.values["lam"][3])).fdp)
    assert LASSO.tune("lam", metric="l1_error").l1_error <= sweep.l1_error.min()


@pytest.mark.parametrize(
    ("changes", "formula", "message"),
    [
        ({"signal": "cauchy(0, 1)", "delta": 2}, "xhat", "grows too fast"),
        ({"signal": "cauchy(0, 1)", "delta": 2}, "(xhat > x0)*x0", "grows too fast"),
        ({"noise": "student_t(3)"}, "residual^3", "grows too fast"),
        ({}, "1/residual", "pole"),
        ({}, "1/x0 if x0 != 0 else 0", "pole"),
        ({}, "log(x0) if x0 != 0 else 0", "no real value"),
        ({}, "xhat/x0", "no real value"),
        ({}, "sqrt(xhat)", "no real value"),
        ({}, "tanh(xhat) > x0", "switches"),
        ({}, "xhat*residual", "or over measurements"),
        ({}, "xhta", "Did you mean xhat"),
        ({"regularizer": "group_l1(2)"}, "abs(xhat)", "whole blocks"),
    ],
)
def test_refusals(changes, formula, message):
    with pytest.raises(DeriveError, match=message):
        LASSO.replace(**changes).solve().expect(formula)


def test_a_second_moment_is_not_taken_for_a_normal_law():
    solution = Problem("square", "ridge", delta=2, lam=1).solve(sigma_z=1, sigma_x=1)
    stated = Problem("square", "ridge", "normal(0, sigma_z)", BINARY, 2, 1).solve(sigma_z=1)
    assert solution.expect("xhat^2") == close(stated.expect("xhat^2"))
    assert solution.training_loss == close(stated.training_loss)
    assert stated.expect("residual > 0") == close(0.5)
    for formula in ("abs(xhat - x0)", "abs(residual)", "xhat"):
        with pytest.raises(DeriveError, match="whole law"):
            solution.expect(formula)
