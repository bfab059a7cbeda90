"""Theory and simulation agree, in tests that an error of 20% in the theory would fail."""

import numpy as np
import pytest

from derive import Problem
from derive.answers.simulation import simulate

SPARSE = "0.7*point(0) + 0.3*point(1)"
DENSE = "normal(0, 1)"
NOISE = "normal(0, 0.5)"
ROWS = "0.5*point(0.3) + 0.5*point(1.4)"


def case(loss, regularizer, noise, signal, delta, lam, n=144, trials=24, design="gaussian", **more):
    problem = dict(loss=loss, regularizer=regularizer, noise=noise, signal=signal, **more)
    problem |= {"delta": delta, "lam": lam}
    return pytest.param(problem, n, trials, design, id=f"{loss}-{regularizer}-{lam}-{design}")


CASES = [
    case("square", "none", NOISE, None, 3, 1),
    case("square", "ridge", NOISE, DENSE, 0.7, 0.5),
    case("absolute", "l1", "0.7*point(0) + 0.3*normal(0, 1)", SPARSE, 0.7, 1),
    case("huber(1)", "l1", "0.9*normal(0, 0.5) + 0.1*cauchy(0, 1)", SPARSE, 1.2, 0.7),
    case("quantile(0.3)", "elastic_net(0.5)", "laplace(0, 1)", DENSE, 1.5, 1),
    case("epsilon_insensitive(0.3)", "ridge", "uniform(-1, 1)", DENSE, 1.5, 1),
    case("logcosh", "ridge", NOISE, DENSE, 1.2, 1, trials=16),
    case("pseudo_huber(1)", "ridge", NOISE, DENSE, 1.2, 1, trials=16),
    case("square", "power(1.5)", NOISE, DENSE, 0.7, 1, trials=16),
    case("square", "box(-1, 1)", NOISE, "uniform(-1, 1)", 1.5, 1),
    case("square", "nonnegative", NOISE, SPARSE, 2, 1, trials=40),
    case("square", "nonnegative_l1", NOISE, SPARSE, 0.8, 0.3),
    case("l2_norm", "l1", NOISE, SPARSE, 1.2, 0.7),
    case("linf_norm", "ridge", "uniform(-1, 1)", DENSE, 1.5, 1),
    case("group_l1(3)", "ridge", "0.5*point(0) + 0.5*normal(0, 1)", DENSE, 1.5, 1),
    case("square", "l2_norm", NOISE, DENSE, 0.8, 0.5),
    case("square", "linf_norm", NOISE, "uniform(-1, 1)", 1.5, 0.3),
    case("square", "group_l1(3)", NOISE, "0.6*point(0) + 0.4*normal(0, 1)", 1.2, 0.5, trials=40),
    case("square", "nuclear_norm", NOISE, SPARSE, 1.5, 0.3, n=256, trials=60),
    case("square", "descent_cone(l1)", NOISE, SPARSE, 2, 1, trials=40),
    case("square", "ridge", NOISE, DENSE, 0.5, "0+"),
    case("square", "l1", NOISE, SPARSE, 0.4, "0+", trials=40),
    case("huber(1)", "l1", NOISE, SPARSE, 1.2, 0.5, design="bernoulli"),
    case("absolute", "ridge", NOISE, DENSE, 1.5, 0.5, row_scale=ROWS),
]


def agrees(values, predicted):
    return abs(np.mean(values) - predicted) < 3 * np.std(values, ddof=1) / len(values) ** 0.5


def run(problem, n, trials, design="gaussian"):
    setting = problem._setting({})
    return simulate(setting.model, [float(setting.lam)], n, trials, design=design)[0]


@pytest.mark.parametrize(("arguments", "n", "trials", "design"), CASES)
def test_the_error(arguments, n, trials, design):
    problem = Problem(**arguments)
    errors, predicted = [t.mse for t in run(problem, n, trials, design)], problem.solve().mse
    assert agrees(errors, predicted)
    assert not agrees(errors, 1.2 * predicted)
    assert not agrees(errors, 0.8 * predicted)


def test_the_cost_and_the_degrees_of_freedom():
    problem = Problem("huber(1)", "elastic_net(0.5)", NOISE, DENSE, delta=1.2, lam=0.7)
    trials, solution = run(problem, 144, 24), problem.solve()
    for name, predicted in (("cost", solution.cost), ("df", solution.kappa * solution.nu)):
        values = [getattr(trial, name) for trial in trials]
        assert [agrees(values, k * predicted) for k in (0.8, 1, 1.2)] == [False, True, False]


def test_exact_recovery():
    noise, signal = "0.9*point(0) + 0.1*normal(0, 1)", "0.9*point(0) + 0.1*normal(0, 3)"
    problem = Problem("absolute", "l1", noise, signal, delta=1.5, lam=1)
    assert problem.solve().regime == "exact_recovery"
    assert max(trial.mse for trial in run(problem, 144, 4)) < 1e-20
