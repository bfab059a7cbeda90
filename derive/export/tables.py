"""Columns of results as CSV, as plain text and as a booktabs table."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from derive.export.lines import unmarked
from derive.export.printers import LatexPrinter
from derive.export.text import number_text
from derive.export.widths import width

Columns = Mapping[str, Sequence[Any]]
GAP = 12  # points between two columns


def csv_text(columns: Columns) -> str:
    """Numbers keep every digit. Names are identifiers, so no cell can be taken for a formula."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return stream.getvalue()


def _cell(value: Any, digits: int, given: bool) -> str:
    """A given value is shown as it was typed; a computed one with all its significant digits."""
    if isinstance(value, str):
        return value
    return f"{float(value):.{min(digits + 3, 12)}g}" if given else number_text(value, digits)


def plain_table(columns: Columns, given: Sequence[str], digits: int) -> str:
    cells = [
        [name, *(_cell(v, digits, name in given) for v in values)]
        for name, values in columns.items()
    ]
    sizes = [max(map(len, column)) for column in cells]
    rows = zip(*cells, strict=True)
    return "\n".join("  ".join(map(str.ljust, row, sizes)).rstrip() for row in rows)


def heading(name: str, printer: LatexPrinter, parameters: Sequence[str]) -> str:
    """A column's or an axis's label, with $...$ around mathematics."""
    if name == "mse":
        return f"${printer.spell('alpha', True)}^2$"
    if name in (*parameters, "delta", "lam", "alpha", "beta", "nu", "kappa", "tau_g", "tau_h"):
        return f"${printer.spell(name, False)}$"
    return {"tpp": "TPP", "fdp": "FDP", "l1_error": r"$\ell_1$ error"}.get(
        name, name.replace("_", " ")
    )


def booktabs(
    columns: Columns,
    given: Sequence[str],
    digits: int,
    printer: LatexPrinter,
    parameters: Sequence[str],
) -> str:
    def cell(value: Any, name: str) -> str:
        text = _cell(value, digits, name in given)
        special = {"nan": "--", "inf": r"$\infty$", "0+": "$0^+$"}
        if text in special or isinstance(value, str):
            return special.get(text, text.replace("non_", "non-").replace("_", " "))
        return f"${unmarked(printer.digits(text))}$"

    cells = [
        [heading(n, printer, parameters), *(cell(v, n) for v in values)]
        for n, values in columns.items()
    ]
    head, *rows = (" & ".join(row) + r" \\" for row in zip(*cells, strict=True))
    lines = [rf"\begin{{tabular}}{{{'l' * len(cells)}}}", r"\toprule", head, r"\midrule", *rows]
    table = "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
    if sum(GAP + max(width(c.replace("$", "")) for c in column) for column in cells) > printer.line:
        table = f"\\resizebox{{{printer.line:g}pt}}{{!}}{{%\n{table}}}"
    return f"\\begin{{center}}\n{table}\n\\end{{center}}"
