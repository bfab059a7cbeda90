"""The Scalar Performance Optimization (3), and what differentiating it gives for any two sides."""

from functools import cache
from typing import NamedTuple

import sympy as sp

from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, TAU, TAU_G, TAU_H, C
from derive.sides.side import BY_C, BY_TAU


class Summary(sp.Function):
    """An expected Moreau envelope, before it is known."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Partial(sp.Symbol(self.func.__name__), argindex, *self.args)


class L(Summary):
    """(9), the loss's."""


class F(Summary):
    """(13), the regularizer's."""


class Partial(sp.Function):
    """Partial(name, k, c, tau): the derivative of L or F in its k-th argument."""


OBJECTIVE = (
    BETA * TAU_G / 2
    + DELTA * L(ALPHA, TAU_G / BETA)
    - ALPHA * TAU_H / 2
    - ALPHA * BETA**2 / (2 * TAU_H)
    + LAM * F(ALPHA * BETA / TAU_H, ALPHA * LAM / TAU_H)
)
CHANGE_OF_VARIABLES = {TAU_G: KAPPA * BETA, TAU_H: NU * ALPHA}


class Stationary(NamedTuple):
    """left = form, where the form is in one side's derivatives at its arguments C and TAU."""

    unknown: sp.Symbol
    left: sp.Expr
    side: type[Summary]
    form: sp.Expr


@cache
def stationary() -> tuple[Stationary, ...]:
    """System (15): the four derivatives of (3), each cleared of one side and solved for a term."""
    slope = {
        variable: sp.expand_mul(OBJECTIVE.diff(variable).xreplace(CHANGE_OF_VARIABLES))
        for variable in (ALPHA, TAU_G, BETA, TAU_H)
    }
    return (
        _solved(ALPHA, ALPHA**2, slope[TAU_H]),
        _solved(BETA, BETA**2, slope[TAU_G]),
        _solved(NU, NU * ALPHA, _cleared(slope[ALPHA], slope[TAU_H])),
        _solved(KAPPA, KAPPA * BETA, _cleared(slope[BETA], slope[TAU_G])),
    )


def _cleared(equation: sp.Expr, other: sp.Expr) -> sp.Expr:
    """An equation, less the multiple of another that removes the other's envelope from it."""
    partial = min(other.atoms(Partial), key=str)
    return sp.expand_mul(equation - equation.coeff(partial) / other.coeff(partial) * other)


def _solved(unknown: sp.Symbol, left: sp.Expr, equation: sp.Expr) -> Stationary:
    [term] = (
        t for t in equation.args if not t.has(Partial) and t.free_symbols <= left.free_symbols
    )
    partials = equation.atoms(Partial)
    [name] = {partial.args[0].name for partial in partials}
    right = sp.expand_mul(left - equation * left / term)
    form = right.xreplace({p: BY_C if p.args[1] == 1 else BY_TAU for p in partials})
    if name == "L":
        return Stationary(unknown, left, L, form)
    return Stationary(unknown, left, F, form.xreplace({BETA: C * NU, LAM: TAU * NU}))
