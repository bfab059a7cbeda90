"""What `Problem.simulate` returns."""

from concurrent.futures import Executor
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from derive.answers.family import Family
from derive.answers.measures import Measure
from derive.answers.metrics import metric_name
from derive.answers.setting import Unused
from derive.answers.simulation import Trial, simulate
from derive.answers.sweep import Grid
from derive.api.progress import progress
from derive.api.sweep import Gridded
from derive.errors import InputError


class Simulation(Gridded):
    """Means over trials of real instances: floats, or arrays with one axis for each grid.

    `errors` has the squared error of each trial, along a last axis.
    """

    FIELDS = (
        "mse",
        "stderr",
        "errors",
        "metrics",
        "metric_stderrs",
        "grids",
        "n",
        "trials",
        "seed",
        "design",
    )

    def __init__(
        self,
        family: Family,
        grid: Grid,
        n: int,
        trials: int,
        seed: int,
        design: str,
        executor: Executor | None,
    ) -> None:
        super().__init__(family, grid, None)
        self.n, self.trials, self.seed, self.design = n, trials, seed, design
        self.digits = self._shown_digits = 4
        paths: dict[Any, dict[int, float]] = {}  # points that differ only in lam share instances
        for k in range(grid.size):
            setting, lam = family.setting(grid.at(k))
            zero = isinstance(lam, Unused) and setting.model.lam == 0
            paths.setdefault(setting, {})[k] = 0.0 if zero else float(lam)
        found: dict[int, list[Trial]] = {}
        with progress("trial") as report:
            done = count(1)
            for setting, lams in paths.items():
                model = replace(
                    setting.model, signal=setting.model.signal or _known(setting.signal)
                )
                measure = Measure(model.loss, model.signal)
                rows = simulate(
                    model,
                    list(lams.values()),
                    n,
                    trials,
                    seed,
                    design,
                    executor,
                    measure,
                    lambda: report(next(done), trials * len(paths)),
                )
                found |= dict(zip(lams, rows, strict=True))
        self._samples = _by_name([found[k] for k in range(grid.size)], (*grid.shape, trials))

    @property
    def errors(self) -> np.ndarray:
        return self._samples["mse"]

    @property
    def mse(self) -> Any:
        return self.metric("mse")

    @property
    def stderr(self) -> Any:
        """The standard error of `mse`; NaN with one trial."""
        return self.metric_stderr("mse")

    @property
    def cost(self) -> Any:
        return self.metric("cost")

    def _sample(self, name: str) -> np.ndarray:
        name = name if name == "cost" else metric_name(name)
        if name not in self._samples:
            raise InputError(
                f"metric: {name} was not measured here. Try {', '.join(self._samples)}."
            )
        return self._samples[name]

    def metric(self, name: str) -> Any:
        return _plain(self._sample(name).mean(axis=-1))

    def metric_stderr(self, name: str) -> Any:
        sample = self._sample(name)
        with np.errstate(invalid="ignore"):
            spread = sample.std(axis=-1, ddof=1) if self.trials > 1 else sample[..., 0] * np.nan
        return _plain(spread / np.sqrt(self.trials))

    @property
    def metrics(self) -> dict[str, Any]:
        return {name: self.metric(name) for name in self._samples}

    @property
    def metric_stderrs(self) -> dict[str, Any]:
        return {name: self.metric_stderr(name) for name in self._samples}

    def columns(self, metrics: tuple[str, ...] = (), brief: bool = False) -> dict[str, list[Any]]:
        arrays = {**self._coordinates(), "mse": self.mse, "stderr": self.stderr}
        for name in metrics if brief else list(self._samples)[1:]:
            arrays |= {name: self.metric(name), f"{name}_stderr": self.metric_stderr(name)}
        return {name: np.ravel(array).tolist() for name, array in arrays.items()}


def _known(law: Any) -> Any:
    return None if law is None or law.parameters else law


def _plain(array: np.ndarray) -> Any:
    return array if array.ndim else float(array)


def _by_name(rows: list[list[Trial]], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    records = [{"mse": t.mse, "cost": t.cost, "df": t.df, **t.metrics} for row in rows for t in row]
    return {name: np.reshape([r.get(name, np.nan) for r in records], shape) for name in records[0]}
