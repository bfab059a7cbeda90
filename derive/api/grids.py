"""Grids as users give them: lists, arrays, or text such as 0.1:2:20."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import sympy as sp

from derive.answers.sweep import Grid
from derive.errors import InputError, about
from derive.model import limits
from derive.model.arguments import as_number, flat_list
from derive.model.exact import plain
from derive.model.spelling import check_commas, name_of
from derive.model.statement import ZERO_PLUS, as_weight

POINTS = "the number of grid points"
FORMS = "Write FROM:TO:COUNT, FROM:TO:COUNT:log or [a, b, c]."


@dataclass(frozen=True)
class Range:
    """Evenly spaced values, not made until the size of the whole grid has been checked."""

    lo: sp.Expr
    hi: sp.Expr
    count: int
    geometric: bool

    def __post_init__(self) -> None:
        limits.within(limits.GRID_POINTS, self.count, POINTS)
        ends = self.lo, self.hi
        if not all(end == 0 or (end.is_number and 1e-300 < abs(end) < 1e300) for end in ends):
            raise InputError("a range's ends are numbers of size 1e-300 to 1e300. Or give a list.")
        if self.geometric and min(ends) <= 0:
            raise InputError("a logarithmic range has positive ends. Change them, or drop :log.")
        if self.lo == self.hi:
            raise InputError(f"the range ends where it starts. {FORMS}")

    def __len__(self) -> int:
        return self.count

    def values(self) -> np.ndarray:
        """The nearest floats, so that a grid has 0.3 and not 0.30000000000000004."""
        if self.geometric:
            spaced = np.geomspace(float(self.lo), float(self.hi), self.count).tolist()
            return np.array([spaced[0], *(float(f"{v:.14g}") for v in spaced[1:-1]), spaced[-1]])
        lo, hi = (end if end.is_Rational else sp.Rational(float(end)) for end in (self.lo, self.hi))
        a, b, steps = lo.p * hi.q, hi.p * lo.q, self.count - 1
        below = steps * lo.q * hi.q
        return np.array([(a * (steps - k) + b * k) / below for k in range(self.count)])


def is_grid(given: Any) -> bool:
    if isinstance(given, str):
        return ":" in given or given.lstrip().startswith("[")
    return isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0


def split(values: dict[str, Any]) -> tuple[list[str], Grid, dict[str, Any]]:
    """The names that have a grid, their product, and the other values."""
    listed, axes = {}, []
    for name, given in values.items():
        if is_grid(given):
            with about(name):
                listed[name] = _from_text(given) if isinstance(given, str) else _listed(given)
    limits.within(limits.GRID_POINTS, prod(map(len, listed.values())), POINTS)
    for name, items in listed.items():
        with about(name):
            axes.append(items.values() if isinstance(items, Range) else _axis(name_of(name), items))
    return list(listed), Grid(tuple(axes)), {n: v for n, v in values.items() if n not in listed}


def _listed(given: Any) -> list[Any]:
    return flat_list(given, limits.GRID_POINTS, POINTS)


def _axis(name: str, items: list[Any]) -> np.ndarray:
    if set(map(type, items)) == {float} and np.isfinite(floats := np.array(items)).all():
        return floats
    exact = [as_weight(name, i) if name in ("delta", "lam") else as_number(i) for i in items]
    if not all(value.is_number or value == ZERO_PLUS for value in exact):
        raise InputError("a grid holds numbers only. Put a value in place of each name.")
    return np.fromiter(map(plain, exact), dtype=object)


def _from_text(text: str) -> Range | list[str]:
    if inside := re.fullmatch(r"\[([^][]*)\]", text.strip()):
        check_commas(re.findall(r"(?=(., *.))", inside[1]))
        items = inside[1].strip().removesuffix(",")
        return _listed(items.split(",") if items else [])
    if parts := re.fullmatch(r"([^:]+):([^:]+):\s*(\d{1,20})\s*(:\s*log)?", text.strip()):
        lo, hi, count, log = parts.groups()
        if int(count) > 1:
            return Range(as_number(lo), as_number(hi), int(count), bool(log))
    raise InputError(f"cannot read the grid {text[:60]!r}. {FORMS}")
