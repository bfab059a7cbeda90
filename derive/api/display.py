"""`latex` and `plot`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from derive.api.result import Result
from derive.errors import InputError, nearest
from derive.export.blocks import Prose, Raw, Section
from derive.export.latex import Style, document, fragment

NARROWEST, WIDEST = 200, 2000  # points


def latex(
    result: Result | Sequence[Result],
    standalone: bool = False,
    width: float = 345,
    *,
    part: str | Iterable[str] | None = None,
    labels: str | None = None,
    symbols: Mapping[str, str] | None = None,
    figure: bool = False,
    metrics: Sequence[str] = (),
    digits: int | None = None,
) -> str:
    """LaTeX of a result, or of a list of them, that fits `width` points.

    `part` picks sections by name. `labels` is a prefix, and numbers the main equations. `symbols`
    gives your own LaTeX for symbols, by name. Sweeps and simulations become tables of `digits`
    significant digits, with more columns for `metrics`; or together, one pgfplots `figure`.
    """
    results: list[Any] = list(result) if isinstance(result, list | tuple) else [result]
    if not results or not all(isinstance(item, Result) for item in results):
        raise InputError(
            f"latex: expected a derivation, a solution or a sweep, not {type(result).__name__}. "
            "Pass problem.derive() or problem.solve(); for a SymPy formula, use sympy.latex."
        )
    if isinstance(width, bool | str) or not NARROWEST <= width <= WIDEST:
        raise InputError(f"width: expected {NARROWEST} to {WIDEST} points, not {width!r}.")
    if labels is not None and not re.fullmatch(r"[A-Za-z0-9:._-]*", labels):
        raise InputError("labels: a prefix may hold only letters, digits and the signs : . _ -")
    style = Style(width, labels, symbols or {}, frozenset().union(*(r._taken for r in results)))
    # A later result does not repeat what an earlier one has said.
    found: dict[str, Section] = {}
    for item in results:
        found |= {section.key: section for section in item._sections() if section.key not in found}
    sections = list(found.values())
    wanted = (metrics,) if isinstance(metrics, str) else tuple(metrics)
    gridded: list[Any] = [item for item in results if hasattr(item, "columns")]
    if figure:
        sections.append(_figure(gridded, (*wanted, "mse")[0], style))
    else:
        sections += [item._table(style, wanted, digits) for item in gridded]
    if standalone and gridded and "estimator" not in found:
        sections.insert(0, gridded[0]._statement())
    if part is not None:
        sections = [_part(sections, key) for key in ([part] if isinstance(part, str) else part)]
    return document(sections, style, results[0].title) if standalone else fragment(sections, style)


def _part(sections: list[Section], key: str) -> Section:
    known = {section.key: section for section in sections}
    if key not in known:
        advice = nearest(key, known) or f" It has {', '.join(known)}."
        raise InputError(f"part: this result has no part {key!r}.{advice}")
    return known[key]


def _figure(results: list[Any], metric: str, style: Style) -> Section:
    from derive.api.plotting import chart_of
    from derive.export.figures import pgfplots

    picture = pgfplots(chart_of(results, metric, None, style.symbols), style.width)
    runs = {(r.n, r.trials) for r in results if hasattr(r, "trials")}
    notes = [
        Prose(f"Dots are means over {t} instances with $n = {n}$, and bars one standard error.")
        for n, t in sorted(runs)
    ]
    return Section("figure", "", [Raw(picture), *notes])


def plot(
    *results: Any, metric: str = "mse", labels: Sequence[str] | None = None, ax: Any = None
) -> Any:
    """Sweeps as curves, simulations as dots and regimes as shading, on a Matplotlib Axes.

    Save it with `plot(...).figure.savefig("error.pdf")`.
    """
    from derive.api.plotting import chart_of
    from derive.export.figures import draw

    return draw(chart_of(results, metric, labels, {}), ax)
