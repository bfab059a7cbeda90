"""A chart drawn with Matplotlib, or written for pgfplots."""

import re
from math import isfinite
from typing import Any

from derive.export.chart import COLOURS, SHADES, Chart, Curve
from derive.export.latex import escaped

OPACITY = 0.18
MARKERS = (("o", "o"), ("s", "square"), ("^", "triangle"), ("D", "diamond"))


def _regime_label(regime: str, chart: Chart) -> str:
    name = regime.replace("non_", "non-").replace("_", " ")
    return f"{name}, {chart.bands_of}" if chart.bands_of else name


def draw(chart: Chart, axes: Any = None) -> Any:
    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots(figsize=(4.8, 3.3), layout="constrained")[1]
    for curve in chart.curves:
        style = {"color": f"#{COLOURS[curve.colour % len(COLOURS)]}", "label": curve.label or None}
        heights = [y if isfinite(y) else float("nan") for y in curve.y]
        if curve.error is None:
            axes.plot(curve.x, heights, linewidth=1.5, **style)
        else:
            marker = MARKERS[curve.marker % len(MARKERS)][0]
            dots = {
                "fmt": marker,
                "markersize": 4,
                "fillstyle": "none",
                "linewidth": 0.8,
                "capsize": 2,
            }
            axes.errorbar(curve.x, heights, curve.error, **dots, **style)
    named: set[str] = set()

    def shade(regime: str) -> dict[str, Any]:
        label = None if regime in named else _regime_label(regime, chart)
        named.add(regime)
        return {"color": f"#{SHADES[regime]}", "alpha": OPACITY, "linewidth": 0, "label": label}

    for regime, lo, hi in chart.bands:
        axes.axvspan(lo, hi, **shade(regime))
    for regime, corners in chart.regions:
        axes.fill(*zip(*corners, strict=True), **shade(regime))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    if chart.y_range:
        axes.set_ylim(*chart.y_range)
        axes.margins(x=0)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")
    return axes


def _label(text: str) -> str:
    """Our own mathematics stays; the rest, which may be a user's title, is escaped."""
    parts = re.split(r"(?<!\\)(\$.*?(?<!\\)\$)", text)
    return "".join(
        part if k % 2 else escaped(part.replace(r"\$", "$")) for k, part in enumerate(parts)
    )


def _coordinates(curve: Curve, log_y: bool) -> list[str]:
    points = []
    for k, (x, y) in enumerate(zip(curve.x, curve.y, strict=True)):
        height = f"{y:.6g}" if isfinite(y) and (y > 0 or not log_y) else "nan"
        bar = f" +- (0,{curve.error[k]:.3g})" if curve.error and isfinite(curve.error[k]) else ""
        points.append(f"({x:.6g},{height}){bar}")
    return ["    " + " ".join(points[k : k + 4]) for k in range(0, len(points), 4)]


def pgfplots(chart: Chart, width: float) -> str:
    options = [
        f"width={width - 16:g}pt, height={0.68 * width:g}pt",
        f"xlabel={{{_label(chart.x_label)}}}, ylabel={{{_label(chart.y_label)}}}",
        "unbounded coords=jump, axis on top, scaled ticks=false, tick label style={font=\\small, "
        "/pgf/number format/fixed, /pgf/number format/precision=4}",
        "legend style={font=\\footnotesize, draw=none, at={(0.5,1.02)}, anchor=south}",
        "legend style={column sep=4pt},",
        f"legend cell align=left, legend columns={1 if width < 300 else 2}",
        *["xmode=log"] * chart.log_x,
        *["ymode=log"] * chart.log_y,
        *(
            [f"ymin={chart.y_range[0]:.6g}, ymax={chart.y_range[1]:.6g}, enlarge x limits=false"]
            if chart.y_range
            else []
        ),
    ]
    body, used = [], {}

    def colour(code: str) -> str:
        used[code] = rf"\definecolor{{spo{code}}}{{HTML}}{{{code}}}"
        return f"spo{code}"

    def fill(regime: str) -> str:
        return f"fill={colour(SHADES[regime])}!{100 * OPACITY:.0f}"

    for regime, lo, hi in chart.bands:
        corners = (
            f"({{axis cs:{x:.6g},1}} |- {{rel axis cs:0,{y}}})" for x, y in ((lo, 0), (hi, 1))
        )
        body.append(rf"\path[{fill(regime)}] {' rectangle '.join(corners)};")
    for regime, outline in chart.regions:
        shape = Curve("", [x for x, _ in outline], [y for _, y in outline], 0)
        body += [
            rf"\addplot[{fill(regime)}, draw=none, forget plot] coordinates {{",
            *_coordinates(shape, False),
            "};",
        ]
    for curve in chart.curves:
        style = "thick"
        if curve.error is not None:
            marker = MARKERS[curve.marker % len(MARKERS)][1]
            style = f"only marks, mark={marker}, mark size=1.6pt"
            style += ", error bars/y dir=both, error bars/y explicit"
        style += "" if curve.label else ", forget plot"
        body += [
            rf"\addplot[{colour(COLOURS[curve.colour % len(COLOURS)])}, {style}] coordinates {{"
        ]
        body += [*_coordinates(curve, chart.log_y), "};"]
        body += [rf"\addlegendentry{{{_label(curve.label)}}}"] * bool(curve.label)
    for regime in dict.fromkeys([b[0] for b in chart.bands] + [r.regime for r in chart.regions]):
        body.append(rf"\addlegendimage{{area legend, draw=none, {fill(regime)}}}")
        body.append(rf"\addlegendentry{{{_label(_regime_label(regime, chart))}}}")
    axis = "\\begin{axis}[\n    " + ",\n    ".join(options) + "]"
    lines = [r"\begin{center}", *used.values(), r"\begin{tikzpicture}", axis, *body]
    return "\n".join([*lines, r"\end{axis}", r"\end{tikzpicture}", r"\end{center}"])
