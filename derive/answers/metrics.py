"""Named measures of an estimator, each defined once for the theory and for simulations."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from derive.answers.compiled import Pair
from derive.answers.expectations import Mean, expect, settled
from derive.answers.setting import Setting
from derive.answers.solve import Point, Regime, bits_of
from derive.errors import InputError, TheoryError, nearest
from derive.model.components import Normal
from derive.model.laws import Law
from derive.model.symbols import ALPHA, KAPPA, V
from derive.sides.joint import DRAW
from derive.sides.side import BY_TAU, VALUE
from derive.sides.store import Store
from numeric.precision import MP, working


class Share(NamedTuple):
    """The mean of a formula in the estimate V and the signal DRAW, over the mean of another."""

    part: sp.Expr
    whole: sp.Expr = sp.S.One


def _where(condition: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, condition), (0, True))


def _symbol_error(signal: Law | None) -> Share:
    """The estimate is rounded to the nearest value that the signal takes."""
    terms = signal.terms if signal else ()
    if not terms or not all(isinstance(c, Normal) and c.variance == 0 for _, c in terms):
        raise TheoryError(
            "symbol_error: it needs a signal that is a mixture of points. Try sign_error."
        )
    symbols = sorted({component.support[0] for _, component in terms})
    edges = [(a + b) / 2 for a, b in pairwise(symbols)]
    return Share(
        _where(sp.Or(*(sp.And(e > V, e < DRAW) | sp.And(e <= V, e > DRAW) for e in edges)))
    )


SELECTED, ACTIVE = sp.Ne(V, 0), sp.Ne(DRAW, 0)
SHARES: dict[str, Callable[[Law | None], Share]] = {
    "l1_error": lambda _: Share(abs(V - DRAW)),
    "nonzeros": lambda _: Share(_where(SELECTED)),
    "tpp": lambda _: Share(_where(SELECTED & ACTIVE), _where(ACTIVE)),
    "fdp": lambda _: Share(_where(SELECTED & ~ACTIVE), _where(SELECTED)),
    "sign_error": lambda _: Share(sp.Min(1, abs(sp.sign(V) - sp.sign(DRAW)))),
    "symbol_error": _symbol_error,
}
METRICS = ("mse", *SHARES, "df", "training_loss")
ALIASES = {"degrees_of_freedom": "df"}


def metric_name(name: Any) -> str:
    if ALIASES.get(name, name) not in METRICS:
        advice = nearest(str(name), METRICS) or f" They are {', '.join(METRICS)}."
        raise InputError(f"metric: there is none called {name!r}.{advice}")
    return ALIASES.get(name, name)


def metric(name: str, setting: Setting, lam: Any, digits: int | None) -> Any:
    """NaN where the estimate has no limit, and where a share is of nothing."""
    if name == "mse":
        return setting.solve(lam, digits).mse
    if name in SHARES:
        part, whole = SHARES[name](setting.signal)
        means = [
            expect(setting, lam, f, False, digits) if f != 1 else MP.one for f in (part, whole)
        ]
        with working(bits_of(digits) + 8):
            return means[0] / means[1] if means[1] else MP.nan

    def evaluate(sides: Pair, point: Point, bits: int) -> Any:
        if name == "training_loss":
            return _training_loss(setting, point, lam, bits)
        with working(bits + 8):
            return point.kappa * point.nu  # NaN in exact recovery, where the fit is not smooth

    return settled(evaluate, setting, lam, digits)


def _training_loss(setting: Setting, point: Point, lam: Any, bits: int) -> Any:
    """The loss per measurement above its minimum. The envelope is that plus r^2/(2 kappa)."""
    loss, store = setting.sides.loss, Store()
    if (
        setting.solve(lam, None).regime == Regime.INTERPOLATION
        or setting.solve(lam, None).zero_loss
    ):
        return MP.zero
    depth = loss.depth(store)
    if depth is None:
        return MP.inf if loss.minimizers() else MP.nan
    change = sp.S.Zero
    if point.regime != Regime.EXACT_RECOVERY:
        change = loss.envelope(store).combine(VALUE + KAPPA * BY_TAU, ALPHA, KAPPA)
    return Mean(change - depth, store).at(point, lam, setting.delta, bits)
