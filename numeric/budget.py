"""A limit on the work of integrals in balls, which is all that can make a search run for hours."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

from numeric.errors import Unconverged

_left: ContextVar[float] = ContextVar("left", default=inf)


class Exhausted(Unconverged):
    """The work allowed has been done."""


@contextmanager
def limited(nodes: float) -> Iterator[None]:
    """Inside, integrands may be evaluated this often at 128 bits, and less often at more."""
    token = _left.set(nodes)
    try:
        yield
    except Unconverged:
        if _left.get() < 0:  # a search that retries may have put another reason in its place
            raise Exhausted from None
        raise
    finally:
        _left.reset(token)


def spend(nodes: int, bits: int) -> None:
    _left.set(_left.get() - nodes * (bits / 128) ** 1.5)
    if _left.get() < 0:
        raise Exhausted
