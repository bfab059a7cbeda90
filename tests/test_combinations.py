"""Every function against every other, and every law on each side, checked by plain quadrature."""

import numpy as np
import pytest
import sympy as sp

from derive import Problem, TheoryError
from tests import oracle
from tests.common import OUTLIERS, SPARSE, at

NOT_LOSSES = {
    "none": "constant",
    "box(-1, 1)": "infinite",
    "nonnegative": "infinite",
    "nonnegative_l1": "infinite",
}


def assert_confirmed(loss, regularizer, noise, signal, delta=2.5, lam=0.6):
    s = Problem(loss, regularizer, noise, signal, delta, lam).solve()
    assert s.regime == "interior"
    parts = (
        oracle.FUNCTIONS[loss],
        oracle.FUNCTIONS[regularizer],
        oracle.LAWS[noise],
        oracle.LAWS[signal],
    )
    residuals = oracle.residuals(*parts, delta, lam, s.alpha, s.beta, s.nu, s.kappa)
    assert np.abs(residuals).max() < 1e-9
    return s, parts


@pytest.mark.parametrize("regularizer", oracle.FUNCTIONS)
@pytest.mark.parametrize("loss", oracle.FUNCTIONS)
def test_every_pair_of_functions(loss, regularizer):
    if loss in NOT_LOSSES:
        with pytest.raises(TheoryError, match=f"loss: it is {NOT_LOSSES[loss]}"):
            Problem(loss, regularizer, OUTLIERS, SPARSE, 2.5, 0.6).solve()
    else:
        assert_confirmed(loss, regularizer, OUTLIERS, SPARSE)


@pytest.mark.parametrize("side", ["noise", "signal"])
@pytest.mark.parametrize(
    "text", ["huber(0.4)", "quantile(0.3)", "logcosh", "abs(v) + v^2/10", "square"]
)
@pytest.mark.parametrize("law", oracle.LAWS)
def test_every_law_on_each_side(law, text, side):
    arguments = (
        [text, "absolute", law, SPARSE] if side == "noise" else ["huber(1)", text, OUTLIERS, law]
    )
    if "cauchy" in law and text in ("square", "abs(v) + v^2/10"):
        with pytest.raises(TheoryError, match=r"Condition \((8|11)\) fails.*such as"):
            Problem(*arguments, 2.5, 0.6).solve()
        return
    lam = 8 if "point(0)" in law and side == "noise" else 0.6  # above exact recovery
    s, (loss, regularizer, noise, signal) = assert_confirmed(*arguments, lam=lam)
    cost = s.beta * s.tau_g / 2 - s.alpha * s.tau_h / 2 - s.beta**2 / (2 * s.nu)
    cost += 2.5 * oracle.expected_envelope(loss, noise, s.alpha, s.kappa)
    cost += lam * oracle.expected_envelope(regularizer, signal, s.beta / s.nu, lam / s.nu)
    assert s.cost == pytest.approx(cost, abs=1e-7)


@pytest.mark.parametrize(
    "arguments",
    [
        ("huber(rho)", "l1", OUTLIERS, SPARSE),
        ("square", "elastic_net(r)", "normal(0, 1)", "laplace(0.3, 0.5)"),
        ("quantile(r)", "ridge", "uniform(0, 2)", "normal(1, 1)"),
        ("absolute", "cone(r)", "empirical([1, -0.5, 2])", None),
        ("l2_norm", "group_l1(3)", "normal(0, 1)", SPARSE),
        ("huber(rho)", "box(-1, rho)", "normal(0, 1)", "0.5*point(-1) + 0.5*point(1)"),
    ],
)
def test_the_printed_system_is_the_solved_one(arguments):
    """The published equations hold at the solution, and are the derivatives of the objective."""
    problem = Problem(*arguments, delta="17/10", lam="3/5")
    given = {"rho": "6/5", "r": "3/10"}
    given = {name: value for name, value in given.items() if f"{name})" in "".join(arguments[:2])}
    solution, derived = problem.solve(30, **given), problem.derive()
    names = ("alpha", "beta", "nu", "kappa", "tau_g", "tau_h")
    values = given | {name: sp.Float(getattr(solution, name), 35) for name in names}
    for equation in (*derived.equations, *derived.full_equations):
        assert abs(at(equation.lhs - equation.rhs, **values).evalf(30)) < 1e-27
    for objective in (derived.objective, derived.full_objective):
        assert abs(at(objective, **values).evalf(30) - solution.cost) < 1e-27
    for name in ("alpha", "beta", "tau_g", "tau_h"):
        moved = at(
            derived.full_objective, **{**values, name: values[name] + sp.Rational(1, 10**12)}
        )
        assert abs(moved.evalf(30) - solution.cost) < 1e-21
