"""The working precision of mpmath and Arb, kept apart from the user's and from other threads'."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, log2
from threading import RLock

import flint
import mpmath

MP = mpmath.MPContext()
_LOCK = RLock()  # Arb has one precision per process


@contextmanager
def working(bits: int) -> Iterator[None]:
    """Inside, `MP` and Arb compute with this many bits."""
    with _LOCK:
        before = MP.prec, flint.ctx.prec
        try:
            MP.prec = flint.ctx.prec = bits
            yield
        finally:
            MP.prec, flint.ctx.prec = before


def bits_for(digits: float) -> int:
    return ceil(digits * log2(10))
