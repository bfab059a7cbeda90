"""Closed forms by elimination: kappa from its own equation, then alpha^2, which is linear."""

from typing import NamedTuple

import sympy as sp

from derive.model.parametric import Values
from derive.model.symbols import ALPHA, DELTA, KAPPA
from derive.sides.signs import Signs
from derive.sides.store import without_aliases
from derive.sides.tidy import factored
from derive.system.equations import equation
from derive.system.reduction import UNKNOWNS, Reduced, is_algebraic, relevant_factor


class ClosedForm(NamedTuple):
    kappa: sp.Expr
    mse: sp.Expr  # in KAPPA, unless it is shorter without
    conditions: tuple[sp.Basic, ...]

    @property
    def steps(self) -> tuple[sp.Eq, sp.Eq]:
        return equation(ALPHA**2, self.mse), equation(KAPPA, self.kappa)

    @property
    def explicit(self) -> sp.Expr:
        return self.mse.xreplace({KAPPA: self.kappa})


def closed_form(system: Reduced, signs: Signs | None = None) -> ClosedForm | None:
    """The solution of a reduced system in radicals, if it has one of degree at most two.

    `signs` has a witness for the user's parameters, and knows what is already required of them.
    """
    equations = [without_aliases(eq) for eq in system.equations]
    residuals = [eq.lhs - eq.rhs for eq in equations]
    if system.unknowns != (ALPHA, KAPPA) or not all(
        is_algebraic(r, UNKNOWNS) and r.is_rational_function(ALPHA, KAPPA) for r in residuals
    ):
        return None
    signs = _with_enough_measurements(signs or Signs({}), residuals)
    kappa = _positive_root(relevant_factor(residuals[1], KAPPA), signs)
    error = equations[0].rhs.as_poly(ALPHA)
    if (
        kappa is None
        or kappa.has(ALPHA)
        or error is None
        or not set(error.monoms()) <= {(2,), (0,)}
    ):
        return None
    rest = equations[0].rhs.xreplace({ALPHA: sp.S.Zero})
    mse = rest / (1 - factored(error.nth(2)))
    if kappa.is_rational_function():
        signs.sign(1 - error.nth(2).xreplace({KAPPA: kappa}))
        mse = factored(mse.xreplace({KAPPA: kappa}))
    found = ClosedForm(kappa, mse, tuple(signs.conditions))
    at_root = {ALPHA: sp.sqrt(found.explicit), KAPPA: kappa}
    return None if any(signs.peek(r.xreplace(at_root)) for r in residuals) else found


def _with_enough_measurements(signs: Signs, exprs: list[sp.Expr]) -> Signs:
    """Extends the witness to delta, lam and named constants, with delta above every threshold."""
    own = sorted(sp.Tuple(*exprs).free_symbols - {ALPHA, KAPPA} - signs.witness.keys(), key=str)
    extra: Values = {s: sp.Rational(k + 3, 2 * k + 11) for k, s in enumerate(own)}
    return signs.extended({**extra, DELTA: sp.Integer(10**6 + 3)})


def _positive_root(polynomial: sp.Poly | None, signs: Signs) -> sp.Expr | None:
    match polynomial.all_coeffs() if polynomial else None:
        case [a, b] if signs.sign(-b / a) > 0:
            return factored(-b / a)
        case [a, b, c] if signs.sign(a * c) < 0:  # the roots have opposite signs
            a, b, c = (signs.peek(a) * k for k in (a, b, c))
            return (-b + sp.sqrt(b**2 - 4 * a * c)) / (2 * a)
    return None
