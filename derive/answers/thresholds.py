"""The values of a parameter at which the regime changes, or at which two errors cross."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from derive.answers import regimes
from derive.answers.axis import Margin, number, roots
from derive.answers.compiled import Pair, pair
from derive.answers.family import Family
from derive.answers.setting import Setting, failing
from derive.answers.solve import Regime, digits_for, is_bounded
from derive.model.statement import ZERO_PLUS
from derive.sides.build import unpenalized
from derive.system.regimes import tangents
from numeric.precision import MP, working
from numeric.program import Inputs

STEP = 0.5  # of a scan, in the logarithm of the parameter


def _pairs(setting: Setting) -> list[Pair]:
    """The problems whose regimes decide this one's."""
    sides = setting.sides
    if setting.model.lam != ZERO_PLUS or sides.regularizer.is_constraint:
        return [sides]
    fit = sides.loss.minimizers()
    limits = [pair(fit, sides.regularizer)] if fit and fit.square_integrable else []
    return [pair(sides.loss, unpenalized(sides.regularizer)), *limits]


def _escape(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    with working(bits):
        return number(Fraction(delta) - sides.least_delta) if sides.least_delta else None


def _recovery(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    near = tangents(sides.loss, sides.regularizer)
    return regimes.recovery_margin(pair(*near), lam, delta, bits) if near else None


def _zero_loss(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    return regimes.zero_loss_margin(sides, delta, bits) if is_bounded(sides, delta) else None


def _margins(family: Family) -> Iterator[Margin]:
    """Functions of the parameter that change sign where a regime may begin."""

    def of_sides(margin: Any, which: int, value: Fraction, bits: int) -> Any:
        setting, lam = family.setting([value])
        pairs = _pairs(setting)
        return margin(pairs[which], lam, setting.delta, bits) if which < len(pairs) else None

    def residual(value: Fraction, bits: int) -> Any:
        setting, lam = family.setting([value])
        formula = setting.sides.compiled.zero_residual
        if formula is None or setting.model.lam == ZERO_PLUS:
            return None
        point = setting.solve(lam, digits_for(bits))
        if not 0 < point.mse < MP.inf:
            return None
        at = Inputs((point.alpha, point.kappa), setting.sides.inputs(lam, setting.delta))
        with working(bits + 16):
            return formula.precise(at, 24)[0] / (point.kappa + point.alpha)

    for which in range(2 if family.symbolic.lam == ZERO_PLUS else 1):
        yield from (partial(of_sides, margin, which) for margin in (_escape, _recovery, _zero_loss))
    yield residual


def regions(family: Family, bits: int) -> tuple[list[Fraction], list[Regime]]:
    """The thresholds of a family in one name, in order, and the regimes before and after each."""
    axis = family.axis(family.names[0])
    grid = axis.grid(family.reach, STEP)

    def regime(value: Fraction) -> Regime:
        return family.point([value], None).regime

    with failing("a threshold"):
        found = sorted({root for margin in _margins(family) for root in roots(margin, grid, bits)})
        # Two margins can vanish at the same value.
        found = [
            b for a, b in pairwise([None, *found]) if a is None or b - a > abs(b) / 2 ** (bits - 4)
        ]
        ends = [grid[0], *found, grid[-1]]
        probes = [
            min(a + (b - a) / 2, a + abs(a)) if a > 0 else (a + b) / 2 for a, b in pairwise(ends)
        ]
        states = [regime(probe) for probe in probes]
    changes = [k for k in range(len(found)) if states[k] != states[k + 1]]
    return [found[k] for k in changes], [states[0], *(states[k + 1] for k in changes)]


def crossings(first: Family, second: Family, bits: int) -> list[Fraction]:
    """Where the two errors, both finite and not both zero, change order."""

    def gap(value: Fraction, accuracy: int) -> Any:
        a, b = (family.point([value], digits_for(accuracy)).mse for family in (first, second))
        with working(accuracy + 16):
            if not (0 < a + b < MP.inf):
                return None
            difference = MP.mpf(a - b) / (a + b)
            return difference if abs(difference) > MP.ldexp(1, -accuracy) else MP.zero

    grid = first.axis(first.names[0]).grid(max(first.reach, second.reach), STEP)
    with failing("a crossing"):
        return list(roots(gap, grid, bits))
