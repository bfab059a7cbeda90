"""Limits on input, each well above real use. docs/input.md lists them."""

from derive.errors import LimitError

TEXT_LENGTH = 100_000
FILE_SIZE = 1_000_000
NESTING = 40
FORMULA_SIZE = 5_000  # numbers, names and operations in one formula
SMOOTH_SIZE = 600  # the same, in one smooth piece that is no polynomial
COMPOSITIONS = 6  # functions and roots inside one another, in one smooth piece
TERMS = 500  # of a formula once it is multiplied out
DEGREE = 200  # of a formula, in all its symbols
MAGNITUDE = 1_000  # numbers lie within 10^(+-this)
NUMBER_LENGTH = 4_000  # digits in a number's numerator or denominator
RADICAND = 1_000  # the same, under a root
ROOT = 10_000  # the denominator of an exponent of a number such as 12, whose factors are uneven
DIGITS = 100_000
PIECES = 200
CASES_COMPARED = 3  # formulas by cases inside one comparison
COMPONENTS = 1_000
EMPIRICAL_VALUES = 10_000_000
BLOCK_SIZE = 10_000
GRID_POINTS = 10_000_000


def within(limit: int, size: float, what: str, advice: str = "Reduce it.") -> None:
    if size > limit:
        raise LimitError(f"{what} is over the limit of {limit:,}. {advice}")
