"""What `Problem.sweep` and `Problem.phase_diagram` return."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import Any

import numpy as np

from derive.answers.family import Family
from derive.answers.metrics import METRICS, metric_name
from derive.answers.solve import DOUBLE_DIGITS, Point, Regime, bits_of
from derive.answers.sweep import Grid, Swept, over, regimes_of, sweep
from derive.answers.thresholds import regions
from derive.api.numbers import handed_over
from derive.api.progress import progress
from derive.api.solution import Solution
from derive.api.tabular import Tabular
from derive.api.tuned import tuned
from derive.export.text import QUANTITIES

DERIVED: dict[str, Callable[[dict[str, np.ndarray]], np.ndarray]] = {
    "alpha": lambda known: np.sqrt(known["mse"]),
    "tau_g": lambda known: known["kappa"] * np.sqrt(known["beta2"]),
    "beta": lambda known: np.sqrt(known["beta2"]),
    "tau_h": lambda known: known["nu"] * np.sqrt(known["mse"]),
}


class Gridded(Tabular):
    def __init__(self, family: Family, grid: Grid, digits: int | None) -> None:
        self._family, self._grid, self._digits = family, grid, digits
        self.model, self.fixed, self.title = family.model, dict(family.values), family.title
        self.digits, self._shown_digits = digits or DOUBLE_DIGITS, digits or 6

    @cached_property
    def grids(self) -> dict[str, np.ndarray]:  # type: ignore[override]
        """The axes, by name, in order."""
        return {
            name: axis if axis.dtype == float and not self._digits else self._array(axis.tolist())
            for name, axis in zip(self._family.names, self._grid.axes, strict=False)
        }

    @property
    def shape(self) -> tuple[int, ...]:
        return self._grid.shape

    def _array(self, values: list[Any]) -> np.ndarray:
        numbers = [handed_over(value, self._digits) for value in values]
        plain = self._digits is None and not any(isinstance(number, str) for number in numbers)
        return np.array(numbers, dtype=float if plain else object)

    def _coordinates(self) -> dict[str, np.ndarray]:
        meshes = np.meshgrid(*self.grids.values(), indexing="ij", copy=False)
        return dict(zip(self.grids, meshes, strict=True))


class Sweep(Gridded):
    """Arrays with one axis for each grid: `mse`, `regime`, the rest of a solution, and each metric.

    Indexing gives the solution at one point.
    """

    FIELDS = ("grids", "regime", *QUANTITIES[:-1], "values", "digits")

    def __init__(
        self,
        family: Family,
        grid: Grid,
        digits: int | None,
        tuning: str | None,
        executor: Executor | None,
    ) -> None:
        """With `tuning`, a metric, the family's names beyond the grid's are tuned at each point."""
        super().__init__(family, grid, digits)
        self._tuned: list[Solution] = []
        with progress("point") as report:
            if tuning is None:
                self._swept = sweep(family, grid, digits, executor, report)
            else:
                work = partial(_tuned_at, family, tuning, digits)
                self._tuned = over(work, family, grid, list(range(grid.size)), executor, report)
                self._swept = Swept.of([solution._point for solution in self._tuned])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Solution:
        places = index if isinstance(index, tuple) else (index,)
        inside = [range(size)[k] for size, k in zip(self.shape, places, strict=True)]
        return self._solution(int(np.ravel_multi_index(inside, self.shape)))

    def _solution(self, k: int) -> Solution:
        if self._tuned:
            return self._tuned[k]
        return Solution(*self._family.setting(self._grid.at(k)), self._swept.point(k), self._digits)

    @cached_property
    def regime(self) -> np.ndarray:
        return regimes_of(self._swept).reshape(self.shape)

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """Each varying parameter at every point, the tuned ones among them."""
        names = self._family.names[len(self.shape) :]
        found = {
            n: self._array([s.values[n] for s in self._tuned]).reshape(self.shape) for n in names
        }
        return self._coordinates() | found

    def _quantity(self, name: str) -> np.ndarray:
        columns, others = self._swept
        flat = DERIVED[name](columns) if name in DERIVED else columns[name]
        if others:
            flat = flat.astype(object if self._digits else float)
            flat[list(others)] = self._array([getattr(point, name) for point in others.values()])
        return flat.reshape(self.shape)

    def _each(self, read: Callable[[Solution], Any]) -> np.ndarray:
        values = []
        with progress("point") as report:
            for k in range(self._grid.size):
                values.append(read(self._solution(k)))
                report(k + 1, self._grid.size)
        return np.array(values, dtype=object if self._digits else float).reshape(self.shape)

    def expect(self, formula: Any) -> np.ndarray:
        return self._each(lambda solution: solution.expect(formula))

    def metric(self, name: str) -> np.ndarray:
        return getattr(self, name if name in QUANTITIES else metric_name(name))

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in (*QUANTITIES, *METRICS):
            raise AttributeError(f"a sweep has no attribute {name!r}")
        stored = name in Point._fields
        self.__dict__[name] = (
            self._quantity(name) if stored else self._each(lambda s: getattr(s, name))
        )
        return self.__dict__[name]

    def columns(self, metrics: tuple[str, ...] = (), brief: bool = False) -> dict[str, list[Any]]:
        names = ["mse", *metrics] if brief else [*QUANTITIES[:-1], *metrics]
        arrays = {**self.values, **{name: self.metric(name) for name in names}}
        if not brief or (self.regime != Regime.INTERIOR).any():
            arrays["regime"] = self.regime
        return {name: array.ravel().tolist() for name, array in arrays.items()}


def _tuned_at(family: Family, measure: str, digits: int | None, at: tuple[Any, ...]) -> Solution:
    return tuned(family.at(at), measure, digits)


class PhaseDiagram(Gridded):
    """At each value of a grid: the `thresholds` of a second name, and the `regimes` between."""

    FIELDS = ("grids", "name", "thresholds", "regimes", "digits")

    def __init__(
        self, family: Family, grid: Grid, digits: int | None, executor: Executor | None
    ) -> None:
        super().__init__(family, grid, digits)
        self.name = family.names[-1]
        with progress("point") as report:
            work = partial(_regions_at, family, bits_of(digits))
            found = over(work, family, grid, list(range(grid.size)), executor, report)
        self.thresholds = [[handed_over(cut, digits) for cut in cuts] for cuts, _ in found]
        self.regimes = [states for _, states in found]

    def columns(self, metrics: tuple[str, ...] = (), brief: bool = False) -> dict[str, list[Any]]:
        [(across, values)] = self.grids.items()
        rows = [
            (value, cut, str(states[k]), str(states[k + 1]))
            for value, cuts, states in zip(
                values.tolist(), self.thresholds, self.regimes, strict=True
            )
            for k, cut in enumerate(cuts)
        ]
        names = (across, self.name, "below", "above")
        return {name: [row[k] for row in rows] for k, name in enumerate(names)}


def _regions_at(family: Family, bits: int, at: tuple[Any, ...]) -> Any:
    return regions(family.at(at), bits)
