"""The simulator's proxes and minimizers against independent solvers."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import brentq, linprog
from sklearn.linear_model import ElasticNet, Lasso

from derive.answers.simulation import simulate
from derive.answers.simulation.draws import instance
from derive.answers.simulation.fit import Estimator
from derive.answers.simulation.scalar import array_prox
from derive.model.arguments import as_function
from derive.model.statement import stated
from derive.sides.graph import graph_of

SPARSE = "0.8*point(0) + 0.2*normal(0, 2)"
OUTLIERS = "0.7*point(0) + 0.3*normal(0, 1)"


def drawn(loss, regularizer, m, n, noise=OUTLIERS, signal=SPARSE, **more):
    model = stated(loss=loss, regularizer=regularizer, noise=noise, signal=signal, **more)
    a, x0, z = found = instance(model, m, n, "gaussian", np.random.SeedSequence(3))
    return Estimator(model, found), a, x0, a @ x0 + z


def assert_same(xhat, expected, x0, tolerance=1e-4):
    """Relative to the error, so that the two mse agree to twice the tolerance."""
    assert np.linalg.norm(xhat - expected) <= tolerance * np.linalg.norm(expected - x0)


def lad_l1(a, y, lam):
    m, n = a.shape
    equations = np.hstack([a, -a, np.eye(m), -np.eye(m)])
    parts = linprog(np.repeat([lam, 1], [2 * n, 2 * m]), A_eq=equations, b_eq=y).x
    return parts[:n] - parts[n : 2 * n]


@pytest.mark.parametrize(
    ("text", "slope", "lo"),
    [
        ("logcosh", np.tanh, -1e7),
        ("power(1.5)", lambda v: np.sign(v) * abs(v) ** 0.5, -1e7),
        ("power(8)", lambda v: v**7, -1e7),
        ("abs(v) + v^4", lambda v: np.sign(v) + 4 * v**3, -1e7),
        ("-log(v)", lambda v: -1 / v, 1e-300),
        ("huber(2)", lambda v: np.clip(v, -2, 2), -1e7),
        ("quantile(0.3)", lambda v: 0.3 - (v < 0), -1e7),
    ],
)
def test_the_prox_solves_its_equation(text, slope, lo):
    def root(x, tau):
        return brentq(lambda v: v + tau * slope(v) - x, lo, 1e7, xtol=1e-40, maxiter=2000)

    x, tau = np.array([-1e6, -3, -0.01, 0, 1e-9, 0.5, 40]), np.array([[1e-6], [0.7], [1e5]])
    found = array_prox(graph_of(as_function(text)))(x, tau)
    assert found == pytest.approx(np.vectorize(root)(x, tau), rel=1e-11, abs=1e-30)


def test_the_prox_keeps_shapes_and_nan():
    prox = array_prox(graph_of(as_function("box(-1, 2)")))
    assert prox(5, 1).shape == ()
    np.testing.assert_array_equal(prox([-3, np.nan, 1, np.inf], 1.0), [-1, np.nan, 1, 2])


@pytest.mark.parametrize("noise", [OUTLIERS, "cauchy(0, 1)"])
@pytest.mark.parametrize("m", [56, 96])
def test_lad_along_a_path_against_linprog(m, noise):
    estimator, a, x0, y = drawn("absolute", "l1", m, 80, noise)
    for lam in (2, 1, 0.05):
        fit, expected = estimator.at(lam), lad_l1(a, y, lam)
        assert_same(fit.xhat, expected, x0)
        np.testing.assert_array_equal(fit.xhat == 0, abs(expected) < 1e-9)
        np.testing.assert_array_equal(fit.residual == 0, abs(y - a @ expected) < 1e-9)
        costs = [abs(y - a @ x).sum() + lam * abs(x).sum() for x in (expected, x0)]
        assert fit.cost == pytest.approx((costs[0] - costs[1]) / 80, rel=1e-5)
        assert fit.df == np.mean(fit.xhat != 0)


def test_against_scikit_learn():
    options = {"fit_intercept": False, "tol": 1e-12, "max_iter": 100_000}
    for regularizer, theirs in [
        ("l1", Lasso(0.3 / 60, **options)),
        ("elastic_net(0.4)", ElasticNet(0.3 / 60, l1_ratio=0.4, **options)),
    ]:
        estimator, a, x0, y = drawn("square", regularizer, 60, 80)
        assert_same(estimator.at(0.3).xhat, theirs.fit(a, y).coef_, x0, 1e-6)


def blocks(v, size):
    return cp.sum(cp.norm(cp.reshape(v, (v.size // size, size), order="C"), axis=1))


def matrix(v):
    return cp.reshape(v, (6, 6), order="C")


PROGRAMS = {  # with n = 36
    "square": lambda v: cp.sum_squares(v) / 2,
    "l1": cp.norm1,
    "huber(0.5)": lambda v: cp.sum(cp.huber(v, 0.5)) / 2,
    "quantile(0.3)": lambda v: cp.sum(cp.maximum(0.3 * v, -0.7 * v)),
    "epsilon_insensitive(0.2)": lambda v: cp.sum(cp.pos(cp.abs(v) - 0.2)),
    "logcosh": lambda v: cp.sum(cp.logistic(2 * v) - v),
    "pseudo_huber(1)": lambda v: cp.sum(cp.norm(cp.vstack([v, np.ones(v.size)]), axis=0)),
    "power(1.5)": lambda v: cp.sum(cp.abs(v) ** 1.5) / 1.5,
    "l2_norm": lambda v: 6 * cp.norm(v),
    "linf_norm": lambda v: 36 * cp.norm_inf(v),
    "group_l1(3)": lambda v: blocks(v, 3),
    "nuclear_norm": lambda v: 6**0.5 * cp.normNuc(matrix(v)),
}


def by_cvxpy(objective, x, constraints=()):
    cp.Problem(cp.Minimize(objective), list(constraints)).solve(cp.CLARABEL)
    return x.value


@pytest.mark.parametrize(
    ("loss", "regularizer", "m"),
    [
        ("huber(0.5)", "l1", 27),
        ("quantile(0.3)", "square", 45),
        ("epsilon_insensitive(0.2)", "l2_norm", 45),
        ("logcosh", "power(1.5)", 27),
        ("pseudo_huber(1)", "group_l1(3)", 27),
        ("l2_norm", "l1", 45),
        ("linf_norm", "l1", 45),
        ("group_l1(3)", "linf_norm", 45),
        ("l1", "nuclear_norm", 45),
    ],
)
def test_against_cvxpy(loss, regularizer, m):
    estimator, a, x0, y = drawn(loss, regularizer, m, 36, "normal(0, 0.5)")
    x, fit = cp.Variable(36), estimator.at(0.6)
    objective = PROGRAMS[loss](y - a @ x) + 0.6 * PROGRAMS[regularizer](x)
    assert_same(fit.xhat, by_cvxpy(objective, x), x0, 5e-4)
    least, x.value = objective.value, x0
    assert fit.cost == pytest.approx((least - objective.value) / 36, rel=1e-5)


@pytest.mark.parametrize("inner", ["l1", "group_l1(3)", "nuclear_norm"])
def test_descent_cones_against_their_directional_derivatives(inner):
    signal = "0.6*point(0) + 0.4*normal(0, 2)"
    estimator, a, x0, y = drawn("l1", f"descent_cone({inner})", 45, 36, "normal(0, 1)", signal)
    x = cp.Variable(36)
    if inner == "nuclear_norm":
        u, s, vt = np.linalg.svd(x0.reshape(6, 6))
        turned, rank = u.T @ matrix(x - x0) @ vt.T, np.sum(s > 1e-9)
        slope = cp.trace(turned[:rank, :rank]) + cp.normNuc(turned[rank:, rank:])
    else:
        size = 1 if inner == "l1" else 3
        lengths = np.repeat(np.linalg.norm(x0.reshape(-1, size), axis=1), size)
        slope = (x0 / np.where(x0, lengths, 1)) @ (x - x0) + blocks(x[x0 == 0], size)
    assert_same(estimator.at(1).xhat, by_cvxpy(cp.norm1(y - a @ x), x, [slope <= 0]), x0, 5e-4)


def test_lam_zero_keeps_the_constraint():
    estimator, a, x0, y = drawn("square", "nonnegative_l1", 45, 36, signal="exponential(1)")
    x = cp.Variable(36)
    assert_same(estimator.at(0).xhat, by_cvxpy(cp.sum_squares(y - a @ x), x, [x >= 0]), x0)


@pytest.mark.parametrize(("m", "noise"), [(24, "point(0)"), (50, OUTLIERS)])
def test_the_interpolator_is_basis_pursuit(m, noise):
    estimator, a, x0, y = drawn("huber(1)", "l1", m, 80, noise)
    assert_same(estimator.interpolator().xhat, lad_l1(a, y, 1e-3), x0)


def test_without_an_interpolator_the_limit_is_least_squares():
    estimator, a, x0, y = drawn("square", "l1", 60, 40)
    assert_same(estimator.interpolator().xhat, np.linalg.lstsq(a, y)[0], x0)


def test_the_limit_in_a_flat_bottom_has_the_least_penalty():
    estimator, a, x0, y = drawn("epsilon_insensitive(1)", "ridge", 60, 36, "uniform(-1, 1)")
    x = cp.Variable(36)
    expected = by_cvxpy(cp.sum_squares(x), x, [cp.abs(y - a @ x) <= 1])
    assert_same(estimator.interpolator().xhat, expected, x0)


def test_an_error_far_below_the_signal_keeps_its_digits():
    estimator, a, x0, y = drawn("square", "none", 60, 40, "normal(0, 1e-8)")
    assert_same(estimator.at(1).xhat, np.linalg.lstsq(a, y)[0], x0)


def test_exact_recovery_is_exact():
    estimator, _, x0, _ = drawn("absolute", "l1", 300, 100, "0.9*point(0) + 0.1*cauchy(0, 100)")
    fit = estimator.at(1)
    assert np.mean((fit.xhat - x0) ** 2) < 1e-20
    np.testing.assert_array_equal(fit.xhat == 0, x0 == 0)
    np.testing.assert_array_equal(fit.residual == 0, estimator.noise == 0)


def test_the_degrees_of_freedom_of_ridge_are_the_trace_of_its_hat_matrix():
    estimator, a, _, _ = drawn("square", "ridge", 150, 200)
    squares = np.linalg.svd(a, compute_uv=False) ** 2
    assert estimator.at(0.5).df == pytest.approx(np.sum(squares / (squares + 0.5)) / 200, rel=0.02)


def test_a_tie_is_not_broken_in_favour_of_the_truth():
    model = stated(
        loss="square", regularizer="box(-9, 9)", noise="point(0)", signal="point(1)", delta=0.5
    )
    assert simulate(model, [1], 40, 1)[0][0].mse > 0.1
