"""A family solved over a grid: all at once where doubles serve, and point by point elsewhere."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from math import prod
from typing import Any, NamedTuple

import numpy as np

from derive.answers.compiled import DOUBLE_TOLERANCE, START
from derive.answers.family import At, Family
from derive.answers.search import DOUBLE_REACH
from derive.answers.solve import Point, Regime, interior
from derive.answers.workers import run_all
from derive.errors import DeriveError
from numeric.program import Inputs

CHUNK = 8192  # points at a time, so that the temporaries stay in the cache
BATCH = 64  # points in one task, where they are solved one by one
COLUMNS = ("mse", "beta2", "nu", "kappa")


@dataclass(frozen=True)
class Grid:
    """The product of axes, each an array of floats or of other exact values."""

    axes: tuple[np.ndarray, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        return prod(self.shape)

    def at(self, index: int) -> tuple[Any, ...]:
        places = np.unravel_index(index, self.shape)
        return tuple(axis[k : k + 1].tolist()[0] for axis, k in zip(self.axes, places, strict=True))


class Swept(NamedTuple):
    """`columns` hold the interior points that doubles settled, and `others` the rest."""

    columns: dict[str, np.ndarray]
    others: dict[int, Point]

    @classmethod
    def of(cls, points: list[Point]) -> "Swept":
        return cls(
            {name: np.full(len(points), np.nan) for name in COLUMNS}, dict(enumerate(points))
        )

    def point(self, index: int) -> Point:
        values = (float(self.columns[name][index]) for name in COLUMNS)
        return self.others.get(index) or interior("numeric", *values)


def sweep(
    family: Family,
    grid: Grid,
    digits: int | None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Swept:
    columns = quickly(family, grid, DOUBLE_TOLERANCE if digits is None else 0)
    indices = np.flatnonzero(np.isnan(columns["mse"])).tolist()
    points = over(partial(family.point, digits=digits), family, grid, indices, executor, progress)
    return Swept(columns, dict(zip(indices, points, strict=True)))


def quickly(family: Family, grid: Grid, tolerance: float) -> dict[str, np.ndarray]:
    """The interior points that Newton's method on arrays settles to a tolerance; NaN elsewhere."""
    columns = {name: np.full(grid.size, np.nan) for name in COLUMNS}
    if tolerance and (solve := _quick(family, tolerance)):
        floats = [_floats(axis) for axis in grid.axes]
        for start in range(0, grid.size, CHUNK):
            chunk = slice(start, min(start + CHUNK, grid.size))
            places: Any = (
                [chunk] if len(floats) == 1 else np.unravel_index(np.r_[chunk], grid.shape)
            )
            found = solve([axis[k] for axis, k in zip(floats, places, strict=True)])
            for name, values in zip(COLUMNS, found, strict=True):
                columns[name][chunk] = values
    return columns


def over(
    work: Callable[[At], Any],
    family: Family,
    grid: Grid,
    indices: list[int],
    executor: Executor | None,
    progress: Callable[[int, int], None],
) -> list[Any]:
    """The work at some points of a grid, one by one, on all cores if it is long."""
    if not indices:
        return []
    size = min(1 + len(indices) // 64, BATCH)
    batches = [[grid.at(k) for k in indices[s : s + size]] for s in range(0, len(indices), size)]
    done = count(size, size)

    def report() -> None:
        progress(min(next(done), len(indices)), len(indices))

    return [*chain(*run_all(partial(_batch, work, family.names), batches, executor, report))]


def _batch(work: Callable[[At], Any], names: Sequence[str], batch: list[At]) -> list[Any]:
    results = []
    for at in batch:
        try:
            results.append(work(at))
        except DeriveError as error:
            where = ", ".join(f"{name} = {value}" for name, value in zip(names, at, strict=False))
            raise type(error)(f"{error} (This is at {where[:200]}.)") from None
    return results


def _floats(axis: np.ndarray) -> np.ndarray:
    """NaN for a value that is no plain number, such as "0+"."""
    if axis.dtype == float:
        return axis
    return np.array([float(v) if getattr(v, "is_number", True) else np.nan for v in axis])


def _quick(
    family: Family, tolerance: float
) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]] | None:
    """Newton's method on arrays. It gives NaN wherever it has no checked interior root."""
    sides = family.general
    if sides is None or not sides.compiled.system.takes_arrays or sides.slots.spread > DOUBLE_REACH:
        return None
    guard, inputs = family.guard.in_arrays(Inputs([]))[0], len(family.leading)
    interpolates = sides.compiled.zero_residual

    @np.errstate(all="ignore")
    def solve(values: Sequence[np.ndarray]) -> list[np.ndarray]:
        results = guard(*values)
        leading = [np.broadcast_to(results[0], len(values[0])), *results[1:inputs]]
        found = sides.compiled.system.quick.many(START, leading, sides.slots, tolerance)
        good = (found.error < tolerance) & (np.abs(found.point).max(axis=0) < DOUBLE_REACH)
        for margin in results[inputs:]:
            good &= (margin > np.exp(-DOUBLE_REACH)) & (margin < np.exp(DOUBLE_REACH))
        if interpolates:
            mse, _, _, kappa = found.outputs
            good &= (
                interpolates.on_arrays([np.sqrt(mse), kappa, *leading], sides.slots)[0]
                > 1e-9 * kappa
            )
        return [np.where(good, output, np.nan) for output in found.outputs]

    return solve


def regimes_of(swept: Swept) -> np.ndarray:
    regimes = np.full(len(swept.columns["mse"]), Regime.INTERIOR.value, dtype="<U14")
    regimes[list(swept.others)] = [point.regime.value for point in swept.others.values()]
    return regimes
