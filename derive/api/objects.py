"""The functions and laws that users hold, and the catalogue that makes them."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import sympy as sp

from derive.answers import proximal
from derive.answers.solve import bits_of
from derive.api.numbers import checked_digits, handed_over
from derive.errors import InputError, about, nearest
from derive.export.symbolic import Publisher
from derive.model import functions, laws, reader
from derive.model.arguments import CATALOGUE, VARIABLE, as_formula, as_function, as_number, as_value
from derive.model.exact import exact, shown
from derive.model.parametric import positive
from derive.model.spelling import name_of
from derive.model.symbols import TAU, V, parameter
from derive.sides.graph import graph_of
from derive.sides.prox import X
from derive.sides.store import Store

Stated = TypeVar("Stated", functions.Function, laws.Law)
Symbols = dict[str, sp.Symbol]


def unwrapped(given: Any) -> Any:
    return given.stated if isinstance(given, Held) else given


def symbols_in(arguments: Iterable[Any]) -> Symbols:
    """The user's own SymPy symbols, so that results can be handed back in them."""
    found: Symbols = {}
    for given in arguments:
        if isinstance(given, Held):
            found |= given.symbols
        elif isinstance(given, sp.Basic):
            found |= {name_of(s.name): s for s in given.atoms(sp.Symbol)}
    return found


@dataclass(frozen=True, repr=False)
class Held(Generic[Stated]):
    stated: Stated
    symbols: Symbols = field(default_factory=dict, compare=False)

    __array_ufunc__ = None  # so that a NumPy scalar times this comes here

    def _with(self, operation: Callable[[Any, Any], Any], other: Any) -> Self:
        operand = as_value(unwrapped(other), VARIABLE if isinstance(self, Function) else {})
        return type(self)(operation(self.stated, operand), symbols_in((self, other)))

    def __add__(self, other: Any) -> Self:
        return self._with(reader.plus, other)

    def __radd__(self, other: Any) -> Self:
        return self if isinstance(other, int) and other == 0 else self + other  # for sum()

    def __sub__(self, other: Any) -> Self:
        return self._with(reader.minus, other)

    def __rsub__(self, other: Any) -> Self:
        return -self + other

    def __neg__(self) -> Self:
        return self * -1

    def __pow__(self, exponent: Any) -> Self:
        return self._with(reader.raised, exponent)

    def __mul__(self, factor: Any) -> Self:
        return self._with(reader.times, factor)

    def __rmul__(self, factor: Any) -> Self:
        return self * factor

    def __truediv__(self, divisor: Any) -> Self:
        return self._with(reader.divided, divisor)

    def __repr__(self) -> str:
        return self.stated.label


class Law(Held[laws.Law]):
    """A law of the noise or the signal. `w1*law1 + w2*law2` is a mixture."""

    def __mul__(self, factor: Any) -> Self:
        law = self.stated
        if getattr(factor, "dtype", None) in ("float16", "float32"):
            import numpy as np

            law = replace(law, rounding=max(law.rounding, exact(np.finfo(factor.dtype).eps)))
        return type(self)(law, self.symbols)._with(reader.times, factor)


