"""A mean over the coordinates or the measurements, as a formula in the saddle-point variables."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp

from derive.answers.compiled import Pair
from derive.answers.search import DOUBLE_REACH
from derive.answers.setting import MOMENTS, Setting
from derive.answers.signed import Signed
from derive.answers.solve import DOUBLE_TOLERANCE, Point, Regime
from derive.errors import MissingValue, TheoryError
from derive.model import laws
from derive.model.laws import Law
from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, V
from derive.sides.marginal import DRAW, marginal_mean
from derive.sides.nuclear import NuclearSide
from derive.sides.side import LOSS, REGULARIZER, Role, Side
from derive.sides.signs import Signs
from derive.sides.store import Store
from derive.system.equations import SPREAD, THRESHOLD
from numeric.formula import Formula
from numeric.precision import MP
from numeric.program import Inputs

VARIABLES = (ALPHA, BETA, NU, KAPPA, LAM, DELTA)


@dataclass(frozen=True)
class Mean:
    """An expression in the saddle-point variables, with the tables that it sums over."""

    expr: sp.Expr
    store: Store

    @cached_property
    def _formula(self) -> Formula:
        return Formula([self.expr], [*VARIABLES, *self.store.data])

    @cached_property
    def _signed(self) -> Signed:
        return Signed(self.expr, [*VARIABLES, *self.store.data])

    def _inputs(self, point: Point, lam: Any, delta: Any) -> Inputs:
        known = (point.alpha, point.beta, point.nu, point.kappa)
        usable = (v if 0 <= v < MP.inf else 1.0 for v in known)  # the others are not in the formula
        return Inputs((*usable, lam, delta, *self.store.data.values()))

    def in_doubles(self, point: Point, lam: Any, delta: Any) -> float | None:
        """The value, if doubles reach 12 digits with room to divide it by another."""
        inputs = self._inputs(point, lam, delta)
        values = inputs.spread < DOUBLE_REACH and self._formula.doubles(
            inputs, DOUBLE_TOLERANCE / 2
        )
        return values[0] if values else None

    def at(self, point: Point, lam: Any, delta: Any, bits: int) -> Any:
        return self._signed.at(self._inputs(point, lam, delta), bits)


def in_mse(formula: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """(a, b) if the formula is a (xhat - x0)^2 + b. Every regularizer has that mean."""
    if not formula.is_polynomial(V, DRAW):
        return None
    line = sp.Poly(formula, V, DRAW)
    a, b = line.nth(2, 0), line.nth(0, 0)
    return (a, b) if sp.expand(formula - a * (V - DRAW) ** 2 - b) == 0 else None


def mean_at(setting: Setting, sides: Pair, point: Point, formula: sp.Expr, of_loss: bool) -> Mean:
    """E formula, where V is the residual or the estimate, and DRAW the noise or the signal."""
    if point.regime in (Regime.UNBOUNDED, Regime.NON_UNIQUE):
        raise TheoryError(f"the regime is {point.regime}, so means have no limit to write down.")
    if not of_loss and (multiple := in_mse(formula)):
        return _constant(multiple[0] * ALPHA**2 + multiple[1])
    if point.regime == Regime.EXACT_RECOVERY:
        formula = formula.subs(V, DRAW)
    if not formula.has(V, DRAW):
        return _constant(formula)
    if of_loss:
        return _mean(sides.loss, _noise(setting, formula), LOSS, formula)
    signal = _signal(setting, sides.regularizer, formula)
    return _mean(sides.regularizer.under(signal), signal, REGULARIZER, formula)


@lru_cache(maxsize=256)
def _constant(expr: sp.Expr) -> Mean:
    return Mean(expr, Store())


@lru_cache(maxsize=256)
def _mean(side: Side, law: Law | None, role: Role, formula: sp.Expr) -> Mean:
    store = Store()
    if formula.has(V):
        c, tau = (ALPHA, KAPPA) if role == LOSS else (SPREAD, THRESHOLD)
        return Mean(side.expect(formula, c, tau, store), store)
    if law is None or law.parameters:
        raise _needs_law(role)
    return Mean(marginal_mean(formula, law, role, store, Signs({})), store)


def _noise(setting: Setting, formula: sp.Expr) -> Law | None:
    noise, moment = setting.model.noise, MOMENTS["noise"].name
    # Given only a second moment, the setting holds a normal law that the user never stated.
    stand_in = noise is not None and moment in dict(setting.values) and moment not in noise.label
    if stand_in and not _reads_second_moments(formula):
        raise _needs_law(LOSS)
    return noise


def _signal(setting: Setting, side: Side, formula: sp.Expr) -> Law | None:
    if isinstance(setting.sides.regularizer, NuclearSide):
        raise TheoryError(
            "under nuclear_norm the signal's law is that of the singular values, so the law of an "
            "entry is not known. Use (xhat - x0)^2, or a formula in residual."
        )
    if setting.model.signal is not None and setting.signal is None:  # a stand-in, as for the noise
        if not _reads_second_moments(formula):
            raise _needs_law(REGULARIZER)
        return setting.model.signal
    if side.reads == "nothing" and _reads_the_error_alone(formula):
        return laws.point(sp.S.Zero)
    return setting.signal


def _reads_second_moments(formula: sp.Expr) -> bool:
    polynomial = formula.as_poly(V, DRAW)
    return polynomial is not None and all(sum(powers) in (0, 2) for powers in polynomial.monoms())


def _reads_the_error_alone(formula: sp.Expr) -> bool:
    shifted = formula.xreplace({V: V + DRAW})
    return not shifted.replace(lambda e: isinstance(e, sp.Rel), _by_gap).expand().has(DRAW)


def _by_gap(comparison: sp.Rel) -> sp.Basic:
    return comparison.func(comparison.lhs - comparison.rhs, 0)


def _needs_law(role: Role) -> MissingValue:
    return MissingValue(f"{role.law}: this mean depends on its whole law. Give one, with values.")
