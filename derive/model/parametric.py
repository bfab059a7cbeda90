"""What functions and laws share: parameters, their ranges, and giving them values."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import sympy as sp

from derive.errors import InputError
from derive.model.exact import shown, substitute
from derive.model.symbols import parameters_of

Values = dict[sp.Symbol, sp.Expr]


@dataclass(frozen=True)
class Parametric:
    """A frozen value whose fields hold expressions, other such values, or tuples of them."""

    @cached_property
    def parameters(self) -> frozenset[sp.Symbol]:
        return frozenset().union(*(_parameters(value) for _, value in self._fields()))

    def given(self, values: Values) -> Self:
        """The same with values for some parameters. Ranges are checked again."""
        if not self.parameters & values.keys():
            return self
        # A value out of range is best refused by its requirement, before a formula fails on it.
        ordered = sorted(self._fields(), key=lambda field: field[0] != "requirements")
        return replace(self, **{name: _given(value, values) for name, value in ordered})

    def _fields(self) -> Iterator[tuple[str, Any]]:
        return ((field.name, getattr(self, field.name)) for field in fields(self))


def _parameters(value: Any) -> frozenset[sp.Symbol]:
    if isinstance(value, tuple):
        return frozenset().union(*map(_parameters, value))
    if isinstance(value, sp.Basic):
        return frozenset(parameters_of(value))
    return value.parameters if isinstance(value, Parametric) else frozenset()


def _given(value: Any, values: Values) -> Any:
    if isinstance(value, tuple):
        return tuple(_given(item, values) for item in value)
    if isinstance(value, sp.Basic):
        return substitute(value, values)
    return value.given(values) if isinstance(value, Parametric) else value


@dataclass(frozen=True)
class Requirement(Parametric):
    """smaller < larger, or <=. It is checked as soon as both are numbers."""

    smaller: sp.Expr
    larger: sp.Expr
    strict: bool
    message: str

    def __post_init__(self) -> None:
        if not self.parameters and self.condition is not sp.true:
            sign = "<" if self.strict else "<="
            claim = f"{shown(self.smaller)} {sign} {shown(self.larger)}"
            raise InputError(f"{self.message}, but {claim} is false. Change the value.")

    @property
    def margin(self) -> sp.Expr:
        return self.larger - self.smaller

    @property
    def condition(self) -> sp.Basic:
        smaller, larger = self.smaller, self.larger
        if smaller.is_number:
            return larger > smaller if self.strict else larger >= smaller
        return smaller < larger if self.strict else smaller <= larger


def positive(value: sp.Expr, what: str) -> Requirement:
    return Requirement(sp.S.Zero, finite(value, what), True, f"{what} must be positive")


def nonnegative(value: sp.Expr, what: str) -> Requirement:
    return Requirement(sp.S.Zero, finite(value, what), False, f"{what} cannot be negative")


def finite(value: sp.Expr, what: str) -> sp.Expr:
    if value.has(sp.oo, -sp.oo):
        raise InputError(f"{what} must be finite. Take a large value instead.")
    return value


def call_label(name: str, *args: sp.Basic) -> str:
    return f"{name}({', '.join(map(shown, args))})"
