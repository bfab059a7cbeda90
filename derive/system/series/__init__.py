"""Series of the error, by perturbation of (15). docs/series.md describes the method."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NoReturn

import sympy as sp

from derive.errors import ConvergenceError, InputError, LimitError, TheoryError
from derive.model.statement import ZERO_PLUS, Model
from derive.model.symbols import DELTA, LAM
from derive.system.series import checks
from derive.system.series.balance import SPAN, exponent
from derive.system.series.expansion import Expansion
from derive.system.series.family import Family, SolveAt, Solved, concrete
from derive.system.series.perturbation import Perturbation, constants
from derive.system.series.puiseux import ZERO, Cancelled
from derive.system.series.values import Field, Imprecise, NoSeries
from derive.system.series.written import as_float, evaluates_to, written
from numeric.precision import bits_for, working

__all__ = ["MAX_TERMS", "expand"]

MAX_TERMS = 8
DEFAULT_DIGITS = 12
SHALLOW = 6  # decades from the point at which the exponents are first read
DOUBLINGS = 5  # of the working precision


def expand(
    model: Model, symbol: sp.Symbol, at: sp.Expr, terms: int, solve_at: SolveAt, digits: int | None
) -> sp.Expr:
    """The first nonzero terms of mse as the symbol falls to `at`, or grows if that is infinite.

    `solve_at(model, digits)` gives the regime, alpha and kappa of a model without parameters.
    """
    at, digits = sp.sympify(at, strict=True), digits or DEFAULT_DIGITS
    _check(model, symbol, at, terms)
    family = Family(concrete(model), symbol, at, solve_at, model.lam == ZERO_PLUS)
    goal = bits_for(digits) + 48 + 8 * terms + (0 if family.has_integrals else 128)
    for doubling in range(DOUBLINGS):
        field = Field(goal << doubling)
        try:
            with working(field.bits):
                return _series(family, field, terms, digits)
        except (Imprecise, Cancelled):
            continue
        except NoSeries as reason:
            names = ", ".join(p.name for p in family.parameters)
            other = f", or give values to {names}" if names else ""
            raise TheoryError(
                f"{symbol}: no power series of the error was found at {_point(at)}, because "
                f"{reason}. Use solve or sweep near that point{other}."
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
    weights = {model.delta, model.lam} & {DELTA, LAM}
    if symbol not in concrete(model).parameters | model.parameters | weights:
        raise InputError(f"{symbol}: it is not free in this problem. Leave it without a value.")


def _point(at: sp.Expr) -> str:
    return "infinity" if at == sp.oo else str(at)


def _series(family: Family, field: Field, count: int, digits: int) -> sp.Expr:
    if family.has_roots:
        raise NoSeries("the equations hold an inner root, which this method cannot expand")
    if family.interpolates:
        with_few = family.solve(family.samples[0], family.depth, DEFAULT_DIGITS)
        family = replace(family, interpolates=with_few.regime == "interpolation")
    system = None
    # Leading terms that balance are right, however their exponents were guessed. A refusal is
    # believed only from nearer the point, where solving takes longer.
    with suppress(NoSeries, TheoryError, InputError):
        system = _balanced(family, field, SHALLOW)
    if not (system := system or _balanced(family, field, family.depth)):
        return sp.S.Zero
    if family.parameters and not all(value.exact for value in system.leading):
        raise family.needs_values("the leading order has no formula, so the series is numerical")
    # One more term than is shown gives the order of the remainder, and a sharp test.
    found, orders = system.numerically(count + 1)
    shown = dict(islice(found.terms.items(), count))
    order = checks.verified_order(family, field, found, count)
    exact = system.exactly([k for k in orders if k <= max(shown) - min(shown)])
    formulas = {power: value.formula() for power, value in exact.items() if value.exact}
    if formulas.keys() == shown.keys() and all(
        evaluates_to(formulas[power], family.samples[0], value) for power, value in shown.items()
    ):
        checks.verify_formulas(family, field, formulas, found, order)
    elif family.parameters:
        raise family.needs_values("the coefficients' formulas are too long or too hard to evaluate")
    else:
        formulas = {power: as_float(value, digits) for power, value in shown.items()}
    # Under an integral, a tail that is dropped at each point may still add up to a power.
    if [*found.terms] == [0] and field.dropped_a_tail and not family.has_integrals:
        _refuse_limit(family, formulas[ZERO])
    return written(family.symbol, family.at, formulas, order)


def _balanced(family: Family, field: Field, depth: int) -> Perturbation | None:
    """The leading order, from two solutions near the point; None if the error is zero there."""
    far, near = family.probe(depth), family.probe(depth + SPAN)
    if near.regime in ("exact_recovery", *checks.NO_ERROR):
        _require_zero(family, near.regime)
        return None
    at = constants(field, family, family.samples[0])
    mse, kappa = (exponent(a, b, depth) for a, b in zip(far[1:], near[1:], strict=True))
    if mse is None:
        _refuse_limit(family, sp.S.Zero)
    if kappa is None:
        _refuse_tail(family, at, far, near)
    scale = checks.power_of_ten(depth + SPAN)
    estimates = [
        x * scale ** field.number(p).ball for x, p in ((near.mse, mse), (near.kappa, kappa))
    ]
    return Perturbation(family, at, (mse, kappa), estimates)


def _require_zero(family: Family, regime: str) -> None:
    others = {family.solve(s, family.depth, DEFAULT_DIGITS).regime for s in family.samples[1:]}
    allowed = {regime, *(checks.NO_ERROR if regime == "exact_recovery" else ())}
    if regime == "undefined" or others - allowed:
        raise family.needs_values("the regime near the point depends on their values")
    if regime == "exact_recovery":
        return
    what = "the error is infinite" if regime == "unbounded" else "the minimizer is not unique"
    raise TheoryError(
        f"{family.symbol}: {what} near {_point(family.at)}, so there is no series. Expand at "
        "another point, or add a regularizer."
    )


def _refuse_tail(family: Family, at: Expansion, far: Solved, near: Solved) -> NoReturn:
    """kappa vanishes to all orders when the penalty holds nearly every coordinate at its kink."""
    if not abs(far.mse / near.mse - 1) < 1e-18:
        raise NoSeries("kappa vanishes faster than any power")
    with suppress(NoSeries):
        moment = family.signal_moment
        if moment is not None and abs(at.value(moment).ball / near.mse - 1) < 1e-18:
            _refuse_limit(family, moment, "E X0^2 = ")
    if family.parameters:
        raise NoSeries("it approaches its limit exponentially, faster than any power")
    _refuse_limit(family, sp.Float(float(near.mse), DEFAULT_DIGITS))


def _refuse_limit(family: Family, limit: sp.Expr, name: str = "") -> NoReturn:
    raise TheoryError(
        f"{family.symbol}: at {_point(family.at)} the error approaches {name}{limit} "
        "exponentially, faster than any power, so it has no power series. Use solve for values "
        "near that point."
    )
