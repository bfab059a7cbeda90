"""Series of the error, by perturbation of (15). docs/series.md describes the method."""

from fractions import Fraction
from itertools import islice
from typing import NoReturn

import sympy as sp
from flint import arb

from derive.errors import ConvergenceError, InputError, LimitError, TheoryError
from derive.model.statement import Model
from derive.model.symbols import DELTA, LAM
from derive.system.series import checks
from derive.system.series.balance import exponent
from derive.system.series.expansion import Expansion
from derive.system.series.family import Family, SolveAt, Solved, concrete
from derive.system.series.perturbation import Perturbation, constants
from derive.system.series.puiseux import ZERO, Cancelled, Terms
from derive.system.series.values import Field, Imprecise, NoSeries, Value
from numeric.precision import MP, bits_for, working
from numeric.terms import Quadrature

__all__ = ["MAX_TERMS", "expand"]

MAX_TERMS = 8
DEFAULT_DIGITS = 12
PROBE_DIGITS = 20
PROBE_DECADES = 6  # between the two solutions that give the exponents
DOUBLINGS = 5  # of the working precision


def expand(
    model: Model, symbol: sp.Symbol, at: sp.Expr, terms: int, solve_at: SolveAt, digits: int | None
) -> sp.Expr:
    """The first nonzero terms of mse as the symbol falls to `at`, or grows if that is infinite.

    `solve_at(model, digits)` gives the regime, alpha and kappa of a model without parameters.
    """
    at, digits = sp.sympify(at, strict=True), digits or DEFAULT_DIGITS
    _check(model, symbol, at, terms)
    family, bits = Family(concrete(model), symbol, at, solve_at), bits_for(digits) + 160
    for doubling in range(DOUBLINGS):
        field = Field((bits + 24 * terms) << doubling)
        try:
            with working(field.bits):
                return _series(family, field, terms, digits)
        except (Imprecise, Cancelled):
            continue
        except NoSeries as reason:
            raise TheoryError(
                f"{symbol}: no power series of the error was found at {_point(at)}, because "
                f"{reason}. Use solve or sweep near that point."
            ) from None
    raise ConvergenceError(
        f"{symbol}: the coefficients cancel beyond the limit on precision. Try less extreme values."
    )


def _check(model: Model, symbol: sp.Symbol, at: sp.Expr, terms: int) -> None:
    if isinstance(terms, bool) or not isinstance(terms, int) or terms < 1:
        raise InputError(f"terms: expected a whole number from 1 to {MAX_TERMS}, not {terms!r}.")
    if terms > MAX_TERMS:
        raise LimitError(f"terms: {terms} is over the limit of {MAX_TERMS}. Ask for fewer.")
    if not (at == sp.oo or (at.is_number and at.is_real and not at.has(sp.Float))):
        raise InputError(f"at: expected an exact real number or inf, not {at}.")
    if symbol in (DELTA, LAM) and at < 0:
        raise InputError(f"at: {symbol} cannot be negative, as {at} is. Use 0 or more.")
    free = concrete(model).parameters | model.parameters
    if symbol not in free | ({model.delta, model.lam} & {DELTA, LAM}):
        raise InputError(f"{symbol}: it is not free in this problem. Leave it without a value.")


def _point(at: sp.Expr) -> str:
    return "infinity" if at == sp.oo else str(at)


def _series(family: Family, field: Field, count: int, digits: int) -> sp.Expr:
    sample, depths = family.samples[0], (family.depth, family.depth + PROBE_DECADES)
    far, near = (family.solve(sample, Fraction(1, 10**k), PROBE_DIGITS) for k in depths)
    if near.regime in ("exact_recovery", *checks.NO_ERROR):
        return _without_root(family, near.regime)
    at = constants(field, family, sample)
    powers = [exponent(a, b, PROBE_DECADES) for a, b in zip(far[1:], near[1:], strict=True)]
    if powers[0] is None or powers[1] is None:
        _refuse_tail(family, at, far, near, powers[0])
    estimates = [
        x * checks.power_of_ten(depths[1] * p) for x, p in zip(near[1:], powers, strict=True)
    ]
    system = Perturbation(family, at, powers, estimates)
    if family.parameters and not all(value.exact for value in system.leading):
        raise family.needs_values("the leading order has no formula, so the series is numerical")
    # One more term than is shown gives the order of the remainder, and a sharp test.
    found, orders = system.numerically(count + 1)
    shown = dict(islice(found.terms.items(), count))
    order = _verified(family, field, found.terms, found.order, len(found.terms) > count)
    exact = system.exactly([k for k in orders if k + powers[0] <= max(shown)])
    if exact.keys() == shown.keys() and all(value.exact for value in exact.values()):
        formulas = {power: value.formula() for power, value in exact.items()}
        _verify_formulas(family, field, formulas, shown, order)
    elif family.parameters:
        raise family.needs_values("the coefficients' formulas are too long for so many terms")
    else:
        formulas = {power: _float(value, digits) for power, value in shown.items()}
    if order is not None and [*found.terms] == [0] and _only_tails(family, field):
        _refuse_limit(family, formulas[ZERO])
    return _written(family, formulas, order)


