"""Any argument that a user may pass, as a number, a formula, a function or a law."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import islice
from numbers import Real
from typing import Any

import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from derive.errors import InputError, about, nearest
from derive.model import limits, reader
from derive.model.catalogue import FUNCTIONS, EnvelopeFormula
from derive.model.components import Sample
from derive.model.exact import bounded, brief, exact, plain, shown, substitute
from derive.model.functions import Function, Scalar
from derive.model.laws import LAWS, DensityFormula, Law
from derive.model.parametric import Parametric
from derive.model.spelling import DECIMAL_POINT, name_of
from derive.model.symbols import DELTA, TAU, C, V, parameter, parameters_of

Names = Mapping[str, sp.Expr]
VARIABLE: Names = {"v": V, "x": V}
ENVELOPE_VARIABLES: Names = {"c": C, "tau": TAU, "delta": DELTA}
ALLOWED = (
    *(head for head in reader.MATHS.values() if isinstance(head, type)),
    *(sp.Symbol, sp.Number, type(sp.pi), type(sp.E), sp.Add, sp.Mul, sp.Pow, sp.Max, sp.Min),
    *(sp.Piecewise, ExprCondPair, sp.Rel, BooleanAtom, BooleanFunction, sp.erfc, sp.atanh),
)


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
    if callable(given) and not isinstance(given, Real):
        name = getattr(given, "__name__", "")
        if getattr(given, "__module__", "") == "derive" and name in CATALOGUE:
            raise InputError(f"{name} needs its arguments. Write {CATALOGUE[name].usage}.")
        raise InputError('a Python function has no formula to derive from. Write it as "v^2/2".')
    return exact(given)


@lru_cache(maxsize=512)
def _read(text: str, names: tuple[tuple[str, sp.Expr], ...]) -> reader.Value:
    return reader.read(text, dict(names), CATALOGUE)


def _adopted(expr: sp.Basic, names: Names) -> sp.Basic:
    """The user's SymPy expression in our symbols, matched by name, and with exact numbers."""
    pending = [(expr, 0)]
    for count, (node, depth) in enumerate(pending):
        limits.within(limits.FORMULA_SIZE, count, "the size of a formula", "Shorten it.")
        limits.within(2 * limits.NESTING, depth, "the depth of nesting")
        if not isinstance(node, ALLOWED) and not _is_gamma_of_parameters(node, names):
            bounded(node if node.is_Atom else sp.S.Zero)  # it has a better message for I and zoo
            raise InputError(
                f"a formula cannot hold {type(node).__name__}. Write it in elementary functions."
            )
        pending += [(arg, depth + 1) for arg in node.args]
    ours = {s: name_of(s.name) for s in expr.atoms(sp.Symbol)}
    values = {s: names[name] if name in names else parameter(name) for s, name in ours.items()}
    result = bounded(substitute(expr, values | {f: exact(f) for f in expr.atoms(sp.Float)}))
    for head in (sp.erfc, sp.atanh):  # as text has them
        result = result.replace(head, reader.MATHS[head.__name__])
    return result


def _is_gamma_of_parameters(node: sp.Basic, names: Names) -> bool:
    """A density's constant may need it."""
    return isinstance(node, sp.gamma) and not any(s.name in names for s in node.free_symbols)


def as_formula(given: Any, names: Names) -> sp.Expr:
    return reader.scalar(as_value(given, names))


def as_number(given: Any) -> sp.Expr:
    """A number, or an expression in parameters."""
    return as_formula(given, {})


def as_function(given: Any) -> Function:
    value = as_value(given, VARIABLE)
    _check_variable(given)
    if isinstance(value, Law):
        raise InputError(f"{value.label} is a law, not a function. `spo list` shows the functions.")
    if not isinstance(value, Function):
        formula = reader.scalar(value)
        if formula != 0 and not formula.has(V):
            advice = reader.suggestion(text := brief(formula), FUNCTIONS)
            raise InputError(f"{text} is no function's name, nor a formula in v or x.{advice}")
        label = " ".join(given.split()) if isinstance(given, str) else shown(formula)
        value = Scalar(formula, label=label)
    if isinstance(value, Scalar):
        _check_constant(value.formula)
    return value


