"""The optimal cost (6): the value of (3) at its saddle point."""

from typing import Any

import sympy as sp

from derive.answers.compiled import Pair
from derive.answers.floors import depth_of
from derive.answers.solve import DOUBLE_DIGITS, DOUBLE_TOLERANCE, Point, Regime, bits_of, solve
from derive.model.symbols import DELTA, LAM
from derive.sides.store import Store
from numeric.formula import Formula
from numeric.precision import MP, working
from numeric.program import Inputs


def cost(sides: Pair, lam: Any, delta: Any, point: Point, digits: int | None) -> Any:
    """NaN where the loss at the noise, or the regularizer at the signal, is infinite."""
    if not (sides.loss.finite_at_law and sides.regularizer.finite_at_law):
        return MP.nan
    if point.regime == Regime.EXACT_RECOVERY:
        return MP.zero
    if point.zero_loss:
        return _least_cost(sides, lam, delta, bits_of(digits))
    formula, inputs, bits = sides.compiled.cost, sides.inputs(lam, delta), bits_of(digits)
    known = digits or DOUBLE_DIGITS
    for _ in range(3):
        with working(64):
            kappa = max(point.kappa, MP.ldexp(point.alpha, -depth_of(inputs, 2 * bits)))
        at = Inputs((point.alpha, point.beta, point.nu, kappa), inputs)
        quick = (
            digits is None and isinstance(kappa, float) and formula.doubles(at, DOUBLE_TOLERANCE)
        )
        value, size = quick or formula.precise(at, bits)
        # (3) is stationary here, so the point's error enters squared.
        with working(64):
            if abs(value) * MP.mpf(10) ** (2 * known - 4) > size * MP.ldexp(1, bits):
                return value
        known = 2 * known + 20
        point = solve(sides, lam, delta, known)
    return MP.zero


def _least_cost(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    store = Store()
    loss, regularizer = sides.loss.depth(store), sides.regularizer.depth(store)
    if loss is None or regularizer is None:
        return MP.nan
    formula = Formula([sp.S(DELTA * loss + LAM * regularizer)], [LAM, DELTA, *store.data])
    return formula.precise(Inputs((lam, delta, *store.data.values())), bits)[0]
