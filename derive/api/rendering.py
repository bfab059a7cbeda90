"""A result in the form that the command line asks for."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from derive.api.display import latex, plot
from derive.api.files import replacing
from derive.errors import InputError
from derive.export.text import jsonable, number_text


def rendered(
    result: Any,
    as_json: bool = False,
    as_latex: bool = False,
    as_csv: bool = False,
    picture: str | None = None,
    metrics: Sequence[str] = (),
    extras: Mapping[str, Any] | None = None,
    **style: Any,
) -> str:
    """`extras` are further numbers that were asked of a solution; `style` is for `latex`."""
    extras, tabular = extras or {}, hasattr(result, "columns")
    as_latex = as_latex or any(style.get(key) for key in ("standalone", "part", "labels", "figure"))
    if as_json + as_latex + as_csv > 1:
        raise InputError("--json, --latex and --csv each replace the others. Choose one.")
    if not tabular and (as_csv or picture or metrics or style.get("figure")):
        raise InputError("--csv, --plot, --figure and --metric need a grid. Give one.")
    if extras and as_latex:
        raise InputError("--metric, --expect and --as have no LaTeX here. Use --json.")
    if picture:
        save_plot([result], picture, (*metrics, "mse")[0])
    if as_latex:
        return latex(result, metrics=metrics, **{**style, "part": style["part"] or None})
    if as_csv:
        return result.to_csv(*metrics)
    if as_json:
        fields = {name: getattr(result, name) for name in result.FIELDS}
        return (
            json.dumps(
                jsonable({**fields, **extras, **{m: result.metric(m) for m in metrics}}), indent=2
            )
            + "\n"
        )
    lines = [f"{name:10} {number_text(value, result.digits)}" for name, value in extras.items()]
    return "\n".join([result.text(*metrics) if tabular else repr(result), *lines, ""])


def save_plot(results: Sequence[Any], path: str | Path, metric: str = "mse") -> None:
    from matplotlib.figure import Figure

    if Path(path).suffix.lower() not in (".pdf", ".png", ".svg"):
        raise InputError(f"--plot: {path} must end in .pdf, .png or .svg.")
    figure = Figure((4.8, 3.3), dpi=150, layout="constrained")
    plot(*results, metric=metric, ax=figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary)