def _verified(
    family: Family, field: Field, terms: Terms, order: Fraction, more: bool
) -> Fraction | None:
    """The order of the remainder, or None if there is none, once the solver has agreed."""
    sample, balls = family.samples[0], {power: value.ball for power, value in terms.items()}
    if more and checks.confirms(family, sample, balls):
        return max(terms)
    if not more and checks.agrees(family, sample, balls, order):
        whole = not field.dropped_a_tail and checks.is_whole(family, sample, balls)
        return None if whole else order
    raise NoSeries(
        "the formal series disagrees with the solution near the point, as it does when heavy "
        "tails or kinks add logarithms or other powers"
    )


def _verify_formulas(
    family: Family,
    field: Field,
    formulas: dict[Fraction, sp.Expr],
    shown: Terms,
    order: Fraction | None,
) -> None:
    """The formulas follow the signs at one sample, so they are tested at the others."""
    for sample in family.samples:
        at = constants(Field(field.bits), family, sample)
        try:
            balls = {power: at.value(formula).ball for power, formula in formulas.items()}
        except NoSeries:
            balls = dict.fromkeys(formulas, arb("nan"))
        if sample is family.samples[0]:
            if not all(abs(balls[p] / value.ball - 1) < 1e-15 for p, value in shown.items()):
                raise NoSeries("a coefficient's formula disagrees with its value")
        elif not checks.agrees(family, sample, balls, order or max(shown) + 2):
            raise family.needs_values("the series takes different forms for different values")


def _without_root(family: Family, regime: str) -> sp.Expr:
    eps = Fraction(1, 10**family.depth)
    others = {family.solve(sample, eps, PROBE_DIGITS).regime for sample in family.samples[1:]}
    if others - {regime, *(checks.NO_ERROR if regime == "exact_recovery" else ())}:
        raise family.needs_values("the regime near the point depends on their values")
    if regime == "exact_recovery":
        return sp.S.Zero
    what = "the error is infinite" if regime == "unbounded" else "the minimizer is not unique"
    raise TheoryError(
        f"{family.symbol}: {what} near {_point(family.at)}, so there is no series. Expand at "
        "another point, or add a regularizer."
    )


def _only_tails(family: Family, field: Field) -> bool:
    """Under an integral, a tail that is dropped at each point may still add up to a power."""
    return field.dropped_a_tail and not family.definitions.has(Quadrature)


def _refuse_tail(
    family: Family, at: Expansion, far: Solved, near: Solved, power: Fraction | None
) -> NoReturn:
    """kappa vanishes to all orders when the penalty holds nearly every coordinate at its kink."""
    if power is None:
        _refuse_limit(family, sp.S.Zero)
    if not abs(far.mse / near.mse - 1) < 1e-18:
        raise NoSeries("kappa vanishes faster than any power")
    try:
        moment = family.signal_moment
        if moment is not None and abs(at.value(moment).ball / near.mse - 1) < 1e-18:
            _refuse_limit(family, moment, "E X0^2 = ")
    except NoSeries:
        pass
    if family.parameters:
        raise NoSeries("it approaches its limit exponentially, faster than any power")
    _refuse_limit(family, sp.Float(float(near.mse), DEFAULT_DIGITS))


def _refuse_limit(family: Family, limit: sp.Expr, name: str = "") -> NoReturn:
    raise TheoryError(
        f"{family.symbol}: at {_point(family.at)} the error approaches {name}{limit} "
        "exponentially, faster than any power, so it has no power series. Use solve for values "
        "near that point."
    )


def _float(value: Value, digits: int) -> sp.Float:
    if value.ball.rel_accuracy_bits() < bits_for(digits + 4):
        raise Imprecise
    return sp.Float(MP.mpf(value.ball.mid()), digits + 1)


def _written(family: Family, formulas: dict[Fraction, sp.Expr], order: Fraction | None) -> sp.Expr:
    symbol, at = family.symbol, family.at
    eps = 1 / symbol if at == sp.oo else symbol - at
    terms = [formula * eps ** sp.Rational(power) for power, formula in formulas.items()]
    if order is not None:
        terms.append(sp.Order(eps ** sp.Rational(order), (symbol, at)))
    return sp.Add(*terms)
