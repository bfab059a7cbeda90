"""Refusals. Each message names the input, the reason and the next step."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class DeriveError(Exception):
    """The base of every refusal."""


class InputError(DeriveError, ValueError):
    """An argument is malformed, out of range or missing."""


class MissingValue(InputError):
    """A parameter, a law or a function that the answer depends on was not given."""


class LimitError(InputError):
    """An input is larger than a stated limit."""


class ConvexityError(InputError):
    """A function is not convex, or its convexity cannot be decided."""


class TheoryError(DeriveError):
    """The theorem gives no prediction for this problem."""


class ConvergenceError(DeriveError, ArithmeticError):
    """The digits asked for could not be reached or proved."""


@contextmanager
def about(argument: str) -> Iterator[None]:
    """Puts the argument's name in front of a refusal raised inside."""
    try:
        yield
    except DeriveError as error:
        if str(error).startswith(f"{argument}: "):
            raise
        raise type(error)(f"{argument}: {error}") from None


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that suggests the choice nearest to a misspelt name, or nothing."""
    matches = get_close_matches(name.lower(), list(choices), 1, cutoff)
    return f" Did you mean {matches[0]}?" if matches else ""