class Function(Held[functions.Function]):
    """A loss or a regularizer. Sums and positive multiples of scalar functions are functions."""

    def __call__(self, argument: Any = None) -> Self:
        """The function itself, or the function of a formula in v, as in huber(1)("v - 2")."""
        if argument is None:
            return self
        inner = as_formula(argument, VARIABLE)
        if not inner.has(V):
            raise InputError(f"{self!r} takes no parameter. For its values, use .formula.")
        label = f"({self!r})({shown(inner)})" if " " in repr(self) else f"{self!r}({shown(inner)})"
        return type(self)(reader.applied(self.stated, inner, label), symbols_in((self, argument)))

    @property
    def formula(self) -> sp.Expr:
        """A scalar function as a SymPy expression in v."""
        scalar = functions.as_scalar(self.stated)
        return Publisher(Store(), scalar.parameters, self.symbols, {})(scalar.formula)

    def prox(self, x: Any, tau: Any, digits: int | None = None, **values: Any) -> Any:
        """argmin over v of f(v) + (x - v)^2/(2 tau): a number, an array or a formula, as x is.

        >>> from derive import huber
        >>> huber(1).prox(3, 0.5)
        2.5
        """
        return self._evaluate(0, x, tau, checked_digits(digits), values)

    def envelope(self, x: Any, tau: Any, digits: int | None = None, **values: Any) -> Any:
        """The least value of f(v) + (x - v)^2/(2 tau)."""
        return self._evaluate(1, x, tau, checked_digits(digits), values)

    def _evaluate(
        self, which: int, x: Any, tau: Any, digits: int | None, values: dict[str, Any]
    ) -> Any:
        if any(isinstance(a, list | tuple) or getattr(a, "ndim", 0) for a in (x, tau)):
            import numpy as np

            each = np.vectorize(
                self._evaluate, [float if digits is None else object], excluded={0, 3, 4}
            )
            return each(which, x, tau, digits, values)
        if not isinstance(self.stated, functions.Scalar):
            raise InputError(
                f"{self!r} does not act on each coordinate alone, so it has no scalar prox."
            )
        function = self.stated.given(_values_for(self.stated, values))
        with about("x"):
            at = _argument(x)
        with about("tau"):
            step = _argument(tau)
            if step.is_number:
                positive(step, "it")
        formula = proximal.formulas(graph_of(function))[which]
        if at.is_number and step.is_number and not function.parameters:
            return handed_over(proximal.at_numbers(formula, at, step, bits_of(digits)), digits)
        marks = {X: sp.Dummy(real=True), TAU: sp.Dummy(positive=True)}
        published = Publisher(Store(), function.parameters, self.symbols, marks)(formula)
        return published.xreplace({marks[X]: at, marks[TAU]: step})


def _values_for(function: functions.Function, values: dict[str, Any]) -> dict[sp.Symbol, sp.Expr]:
    read = {}
    for key, given in values.items():
        with about(key):
            symbol = parameter(name_of(key))
            if symbol not in function.parameters:
                advice = nearest(key, map(str, function.parameters)) or " Leave it out."
                raise InputError(f"{function.label} has no parameter of this name.{advice}")
            read[symbol] = as_number(given)
    return read


def _argument(given: Any) -> sp.Expr:
    """Any name will do for the argument of a prox, and a SymPy expression stays the user's own."""
    if isinstance(given, sp.Expr) and given.free_symbols:
        return given
    names = {name: sp.Symbol(name) for name in ("x", "v", "kappa", "lam", "alpha", "beta", "nu")}
    value = as_formula(given, names)
    if value.is_infinite:
        raise InputError("it must be finite.")
    return value.xreplace({s: sp.Symbol(s.name) for s in value.free_symbols})


def function(formula: Any) -> Function:
    """A function from its formula in v or x, as text or as a SymPy expression.

    >>> function("abs(v) + v^2/2").prox(4, 1)
    1.5
    """
    return Function(as_function(unwrapped(formula)), symbols_in([formula]))


def published(name: str) -> Any:
    """A catalogue entry as users call it. One without parameters needs no parentheses."""
    entry = CATALOGUE[name]

    def make(*args: Any, **keywords: Any) -> Held[Any]:
        stated = entry.make(*map(unwrapped, args), **{k: unwrapped(v) for k, v in keywords.items()})
        kind = Law if isinstance(stated, laws.Law) else Function
        return kind(stated, symbols_in((*args, *keywords.values())))

    if not entry.takes_arguments:
        return make()
    make.__name__ = make.__qualname__ = name
    make.__module__, make.__doc__ = "derive", f"{entry.usage}: {entry.build.__doc__}"
    parameters = entry.signature.parameters.values()
    bare = [p.replace(annotation=inspect.Parameter.empty) for p in parameters]
    make.__signature__ = inspect.Signature(bare)  # type: ignore[attr-defined]
    return make
