"""The `spo` command. It imports the rest of the package only once it has work to do."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from derive.errors import DeriveError, InputError

if TYPE_CHECKING:
    from derive.api.problem import Problem

Names = tuple[str, ...]
Command = Callable[..., None]
STATEMENT = {
    "loss": "A name from `spo list`, or a formula in v.",
    "regularizer": "The same, or none.",
    "noise": "A law, such as 'normal(0, 1)'.",
    "signal": "A law, such as '0.9*point(0) + 0.1*normal(0, 1)'.",
    "row-scale": "The law of the rows' scales, for an elliptical design.",
    "delta": "The ratio m/n.",
    "convention": "Read the problem as amp, replica, el_karoui, sklearn or sklearn_ridge.",
    "lam": "The weight of the regularizer, or 0+ for the limit.",
}


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


problem_options = options(
    click.argument("file", required=False, metavar="[PROBLEM.toml]"),
    *(click.option(f"--{name}", metavar="TEXT", help=text) for name, text in STATEMENT.items()),
    click.option(
        "--set", "settings", multiple=True, metavar="NAME=VALUE", help="A parameter's value."
    ),
)
output_options = options(
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    click.option("--latex", "as_latex", is_flag=True, help="Print LaTeX."),
    click.option("--standalone", is_flag=True, help="Print a whole LaTeX document."),
    click.option("--width", type=float, default=345, help="The width of a LaTeX line, in points."),
    click.option("--part", multiple=True, help="Only this part of the LaTeX, such as system."),
    click.option("--labels", metavar="PREFIX", help="Number and label the equations."),
    click.option(
        "--symbol", multiple=True, metavar="NAME=LATEX", help="Your own LaTeX for a symbol."
    ),
    click.option("-o", "--output", metavar="FILE", help="Write to a file, not standard output."),
)
table_options = options(
    click.option("--metric", "metrics", multiple=True, help="Another column, such as fdp."),
    click.option("--csv", "as_csv", is_flag=True, help="Print CSV."),
    click.option("--figure", is_flag=True, help="Print a pgfplots figure."),
    click.option("--plot", "picture", metavar="FILE", help="Also draw it, as PDF, PNG or SVG."),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
digits_option = click.option("--digits", type=int, help="Digits to compute; 12 by default.")
GRIDS = "A grid is FROM:TO:COUNT, FROM:TO:COUNT:log or [a, b, c], as --lam, --delta or --set."


def read_problem(given: dict[str, Any], grids: bool = False) -> tuple["Problem", dict[str, Any]]:
    """The problem and its parameters' values, taken out of a command's arguments."""
    from derive.api.problem import Problem
    from derive.model.symbols import KEYWORDS

    file, values = given.pop("file"), assignments("--set", given.pop("settings"))
    names = (name.replace("-", "_") for name in STATEMENT)
    arguments = {name: value for name in names if (value := given.pop(name)) is not None}
    if taken := values.keys() & set(KEYWORDS):
        raise InputError(f"--set: {min(taken)} is not a parameter. See the options in --help.")
    weights = [
        name for name in ("delta", "lam") if grids and {":", "["} & set(arguments.get(name, ""))
    ]
    values = {name: arguments.pop(name) for name in weights} | values
    return Problem(**arguments) if file is None else Problem.from_file(file, **arguments), values


def assignments(option: str, texts: Names) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise InputError(f"{option}: expected NAME=VALUE, not {text!r}.")
    given = {name.strip(): value for name, _, value in (text.partition("=") for text in texts)}
    if len(given) < len(texts):
        raise InputError(f"{option}: a name is given twice. Keep one value for each.")
    return given


def show(result: Any, output: str | None = None, symbol: Names = (), **choices: Any) -> None:
    from derive.api.files import write
    from derive.api.rendering import rendered

    text = rendered(result, symbols=assignments("--symbol", symbol), **choices)
    write(output, text) if output else click.echo(text, nl=False)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="spo-derive")
def spo() -> None:
    """The exact high-dimensional error of regularized M-estimators.

    \b
    y = A x0 + z, where A is m x n with iid N(0, 1/n) entries and delta = m/n.
    xhat = argmin sum loss(y - A x) + lam * sum regularizer(x).
    mse = lim |xhat - x0|^2 / n.
    """


@spo.command()
@problem_options
@output_options
def derive(**given: Any) -> None:
    """The scalar problem, its equations and any closed form."""
    problem, values = read_problem(given)
    show(problem.derive(**values), **given)


@spo.command()
@problem_options
@digits_option
@click.option("--certify", is_flag=True, help="Prove an enclosure of the error.")
@click.option("--metric", "metrics", multiple=True, help="Also a named metric, such as fdp.")
@click.option("--expect", multiple=True, metavar="FORMULA", help="Also the mean of a formula.")
@click.option("--as", "convention_out", metavar="CONVENTION", help="Also in another's names.")
@click.option("--n-features", type=int, help="The number of unknowns, for --as sklearn.")
@output_options
def solve(
    digits: int | None,
    certify: bool,
    metrics: Names,
    expect: Names,
    convention_out: str | None,
    n_features: int | None,
    **given: Any,
) -> None:
    """The error, to any number of digits."""
    problem, values = read_problem(given)
    solution = problem.solve(digits, certify, **values)
    extras = {name: solution.metric(name) for name in metrics}
    extras |= {f"E[{formula}]": solution.expect(formula) for formula in expect}
    if convention_out:
        translated = solution.in_convention(convention_out, n_features)
        extras |= {f"{convention_out}.{name}": value for name, value in translated.items()}
    show(solution, extras=extras, **given)


@spo.command(epilog=GRIDS)
@problem_options
@digits_option
@click.option("--tune", multiple=True, metavar="NAME", help="Tune this parameter at each point.")
@table_options
@output_options
def sweep(digits: int | None, tune: Names, **given: Any) -> None:
    """Solutions over a grid of one or more parameters."""
    problem, values = read_problem(given, grids=True)
    show(problem.sweep(digits, tune=tune, **values), **given)


@spo.command()
@problem_options
@digits_option
@click.option(
    "--over", "names", multiple=True, metavar="NAME", help="What to tune; lam by default."
)
@click.option("--metric", default="mse", help="What to minimize; mse by default.")
@output_options
def tune(digits: int | None, names: Names, metric: str, **given: Any) -> None:
    """The parameter values with the least error."""
    problem, values = read_problem(given)
    show(problem.tune(*names, digits=digits, metric=metric, **values), **given)


@spo.command(epilog=f"With a grid of a second parameter, this is a phase diagram. {GRIDS}")
@problem_options
@digits_option
@click.option(
    "--over", "name", default="delta", metavar="NAME", help="The parameter; delta by default."
)
@click.option("--against", metavar="OTHER.toml", help="Find where this problem's error is crossed.")
@table_options
@output_options
def thresholds(digits: int | None, name: str, against: str | None, **given: Any) -> None:
    """Where the regime changes, or where two errors cross."""
    from derive.api.answer import Answer
    from derive.api.grids import is_grid

    problem, values = read_problem(given, grids=True)
    if against:
        found = problem.crossings(problem.from_file(against), name, digits, **values)
        show(Answer("crossings", name, found, digits), **given)
    elif any(map(is_grid, values.values())):
        show(problem.phase_diagram(name, digits, **values), **given)
    else:
        show(
            Answer("thresholds", name, problem.thresholds(name, digits, **values), digits), **given
        )


@spo.command()
@problem_options
@digits_option
@click.option("--weak", is_flag=True, help="The weaker closed form (39).")
@output_options
def bound(digits: int | None, weak: bool, **given: Any) -> None:
    """An error that no convex loss is below."""
    from derive.api.answer import Answer

    problem, values = read_problem(given)
    show(
        Answer("lower_bound", "mse", problem.lower_bound(digits, weak=weak, **values), digits),
        **given,
    )


@spo.command()
@problem_options
@digits_option
@click.option(
    "--over", "name", default="delta", metavar="NAME", help="The parameter; delta by default."
)
@click.option("--at", default="inf", help="Where to expand; inf by default.")
@click.option("--terms", type=int, default=2, help="How many terms.")
@output_options
def expand(digits: int | None, name: str, at: str, terms: int, **given: Any) -> None:
    """A series of the error in one parameter."""
    from derive.api.answer import Answer

    problem, values = read_problem(given)
    show(
        Answer("series", "mse", problem.expand(name, at, terms, digits, **values), digits), **given
    )


@spo.command(epilog=GRIDS)
@problem_options
@click.option("-n", "--n", "size", type=int, default=400, help="The number of unknowns.")
@click.option("--trials", type=int, default=10)
@click.option("--seed", type=int, default=0)
@click.option("--design", default="gaussian", help="gaussian or bernoulli.")
@table_options
@output_options
def simulate(size: int, trials: int, seed: int, design: str, **given: Any) -> None:
    """The error on real instances."""
    problem, values = read_problem(given, grids=True)
    show(problem.simulate(size, trials, seed, design=design, **values), **given)


@spo.command(epilog="The exit status is 1 if the equation fails.")
@problem_options
@click.option("--equation", required=True, help="Such as 'kappa*nu = 1'.")
@json_option
def check(equation: str, **given: Any) -> None:
    """Test an equation from your own draft."""
    problem, values = read_problem(given)
    verdict = problem.check(equation, **values)
    show(verdict, **given)
    sys.exit(0 if verdict else 1)


@spo.command()
@problem_options
@digits_option
@click.option("--width", type=float, default=345, help="The width of a line, in points.")
@click.option("-o", "--output", default="report.tex", metavar="FILE", help="report.tex by default.")
def report(digits: int | None, width: float, output: str, **given: Any) -> None:
    """One document: derivation, values, curve and simulation."""
    from derive.api import report as reports

    plan = reports.Plan.of(given["file"])
    problem, values = read_problem(given)
    for path in reports.write_report(problem, values, plan, digits, width, output):
        click.echo(path)


@spo.command("list")
@json_option
def list_(as_json: bool) -> None:
    """The named functions and laws."""
    import json

    from derive.model.arguments import CATALOGUE
    from derive.model.laws import LAWS

    groups: dict[str, dict[str, str]] = {"functions": {}, "laws": {}}
    for name, entry in CATALOGUE.items():
        groups["laws" if name in LAWS else "functions"][entry.usage] = str(entry.build.__doc__)
    if as_json:
        click.echo(json.dumps(groups, indent=2))
        return
    formatter = click.HelpFormatter(max_width=100)
    for title, entries in groups.items():
        with formatter.section(title.title()):
            formatter.write_dl(list(entries.items()))
    click.echo(formatter.getvalue(), nl=False)


def main(arguments: list[str] | None = None) -> None:
    """Runs `spo`. A refusal is one message and exit status 2."""
    try:
        spo.main(arguments, "spo")
    except DeriveError as error:
        click.echo(f"spo: {error}", err=True)
        sys.exit(2)
