"""Answers that are formulas: series of the error, and the best value of a parameter."""

from dataclasses import replace
from typing import Any

import sympy as sp

from derive.answers.family import Family
from derive.answers.setting import MOMENTS, WEIGHTS, setting, with_moments, with_values
from derive.answers.symbolic_tuning import best_value
from derive.answers.tuning import tune
from derive.api.objects import Symbols
from derive.api.tuned import TunedFormula
from derive.errors import TheoryError, about
from derive.export.symbolic import Publisher
from derive.model.arguments import as_number
from derive.model.parametric import Values
from derive.model.statement import Model
from derive.model.symbols import DELTA, LAM, symbol_of
from derive.sides.store import Store
from derive.system.derivation import Derived
from numeric.terms import quantities


def _freed(model: Model, values: dict[str, Any], name: str) -> tuple[Model, sp.Symbol]:
    """The model with every value put in but this name's, and the name's symbol."""
    symbol = symbol_of(name)
    if symbol not in model.parameters:
        with_values(model, {name: 1})  # it refuses a name that the problem lacks
    model = replace(model, **{name: symbol}) if name in WEIGHTS else model
    return with_moments(*with_values(model, {k: v for k, v in values.items() if k != name})), symbol


def _solve_at(model: Model, digits: int) -> tuple[str, Any, Any]:
    found = setting(model, {})
    point = found.solve(found.lam, digits)
    return point.regime, point.alpha, point.kappa


def series(
    model: Model,
    values: dict[str, Any],
    name: str,
    at: Any,
    terms: int,
    digits: int | None,
    symbols: Symbols,
) -> sp.Expr:
    from derive.system.series import expand

    model, symbol = _freed(model, values, name)
    with about("at"):
        point = as_number(at.removesuffix("+") if isinstance(at, str) else at)
    found = expand(model, symbol, point, terms, _solve_at, digits)
    return Publisher(Store(), model.parameters, symbols, {})(found)


def tuned_formula(
    model: Model, values: dict[str, Any], name: str, symbols: Symbols
) -> TunedFormula:
    model, symbol = _freed(model, values, name)
    derived = Derived(model)
    publish = Publisher(derived.store, model.parameters, symbols, {DELTA: model.delta})
    assert derived.closed_form
    explicit = derived.closed_form.explicit
    others = sorted(publish(explicit).free_symbols - {publish(symbol)}, key=str)

    def sample(k: int) -> tuple[Values, float, float]:
        given = {
            s.name: sp.Rational(7 + 3 * j + 2 * k, 19 + k) + 2 * (s.name == "delta")
            for j, s in enumerate(others)
        }
        found = tune(Family.of(model, given, [name], None), "mse", None)
        if found.intervals or found.value == 0:
            raise TheoryError(
                f"tune: the best {name} is a limit or an interval. Give the other values."
            )
        known = {
            s: given[s.name]
            for s in (DELTA, LAM, *model.parameters, *MOMENTS.values())
            if s.name in given
        }
        known.setdefault(DELTA, model.delta)
        named = {
            q: publish(q).subs({publish.symbol(n): v for n, v in given.items()})
            for q in quantities([explicit])
        }
        return known | named, float(found.at[name]), float(found.value)

    return TunedFormula(model, symbol, *best_value(derived, symbol, sample), derived.store, publish)
