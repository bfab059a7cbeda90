"""What `Problem.tune` returns."""

from dataclasses import replace
from fractions import Fraction
from math import inf
from typing import Any

import sympy as sp

from derive.answers.family import Family
from derive.answers.solve import Point, Regime
from derive.answers.tuning import Optimum, tune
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
        setting, lam = family.setting(found.at)
        self._names, self._found, self._measure = family.names, found, measure
        super().__init__(
            setting, lam, self._limit(family, setting.solve(lam, digits), digits), digits
        )

    def _limit(self, family: Family, point: Point, digits: int | None) -> Point:
        """At an end that is only approached, a variable that is still moving tends to 0 or infinity."""
        further = [
            x
            if lo != hi or x == lo or not isinstance(x, Fraction)
            else x * 2**16
            if abs(lo) == inf
            else lo + (x - lo) / 2**16
            for x, (lo, hi) in zip(self._found.at, self._found.intervals, strict=True)
        ]
        if further == list(self._found.at):
            return point
        later, changed = family.point(further, digits), {}
        with working(64):
            for name in text.QUANTITIES[:-1]:
                a, b = getattr(point, name), getattr(later, name)
                changed[name] = MP.zero if b < a / 2 else MP.inf if b > 2 * a else a
        return point._replace(
            **changed, regime=Regime.EXACT_RECOVERY if changed["mse"] == 0 else point.regime
        )

    @property
    def optimum(self) -> dict[str, tuple[Any, Any]]:
        pairs = zip(self._names, self._found.intervals, strict=True)
        return {
            name: (handed_over(lo, self._digits), handed_over(hi, self._digits))
            for name, (lo, hi) in pairs
        }

    @property
    def values(self) -> dict[str, Any]:
        """A name whose optimum is a limit has that limit; one with an interval, a point inside it."""
        return super().values | {name: lo for name, (lo, hi) in self.optimum.items() if lo == hi}

    @property
    def note(self) -> str:
        sentences = []
        for name, x, (lo, hi) in zip(
            self._names, self._found.at, self._found.intervals, strict=True
        ):
            low, high = (text.number_text(end, self.digits) for end in self.optimum[name])
            if lo != hi:
                sentences.append(f"Every ${name}$ between {low} and {high} is optimal.")
            elif x != lo:
                sentences.append(f"The optimum is the limit as ${name}$ tends to {low}.")
            else:
                sentences.append(f"The best ${name}$ is {low}.")
        return " ".join(sentences).replace("$", "").replace(" inf", " infinity")

    def _sections(self) -> list[Section]:
        rows = [
            Row(sp.Symbol(name), relation, self._number(end))
            for name, (lo, hi) in self.optimum.items()
            for relation, end in ((("==", lo),) if lo == hi else ((">=", lo), ("<=", hi)))
        ]
        measure = "error" if self._measure == "mse" else self._measure.replace("_", " ")
        optimum = Section(
            "optimum", "Tuning", [Prose(f"The {measure} is least at"), Display(rows, "")]
        )
        first, *rest = super()._sections()
        return [first, optimum, *rest]

    def _stated(self) -> tuple[Model, dict[str, sp.Expr]]:
        model, values = super()._stated()
        weights = {n: getattr(Model(), n) for n in ("delta", "lam") if n in self._names}
        return replace(model, **weights), {n: v for n, v in values.items() if n not in self._names}

    def __repr__(self) -> str:
        return f"{self.note}\n{super().__repr__()}"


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
        self._model, self._rows, self._store = (
            model,
            [Row(symbol, "==", best), Row(ALPHA**2, "==", mse)],
            store,
        )
        self.values, self.mse = {symbol.name: publish(best)}, publish(mse)

    @property
    def _taken(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self._model.parameters)

    def _sections(self) -> list[Section]:
        blocks = [Prose("The error is least at"), *with_where(self._rows, self._store, "optimum")]
        return [statement(self._model, {}), Section("optimum", "Tuning", blocks)]

    def __repr__(self) -> str:
        return text.sections_text(self._sections(), self._taken)
