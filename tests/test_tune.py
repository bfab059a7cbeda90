"""Tuning, against known optima, dense sweeps and SciPy's minimizers."""

import pickle
from math import inf

import numpy as np
import pytest
import sympy as sp
from scipy import optimize

from derive import DeriveError, Problem
from tests.common import OUTLIERS, SPARSE, at, relative_error, rounds_to, wide

NOISE, NORMAL = "normal(0, 0.5)", "normal(0, 1)"
CORRUPTED = "0.7*point(0) + 0.3*normal(0, 1)"
LASSO = Problem("square", "l1", NOISE, SPARSE, 0.7)


def best_ridge(delta, variance):
    """(31)."""
    return (1 - delta - variance + ((1 - delta - variance) ** 2 + 4 * variance) ** 0.5) / 2


@pytest.mark.parametrize("sd", ["1e-12", "0.3", "1e6"])
@pytest.mark.parametrize("digits", [None, 50])
def test_ridge_at_any_scale(sd, digits):
    found = Problem("square", "ridge", f"normal(0, {sd})", NORMAL, 2).tune("lam", digits=digits)
    variance, tolerance = wide.mpf(sd) ** 2, 10.0 ** -(digits or 12)
    assert relative_error(found.values["lam"], variance) < tolerance
    assert relative_error(found.mse, best_ridge(2, variance)) < tolerance


@pytest.mark.parametrize(("sd", "digits"), [(0.5, 50), (8, None)])
def test_the_location_has_its_digits_however_flat_the_minimum(sd, digits):
    problem = LASSO.replace(noise=f"normal(0, {sd})")
    lam, step = wide.mpf(problem.tune(digits=digits).values["lam"]), wide.mpf(10) ** -(digits or 12)
    left, middle, right = (
        problem.solve(lam=wide.nstr(lam * (1 + 2 * k * step), 70), digits=200).mse
        for k in (-1, 0, 1)
    )
    assert middle < min(left, right)


@pytest.mark.parametrize("seed", range(8))
def test_no_dense_sweep_beats_it(seed):
    rng = np.random.default_rng(seed)
    loss = ["square", "absolute", "huber(0.5)", "l2_norm"][seed % 4]
    regularizer = ["l1", "ridge", "elastic_net(0.8)"][seed % 3]
    a, b, c, d = (float(f"{x:.3g}") for x in 10 ** rng.uniform(-1.5, 1, 4))
    noise = f"0.8*normal(0, {a}) + 0.2*normal(0, {b})"
    signal = f"0.8*normal(0, {c / 10}) + 0.2*normal(1, {d})"
    problem = Problem(loss, regularizer, noise, signal, round(rng.uniform(0.3, 3), 2))
    swept = problem.sweep(lam=np.geomspace(1e-3, 30, 200)).mse
    assert problem.tune().mse <= swept.min() * (1 + 1e-11)


def test_the_lower_of_two_minima():
    signal = "0.5*normal(1, 0.1) + 0.5*normal(4, 0.3)"
    problem = Problem("square", "abs(v - m)", NOISE, signal, 2, 0.5)
    grid = np.linspace(0.2, 6, 60)
    errors = problem.sweep(m=grid).mse
    dips = (errors[1:-1] < errors[:-2]) & (errors[1:-1] < errors[2:])
    found = problem.tune("m")
    assert dips.sum() == 2
    assert found.mse <= errors.min()
    assert found.values["m"] == pytest.approx(grid[errors.argmin()], abs=0.1)


def test_two_parameters():
    problem = Problem("huber(rho)", "l1", OUTLIERS, SPARSE, 0.8)
    found = problem.tune("lam", "rho")
    direct = optimize.minimize(
        lambda x: problem.solve(lam=float(x[0]), rho=float(x[1])).mse,
        [1.11, 1.23],
        method="Nelder-Mead",
        options={"xatol": 2e-4},
    )
    assert [found.values["lam"], found.values["rho"]] == pytest.approx(direct.x, rel=1e-3)
    assert found.mse <= direct.fun * (1 + 1e-12)


def test_lam_follows_rho_to_the_limit_in_which_recovery_is_exact():
    found = Problem("huber(rho)", "l1", CORRUPTED, SPARSE, 1.2).tune("lam", "rho")
    assert found.optimum == {"lam": (0, 0), "rho": (0, 0)}
    assert found.mse == 0


def test_another_metric():
    found = LASSO.tune(metric="sign_error")
    direct = optimize.minimize_scalar(lambda x: LASSO.solve(lam=float(x)).sign_error, (0.5, 1, 3))
    assert found.values["lam"] == pytest.approx(direct.x, rel=1e-6)
    assert LASSO.tune(metric="fdp").values["lam"] == inf


def test_a_problem_that_needs_quadrature():
    problem = Problem("logcosh", "ridge", NORMAL, NORMAL, 2)
    direct = optimize.minimize_scalar(lambda x: problem.solve(lam=float(x)).mse, (0.3, 0.6, 1))
    assert problem.tune().values["lam"] == pytest.approx(direct.x, rel=1e-6)


