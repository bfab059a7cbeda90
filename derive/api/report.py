"""One document for a problem file: derivation, values, curve and simulation."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from derive.api.display import latex
from derive.api.files import FilePath, read_toml, replacing, write
from derive.api.problem import Problem
from derive.api.result import Result
from derive.errors import DeriveError, InputError, MissingValue, nearest
from derive.model.statement import PARTS


@dataclass(frozen=True)
class Plan:
    """A file's [report] table. Without a `grid`, the curve is around the problem's lam or delta."""

    digits: int = 20
    grid: dict[str, Any] | None = None  # one name, and its grid
    dots: Any = None  # where to simulate; [] for nowhere
    n: int = 300
    trials: int = 5
    seed: int = 0
    designs: tuple[str, ...] = ("gaussian",)
    curves: tuple[dict[str, Any], ...] = ({},)  # for each, what differs from the problem

    @classmethod
    def of(cls, path: FilePath | None) -> "Plan":
        table = read_toml(path).get("report", {}) if path else {}
        known = [field.name for field in fields(cls)]
        kinds = {"grid": dict, "designs": list, "curves": list}
        for key, value in table.items() if isinstance(table, dict) else [("report", None)]:
            if key not in known:
                advice = nearest(key, known) or f" It may hold {', '.join(known)}."
                raise InputError(f"{path}: [report] has no key {key}.{advice}")
            well_typed = isinstance(value, kinds.get(key, object))
            if not well_typed or (key == "grid" and len(table[key]) != 1):
                raise InputError(
                    f'{path}: [report] {key} is malformed. Write grid = {{lam = "0.1:2:40"}}, '
                    'designs = ["gaussian"] or curves = [{delta = 2}].'
                )
        return cls(**table)


def contents(problem: Problem, values: dict[str, Any], plan: Plan) -> list[Result]:
    """The derivation, with the parameters as symbols; and the solution, if they all have values."""
    derivation = problem.replace(values={}).derive()
    try:
        return [derivation, problem.solve(plan.digits, **values)]
    except MissingValue:
        return [derivation]


def curves(problem: Problem, values: dict[str, Any], plan: Plan) -> list[Result]:
    """The sweeps, and after them the simulations of whichever name a real program."""
    try:
        grid = plan.grid or _around(problem, values)
    except MissingValue:
        return []
    [(name, points)] = grid.items()
    sweeps: list[Any] = []
    dots: list[Result] = []
    for changes in plan.curves:
        variant = problem.replace(**{key: v for key, v in changes.items() if key in PARTS})
        given = {**values, **{key: v for key, v in changes.items() if key not in PARTS}}
        sweeps.append(sweep := variant.sweep(**{**given, name: points}))
        usual = sweep.grids[name][sweep.regime != "unbounded"].tolist()
        where = usual[len(usual) // 12 :: len(usual) // 6 + 1] if plan.dots is None else plan.dots
        if where and variant.is_program:
            for design in plan.designs:
                dots.append(
                    variant.simulate(
                        plan.n, plan.trials, plan.seed, design=design, **{**given, name: where}
                    )
                )
    return sweeps + dots


def _around(problem: Problem, values: dict[str, Any]) -> dict[str, str]:
    solution = problem.solve(**values)
    known, weighted = solution.values, not solution._setting.sides.regularizer.is_constraint
    name = "lam" if weighted and known["lam"] != "0+" else "delta"
    # Under a convention, the user's own parameter for it.
    name = next(
        (n for n in known if n in problem._convention.arguments.get(name, "").split("*")), name
    )
    factor = 3 if name.startswith("delta") else 10
    return {name: f"{known[name] / factor:.3g}:{known[name] * factor:.3g}:61:log"}


def write_report(
    problem: Problem,
    values: dict[str, Any],
    plan: Plan,
    digits: int | None,
    width: float,
    path: FilePath,
) -> Iterator[Path]:
    """Writes the LaTeX and, where pdflatex is installed, the PDF. Gives each path once written."""
    if Path(path).suffix not in (".tex", ".pdf"):
        raise InputError(f"--output: {path} must end in .tex or .pdf.")
    figure = curves(problem, values, plan)
    results = contents(problem, values, replace(plan, digits=digits or plan.digits))
    source = latex([*results, *figure], True, width, figure=bool(figure))
    write(tex := Path(path).with_suffix(".tex"), source)
    yield tex
    if to_pdf(source, tex.with_suffix(".pdf")):
        yield tex.with_suffix(".pdf")


def to_pdf(source: str, path: FilePath) -> bool:
    """Compiles a document, and says whether pdflatex was there to do it."""
    if not (program := shutil.which("pdflatex")):
        return False
    with TemporaryDirectory() as folder:
        Path(folder, "report.tex").write_text(source, "utf-8")
        command = [program, "-interaction=nonstopmode", "-no-shell-escape", "report.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if run.returncode:
            reason = next((line for line in run.stdout.splitlines() if line.startswith("!")), "")
            raise DeriveError(f"pdflatex failed: {reason.lstrip('! ')} The LaTeX file was written.")
        with replacing(path) as temporary:
            shutil.copyfile(Path(folder, "report.pdf"), temporary)
    return True
