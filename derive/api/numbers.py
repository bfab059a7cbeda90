"""The numbers that users get: floats, or mpmath numbers of the digits that they asked for."""

import operator
import sys
from fractions import Fraction
from math import inf
from typing import Any

import sympy as sp

from derive.answers.solve import SMALLEST, bits_of
from derive.errors import InputError
from derive.model import limits
from derive.model.exact import exact
from numeric.precision import MP
from numeric.program import Constant
from numeric.reals import real


def checked_digits(digits: Any) -> int | None:
    if digits is None:
        return None
    if isinstance(digits, bool) or not hasattr(digits, "__index__") or digits < 1:
        raise InputError(f"digits: expected a whole number from 1 up, not {digits!r}.")
    limits.within(limits.DIGITS, digits, "digits: the number asked for")
    return operator.index(digits)


def handed_over(value: Any, digits: int | None) -> Any:
    """A float, an mpmath number with guard digits, or an exact number, in the form asked for."""
    if type(value) is float and digits is None:
        return value
    if isinstance(value, str | sp.Symbol):  # "0+"
        return str(value)
    if isinstance(value, float | Fraction | int):
        value = MP.convert(value) if abs(value) == inf or value != value else exact(value)
    if isinstance(value, sp.Expr):
        value = Constant(value).value(bits_of(digits)) if value != 0 else MP.zero
    if digits is not None:
        return real(MP.zero if abs(value) < SMALLEST else value, digits)
    number = float(value)
    return 0.0 if abs(number) < sys.float_info.min else number