def _check_variable(given: Any) -> None:
    names = re.findall(r"\w+", given) if isinstance(given, str) else []
    for symbol in given.atoms(sp.Symbol) if isinstance(given, sp.Basic) else ():
        names.append(symbol.name)
        if symbol.name in VARIABLE and (symbol.is_nonnegative or symbol.is_nonpositive):
            raise InputError(
                f"the Symbol {symbol} assumes a sign, so SymPy has dropped any Abs, Max or case "
                f"that depends on it. Use Symbol('{symbol}', real=True)."
            )
    if VARIABLE.keys() <= set(names):
        raise InputError("a formula has one variable, v or x, but this one has both. Keep one.")


def _check_constant(formula: sp.Expr) -> None:
    """A word that only adds a constant, as l2 does in l1 + l2, was meant as a function."""
    constant, rest = formula.as_independent(V, as_Add=True)
    for name in sorted(map(str, parameters_of(constant) - parameters_of(rest))):
        if len(name) > 1:
            raise InputError(f"unknown function {name}.{reader.suggestion(name, FUNCTIONS)}")


def as_law(given: Any) -> Law:
    if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
        raise InputError("a list of numbers is not a law. For their law, write empirical(values).")
    value = as_value(given, {})
    if isinstance(value, Function):
        raise InputError(f"{value.label} is a function, not a law. `spo list` shows the laws.")
    if not isinstance(value, Law):
        number = reader.scalar(value)
        text = brief(number)
        advice = f" Write point({text}), or normal(0, {text})."
        if number.is_Symbol and (nearest(text, LAWS) or text.lower() in reader.ELSEWHERE):
            advice = reader.suggestion(text, LAWS)
        raise InputError(f"{text} is not a law.{advice}")
    return value.complete()


def flat_list(given: Any, limit: int, what: str) -> list[Any]:
    """The items of a list, an array or an iterator. Narrow floats become what they print as."""
    flat = isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1
    if not flat or isinstance(given, Mapping | bytes):
        raise InputError("expected a flat list of numbers, such as [0.5, 1, 2].")
    if not isinstance(given, Sized):
        given = list(islice(given, limit + 1))
    limits.within(limit, len(given), what)
    if not len(given):
        raise InputError("the list is empty. Give at least one value.")
    kind = getattr(getattr(given, "dtype", None), "kind", None)
    if kind == "f" and given.dtype.itemsize < 8:
        given = given.astype(str).astype(float)
    return given.tolist() if kind in ("f", "i", "u") else list(given)


def _as_sample(given: Any) -> Sample:
    items = as_value(given, {}) if isinstance(given, Unread | str) else given
    items = flat_list(items, limits.EMPIRICAL_VALUES, "the number of values")
    return Sample(tuple(map(_sample_value, items)))


def _sample_value(item: Any) -> float | Fraction:
    if (isinstance(item, float) and math.isfinite(item)) or (
        type(item) is int and abs(item) < 10**15
    ):
        return float(item)
    value = plain(as_number(item))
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
    build: Callable[..., Parametric]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.build)

    @property
    def takes_arguments(self) -> bool:
        return bool(self.signature.parameters)

    @property
    def usage(self) -> str:
        hidden = (inspect.Parameter.empty, None)
        parameters = self.signature.parameters.values()
        names = [p.name if p.default in hidden else f"{p.name}={p.default}" for p in parameters]
        return f"{self.name}({', '.join(names)})" if names else self.name

    def make(self, /, *args: Any, **keywords: Any) -> Any:
        parameters = self.signature.parameters
        try:
            bound = self.signature.bind(*args, **keywords).arguments
        except TypeError as error:
            comma = f" {DECIMAL_POINT}" if "too many" in str(error) else ""
            raise InputError(f"{self.name}: {error}. Write {self.usage}.{comma}") from None
        with about(self.name):
            converted = {
                name: CONVERTERS.get(parameters[name].annotation, as_number)(value)
                for name, value in bound.items()
                if value is not None or parameters[name].default is not None
            }
            return self.build(**converted)

    def __call__(
        self, args: list[Callable[..., Any]], keywords: dict[str, Callable[..., Any]]
    ) -> Any:
        return self.make(*map(Unread, args), **{name: Unread(k) for name, k in keywords.items()})


CATALOGUE = {name: Entry(name, build) for name, build in (*FUNCTIONS.items(), *LAWS.items())}
