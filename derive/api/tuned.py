"""What `Problem.tune` returns."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from derive.answers.family import Family
from derive.answers.solve import Point, Regime, bits_of
from derive.answers.tuning import tune
from derive.answers.tuning_line import Optimum
from derive.api.numbers import handed_over
from derive.api.result import Result
from derive.api.solution import Solution
from derive.export import text
from derive.export.blocks import Display, Prose, Row, Section, with_where
from derive.export.estimator import statement
from derive.export.symbolic import Publisher
from derive.model.statement import Model
from derive.model.symbols import ALPHA
from derive.sides.store import Store
from numeric.precision import MP, working


class Tuned(Solution):
    """The solution at the best values. `optimum` gives, for each name, the interval of them."""

    FIELDS = (*Solution.FIELDS, "optimum", "note")

    def __init__(self, family: Family, found: Optimum, measure: str, digits: int | None) -> None:
        self._names, self._found, self._measure = family.names, found, measure
        setting, lam = family.setting([found.at[name] for name in family.names])
        point = setting.solve(lam, digits)
        self._steps: list[Solution] = []  # the last two, if the optimum is only approached
        if found.earlier:
            at = [found.earlier[name] for name in family.names]
            before = Solution(*family.setting(at), family.point(at, digits), digits)
            self._steps = [before, Solution(setting, lam, point, digits)]
            point = self._limit_point(measure == "mse" and found.value == 0)
        super().__init__(setting, lam, point, digits)

    def _limit_point(self, recovers: bool) -> Point:
        earlier, later = (step._point for step in self._steps)
        limits = {
            name: _limit(getattr(earlier, name), getattr(later, name), self._steps[0].digits)
            for name in text.QUANTITIES[:-1]
        }
        if recovers:
            limits |= {"mse": MP.zero, "alpha": MP.zero}
        regime = Regime.EXACT_RECOVERY if limits["mse"] == 0 else later.regime
        return later._replace(**limits, regime=regime)

    def _in_the_limit(self, earlier: Any, later: Any) -> Any:
        return handed_over(_limit(earlier, later, self.digits), self._digits)

    @cached_property
    def cost(self) -> Any:
        return self._in_the_limit(*(s.cost for s in self._steps)) if self._steps else super().cost

    def metric(self, name: str) -> Any:
        if not self._steps or name == "mse":
            return super().metric(name)
        return self._in_the_limit(*(step.metric(name) for step in self._steps))

    def expect(self, formula: Any, symbolic: bool = False) -> Any:
        if not self._steps or symbolic:
            return super().expect(formula, symbolic)
        return self._in_the_limit(*(step.expect(formula) for step in self._steps))

    def in_convention(self, name: str, n_features: int | None = None) -> dict[str, Any]:
        if not self._steps:
            return super().in_convention(name, n_features)
        earlier, later = (step.in_convention(name, n_features) for step in self._steps)
        return {key: self._in_the_limit(earlier[key], later[key]) for key in later}

    @property
    def optimum(self) -> dict[str, tuple[Any, Any]]:
        """For each name, the interval that is optimal while the other names keep their values."""
        found, digits = self._found, self._digits
        ends = {name: found.intervals.get(name, (found.at[name],) * 2) for name in self._names}
        return {
            n: (handed_over(lo, digits), handed_over(hi, digits)) for n, (lo, hi) in ends.items()
        }

    @property
    def values(self) -> dict[str, Any]:
        """A name whose optimum is a limit has that limit; one with an interval, a point in it."""
        inside = {name: handed_over(x, self._digits) for name, x in self._found.at.items()}
        single = {name: lo for name, (lo, hi) in self.optimum.items() if lo == hi}
        return super().values | inside | single

    @property
    def note(self) -> str:
        return " ".join(map(self._sentence, self._names))

    def _sentence(self, name: str) -> str:
        lo, hi = self.optimum[name]
        low, high = (text.number_text(x, self.digits).replace("inf", "infinity") for x in (lo, hi))
        if lo != hi:
            held = " with the others held" if len(self._names) > 1 else ""
            return f"Every {name} between {low} and {high} is optimal{held}."
        if name in self._found.intervals:
            return f"The optimum is the limit as {name} tends to {low}."
        return f"The best {name} is {low}."

    def _sections(self) -> list[Section]:
        rows = [
            Row(sp.Symbol(name), relation, self._number(end))
            for name, (lo, hi) in self.optimum.items()
            for relation, end in ((("==", lo),) if lo == hi else ((">=", lo), ("<=", hi)))
        ]
        measure = "error" if self._measure == "mse" else self._measure.replace("_", " ")
        lead, optimum = Prose(f"The {measure} is least at"), Display(rows)
        return [
            s._replace(blocks=[lead, optimum, *s.blocks]) if s.key == "solution" else s
            for s in super()._sections()
        ]

    def _stated(self) -> tuple[Model, dict[str, sp.Expr]]:
        model, values = super()._stated()
        weights = {n: getattr(Model(), n) for n in ("delta", "lam") if n in self._names}
        return replace(model, **weights), {n: v for n, v in values.items() if n not in self._names}

    def __repr__(self) -> str:
        return f"{self.note}\n{super().__repr__()}"


def _limit(earlier: Any, later: Any, digits: int) -> Any:
    """From two steps towards a limit, the later at least 2^16 times nearer; NaN if unsettled."""
    with working(bits_of(digits)):
        a, b = MP.mpf(earlier), MP.mpf(later)
        if a == b or abs(a - b) <= abs(b) * MP.mpf(10) ** (3 - digits):
            return later
        if abs(b) < abs(a) / 2:
            return MP.zero
        return MP.sign(b) * MP.inf if abs(b) > 2 * abs(a) else MP.nan


def tuned(family: Family, measure: str, digits: int | None) -> Tuned:
    return Tuned(family, tune(family, measure, digits), measure, digits)


class TunedFormula(Result):
    """The best value of a parameter, and the error there, as formulas in the other parameters."""

    FIELDS = ("values", "mse")

    def __init__(
        self,
        model: Model,
        symbol: sp.Symbol,
        best: sp.Expr,
        mse: sp.Expr,
        store: Store,
        publish: Publisher,
    ) -> None:
        self._model, self._store = model, store
        self._rows = [Row(symbol, "==", best), Row(ALPHA**2, "==", mse)]
        self.values, self.mse = {symbol.name: publish(best)}, publish(mse)

    @property
    def _taken(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self._model.parameters)

    def _sections(self) -> list[Section]:
        blocks = [Prose("The error is least at"), *with_where(self._rows, self._store, "optimum")]
        return [statement(self._model, {}), Section("optimum", "Tuning", blocks)]

    def __repr__(self) -> str:
        return text.sections_text(self._sections(), self._taken)
