"""The working precision of mpmath and Arb, kept apart from the user's and from other threads'."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, log2
from threading import RLock
from typing import Any

import flint
import mpmath

MP = mpmath.MPContext()
MP.mpf.__reduce__ = lambda self: (_from_parts, (tuple(map(int, self._mpf_)),))
_LOCK = RLock()  # Arb has one precision per process


def _from_parts(parts: tuple[int, ...]) -> Any:
    """Unpickles a number of `MP`: those of a private context do not pickle by themselves."""
    return MP.make_mpf((parts[0], mpmath.libmp.MPZ(parts[1]), *parts[2:]))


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
