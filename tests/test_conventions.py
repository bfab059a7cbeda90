"""Each convention against its own community's equations, solved here from scratch."""

import math

import numpy as np
import pytest
from scipy import optimize
from sklearn.linear_model import ElasticNet, Lasso, Ridge

from derive import DeriveError, Problem
from tests import oracle
from tests.common import SPARSE

SIGNAL = oracle.mixture((0.9, oracle.point(0)), (0.1, oracle.normal(0, math.sqrt(10))))
L1, HUBER = oracle.FUNCTIONS["absolute"], oracle.FUNCTIONS["huber(1)"]


def close(expected):
    return pytest.approx(expected, rel=1e-8)


def state_evolution(threshold, delta, sigma):
    """Bayati and Montanari's fixed point tau, with its error and its calibrated lambda."""

    def moments(tau):
        return oracle.expect(
            lambda h, x, p: ((p - x) ** 2, p != 0), L1, SIGNAL, tau, threshold * tau
        )

    tau = optimize.brentq(lambda t: sigma**2 + moments(t)[0] / delta - t**2, sigma, 9, xtol=1e-13)
    mse, nonzeros = moments(tau)
    return tau, mse, threshold * tau * (1 - nonzeros / delta)


def test_amp_as_input_and_as_output():
    delta, sigma = 0.64, 0.4
    tau, mse, lam = state_evolution(1.5, delta, sigma)
    expected = {"mse": mse, "tau": tau, "threshold": 1.5, "lam": float(lam)}
    theirs = Problem("square", "l1", "normal(0, 0.4)", SPARSE, delta, float(lam), convention="amp")
    assert theirs.solve().in_convention("amp") == close({**expected, "noise_scale": 1})
    ours = Problem("square", "l1", "normal(0, 0.32)", SPARSE, delta, float(delta * lam))
    assert ours.solve().in_convention("amp") == close({**expected, "noise_scale": sigma / 0.32})


def test_amp_has_a_fixed_point_as_lam_vanishes():
    problem = Problem("square", "l1", "normal(0, 0.4)", SPARSE, 0.64, "0+", convention="amp")
    found = problem.solve().in_convention("amp")
    tau, mse, lam = state_evolution(found["threshold"], 0.64, 0.4)
    assert (found["tau"], found["mse"]) == close((tau, mse))
    assert found["lam"] == 0 == pytest.approx(lam, abs=1e-8)


def huber_moments(spread, step):
    """E (x - prox)^2 and E prox' for x = spread G + Z, with Laplace noise."""

    def integrand(g, z, p):
        return (spread * g + z - p) ** 2, np.where(abs(p) < 1, 1 / (1 + step), 1)

    return oracle.expect(integrand, HUBER, oracle.laplace(0, 1), spread, step)


def test_replica_equations_for_huber_and_ridge():
    ratio, lam, rho = 1.5, 0.3, 1

    def hats(m, q, v):
        square, slope = huber_moments(math.sqrt(rho - 2 * m + q), v)
        return ratio * (1 - slope) / v, ratio * square / v**2

    def update(overlaps):
        v_hat, q_hat = hats(*overlaps)
        v = 1 / (lam + v_hat)
        return np.array([rho * v_hat * v, (rho * v_hat**2 + q_hat) * v**2, v])

    m, q, v = optimize.fsolve(lambda x: update(x) - x, [0.5, 0.8, 1.5], xtol=1e-11)
    v_hat, q_hat = hats(m, q, v)
    problem = Problem("huber(1)", "ridge", "laplace(0, 1)", SPARSE, lam=lam, convention="replica")
    expected = {"alpha": ratio, "m": m, "q": q, "V": v}
    expected |= {"m_hat": v_hat, "q_hat": q_hat, "V_hat": v_hat}
    assert problem.solve(alpha=ratio).in_convention("replica") == close(expected)


