"""The splitting solver, on proxes written here, against linear algebra and linprog."""

import numpy as np
import pytest
from scipy.optimize import linprog

from numeric import splitting
from numeric.errors import Unconverged
from numeric.splitting import Jacobian, Subspace, minimize


class Distance:
    """weight * |v - centre|_1."""

    def __init__(self, centre, weight=1.0, newton=True):
        self.centre, self.weight, self.newton = centre, weight, newton

    def prox(self, v, tau):
        return v - np.clip(v - self.centre, -tau * self.weight, tau * self.weight)

    def jacobian(self, v, tau):
        return Jacobian(1.0 * (abs(v - self.centre) > tau * self.weight)) if self.newton else None


class Square:
    """weight * |v - centre|^2 / 2."""

    def __init__(self, centre, weight=1.0):
        self.centre, self.weight = centre, weight

    def prox(self, v, tau):
        return (v + tau * self.weight * self.centre) / (1 + tau * self.weight)

    def jacobian(self, v, tau):
        return Jacobian(np.full(len(v), 1 / (1 + tau * self.weight)))


def data(m, n):
    rng = np.random.default_rng(m)
    return rng.normal(size=(m, n)) / n**0.5, rng.normal(size=m)


def solved(matrix, g, f, start=None):
    start = np.zeros(matrix.shape[1]) if start is None else start
    return minimize(Subspace(matrix), g, f, start, np.linalg.norm(f.centre))


def by_linprog(matrix, y, lam):
    m, n = matrix.shape
    equations = np.hstack([matrix, -matrix, np.eye(m), -np.eye(m)])
    parts = linprog(np.repeat([lam, 1], [2 * n, 2 * m]), A_eq=equations, b_eq=y).x
    return parts[:n] - parts[n : 2 * n]


@pytest.mark.parametrize("m", [5, 8, 13])
@pytest.mark.parametrize("steps", [(1.0, 1.0), (1e3, 1.0), (1e-40, 1e-38)])
def test_one_factorisation_projects_in_every_metric(m, steps):
    matrix, _ = data(m, 8)
    space, z = Subspace(matrix), np.cos(np.arange(m + 8))
    graph, root = np.vstack([np.eye(8), matrix]), space.spread(np.array(steps)) ** -0.5
    expected = graph @ np.linalg.lstsq(root[:, None] * graph, root * z)[0]
    assert space.projector(np.array(steps))(z) == pytest.approx(expected, abs=1e-10)
    assert space.projector(np.array(steps), rough=True)(z) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("m", [20, 30, 50])
@pytest.mark.parametrize("lam", [1e-6, 1, 1e4])
def test_ridge(m, lam):
    matrix, y = data(m, 30)
    expected = np.linalg.solve(matrix.T @ matrix + lam * np.eye(30), matrix.T @ y)
    found = solved(matrix, Square(0, lam), Square(y)).state.point[:30]
    assert np.linalg.norm(found - expected) < 1e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("newton", [True, False])
@pytest.mark.parametrize(("m", "scale"), [(30, 1), (60, 1e-30), (60, 1e30)])
def test_a_linear_program_at_any_scale(m, scale, newton):
    matrix, y = data(m, 40)
    result = solved(matrix, Distance(0, 0.5, newton), Distance(scale * y))
    assert result.state.point[:40] / scale == pytest.approx(by_linprog(matrix, y, 0.5), abs=1e-5)


def test_newton_steps_save_iterations():
    matrix, y = data(150, 200)
    quick, slow = (solved(matrix, Distance(0, 0.5, flag), Distance(y)) for flag in (True, False))
    assert 2 * quick.iterations < slow.iterations


def test_a_solution_is_a_warm_start():
    matrix, y = data(30, 40)
    terms = Distance(0, 0.5), Square(y)
    assert solved(matrix, *terms, solved(matrix, *terms).state).iterations == 1


def test_running_out_of_iterations_is_an_error(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_ITERATIONS", 20)
    matrix, y = data(30, 40)
    with pytest.raises(Unconverged, match="residual"):
        solved(matrix, Distance(0, 0.5), Distance(y))
