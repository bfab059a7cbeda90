"""Sweeps, simulations and phase diagrams as one chart."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from derive.api.simulation import Simulation
from derive.api.sweep import Gridded, PhaseDiagram, Sweep
from derive.errors import InputError
from derive.export import chart as charts
from derive.export.chart import Chart, Curve
from derive.export.printers import LatexPrinter
from derive.export.tables import heading
from derive.model.statement import PARTS

MAX_CURVES = 8  # a sweep with more along its second axis is drawn as a phase diagram


class Series(NamedTuple):
    """One line of a result along x, and the facts that tell it from the others."""

    result: Sweep | Simulation
    x: np.ndarray
    where: tuple[Any, ...]  # its place in the result's arrays
    facts: dict[str, str]


def chart_of(
    results: Sequence[Any], metric: str, labels: Sequence[str] | None, symbols: Mapping[str, str]
) -> Chart:
    if not results or not all(isinstance(r, Gridded) and 1 <= len(r.shape) <= 2 for r in results):
        raise InputError(
            "plot: expected results over one or two grids. Give one, such as lam=[0.5, 1, 2]."
        )
    if labels is not None and len(labels) != len(results):
        raise InputError(f"labels: expected one for each of the {len(results)} results.")
    first, printer = results[0], LatexPrinter({}, 345, symbols)

    def spell(name: str) -> str:
        return heading(name, printer, [name for result in results for name in result._taken])

    if isinstance(first, PhaseDiagram) or (
        isinstance(first, Sweep) and min(first.shape) > MAX_CURVES and len(first.shape) == 2
    ):
        if len(results) > 1:
            raise InputError(
                "plot: a phase diagram is drawn alone. Pass its axes as ax= to add more."
            )
        return _phase_chart(first, spell)
    across = max(first.grids, key=lambda name: len(first.grids[name]))
    lines = [line for result in results for line in _series(result, across)]
    varying = [
        key
        for key in dict.fromkeys(k for s in lines for k in s.facts)
        if len({s.facts.get(key) for s in lines}) > 1
    ]
    keys = [", ".join(_fact(k, s.facts[k], spell) for k in varying if k in s.facts) for s in lines]
    chart, colours = Chart(spell(across), spell(metric)), list(dict.fromkeys(keys))
    designs = list(dict.fromkeys(r.design for r in results if isinstance(r, Simulation)))
    drawn = {key for key, line in zip(keys, lines, strict=True) if isinstance(line.result, Sweep)}
    for key, (result, x, index, _) in zip(keys, lines, strict=True):
        y = result.metric(metric)[index].astype(float).tolist()
        label, error, marker = key or "theory" * bool(designs), None, 0
        if isinstance(result, Simulation):
            marker, error = (
                designs.index(result.design),
                result.metric_stderr(metric)[index].tolist(),
            )
            unnamed = not any(curve.marker == marker and curve.error for curve in chart.curves)
            name = f"simulation, {result.design.title()}" if len(designs) > 1 else "simulation"
            label = (name if unnamed else "") if key in drawn else key
        if labels is not None:
            label = labels[[r is result for r in results].index(True)].replace("$", r"\$")
        chart.curves.append(Curve(label, x.tolist(), y, colours.index(key), error, marker))
    shaded = [
        (bands, curve.label if len(drawn) > 1 else "")
        for (result, x, index, _), curve in zip(lines, chart.curves, strict=True)
        if isinstance(result, Sweep)
        and (bands := charts.bands(x.tolist(), result.regime[index].tolist()))
    ]
    if len(shaded) == 1:  # several would overlap
        [(chart.bands, chart.bands_of)] = shaded
    chart.curves.sort(key=lambda curve: curve.error is not None)
    chart.fit_scales()
    return chart


def _floats(values: np.ndarray) -> np.ndarray:
    return np.array([0.0 if isinstance(value, str) else float(value) for value in values])


def _series(result: Sweep | Simulation, across: str) -> Iterator[Series]:
    if across not in result.grids:
        raise InputError(f"plot: every result needs a grid of {across}.")
    model, x = result.model, _floats(result.grids[across])
    facts = {name: part.label for name in PARTS if (part := getattr(model, name))}
    facts |= {n: f"{float(v):g}" for n in ("delta", "lam") if (v := getattr(model, n)).is_number}
    facts |= {name: str(value) for name, value in result.fixed.items()}
    facts.pop(across, None)
    order = np.argsort(x)
    if len(result.shape) == 1:
        yield Series(result, x[order], (order,), facts)
        return
    [other] = set(result.grids) - {across}
    for k, value in enumerate(_floats(result.grids[other])):
        index = (order, k) if next(iter(result.grids)) == across else (k, order)
        yield Series(result, x[order], index, {**facts, other: f"{value:g}"})


def _fact(name: str, value: str, spell: Any) -> str:
    value = value.replace("$", r"\$")
    return value if name in PARTS else f"{spell(name)} = {value}"


def _phase_chart(result: Any, spell: Any) -> Chart:
    across, *rest = result.grids
    x = _floats(result.grids[across]).tolist()
    if rest:
        y = _floats(result.grids[rest[0]]).tolist()
        columns = [charts.runs(y, row.tolist()) for row in result.regime]
        limits = min(y), max(y)
    else:
        columns = [
            ([*map(float, cuts)], [*map(str, states)])
            for cuts, states in zip(result.thresholds, result.regimes, strict=True)
        ]
        y = [cut for cuts, _ in columns for cut in cuts if isfinite(cut)] or [1.0]
        limits = min(0, *y), 1.15 * max(y)
    chart = Chart(spell(across), spell(rest[0] if rest else result.name), y_range=limits)
    chart.log_x, chart.log_y = charts.is_geometric(x), bool(rest) and charts.is_geometric(y)
    charts.phases(chart, x, columns)
    return chart
