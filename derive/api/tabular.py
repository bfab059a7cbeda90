"""Results with one row for each point of a grid."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from derive.answers.setting import WEIGHTS, with_values
from derive.api.result import Result
from derive.export import tables, text
from derive.export.blocks import Raw, Section
from derive.export.estimator import statement
from derive.export.latex import Style
from derive.export.printers import LatexPrinter
from derive.model.statement import Model

SHOWN_ROWS = 40


class Tabular(Result):
    """Subclasses give columns, and curves to draw."""

    model: Model
    fixed: dict[str, Any]  # the values that do not vary
    grids: dict[str, Any]
    _shown_digits: int

    @abstractmethod
    def columns(self, metrics: tuple[str, ...] = (), brief: bool = False) -> dict[str, list[Any]]:
        """The grid and the results, flat. `brief` keeps what a paper's table would have."""

    @property
    def _taken(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.model.parameters)

    def to_csv(self, *metrics: str) -> str:
        return tables.csv_text(self.columns(metrics))

    def to_json(self) -> str:
        return text.json_text(self, self.FIELDS)

    def _table(self, style: Style, metrics: tuple[str, ...], digits: int | None) -> Section:
        printer = LatexPrinter({}, style.width, style.symbols)
        digits = min(digits or self._shown_digits, getattr(self, "digits", 6))
        table = tables.booktabs(
            self.columns(metrics, True), [*self.grids], digits, printer, [*self._taken]
        )
        return Section("table", "", [Raw(table)])

    def _statement(self) -> Section:
        model, read = with_values(self.model, self.fixed)
        weights = {name: getattr(Model(), name) for name in WEIGHTS if name in self.grids}
        return statement(
            replace(model, **weights), {n: v for n, v in read.items() if n not in WEIGHTS}
        )

    def _sections(self) -> list[Section]:
        return []

    def text(self, *metrics: str) -> str:
        """The whole table, for a terminal."""
        table = tables.plain_table(
            self.columns(metrics, True), [*self.grids], getattr(self, "digits", 4)
        )
        return f"{table}\nmodel: {text.normalization(self.model)}"

    def __repr__(self) -> str:
        lines = self.text().splitlines()
        half = SHOWN_ROWS // 2
        return "\n".join(
            lines if len(lines) <= SHOWN_ROWS else [*lines[:half], "...", *lines[-half:]]
        )

    def _repr_latex_(self) -> None:  # type: ignore[override]
        return None  # notebooks do not render tabular
