"""Named measures of an estimator, each defined once for the theory and for simulations."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from derive.answers.expectations import expect, settled
from derive.answers.means import Mean
from derive.answers.setting import Setting
from derive.answers.solve import Regime, bits_of
from derive.errors import InputError, TheoryError, about, nearest
from derive.model.components import Normal
from derive.model.functions import FromEnvelope, Function, Scalar
from derive.model.laws import Law
from derive.model.symbols import ALPHA, KAPPA, NU, V
from derive.sides.build import side_of
from derive.sides.graph import graph_of
from derive.sides.marginal import DRAW
from derive.sides.moments import InfiniteMean
from derive.sides.norms import Norm
from derive.sides.side import BY_TAU, LOSS, VALUE, Side
from derive.sides.store import Store
from numeric.precision import MP, working


class Share(NamedTuple):
    """The mean of a formula in the estimate V and the signal DRAW, over the mean of another."""

    part: sp.Expr
    whole: sp.Expr = sp.S.One


def _where(condition: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, condition), (0, True))


@lru_cache(maxsize=64)
def _symbol_error(signal: Law | None) -> Share:
    """The estimate is rounded to the nearest value that the signal takes; upwards in a tie."""
    terms = signal.terms if signal and not signal.parameters else ()
    points = [c.mean for _, c in terms if isinstance(c, Normal) and c.variance == 0]
    if not points or len(points) < len(terms):
        raise TheoryError("it needs a signal that is a mixture of points. Try sign_error.")
    edges = [(a + b) / 2 for a, b in pairwise(sorted(set(points)))]
    crossed = [sp.And(e > V, e < DRAW) | sp.And(e <= V, e > DRAW) for e in edges]
    return Share(_where(sp.Or(*crossed)))


def _always(part: sp.Expr, whole: sp.Expr = sp.S.One) -> Callable[[Law | None], Share]:
    return lambda signal: Share(part, whole)


SELECTED, ACTIVE = sp.Ne(V, 0), sp.Ne(DRAW, 0)
SHARES: dict[str, Callable[[Law | None], Share]] = {
    "l1_error": _always(abs(V - DRAW)),
    "nonzeros": _always(_where(SELECTED)),
    "tpp": _always(_where(SELECTED & ACTIVE), _where(ACTIVE)),
    "fdp": _always(_where(SELECTED & ~ACTIVE), _where(SELECTED)),
    "sign_error": _always(sp.Min(1, abs(sp.sign(V) - sp.sign(DRAW)))),
    "symbol_error": _symbol_error,
}
METRICS = ("mse", *SHARES, "df", "training_loss")
ALIASES = {"degrees_of_freedom": "df"}
FREEDOM = Mean(KAPPA * NU, Store())


def metric_name(name: Any) -> str:
    known = ALIASES.get(str(name), str(name))
    if known not in METRICS:
        advice = nearest(known, METRICS) or f" They are {', '.join(METRICS)}."
        raise InputError(f"metric: there is none called {name!r}.{advice}")
    return known


def metric(name: str, setting: Setting, lam: Any, digits: int | None) -> Any:
    """NaN where the estimate has no limit, and where a share is of nothing."""
    with about(name):
        if name in SHARES:
            share = SHARES[name](setting.signal)
            part, whole = (expect(setting, lam, f, False, digits) for f in share)
            with working(bits_of(digits) + 8):
                return part / whole if whole else MP.nan
        if name == "training_loss":
            return _training_loss(setting, lam, digits)
    point = setting.solve(lam, digits)
    if name == "mse":
        return point.mse
    if point.regime == Regime.EXACT_RECOVERY:  # kappa is 0 and nu is infinite
        return MP.nan
    return settled(lambda *saddle: FREEDOM, setting, lam, digits)


def excess_loss(loss: Function) -> sp.Expr | None:
    """A scalar loss above its minimum, as a formula in V."""
    if isinstance(loss, Scalar) and (graph := graph_of(loss)).argmin:
        return loss.formula - graph.least_value
    return None


def _training_loss(setting: Setting, lam: Any, digits: int | None) -> Any:
    model = setting.model
    if (excess := excess_loss(model.loss)) is not None:
        try:
            return expect(setting, lam, excess, True, digits)
        except InfiniteMean:
            return MP.inf
    if isinstance(model.loss, Scalar | FromEnvelope):  # its minimum is not known
        return MP.nan
    norm, point = side_of(model.loss, model.noise, LOSS), setting.solve(lam, None)
    if point.regime == Regime.INTERPOLATION:
        return MP.zero
    assert isinstance(norm, Norm)
    mean = _norm_of_residual(setting.sides.loss, norm, point.regime == Regime.EXACT_RECOVERY)
    return settled(lambda *saddle: mean, setting, lam, digits)


@lru_cache(maxsize=64)
def _norm_of_residual(loss: Side, norm: Norm, recovered: bool) -> Mean:
    """The envelope is this, plus the squared step over 2 kappa, less the norm of the noise."""
    store = Store()
    change = 0 if recovered else loss.envelope(store).combine(VALUE + KAPPA * BY_TAU, ALPHA, KAPPA)
    return Mean(change + norm.size(store), store)
