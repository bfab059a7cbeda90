"""The best value of a parameter as a formula, where the error has a closed form."""

from collections.abc import Callable

import sympy as sp

from derive.errors import TheoryError
from derive.model.parametric import Values
from derive.model.symbols import KAPPA
from derive.sides.store import without_aliases
from derive.sides.tidy import factored
from derive.system.derivation import Derived
from derive.system.reduction import relevant_factor
from numeric.terms import Named

SAMPLES = 3


def best_value(
    derived: Derived, symbol: sp.Symbol, numerically: Callable[[int], tuple[Values, float, float]]
) -> tuple[sp.Expr, sp.Expr]:
    """The parameter's value and the error there.

    Elimination gives the candidates. `numerically(k)` tunes the k-th of some sample problems, and
    returns its parameters, the optimum and the error; a candidate has to agree with them all.
    """
    no_formula = TheoryError(
        f"tune: the best {symbol} has no formula here. Give values to the other parameters."
    )
    found = derived.closed_form
    if found is None or not found.mse.has(KAPPA):
        raise no_formula
    constraint = without_aliases(derived.system.equations[1])
    if (polynomial := relevant_factor(constraint.lhs - constraint.rhs, KAPPA)) is None:
        raise no_formula
    samples = [numerically(k) for k in range(SAMPLES)]
    kappa, mse = polynomial.as_expr(), sp.cancel(found.mse)
    # The derivative of mse along the curve on which kappa's equation holds.
    along = mse.diff(symbol) * kappa.diff(KAPPA) - mse.diff(KAPPA) * kappa.diff(symbol)
    best = _matching(along, kappa, symbol, [(values, at) for values, at, _ in samples])
    if best is None:
        raise no_formula
    error = sp.Dummy(positive=True)
    miss, kappa = (e.xreplace({symbol: best}) for e in (error - mse, kappa))
    least = _matching(miss, kappa, error, [(values, value) for values, _, value in samples])
    if least is None:
        raise no_formula
    return best, least


def _matching(
    equation: sp.Expr, kappa: sp.Expr, unknown: sp.Symbol, samples: list[tuple[Values, float]]
) -> sp.Expr | None:
    """The root in the unknown, once kappa is eliminated, that has the sampled values."""
    polynomials = [sp.numer(sp.together(e)) for e in (equation, kappa)]
    for factor, _ in sp.factor_list(sp.resultant(*polynomials, KAPPA))[1]:
        match factor.as_poly(unknown).all_coeffs():
            case [a, b]:
                roots = [factored(-b / a)]
            case [a, b, c]:
                radical = sp.sqrt(sp.collect(sp.expand(b**2 - 4 * a * c), _moments(b), factored))
                roots = [(-b + sign * radical) / (2 * a) for sign in (1, -1)]
            case _:
                continue
        for root in roots:
            if all(
                abs(_opened(root, values) - value) < 1e-9 * abs(value) for values, value in samples
            ):
                return root
    return None


def _moments(expr: sp.Expr) -> list[sp.Symbol]:
    return sorted((s for s in expr.free_symbols if s.name.startswith("sigma")), key=str)


def _opened(expr: sp.Expr, values: Values) -> sp.Expr:
    return (
        expr.xreplace({s: v for s, v in values.items() if isinstance(s, Named)})
        .xreplace(values)
        .evalf()
    )
