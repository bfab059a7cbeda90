"""A scan of one parameter's whole range, and the valleys in it that may hold the minimum."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise, zip_longest
from math import inf
from typing import Any

from derive.errors import ConvergenceError
from numeric.precision import MP

FINE_STEP = 0.25  # in the logarithm of the parameter
STRIDE = 4  # points that are solved one by one are at first this many steps apart
TIE = 2.0**-34  # a scan cannot order values that are this close
VANISHED = MP.ldexp(1, -1100)  # below the range of doubles

Scan = dict[Fraction, Any]


def tied(a: Any, b: Any) -> bool:
    return bool(a == b or abs(a - b) <= TIE * min(a, b))


def scan(
    value: Callable[[Fraction], Any],
    grid: Sequence[Fraction],
    known: Mapping[int, float],
    stops: Sequence[Callable[[list[Any]], bool]],
) -> Scan:
    """The `known` values, and others outwards from the best of them until they settle.

    Far points are the slowest to solve, so any of the `stops` ends the scan on its side too, and
    so does a point that cannot be solved.
    """
    found = {grid[k]: y for k, y in known.items()}
    start = min(known, key=known.__getitem__, default=len(grid) // 2)

    def varies() -> bool:
        finite = [y for y in found.values() if y < inf]
        return bool(finite) and not tied(min(finite), max(finite))

    def is_over(seen: list[Any]) -> bool:
        if len(seen) < 3 or seen[-1] == inf:
            return False
        settled = all(tied(y, seen[-1]) for y in seen[-3:]) and varies()
        return settled or seen[-1] < VANISHED or any(stop(seen) for stop in stops)

    def walk(points: Sequence[Fraction]) -> Iterator[None]:
        seen: list[Any] = []
        for x in points:
            if x not in found:
                if is_over(seen):
                    return
                try:
                    found[x] = value(x)
                except ConvergenceError:
                    if len(seen) < 3 or not varies():
                        raise
                    return
            seen.append(found[x])
            yield

    # In step, since the start may lie far out on a level tail.
    for _ in zip_longest(walk(grid[start::STRIDE]), walk(grid[start::-STRIDE])):
        pass
    return found


def is_settling_high(values: list[Any]) -> bool:
    a, b, c = values[-3:]
    excess = c - min(values)
    return bool(abs(c - b) <= abs(b - a) and excess > max(100 * abs(c - b), c / 1000))


def has_soared(values: list[Any]) -> bool:
    a, b, c = values[-3:]
    return bool(a < b < c and c > 100 * min(values))


def worth_adding(found: Scan, grid: Sequence[Fraction]) -> Iterator[Fraction]:
    """The skipped points where the curve is low and not level: two minima may lie close there."""
    low = 1.25 * min(found.values())
    for (a, fa), (b, fb) in pairwise(sorted(found.items())):
        if min(fa, fb) < low and abs(fa - fb) > min(fa, fb) / 1000:
            yield from (x for x in grid if a < x < b)


def valleys(values: Sequence[Any]) -> Iterator[tuple[int, int]]:
    """The first and last index of each run of tied values that is lower than its neighbours.

    One that is far too shallow to reach below the least value is left out.
    """
    starts = [k for k in range(len(values)) if k == 0 or not tied(values[k - 1], values[k])]
    least = min(values)
    for first, after in pairwise([*starts, len(values)]):
        level = min(values[first:after])
        walls = [values[k] for k in (first - 1, after) if 0 <= k < len(values)]
        if level < min(walls, default=inf) and level - least <= 100 * (
            max(walls, default=level) - level
        ):
            yield first, after - 1
