"""Any argument that a user may pass, as a number, a formula, a function or a law."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy as sp

from derive.errors import InputError, about, nearest
from derive.model import limits, reader
from derive.model.catalogue import FUNCTIONS, EnvelopeFormula
from derive.model.components import Sample
from derive.model.exact import exact, plain, shown, substitute
from derive.model.functions import Function, Scalar
from derive.model.laws import LAWS, DensityFormula, Law
from derive.model.spelling import name_of
from derive.model.symbols import DELTA, TAU, C, V, parameter

Names = Mapping[str, sp.Expr]
VARIABLE: Names = {"v": V, "x": V}
ENVELOPE_VARIABLES: Names = {"c": C, "tau": TAU, "delta": DELTA}
ALLOWED = {f for f in reader.MATHS.values() if isinstance(f, type)} | {sp.Piecewise, sp.Heaviside}
ALLOWED |= {sp.erfc, sp.gamma}


@dataclass(frozen=True)
class Unread:
    """An argument inside a text, waiting for the names of its variables."""

    read: Callable[[Names], reader.Value]


def as_value(given: Any, names: Names) -> reader.Value:
    if isinstance(given, Unread):
        return given.read(names)
    if isinstance(given, str):
        return _read(given, tuple(names.items()))
    if isinstance(given, Function | Law):
        return given
    if isinstance(given, sp.Basic):
        return _adopted(given, names)
    return exact(given)


@lru_cache(maxsize=512)
def _read(text: str, names: tuple[tuple[str, sp.Expr], ...]) -> reader.Value:
    return reader.read(text, dict(names), CATALOGUE)


def _adopted(expr: sp.Basic, names: Names) -> sp.Basic:
    """The user's SymPy expression in our symbols, matched by name, and with exact numbers."""
    for call in expr.atoms(sp.Function):
        if call.func not in ALLOWED:
            raise InputError(f"{call.func} is not among the functions that a formula may use.")
    if expr.has(sp.Integral, sp.Sum, sp.Derivative):
        raise InputError("a formula cannot hold an integral, a sum or a derivative. Call .doit().")
    ours = {s: name_of(s.name) for s in expr.atoms(sp.Symbol)}
    values = {s: names[name] if name in names else parameter(name) for s, name in ours.items()}
    floats = {f: exact(float(f) if f._prec == 53 else f) for f in expr.atoms(sp.Float)}
    return substitute(expr, values | floats)


def as_formula(given: Any, names: Names) -> sp.Expr:
    return reader.scalar(as_value(given, names))


def as_number(given: Any) -> sp.Expr:
    """A number, or an expression in parameters."""
    return as_formula(given, {})


def as_function(given: Any) -> Function:
    value = as_value(given, VARIABLE)
    if isinstance(given, str | sp.Basic) and {"v", "x"} <= set(re.findall(r"\w+", str(given))):
        raise InputError("a formula has one variable, v or x, but this one has both.")
    if isinstance(value, Law):
        raise InputError(f"{value.label} is a law, not a function. `spo list` shows the functions.")
    if isinstance(value, Function):
        return value
    formula = reader.scalar(value)
    if formula != 0 and not formula.has(V):
        advice = nearest(shown(formula), FUNCTIONS) or " `spo list` shows the functions."
        raise InputError(
            f"{shown(formula)} is no function's name, nor a formula in v or x.{advice}"
        )
    return Scalar(
        formula, label=" ".join(given.split()) if isinstance(given, str) else shown(formula)
    )


def as_law(given: Any) -> Law:
    value = as_value(given, {})
    if isinstance(value, Function):
        raise InputError(f"{value.label} is a function, not a law. `spo list` shows the laws.")
    if not isinstance(value, Law):
        text = shown(reader.scalar(value))
        advice = nearest(text, LAWS) or f" Write point({text}), or normal(0, {text})."
        raise InputError(f"{text} is not a law.{advice}")
    return value.complete()


def _as_sample(given: Any) -> Sample:
    items = as_value(given, {}) if isinstance(given, Unread | str) else given
    if not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
        raise InputError("expected a flat list of numbers, as in empirical([-1, 0, 2.5]).")
    items = items if hasattr(items, "__len__") else list(items)
    limits.within(limits.EMPIRICAL_VALUES, len(items), "the number of values")  # type: ignore[arg-type]
    values = tuple(map(_sample_value, items))
    if not values:
        raise InputError("the list of values is empty.")
    return Sample(values)


def _sample_value(item: Any) -> float | Fraction:
    if isinstance(item, float) and math.isfinite(item):
        return float(item)
    value = Fraction(item) if type(item) is int else plain(as_number(item))
    if not isinstance(value, Fraction):
        raise InputError(f"each value must be a finite decimal or fraction, and {value} is not.")
    return value


def _as_flag(given: Any) -> bool:
    value = given.read({}) if isinstance(given, Unread) else given
    if value not in (True, False):
        raise InputError("expected True or False.")
    return bool(value)


CONVERTERS: dict[Any, Callable[[Any], Any]] = {
    Function: as_function,
    Sample: _as_sample,
    bool: _as_flag,
    DensityFormula: lambda given: as_formula(given, {**VARIABLE, "z": V}),
    EnvelopeFormula: lambda given: as_formula(given, ENVELOPE_VARIABLES),
}


@dataclass(frozen=True)
class Entry:
    """A named function or law, to be called with arguments of any accepted form."""

    name: str
    build: Callable[..., Function | Law]

    @property
    def takes_arguments(self) -> bool:
        return bool(inspect.signature(self.build).parameters)

    @property
    def usage(self) -> str:
        parameters = inspect.signature(self.build).parameters.values()
        hidden = (inspect.Parameter.empty, None)
        names = [p.name if p.default in hidden else f"{p.name}={p.default}" for p in parameters]
        return f"{self.name}({', '.join(names)})" if names else self.name

    def make(self, *args: Any, **keywords: Any) -> Any:
        signature = inspect.signature(self.build)
        try:
            bound = signature.bind(*args, **keywords).arguments
        except TypeError as error:
            comma = " A decimal takes a point, as in 0.7." if "too many" in str(error) else ""
            raise InputError(f"{self.name}: {error}. Write {self.usage}.{comma}") from None
        with about(self.name):
            kinds = {name: signature.parameters[name].annotation for name in bound}
            return self.build(
                **{
                    name: CONVERTERS.get(kinds[name], as_number)(value)
                    for name, value in bound.items()
                    if value is not None or signature.parameters[name].default is not None
                }
            )

    def __call__(
        self, args: list[Callable[..., Any]], keywords: dict[str, Callable[..., Any]]
    ) -> Any:
        return self.make(*map(Unread, args), **{name: Unread(k) for name, k in keywords.items()})


CATALOGUE = {name: Entry(name, build) for name, build in {**FUNCTIONS, **LAWS}.items()}