@pytest.mark.parametrize(
    ("problem", "name", "interval", "mse"),
    [
        (Problem("huber(rho)", "none", NORMAL, delta=3), "rho", (inf, inf), 0.5),
        (Problem("square", "l1", "point(0)", SPARSE, 0.7), "lam", (0, 0), 0),
        (Problem("square", "l1", NOISE, "point(0)", 2), "lam", (inf, inf), 0),
        (Problem("square", "none", NOISE), "delta", (inf, inf), 0),
        (Problem("square", "none", NOISE, delta=2), "lam", (0, inf), 0.25),
        (Problem("square", "none", "normal(m, 1)", delta=2), "m", (0, 0), 1),
        (Problem("square", "elastic_net(r)", NORMAL, NORMAL, 2, 1), "r", (0, 0), best_ridge(2, 1)),
    ],
)
def test_limits_ends_and_no_effect(problem, name, interval, mse):
    found = problem.tune(name)
    assert found.optimum[name] == interval
    assert found.mse == pytest.approx(mse, rel=1e-12, abs=0)
    assert (found.regime == "exact_recovery") == (mse == 0)


def test_exact_recovery_is_an_interval():
    problem = Problem("absolute", "l1", CORRUPTED, SPARSE)
    found = pickle.loads(pickle.dumps(problem.tune(delta=1.2)))
    assert all(map(rounds_to, found.optimum["lam"], ["0.600240", "1.738520"]))
    assert found.note.startswith("Every lam between 0.600240")
    narrow = problem.tune(delta=0.927675)
    assert narrow.mse == problem.solve(delta=0.927675, lam=narrow.values["lam"]).mse == 0


def test_a_narrow_region_of_exact_recovery_in_two_parameters():
    problem = Problem("quantile(q)", "l1", CORRUPTED, SPARSE, 0.93)
    found = problem.tune("lam", "q")
    for name, (lo, hi) in found.optimum.items():
        inside, outside = ({**found.values, name: hi + h * (hi - lo)} for h in (-1e-3, 1e-3))
        assert problem.solve(**inside).mse == 0 < problem.solve(**outside).mse


def test_a_shallow_minimum_beside_the_interpolation_plateau():
    found = Problem("l2_norm", "ridge", "normal(0, 0.01)", NORMAL, 0.5).tune()
    assert found.regime == "interior"
    assert found.mse == pytest.approx(best_ridge(0.5, 1e-4), rel=1e-12)


def test_the_plateau_itself():
    found = Problem("l2_norm", "ridge", "point(0)", NORMAL, 0.5).tune()
    assert found.optimum["lam"] == pytest.approx((0, 1), rel=1e-12)
    assert found.mse == pytest.approx(0.5, rel=1e-12)


def test_the_edge_of_a_stretch_without_a_unique_minimizer():
    problem = Problem("epsilon_insensitive(eps)", "none", "uniform(-1, 1)", delta=3)
    found = problem.tune("eps")
    assert found.mse <= np.nanmin(problem.sweep(eps=np.linspace(0.05, 0.8, 16)).mse)


def test_nothing_finite_is_refused():
    with pytest.raises(DeriveError, match="no value of rho"):
        Problem("huber(rho)", "none", NORMAL, delta=0.5).tune("rho")


def test_a_sweep_tunes_at_each_point():
    deltas = np.array([0.5, 1, 2])
    swept = Problem("square", "ridge", NOISE, NORMAL).sweep(delta=deltas, tune="lam")
    assert swept.values["lam"] == pytest.approx([0.25] * 3, rel=1e-12)
    assert swept.mse == pytest.approx(best_ridge(deltas, 0.25), rel=1e-12)


@pytest.mark.parametrize(
    ("problem", "lam"),
    [
        (Problem("square", "ridge"), "sigma_z**2/sigma_x**2"),
        (Problem("square", "ridge", delta=0.7), "sigma_z**2/sigma_x**2"),
        (Problem("3*v^2", "ridge"), "6*sigma_z**2/sigma_x**2"),
        (Problem("square", "ridge", "laplace(0, b)", NORMAL), "2*b**2"),
    ],
)
def test_ridge_as_a_formula(problem, lam):
    found = problem.tune("lam")
    assert str(found.values["lam"]) == lam
    error = at(found.mse, sigma_x=1, sigma_z=sp.sqrt(8), b=2, delta="7/10")
    assert float(error) == pytest.approx(best_ridge(0.7, 8), rel=1e-12)


def test_the_cost_and_the_metrics_at_a_limit_are_limits():
    assert Problem("square", "none", "normal(0, 1)").tune("delta").cost == pytest.approx(
        -0.5, 1e-12
    )
    assert Problem("square", "ridge", "normal(0, 1)", "point(0)", 2).tune("lam").df == 0
    lasso = Problem("square", "l1", "normal(0, 0.5)", "0.8*point(0) + 0.2*point(2)", 0.8)
    sparsest = lasso.tune("lam", metric="nonzeros")
    assert (sparsest.cost, sparsest.expect("lam")) == (-float("inf"), float("inf"))
