"""Limits on input, each well above real use. docs/input.md lists them."""

from derive.errors import LimitError

TEXT_LENGTH = 100_000
FILE_SIZE = 1_000_000
NESTING = 40
OPERATIONS = 2_000  # in one formula
DEGREE = 200  # of a formula in any symbol
MAGNITUDE = 1_000  # numbers lie within 10^(+-this)
NUMBER_LENGTH = 4_000  # digits in a number's numerator or denominator
DIGITS = 100_000
PIECES = 200
COMPONENTS = 1_000
EMPIRICAL_VALUES = 10_000_000
BLOCK_SIZE = 10_000
GRID_POINTS = 10_000_000


def within(limit: int, size: float, what: str) -> None:
    if size > limit:
        raise LimitError(f"{what} is over the limit of {limit:,}.")
