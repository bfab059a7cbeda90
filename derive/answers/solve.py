"""The saddle point of a pair of sides at one delta and lam, in whichever regime it lies."""

from collections.abc import Callable
from enum import StrEnum
from math import ceil, exp, log, log2, sqrt
from typing import Any, NamedTuple

from flint import arb

from derive.answers import regimes
from derive.answers.compiled import DOUBLE_DIGITS, DOUBLE_TOLERANCE, Pair, pair
from derive.answers.floors import floored_root
from derive.answers.search import DOUBLE_REACH, polished
from derive.errors import TheoryError
from derive.sides.build import unpenalized
from numeric.errors import Unconverged
from numeric.precision import MP, bits_for, working
from numeric.program import DOUBLES, Inputs

GUARD_DIGITS = 8  # so that the digits printed are rounded correctly
SMALLEST = MP.ldexp(1, -(2**100))  # a result below this is handed over as 0
ZERO, NAN, INF = MP.zero, +MP.nan, +MP.inf


class Regime(StrEnum):
    INTERIOR = "interior"
    INTERPOLATION = "interpolation"
    EXACT_RECOVERY = "exact_recovery"
    UNBOUNDED = "unbounded"
    NON_UNIQUE = "non_unique"

    def __repr__(self) -> str:
        return repr(self.value)


class Point(NamedTuple):
    """Floats, or mpmath numbers with guard digits."""

    regime: Regime
    method: str
    mse: Any
    alpha: Any
    beta: Any
    nu: Any
    kappa: Any
    tau_g: Any
    tau_h: Any
    mse_range: tuple[Any, Any] | None = None
    zero_loss: bool = False  # whether loss and penalty are both least, so that beta is 0


# Exact recovery with some loss left: beta and tau_h range over an interval, and nu is tau_h/alpha.
RECOVERED = Point(Regime.EXACT_RECOVERY, "numeric", ZERO, ZERO, NAN, INF, ZERO, ZERO, NAN)


def bits_of(digits: int | None) -> int:
    return bits_for(DOUBLE_DIGITS + 4 if digits is None else digits + GUARD_DIGITS)


def digits_for(bits: int) -> int | None:
    """The `digits` to ask for when a result must be good to this many bits."""
    return None if bits < 40 else ceil(bits / log2(10))


def solve(sides: Pair, lam: Any, delta: Any, digits: int | None) -> Point:
    """Floats where doubles can prove 12 digits and no more are asked for; else mpmath numbers.

    A root of (15) with a regular Jacobian is the saddle point, by convexity. So the other regimes
    are tested only when Newton's method has not found one.
    """
    if not is_bounded(sides, delta):
        return Point(Regime.UNBOUNDED, "closed_form", INF, INF, NAN, NAN, NAN, NAN, NAN, None, True)
    if sides.regularizer.is_cone and not sides.least_delta:  # the cone is x0 alone
        return RECOVERED
    inputs, bits = sides.inputs(lam, delta), bits_of(digits)
    point = _closed_form(sides, inputs, digits) or newton(sides, inputs, digits)
    if point is None:
        if errors := regimes.zero_loss_errors(sides, delta, bits):
            return _zero_loss(errors)
        if regimes.recovers_at_a_kink(sides, lam, delta):
            return RECOVERED
        point = _bracketed(sides, lam, delta, digits)
        if point.mse == 0:  # x0 = 0, and the prox of a norm is zero in every coordinate at once
            return point._replace(regime=Regime.EXACT_RECOVERY)
    return _interpolating(point) if _has_zero_residual(sides, point, inputs) else point


def is_bounded(sides: Pair, delta: Any) -> bool:
    return not sides.least_delta or bool(delta > sides.least_delta)


def interior(method: str, mse: Any, beta2: Any, nu: Any, kappa: Any) -> Point:
    """From floats, or from mpmath numbers at the working precision."""
    root = sqrt if isinstance(mse, float) else MP.sqrt
    alpha, beta = root(mse), root(beta2)
    fields = (Regime.INTERIOR, method, mse, alpha, beta, nu, kappa, kappa * beta, nu * alpha)
    return Point(*fields)


def shortcut(sides: Pair, delta: Any) -> Callable[[float], Point | None]:
    """`solve` in doubles for any lam, as far as its first attempt, with all else prepared."""
    compiled, ratio = sides.compiled, float(delta)
    if (
        not is_bounded(sides, delta)
        or compiled.closed_form
        or compiled.zero_residual
        or abs(log(ratio)) > DOUBLE_REACH
    ):
        return lambda _: None
    quick, regime, make = sides.quick, Regime.INTERIOR, tuple.__new__
    least, most = exp(-DOUBLE_REACH), exp(DOUBLE_REACH)

    def solve_at(lam: float) -> Point | None:
        found = quick(lam, ratio) if least < lam < most else None
        if found is None or not found[0] < DOUBLE_TOLERANCE:
            return None
        _, _, log_alpha, log_kappa, mse, beta2, nu, kappa = found
        if not (-DOUBLE_REACH < log_alpha < DOUBLE_REACH > log_kappa > -DOUBLE_REACH):
            return None
        alpha, beta = sqrt(mse), sqrt(beta2)
        return make(
            Point,
            (regime, "numeric", mse, alpha, beta, nu, kappa, kappa * beta, nu * alpha, None, False),
        )

    return solve_at


