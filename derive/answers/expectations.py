"""Limits of means over the coordinates: of formulas in xhat and x0, or in the residual."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from derive.answers.compiled import Pair
from derive.answers.means import Mean, in_mse, mean_at
from derive.answers.setting import Setting, failing
from derive.answers.solve import DOUBLE_DIGITS, Point, Regime, bits_of
from derive.errors import InputError, nearest
from derive.model.arguments import as_formula
from derive.model.symbols import V, parameters_of
from derive.sides.marginal import DRAW
from derive.sides.moments import require_real
from numeric.errors import Unconverged
from numeric.precision import MP, working
from numeric.terms import Own

RESIDUAL = Own("residual", real=True)
SPARE_DIGITS = (5, 20, 60, 200)
FAR_TAIL = MP.ldexp(1, -(10**9))  # below this, the point's error may show in a value's exponent


def read_mean(given: Any, setting: Setting, lam: Any) -> tuple[sp.Expr, bool]:
    """A user's formula in V and DRAW, and whether it is about the residual."""
    model = setting.at(lam)
    names = {"xhat": V, "x0": DRAW, "x_0": DRAW, "residual": RESIDUAL, "delta": model.delta}
    names |= {"lam": model.lam} if model.lam.is_number else {}
    formula = as_formula(given, dict(setting.values) | names)
    if unknown := parameters_of(formula):
        name = min(map(str, unknown))
        raise InputError(
            f"{name} has no meaning here.{nearest(name, names)} Use xhat and x0, or residual."
        )
    if formula.has(RESIDUAL) and formula.has(V, DRAW):
        raise InputError(
            "it is a mean over coordinates or over measurements. Use xhat and x0, or residual."
        )
    if not formula.free_symbols:
        require_real(formula)
    return formula.xreplace({RESIDUAL: V}), formula.has(RESIDUAL)


def expect(setting: Setting, lam: Any, formula: sp.Expr, of_loss: bool, digits: int | None) -> Any:
    """NaN where the estimate has no limit, except that the squared error is always mse."""
    if in_mse(formula) == (1, 0):
        return setting.solve(lam, digits).mse
    mean_for = partial(mean_at, setting, formula=formula, of_loss=of_loss)
    return settled(mean_for, setting, lam, digits)


@lru_cache(maxsize=64, typed=True)
def _saddle(setting: Setting, lam: Any, digits: int) -> tuple[Pair, Point]:
    """Kept, since several means are often taken at one point."""
    return setting.saddle(lam, digits)


def settled(
    mean_for: Callable[[Pair, Point], Mean], setting: Setting, lam: Any, digits: int | None
) -> Any:
    """A function of the saddle point, to `digits`.

    A far tail or a cancellation magnifies the point's error. Where doubles reach 12 digits, that
    costs less than the digits to spare. Otherwise the point is refined until the value settles.
    """
    bits, previous = bits_of(digits), MP.zero
    with failing("a mean"):
        for spare in SPARE_DIGITS:
            sides, point = _saddle(setting, lam, (digits or DOUBLE_DIGITS) + spare)
            if point.regime in (Regime.UNBOUNDED, Regime.NON_UNIQUE):
                return MP.nan
            mean = mean_for(sides, point)
            quick = None if previous else mean.in_doubles(point, lam, setting.delta)
            if quick and digits is None:
                return quick
            value = mean.at(point, lam, setting.delta, bits)
            if quick:
                return value
            with working(bits + 16):
                if abs(value - previous) <= MP.ldexp(abs(value), 8 - bits):
                    return value
                if abs(value) < abs(previous) * 1e-30 and abs(previous) > FAR_TAIL:
                    return MP.zero  # it was only the error of the point
            previous = value
        raise Unconverged("it changes with every digit added to the saddle point")
