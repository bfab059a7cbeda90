"""Limits of means over the coordinates: of formulas in xhat and x0, or in the residual."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp

from derive.answers.compiled import Pair
from derive.answers.setting import Setting, failing
from derive.answers.solve import DOUBLE_DIGITS, Point, Regime, bits_of
from derive.errors import InputError, TheoryError, nearest
from derive.model.arguments import as_formula
from derive.model.exact import substitute
from derive.model.laws import Law
from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, V, parameters_of
from derive.sides.gaussian import Span
from derive.sides.joint import DRAW
from derive.sides.mixture import sources_of, without_atoms
from derive.sides.pieces import smooth_pieces
from derive.sides.prox import X
from derive.sides.side import Side
from derive.sides.signs import Signs
from derive.sides.store import Store
from derive.system.equations import SPREAD, THRESHOLD
from numeric.formula import Formula
from numeric.precision import MP, working
from numeric.program import Inputs
from numeric.terms import Own

VARIABLES = (ALPHA, BETA, NU, KAPPA, LAM, DELTA)
SPARE_DIGITS = 12


@dataclass(frozen=True)
class Mean:
    """An expression in the saddle-point variables, with the tables that it sums over."""

    expr: sp.Expr
    store: Store

    @cached_property
    def _formula(self) -> Formula:
        return Formula([self.expr], [*VARIABLES, *self.store.data])

    def at(self, point: Point, lam: Any, delta: Any, bits: int) -> Any:
        known = (point.alpha, point.beta, point.nu, point.kappa)
        usable = (v if 0 <= v < MP.inf else 1.0 for v in known)  # the others are not in the formula
        inputs = Inputs((*usable, lam, delta, *self.store.data.values()))
        return self._formula.precise(inputs, bits)[0]


@lru_cache(maxsize=256)
def mean_of(side: Side, formula: sp.Expr, exact: bool) -> Mean:
    """E formula, where V is the side's prox and DRAW its noise or signal; equal if `exact`."""
    store = Store()
    if exact:
        return Mean(_at_the_law(side, formula, store), store)
    c, tau = (ALPHA, KAPPA) if side.role.name == "loss" else (SPREAD, THRESHOLD)
    return Mean(side.expect(formula, c, tau, store), store)


def _at_the_law(side: Side, formula: sp.Expr, store: Store) -> sp.Expr:
    law: Law | None = getattr(side, "law", None)
    if law is None:
        raise TheoryError(f"this mean depends on the {side.role.law}. Give its law.")
    along = formula.subs(DRAW, V)
    spans = [Span(lo, hi, h.xreplace({V: X})) for lo, hi, h in smooth_pieces(along, Signs({}))]
    atoms, rest = without_atoms(law, [span.hi for span in spans[:-1]])
    total = sp.Add(*(weight * substitute(along, {V: atom}) for atom, weight in atoms.items()))
    return total + sp.Add(*(s.plain(spans) for s in sources_of(rest, side.role, store, apart=True)))


def settled(
    evaluate: Callable[[Pair, Point, int], Any], setting: Setting, lam: Any, digits: int | None
) -> Any:
    """A function of the saddle point, to `digits`.

    The point has digits to spare. A very small value may be a far tail or a cancellation, which
    magnify the point's error, so then the point is refined until the value stops changing.
    """
    wanted, previous = digits or DOUBLE_DIGITS, None
    with failing("a mean"):
        for spare in (SPARE_DIGITS, 3 * SPARE_DIGITS, 10 * SPARE_DIGITS):
            sides, point = setting.saddle(lam, wanted + spare)
            if point.regime in (Regime.UNBOUNDED, Regime.NON_UNIQUE):
                return MP.nan
            value = evaluate(sides, point, bits_of(digits))
            with working(bits_of(digits) + 16):
                unchanged = previous is not None and abs(value - previous) <= MP.ldexp(
                    abs(value), 8 - bits_of(digits)
                )
            if not abs(value) < 1e-6 or unchanged:
                return value
            previous = value
    return MP.zero  # it shrinks with every digit added


def read_mean(given: Any, setting: Setting, lam: Any) -> tuple[sp.Expr, bool]:
    """A user's formula in V and DRAW, and whether it is about the residual."""
    residual, model = Own("residual", real=True), setting.at(lam)
    names = {"xhat": V, "x0": DRAW, "x_0": DRAW, "residual": residual, "delta": model.delta}
    names |= {"lam": model.lam} if model.lam.is_number else {}
    formula = as_formula(given, names | dict(setting.values))
    if unknown := parameters_of(formula):
        name = min(map(str, unknown))
        raise InputError(
            f"{name} has no meaning here.{nearest(name, names)} Use xhat and x0, or residual."
        )
    if formula.has(residual) and formula.has(V, DRAW):
        raise InputError(
            "it is a mean over coordinates or over measurements. Use xhat and x0, or residual."
        )
    return formula.xreplace({residual: V}), formula.has(residual)


def expect(setting: Setting, lam: Any, formula: sp.Expr, of_loss: bool, digits: int | None) -> Any:
    def evaluate(sides: Pair, point: Point, bits: int) -> Any:
        return mean_at(setting, sides, point, formula, of_loss).at(point, lam, setting.delta, bits)

    return settled(evaluate, setting, lam, digits)


def mean_at(setting: Setting, sides: Pair, point: Point, formula: sp.Expr, of_loss: bool) -> Mean:
    side = sides.loss if of_loss else sides.regularizer
    if not of_loss and getattr(side, "law", True) is None:  # the error did not need the signal
        side = side.under(setting.signal)
    return mean_of(side, formula, point.regime == Regime.EXACT_RECOVERY)