def test_el_karoui_system():
    kappa, tau = 0.4, 0.2

    def system(unknowns):
        r, c = unknowns
        square, slope = huber_moments(r, c)
        return slope - (1 - kappa + tau * c), kappa * square + tau**2 * c**2 - kappa**2 * r**2

    r, c = optimize.fsolve(system, [0.7, 0.6], xtol=1e-11)
    expected = {"kappa": kappa, "tau": tau, "r": r, "c": c}
    theirs = Problem("huber(1)", "ridge", "laplace(0, 1)", SPARSE, convention="el_karoui")
    assert theirs.solve(kappa=kappa, tau=tau).in_convention("el_karoui") == close(expected)
    # The same estimator, with a design twice as large and a signal half as large.
    scaled = Problem(
        "huber(1)", "ridge", "laplace(0, 1)", "normal(0, 0.5)", 2.5, 2, row_scale="point(2)"
    )
    assert scaled.solve().in_convention("el_karoui") == close(expected)


def fitted_errors(estimator, n_samples, n_features, size):
    rng, errors = np.random.default_rng(0), []
    for _ in range(50):
        design = rng.normal(size=(n_samples, n_features))
        coef = size * (np.arange(n_features) < n_features / 5)
        estimator.fit(design, design @ coef + rng.normal(size=n_samples))
        errors.append(np.mean((estimator.coef_ - coef) ** 2))
    return np.mean(errors), np.std(errors, ddof=1) / math.sqrt(len(errors))


@pytest.mark.parametrize(
    "estimator",
    [Lasso(0.08), Lasso(0.03, positive=True), ElasticNet(0.2, l1_ratio=0.3), Ridge(60)],
    ids=repr,
)
def test_real_scikit_learn_fits_have_the_predicted_error(estimator):
    estimator.set_params(fit_intercept=False)
    coef = "0.8*point(0) + 0.2*point(0.3)"
    solution = Problem.from_sklearn(estimator, 240, 300, "normal(0, 1)", coef).solve()
    mean, stderr = fitted_errors(estimator, 240, 300, 0.3)
    assert abs(mean - solution.mse) < 4 * stderr < 0.15 * mean
    found = solution.in_convention("sklearn_ridge" if type(estimator) is Ridge else "sklearn")
    assert (found["alpha"], found["mse"]) == close((estimator.alpha, solution.mse))


@pytest.mark.parametrize("regularizer", ["l1", "elastic_net(0.7)", "ridge", "2*abs(v) + v^2"])
def test_a_solution_names_the_scikit_learn_estimator_with_its_error(regularizer):
    problem = Problem("square", regularizer, "normal(0, 1)", "0.8*point(0) + 0.2*point(6)", 0.8, 1)
    found = problem.solve().in_convention("sklearn", n_features=400)
    estimator = ElasticNet(found["alpha"], l1_ratio=found["l1_ratio"], fit_intercept=False)
    coef = "0.8*point(0) + 0.2*point(0.3)"  # x0 over sqrt(400)
    again = Problem.from_sklearn(estimator, 320, 400, "normal(0, 1)", coef).solve()
    assert (found["mse"], found["squared_error"]) == close((again.mse, 400 * again.mse))


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, ("sklern",), "Did you mean sklearn"),
        ({}, ("sklearn",), "n_features"),
        ({}, ("sklearn", -3), "positive"),
        ({}, ("sklearn_ridge", 100), "no l1 penalty"),
        ({"loss": "huber(1)"}, ("sklearn", 100), "square loss"),
        ({"regularizer": "quantile(0.3)"}, ("sklearn", 100), "square loss"),
        ({"row_scale": "0.5*point(1) + 0.5*point(2)"}, ("amp",), "elliptical"),
    ],
)
def test_refusals(changes, arguments, message):
    solution = Problem("square", "l1", "normal(0, 1)", SPARSE, 0.8, 1).replace(**changes).solve()
    with pytest.raises(DeriveError, match=message):
        solution.in_convention(*arguments)
