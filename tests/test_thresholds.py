"""Thresholds, phase diagrams and crossings, against scalar formulas and against `solve`."""

import mpmath
import pytest
from scipy import optimize

from derive import Problem
from tests.common import SPARSE, relative_error, rounds_to

mp = mpmath.MPContext()
mp.dps = 60
CORRUPTED = "(1 - p)*point(0) + p*normal(0, 1)"
FIGURE_1 = Problem("absolute", "l1", "0.7*point(0) + 0.3*normal(0, 1)", SPARSE)
NOISE, BINARY = "normal(0, 0.5)", "0.4*point(0) + 0.6*point(1)"


def distance(p, t):
    return p * (1 + t**2) + 2 * (1 - p) * ((1 + t**2) * mp.ncdf(-t) - t * mp.npdf(t))


def dimension(p):
    p = mp.mpf(p)
    return distance(
        p, mp.findroot(lambda t: p * t - 2 * (1 - p) * (mp.npdf(t) - t * mp.ncdf(-t)), 1)
    )


@pytest.mark.parametrize(
    ("problem", "name", "values", "printed"),
    [
        (FIGURE_1, "lam", {"delta": 1.2}, ["0.600240", "1.738520"]),
        (FIGURE_1, "lam", {"delta": 0.7}, []),
        (Problem("absolute", "none", CORRUPTED), "delta", {"p": 0.1}, ["1.000000", "1.489854"]),
        (
            Problem("absolute", "l1", CORRUPTED, SPARSE, 0.7),
            "lam",
            {"p": 0.1},
            ["0.3031", "1.3053"],
        ),
        (
            Problem("absolute", "l1", CORRUPTED, SPARSE, 1.2),
            "lam",
            {"p": 0.1},
            ["0.1149", "2.4938"],
        ),
        (Problem("absolute", "l1", "point(0)", SPARSE, 0.7), "lam", {}, ["1.5431"]),
        (Problem("l2_norm", "l1", NOISE, SPARSE, 0.7), "lam", {}, ["0.412582"]),
        (Problem("l2_norm", "l1", "point(0)", SPARSE, 0.7), "lam", {}, ["2.444180"]),
        (Problem("square", "l1", "point(0)", SPARSE), "delta", {"lam": "0+"}, ["0.328794"]),
        (Problem("square", "l1", NOISE, SPARSE), "delta", {"lam": "0+"}, ["1.000000"]),
        (Problem("max(0, v)", "none", NOISE), "delta", {}, ["2.000000"]),
        (Problem("square", "nonnegative", "point(0)", BINARY), "delta", {}, ["0.50000", "0.80000"]),
        (Problem("square", "l2_norm", NOISE, "point(0)", 2), "lam", {}, ["0.707107"]),
    ],
)
def test_known_thresholds(problem, name, values, printed):
    found = problem.thresholds(name, **values)
    assert len(found) == len(printed)
    assert all(map(rounds_to, found, printed))


@pytest.mark.parametrize(
    ("problem", "name", "count"),
    [
        (Problem("epsilon_insensitive(0.3)", "none", "normal(0, 1)"), "delta", 2),
        (Problem("epsilon_insensitive(eps)", "none", NOISE, delta=3), "eps", 1),
        (Problem("square", "nonnegative", "normal(0, 0.1)", BINARY), "delta", 2),
        (Problem("quantile(q)", "none", CORRUPTED, delta=2, values={"p": 0.1}), "q", 2),
        (Problem("square", "cone(d)", NOISE, delta=0.5), "d", 1),
    ],
)
def test_solve_changes_regime_at_each(problem, name, count):
    found = problem.thresholds(name)
    assert len(found) == count
    for cut in found:
        below, above = (problem.solve(**{name: cut * (1 + h)}).regime for h in (-1e-9, 1e-9))
        assert below != above


def test_any_digits():
    _, found = Problem("absolute", "none", CORRUPTED).thresholds("delta", digits=50, p=0.1)
    assert relative_error(found, 1 / (1 - dimension("0.1"))) < 1e-50


@pytest.mark.parametrize(("excess", "count"), [(1e-4, 2), (1e-12, 2), (-1e-12, 0)])
def test_an_interval_where_it_opens(excess, count):
    opening = dimension("0.1") / (1 - dimension("0.3"))
    assert len(FIGURE_1.thresholds("lam", delta=float(opening) + excess)) == count


def test_phase_diagram():
    diagram = Problem("absolute", "none", CORRUPTED).phase_diagram("delta", p=[0.1, 0.3])
    for found, p in zip(diagram.thresholds, ("0.1", "0.3"), strict=True):
        assert found == pytest.approx([1, float(1 / (1 - dimension(p)))], rel=1e-12)
    assert diagram.regimes == [["unbounded", "interior", "exact_recovery"]] * 2


def test_lad_crosses_least_squares_under_laplace_noise():
    lad, squares = (Problem(loss, "none", "laplace(0, 1)") for loss in ("absolute", "square"))
    [delta] = lad.crossings(squares, "delta", digits=30)
    assert rounds_to(1 / delta, "0.295029")
    assert relative_error(lad.solve(delta=delta, digits=30).mse, 2 / (mp.mpf(delta) - 1)) < 1e-28
    assert lad.crossings(lad, "delta") == []


def test_a_crossing_next_to_a_threshold():
    lad = Problem("absolute", "none", "0.9*point(0) + 0.1*normal(0, 1000)")
    squares = Problem("square", "none", "normal(0, 1)")
    expected = optimize.brentq(lambda d: lad.solve(delta=d).mse - 1 / (d - 1), 1.1, 1.4898)
    assert lad.crossings(squares, "delta") == pytest.approx([expected], rel=1e-10)


def test_a_crossing_in_a_name_that_one_problem_lacks():
    noise = "0.9*normal(0, 1) + 0.1*normal(0, 10)"
    huber, lad = (Problem(loss, "none", noise, delta=4) for loss in ("huber(rho)", "l1"))
    [rho] = huber.crossings(lad, "rho")
    assert huber.solve(rho=rho).mse == pytest.approx(lad.solve().mse, rel=1e-10)
