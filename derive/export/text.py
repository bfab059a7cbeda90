"""Results as plain text for a terminal, and as JSON."""

import json
import textwrap
from collections.abc import Iterable
from typing import Any

from derive.export.blocks import Display, Section
from derive.export.content import hypotheses_section
from derive.export.lines import broken, mark
from derive.export.names import names_for
from derive.export.printers import TextPrinter
from derive.model.statement import Model
from numeric.reals import decimal

COLUMNS = 96
QUANTITIES = ("mse", "alpha", "beta", "nu", "kappa", "tau_g", "tau_h", "cost")
NORMALIZATION = "y = A x0 + z, A iid N(0, 1/n), delta = m/n, mse = lim |xhat - x0|^2/n"


def sections_text(sections: Iterable[Section], taken: frozenset[str]) -> str:
    lines: list[str] = []
    for section in sections:
        printer = TextPrinter(names_for(section.expressions, taken))
        lines += ["", section.title, "-" * len(section.title)] if section.title else []
        for block in section.blocks:
            lines += _display(block, printer) if isinstance(block, Display) else _prose(block[0])
    return "\n".join(lines).strip()


def _prose(prose: str) -> list[str]:
    return textwrap.wrap(prose.replace("$", ""), COLUMNS)


def _display(display: Display, printer: TextPrinter) -> list[str]:
    lines = []
    for left, relation, right in display.rows:
        text = printer.doprint(left)
        if relation:
            text += f" {mark(1)}{printer.relation(relation)} {printer.doprint(right)}"
        first, *rest = broken(text, COLUMNS - 4, COLUMNS - 8, len)
        lines += [f"    {first}", *(f"        {line}" for line in rest)]
    return lines


def normalization(model: Model) -> str:
    rows = f", row i scaled by {model.row_scale.label}" if model.row_scale else ""
    return f"{NORMALIZATION}{rows}. {model.remark}".strip()


def number_text(value: Any, digits: int) -> str:
    return "0" if value == 0 else decimal(value, digits)


def solution_text(solution: Any) -> str:
    rows = {"regime": str(solution.regime)}
    for name in (*QUANTITIES, "mse_range", "enclosure"):
        value = getattr(solution, name)
        if isinstance(value, tuple):
            rows[name] = f"[{', '.join(_strings(name, value, solution.digits))}]"
        elif value is not None and value == value:
            rows[name] = number_text(value, solution.digits)
    rows["method"] = f"{solution.method}, {solution.digits} digits"
    rows["model"] = normalization(solution._model)
    lines = [f"{name:10} {text}" for name, text in rows.items()]
    notes = sections_text([hypotheses_section(solution.hypotheses)._replace(title="")], frozenset())
    return "\n".join([*lines, *filter(None, [notes])])


def _strings(name: str, values: tuple[Any, ...], digits: int) -> list[str]:
    # An enclosure's ends are decimals already, rounded outwards.
    return [str(v) if name == "enclosure" else number_text(v, digits) for v in values]


def jsonable(value: Any) -> Any:
    """Real numbers become decimal strings, which lose nothing; formulas become their text."""
    if value is None or isinstance(value, bool | int):
        return value
    if hasattr(value, "_asdict"):
        return jsonable(value._asdict())
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [jsonable(item) for item in value]
    return jsonable(value.tolist()) if hasattr(value, "tolist") else str(value)


def json_text(result: Any, names: Iterable[str]) -> str:
    return json.dumps({name: jsonable(getattr(result, name)) for name in names}, indent=2)