def _closed_form(sides: Pair, inputs: Inputs, digits: int | None) -> Point | None:
    formula = sides.compiled.closed_form
    if formula is None:
        return None
    in_range = digits is None and inputs.spread < DOUBLE_REACH
    values = in_range and formula.doubles(inputs, DOUBLE_TOLERANCE / 2)  # tau_g is a product
    values = values or formula.precise(inputs, bits_of(digits))
    with working(bits_of(digits) + 8):
        return interior("closed_form", *values) if min(values) > 0 else None


def _negligible(digits: int | None) -> arb:
    """What counts as zero: the end of the range of doubles, or of any use."""
    return arb((1, -4800 if digits is None else -(2**102)))


def newton(sides: Pair, inputs: Inputs, digits: int | None) -> Point | None:
    """The root, if Newton's method finds it from the usual start."""
    system = sides.compiled.system
    found = inputs.spread < DOUBLE_REACH and sides.quick(*Inputs(inputs.items).convert(DOUBLES))
    if not found:
        return None
    estimate = system.quick.estimate([float(value) for value in found])
    if not (
        estimate.error + estimate.drift < 1e-3 and max(map(abs, estimate.point)) < DOUBLE_REACH
    ):
        return None
    if digits is None and estimate.error < DOUBLE_TOLERANCE:
        return interior("numeric", *estimate.outputs)
    try:
        _, outputs = polished(system, estimate, inputs, bits_of(digits), _negligible(digits))
    except Unconverged:
        return None
    with working(bits_of(digits) + 8):
        return interior("numeric", *outputs)


def _bracketed(sides: Pair, lam: Any, delta: Any, digits: int | None) -> Point:
    bits = bits_of(digits)
    outputs = floored_root(sides, lam, delta, bits, _negligible(digits))
    if digits is None and max(outputs) > 2**1200:  # then nu*alpha may be of any size
        outputs = floored_root(sides, lam, delta, bits, _negligible(DOUBLE_DIGITS))
    with working(bits + 8):
        return interior("numeric", *outputs)


def _has_zero_residual(sides: Pair, point: Point, inputs: Inputs) -> bool:
    margin = sides.compiled.zero_residual
    if margin is None:
        return False
    return margin.precise(Inputs((point.alpha, point.kappa), inputs), 8)[0] < 0


def _interpolating(point: Point) -> Point:
    return point._replace(regime=Regime.INTERPOLATION)


def _zero_loss(errors: tuple[Any, Any]) -> Point:
    if errors[1] == 0:
        return Point(
            Regime.EXACT_RECOVERY, "numeric", ZERO, ZERO, ZERO, NAN, NAN, ZERO, ZERO, None, True
        )
    return Point(Regime.NON_UNIQUE, "numeric", NAN, NAN, ZERO, ZERO, INF, NAN, ZERO, errors, True)


def vanishing_penalty(sides: Pair, delta: Any, digits: int | None) -> tuple[Point, Pair, Point]:
    """The limit as lam falls to 0; and the pair of sides whose saddle point it is, with that point.

    Where the problem without a penalty has one minimizer, that is the limit. Otherwise the loss is
    zero at many points, and the limit is the one among them with the least penalty.
    """
    free = pair(sides.loss, unpenalized(sides.regularizer))
    point = solve(free, 1.0, delta, digits)
    if point.regime not in (Regime.UNBOUNDED, Regime.NON_UNIQUE) or sides.regularizer.is_constraint:
        return point, free, point
    fit = sides.loss.minimizers()
    if fit is None:
        raise TheoryError('lam: the loss has no known minimum, so "0+" has no limit. Use lam > 0.')
    if not fit.square_integrable or (delta == free.least_delta and not sides.loss.least_at_law):
        return point, free, point
    fitted = pair(fit, sides.regularizer)
    limit = point = solve(fitted, 1.0, delta, digits)
    if point.regime == Regime.INTERIOR:  # beta and nu shrink like lam, and kappa grows like 1/lam
        limit = _interpolating(point)._replace(beta=ZERO, nu=ZERO, kappa=INF, tau_h=ZERO)
    elif point.regime == Regime.EXACT_RECOVERY:
        limit = point._replace(beta=ZERO, nu=NAN, kappa=NAN, tau_h=ZERO)
    return limit._replace(zero_loss=True), fitted, point
