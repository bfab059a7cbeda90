"""Sweeps agree with single solves, through every regime, in any order and on any executor."""

import csv
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

from derive import InputError, LimitError, Problem
from tests.common import OUTLIERS, SPARSE, relative_error

FIGURE_1 = Problem("absolute", "l1", "0.7*point(0) + 0.3*normal(0, 1)", SPARSE, 1.2)
HUBER = Problem("huber(rho)", "elastic_net(r)", "(1 - p)*normal(0, s) + p*normal(1, 5)", SPARSE)
FIXED = {"rho": 1.5, "r": 0.6, "p": 0.1, "s": 0.5, "delta": 1.5, "lam": 0.7}
NAMES = ("mse", "alpha", "beta", "nu", "kappa", "tau_g", "tau_h")


def assert_matches_solve(problem, fixed, **grids):
    sweep = problem.sweep(**{**fixed, **grids})
    assert sweep.mse.shape == sweep.regime.shape == tuple(map(len, grids.values()))
    for index in np.ndindex(sweep.shape):
        at = {name: grid[k] for (name, grid), k in zip(grids.items(), index, strict=True)}
        single = problem.solve(20, **{**fixed, **at})
        assert sweep.regime[index] == single.regime
        for name in NAMES:
            expected = float(getattr(single, name))
            assert getattr(sweep, name)[index] == pytest.approx(
                expected, rel=1e-12, abs=0, nan_ok=True
            )
    return sweep


@pytest.mark.parametrize(
    "grids",
    [
        {"lam": [1e-9, 0.01, 1, 30, 1e4, 0, "0+", "1/3"]},
        {"delta": [1e-3, 0.5, 2, 1e6]},
        {"rho": [1e-3, 0.5, 2, 1e3]},
        {"r": [0, 1e-9, 0.5, 1]},
        {"p": [0, 0.3, 1 - 1e-9, 1], "s": [0, 0.1, 10]},
    ],
)
def test_each_kind_of_parameter(grids):
    assert_matches_solve(HUBER, {k: v for k, v in FIXED.items() if k not in grids}, **grids)


def test_through_changes_of_regime():
    sweep = assert_matches_solve(FIGURE_1, {}, delta=[0.7, 1.2], lam=[0.3, 0.6, 1.0, 2.0])
    assert sweep.regime[1].tolist() == ["interior", "interior", "exact_recovery", "interior"]
    root = Problem("l2_norm", "l1", "normal(0, 0.5)", SPARSE, 0.7)
    assert set(assert_matches_solve(root, {}, lam=[0.2, 0.41, 0.42]).regime) == {
        "interior",
        "interpolation",
    }
    positive = Problem("square", "nonnegative", "normal(0, 0.1)", "0.4*point(0) + 0.6*point(1)")
    regimes = assert_matches_solve(positive, {}, delta=[0.4, 0.7, 2.0]).regime
    assert regimes.tolist() == ["unbounded", "non_unique", "interior"]


def test_where_the_shape_of_a_function_changes():
    problem = Problem("huber(a) + epsilon_insensitive(1)", "ridge", OUTLIERS, "normal(0, 1)", 2, 1)
    assert_matches_solve(problem, {}, a=[0.5, 1.0, 2.0])


def test_integrals_and_second_moments():
    assert_matches_solve(Problem("logcosh", "l1", "cauchy(0, 1)", SPARSE, 2), {}, lam=[0.5, 2.0])
    assert_matches_solve(
        Problem("square", "ridge", delta=2, lam=1), {"sigma_x": 1}, sigma_z=[0.5, 2.0]
    )
    assert_matches_solve(
        Problem("square", "l1", "normal(0, s)", SPARSE, 2, "2*s*delta"), {}, s=[0.5, 2.0]
    )


def test_points_do_not_depend_on_the_grid():
    grid = np.geomspace(0.01, 10, 20_000)
    order = np.random.default_rng(0).permutation(len(grid))
    problem = Problem("huber(1)", "ridge", OUTLIERS, "normal(0, 1)", 2)
    errors = problem.sweep(lam=grid).mse
    assert (problem.sweep(lam=grid[order]).mse == errors[order]).all()
    assert (problem.sweep(lam=grid[::1000]).mse == errors[::1000]).all()


def test_digits_indexing_and_metrics():
    sweep = FIGURE_1.sweep(30, lam="0.3:2.1:3")
    assert sweep.grids["lam"].tolist() == pytest.approx([0.3, 1.2, 2.1])
    single = FIGURE_1.solve(40, lam="2.1")
    assert relative_error(sweep.mse[-1], single.mse) < 1e-30
    assert relative_error(sweep.cost[2], single.cost) < 1e-30
    assert str(sweep[2].mse) == str(sweep.mse[2])
    assert FIGURE_1.sweep(lam=[2.1]).nonzeros[0] == pytest.approx(
        float(single.kappa * single.nu), rel=1e-12
    )
    assert str(pickle.loads(pickle.dumps(sweep)).mse[0]) == str(sweep.mse[0])


def test_csv_and_json_keep_every_digit():
    sweep = FIGURE_1.sweep(delta=[0.7, 1.2], lam=[0.3, 1.0])
    rows = list(csv.DictReader(io.StringIO(sweep.to_csv())))
    assert [(row["delta"], row["lam"]) for row in rows] == [
        ("0.7", "0.3"),
        ("0.7", "1.0"),
        ("1.2", "0.3"),
        ("1.2", "1.0"),
    ]
    assert [float(row["mse"]) for row in rows] == sweep.mse.ravel().tolist()
    table = json.loads(sweep.to_json())
    assert table["regime"][1][1] == "exact_recovery"
    assert np.array(table["mse"], dtype=float).tolist() == sweep.mse.tolist()


def test_any_executor_gives_the_same_digits():
    grid = [0.3, 0.5, 1.0, 2.0]
    expected = list(map(str, FIGURE_1.sweep(40, lam=grid).mse))
    with ThreadPoolExecutor(3) as threads:
        assert list(map(str, FIGURE_1.sweep(40, lam=grid, executor=threads).mse)) == expected
    options = {
        "n_workers": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "processes": False,
        "protocol": "tcp",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        assert (
            list(map(str, FIGURE_1.sweep(40, lam=grid, executor=client.get_executor()).mse))
            == expected
        )


@pytest.mark.parametrize(
    ("grids", "error", "message"),
    [
        ({"lam": [1.0, -1.0]}, InputError, "negative.*lam = -1"),
        ({"lam": [1.0, float("nan")]}, InputError, "NaN"),
        ({"lam": []}, InputError, "at least one"),
        ({"lam": 1}, InputError, "give a grid"),
        ({"lamb": [1, 2]}, InputError, "Did you mean lam"),
        ({"delta": [1, 2]}, InputError, "no value for lam"),
        ({"lam": "0:1:100000", "delta": "1:2:100000"}, LimitError, "grid points"),
    ],
)
def test_bad_grids(grids, error, message):
    with pytest.raises(error, match=message):
        FIGURE_1.sweep(**grids)
