"""Where an integral is cut, so that each feature of its integrand lies at the end of a panel."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import pairwise
from math import asinh, log
from typing import Any, Protocol

import numpy as np

from numeric.errors import Unconverged

DOUBLE_BITS = 53
MAX_PANELS = 600
FEW_FEATURES = 12
WIDE_GAP = 2**14  # between a feature's width and its panel's, from which more cuts pay
# Features are looked for within exp(+-this) of a limit at zero or infinity.
REACH_IN_DOUBLES, REACH_IN_BALLS = 200, 2.0**120

Body = Callable[[Any], tuple[Any, ...]]
Feature = tuple[Any, Any]  # a centre, which is None if it is out of reach, and a width


class Arrays(Hashable, Protocol):
    """What an integral needs of an arithmetic."""

    @property
    def bits(self) -> int: ...
    @property
    def goal(self) -> int: ...
    @property
    def negligible(self) -> Any: ...
    @property
    def functions(self) -> dict[str, Any]: ...
    def array(self, values: Any) -> np.ndarray: ...
    def midpoints(self, values: Any) -> Any: ...
    def magnitudes(self, values: Any) -> Any: ...
    def finite(self, values: Any) -> Any: ...


@dataclass
class Interval:
    """An interval with at least one finite end. An infinite one is None."""

    lo: Any
    hi: Any
    finest: Any  # the narrowest width that the nodes must reach into, at either end
    scale: Any  # the typical distance from the finite end, if there is only one


def intervals(
    arithmetic: Arrays, lo: Any, hi: Any, position: Body | None, features: list[Feature]
) -> list[Interval]:
    """The panels between the limits, for features that are given in terms of `position`."""
    features = [(arithmetic.midpoints(c), arithmetic.midpoints(w)) for c, w in features]
    features = _thinned(features) if len(features) > FEW_FEATURES else features
    if len(features) > MAX_PANELS:
        raise Unconverged("an integrand has too many narrow features")
    if position is not None and features:
        features = _inverted(arithmetic, position, lo, hi, features)
    widths = [width for _, width in features if width > 0] or [arithmetic.array([1.0])[0]]
    centres = _centres(lo, hi, features) or [widths[0] * 0] * (lo is hi is None)
    ends = [lo]
    for a, b in pairwise([lo, *centres, hi]):
        room = max(widths) if a is None or b is None else b - a
        ends += [arithmetic.midpoints(a + d) for d in _rungs(arithmetic, a, room, features)]
        ends += [arithmetic.midpoints(b - d) for d in _rungs(arithmetic, b, room, features)[::-1]]
        ends.append(b)

    def finest(*ends: Any) -> Any:
        resolution = min(abs(end) for end in ends if end is not None) / 2**arithmetic.bits
        return max(min(widths), resolution)

    return [Interval(a, b, finest(a, b), max(widths)) for a, b in pairwise(ends)]


def _thinned(features: list[Feature]) -> list[Feature]:
    """Drops the features that a narrower neighbour already marks."""
    kept: list[Feature] = []
    for centre, width in sorted(features, key=lambda feature: feature[0]):
        if not (kept and centre - kept[-1][0] < 3 * width and width / 2 < kept[-1][1] <= width):
            kept.append((centre, width))
    return kept


def _centres(lo: Any, hi: Any, features: list[Feature]) -> list[Any]:
    """Those inside the limits, and not within half their width of a limit or a narrower one."""
    cuts: list[Any] = []
    for centre, width in sorted(features, key=lambda feature: feature[1]):
        inside = centre is not None and (lo is None or centre > lo) and (hi is None or centre < hi)
        if inside and all(abs(centre - c) > width / 2 for c in (lo, hi, *cuts) if c is not None):
            cuts.append(centre)
    return sorted(cuts)


def _rungs(arithmetic: Arrays, end: Any, room: Any, features: list[Feature]) -> list[Any]:
    """Ever larger multiples of the width of a feature at this end, if it is tiny beside the room.

    The work in a panel grows with the logarithm of that gap, unless nothing is left in it.
    """
    if end is None:
        return []
    near = [w for c, w in features if c is not None and w > 0 and abs(c - end) <= w]
    if not (near and room > min(near) * WIDE_GAP):
        return []
    distances = (min(near) * 2**2**k for k in range(3, arithmetic.goal.bit_length() + 1))
    return [d for d in distances if abs(end) / 2 ** (arithmetic.bits - 8) < d < room / 16]


def _inverted(
    arithmetic: Arrays, position: Body, lo: Any, hi: Any, features: list[Feature]
) -> list[Feature]:
    """The features restated in the variable of integration, by bisection."""
    f, midpoints = arithmetic.functions, arithmetic.midpoints
    targets = arithmetic.array([c + k * w for c, w in features for k in (-1, 0, 1)])
    slack = arithmetic.array([w / 8 for _, w in features for _ in range(3)])
    zeros = arithmetic.array(np.zeros(len(targets)))

    def miss_at(x: np.ndarray) -> np.ndarray:
        return midpoints(position(x)[0] - targets)

    side = np.where(miss_at(zeros) > 0, -1, 1) if lo is hi is None else 1

    def point(y: np.ndarray) -> np.ndarray:
        """Increasing in y, and very fine near the limits; on the whole line, near 0."""
        growth = f["exp"](side * f["sinh"](y))
        if lo is None:
            return side * growth if hi is None else hi - 1 / growth
        return growth + lo if hi is None else (hi - lo) / (1 / growth + 1) + lo

    length = 1 if lo is None or hi is None else hi - lo
    least, most = -_reach(arithmetic, lo, length), _reach(arithmetic, hi, length)
    below, above = zeros + least, zeros + most
    under, over = (miss_at(point(y)) for y in (below, above))
    beyond = np.where(under > 0, -1, np.where(over < 0, 1, 0))
    y = np.where(beyond < 0, below, np.where(beyond > 0, above, zeros))
    if beyond.any():
        # Past the last point in reach lies the limit, or a feature that needs more precision.
        last, before = miss_at(point(y)), miss_at(point(y - beyond * log(2)))
        if ((beyond != 0) & (abs(last) > slack) & (abs(before - last) > abs(last))).any():
            raise Unconverged("a peak is too near a limit for this precision")
    for _ in range(arithmetic.bits + 8):
        miss = miss_at(point(y))
        found = abs(miss) < slack
        done = found | (beyond != 0)
        if done.all():
            x, on = midpoints(point(y)).reshape(-1, 3), found.reshape(-1, 3)
            return [
                (centre if hit[1] else hi if way > 0 else lo, (b - a) / 2)
                for (a, centre, b), hit, way in zip(x, on, beyond[1::3], strict=True)
                if hit.any() and b > a
            ]
        # Where the position overflows, the target lies back towards the middle.
        down = np.where(arithmetic.finite(miss), miss > 0, y > 0)
        below, above = np.where(down, below, y), np.where(down, y, above)
        y = np.where(done, y, midpoints((below + above) / 2))
    raise Unconverged("a peak is too narrow for this precision")


def _reach(arithmetic: Arrays, limit: Any, length: Any) -> float:
    """The |y| at which a point is as near a limit as can be told."""
    if limit is None or limit == 0:
        return asinh(REACH_IN_DOUBLES if arithmetic.bits <= DOUBLE_BITS else REACH_IN_BALLS)
    size = float(arithmetic.functions["log"](abs(limit) / length))
    return asinh(max((arithmetic.bits - 4) * log(2) - size, 1))
