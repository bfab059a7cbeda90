"""The `spo` command. It imports the rest of the package only once it has work to do."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from derive.errors import DeriveError, InputError

if TYPE_CHECKING:
    from derive.api.problem import Problem

Command = Callable[..., None]
STATEMENT = {
    "loss": "A name from `spo list`, or a formula in v.",
    "regularizer": "The same, or none.",
    "noise": "A law, such as 'normal(0, 1)'.",
    "signal": "A law, such as '0.9*point(0) + 0.1*normal(0, 1)'.",
    "row-scale": "The law of the rows' scales, for an elliptical design.",
    "delta": "The ratio m/n.",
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
    click.option(
        "--width", type=float, default=345, help="The width of a line of LaTeX, in points."
    ),
    click.option("--part", multiple=True, help="Only this part of the LaTeX, such as system."),
    click.option("--labels", metavar="PREFIX", help="Number and label the equations."),
)
digits_option = click.option("--digits", type=int, help="Digits to compute; 12 by default.")


def read_problem(given: dict[str, Any]) -> tuple["Problem", dict[str, str]]:
    """The problem and its parameters' values, taken out of a command's arguments."""
    from derive.api.problem import Problem

    file, settings = given.pop("file"), given.pop("settings")
    names = (name.replace("-", "_") for name in STATEMENT)
    arguments = {name: value for name in names if (value := given.pop(name)) is not None}
    problem = Problem(**arguments) if file is None else Problem.from_file(file, **arguments)
    return problem, dict(assignment("--set", text) for text in settings)


def assignment(option: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or name.strip() in ("digits", "certify"):
        raise InputError(f"{option}: expected a parameter as NAME=VALUE, not {text!r}.")
    return name.strip(), value


def show(
    result: Any, as_json: bool, as_latex: bool, standalone: bool, part: Any, **style: Any
) -> None:
    from derive.api.results import latex
    from derive.export.text import json_text

    as_latex = as_latex or standalone or bool(part) or style["labels"] is not None
    if as_json and as_latex:
        raise InputError("--json and --latex both write to standard output. Choose one.")
    if as_latex:
        click.echo(latex(result, standalone, part=part or None, **style), nl=False)
    else:
        click.echo(json_text(result, result.FIELDS) if as_json else repr(result))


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
@output_options
def solve(digits: int | None, certify: bool, **given: Any) -> None:
    """The error, to any number of digits."""
    problem, values = read_problem(given)
    show(problem.solve(digits, certify, **values), **given)


@spo.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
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
