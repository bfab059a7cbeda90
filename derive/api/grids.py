"""Grids as users give them: lists, arrays, or text such as 0.1:2:20."""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from derive.answers.sweep import Grid
from derive.errors import InputError, about
from derive.model import limits
from derive.model.arguments import as_number
from derive.model.exact import plain
from derive.model.spelling import name_of
from derive.model.statement import as_weight


def is_grid(given: Any) -> bool:
    if isinstance(given, str):
        return ":" in given or given.lstrip().startswith("[")
    return isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0


def split(values: dict[str, Any]) -> tuple[list[str], Grid, dict[str, Any]]:
    """The names that have a grid, their product, and the other values."""
    grids = {name: given for name, given in values.items() if is_grid(given)}
    axes = []
    for name, given in grids.items():
        with about(name):
            axes.append(_axis(name_of(name), given))
    limits.within(limits.GRID_POINTS, prod(map(len, axes)), "the number of grid points")
    return list(grids), Grid(tuple(axes)), {n: v for n, v in values.items() if n not in grids}


def _axis(name: str, given: Any) -> np.ndarray:
    if isinstance(given, str):
        given = _from_text(given)
    if not hasattr(given, "__len__"):
        given = [item for item, _ in zip(given, range(limits.GRID_POINTS + 1), strict=False)]
    limits.within(limits.GRID_POINTS, len(given), "the number of grid points")
    if not len(given) or getattr(given, "ndim", 1) != 1:
        raise InputError("a grid is a flat list with at least one value.")
    if getattr(given, "dtype", None) == np.float64 or all(type(item) is float for item in given):
        floats = np.array(given, dtype=float)
        if np.isfinite(floats).all():
            return floats
    exact = [
        as_weight(name, item) if name in ("delta", "lam") else as_number(item) for item in given
    ]
    if any(not value.is_number and str(value) != "0+" for value in exact):
        raise InputError("a grid holds numbers only.")
    return np.array([*map(plain, exact), None], dtype=object)[:-1]


def _from_text(text: str) -> Any:
    if text.lstrip().startswith("["):
        return [item for item in text.strip().strip("[]").split(",") if item.strip()]
    parts = [part.strip() for part in text.split(":")]
    geometric = parts[-1] == "log"
    if len(parts) - geometric != 3 or not parts[2].isdecimal() or int(parts[2][:20]) < 2:
        raise InputError(
            f"cannot read the grid {text[:60]!r}. Write FROM:TO:COUNT, FROM:TO:COUNT:log or [a, b, c]."
        )
    lo, hi, count = as_number(parts[0]), as_number(parts[1]), int(parts[2][:20])
    limits.within(limits.GRID_POINTS, count, "the number of grid points")
    if not (lo.is_number and hi.is_number and lo.is_finite and hi.is_finite) or (
        geometric and not (lo > 0 and hi > 0)
    ):
        raise InputError(
            "a grid's ends are finite numbers, and positive ones if it is logarithmic."
        )
    values = (np.geomspace if geometric else np.linspace)(float(lo), float(hi), count)
    return np.array(
        [float(f"{value:.14g}") for value in values.tolist()]
    )  # 0.3, not 0.30000000000000004
