"""Rebuilds derivations/ from its problem files. From the checkout's root:

python -m scripts.gallery [--no-figures] [FOLDER ...]
"""

import sys
from dataclasses import replace
from pathlib import Path

from derive import Problem, latex
from derive.api.files import write
from derive.api.rendering import rendered, save_plot
from derive.api.report import Plan, contents, curves

GALLERY = Path(__file__).parent.parent / "derivations"
FOLDERS = sorted(path.parent for path in GALLERY.glob("*/problem.toml"))
DIGITS = 50


def exact_files(folder: Path, width: float = 345) -> dict[str, str]:
    """The files that involve no simulation, and so are the same on every machine."""
    path = folder / "problem.toml"
    results = contents(Problem.from_file(path), {}, replace(Plan.of(path), digits=DIGITS))
    files = {"derivation.tex": latex(results, standalone=True, width=width)}
    if len(results) > 1:
        files["values.json"] = rendered(results[1], as_json=True)
    return files


def draw(folder: Path) -> None:
    plan = Plan.of(path := folder / "problem.toml")
    if plan.grid:
        figure = curves(Problem.from_file(path), {}, plan)
        write(folder / "figure.tex", latex(figure, figure=True))
        save_plot(figure, folder / "figure.png")


def main(*arguments: str) -> None:
    names = [name for name in arguments if name != "--no-figures"]
    for folder in [GALLERY / Path(name).name for name in names] or FOLDERS:
        for name, text in exact_files(folder).items():
            write(folder / name, text)
        if "--no-figures" not in arguments:
            draw(folder)
        print(folder.name, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
