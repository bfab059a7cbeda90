"""The mpmath numbers that users get: each knows its digits, prints them and keeps them."""

from functools import cache
from typing import Any

import mpmath
from mpmath.libmp import to_str

from numeric.precision import MP, bits_for, working


@cache
def _real_type(digits: int) -> Any:
    context = mpmath.MPContext()
    context.dps = digits
    context.mpf.__reduce__ = lambda self: (_from_parts, (tuple(map(int, self._mpf_)), digits))
    methods = {
        "__slots__": (),
        "__str__": lambda self: decimal(self, digits),
        "__repr__": lambda self: f"mpf('{self}')",
    }
    # The first base lends its private precision; the second makes it an mpmath.mpf to users.
    return type("mpf", (context.mpf, mpmath.mpf), methods)


def _from_parts(parts: tuple[int, ...], digits: int) -> Any:
    number = object.__new__(_real_type(digits))
    number._mpf_ = (parts[0], mpmath.libmp.MPZ(parts[1]), *parts[2:])
    return number


def real(value: Any, digits: int) -> Any:
    """An mpmath number as one of `digits` digits. Its guard digits stay, to round correctly."""
    return _from_parts(value._mpf_, digits)


def decimal(value: Any, digits: int) -> str:
    """A float or an mpmath number, rounded to this many significant digits.

    >>> decimal(2 / 3, 4), decimal(1.5e-30, 3), decimal(float("inf"), 3)
    ('0.6667', '1.50e-30', 'inf')
    """
    parts = mpmath.libmp.from_float(value) if isinstance(value, float) else value._mpf_
    text = to_str(parts, digits, strip_zeros=False, min_fixed=-5, max_fixed=min(digits, 16))
    return text.lstrip("+").replace(".e", "e").removesuffix(".")


def outwards(value: Any, digits: int, direction: int) -> Any:
    """A positive bound, moved down (-1) or up (1) so that it still holds when it is printed."""
    with working(bits_for(digits) + 64 + abs(int(MP.mag(value))).bit_length()):
        unit = MP.mpf(10) ** (MP.floor(MP.log10(value)) + 1 - digits)
        steps = (MP.floor if direction < 0 else MP.ceil)(value / unit + MP.ldexp(direction, -32))
        return real(steps * unit, digits)
