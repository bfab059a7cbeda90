"""A figure as data, from which both Matplotlib and pgfplots draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from math import isfinite, log, sqrt
from typing import NamedTuple

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "000000")
SHADES = {
    "exact_recovery": "009E73",
    "interpolation": "56B4E9",
    "unbounded": "777777",
    "non_unique": "E69F00",
}
WIDE_RANGE = 300  # errors that span more than this factor get a logarithmic axis


class Curve(NamedTuple):
    """A line, or with `error` dots with bars. The label is plain text with $...$ mathematics."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    colour: int
    error: Sequence[float] | None = None
    marker: int = 0


class Region(NamedTuple):
    regime: str
    corners: Sequence[tuple[float, float]]


@dataclass
class Chart:
    x_label: str
    y_label: str
    curves: list[Curve] = field(default_factory=list)
    bands: list[tuple[str, float, float]] = field(default_factory=list)  # a regime, from x to x
    bands_of: str = ""  # the label of their curve, if there are several
    regions: list[Region] = field(default_factory=list)
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None

    def fit_scales(self) -> None:
        lines = [curve for curve in self.curves if curve.error is None] or self.curves
        heights = [y for curve in lines for y in curve.y if isfinite(y)]
        self.log_x = is_geometric(lines[0].x)
        self.log_y = bool(heights) and 0 < min(heights) < max(heights) / WIDE_RANGE


def is_geometric(values: Sequence[float]) -> bool:
    """Whether the values are spread more evenly in their logarithms than as they are."""
    if len(values) < 3 or min(values) <= 0 or max(values) < 20 * min(values):
        return False
    middle = sorted(values)[len(values) // 2]
    even = abs(log(middle / sqrt(min(values) * max(values)))) / log(max(values) / min(values))
    return even < abs((middle - min(values)) / (max(values) - min(values)) - 0.5)


def runs(x: Sequence[float], regimes: Sequence[str]) -> tuple[list[float], list[str]]:
    """The points halfway between changes of regime, and the regimes around them."""
    ordered = sorted(zip(x, regimes, strict=True))
    cuts = [(a + b) / 2 for (a, before), (b, after) in pairwise(ordered) if before != after]
    return cuts, [regime for regime, _ in groupby(regime for _, regime in ordered)]


def bands(x: Sequence[float], regimes: Sequence[str]) -> list[tuple[str, float, float]]:
    cuts, states = runs(x, regimes)
    spans = zip(states, pairwise([min(x), *cuts, max(x)]), strict=True)
    return [(state, lo, hi) for state, (lo, hi) in spans if state in SHADES]


def phases(
    chart: Chart, x: Sequence[float], columns: Sequence[tuple[Sequence[float], Sequence[str]]]
) -> None:
    """Adds regions and their borders, from the thresholds and regimes over each x."""
    assert chart.y_range
    lo, hi = chart.y_range
    ordered = sorted(zip(x, columns, strict=True), key=lambda pair: pair[0])
    stretches = [list(group) for _, group in groupby(ordered, key=lambda pair: tuple(pair[1][1]))]
    for k, stretch in enumerate(stretches):
        across = [at for at, _ in stretch]
        rows = [[lo, *(min(max(cut, lo), hi) for cut in cuts), hi] for _, (cuts, _) in stretch]
        # Each stretch reaches halfway to its neighbours, so that no gap is left.
        before = (stretches[k - 1][-1][0] + across[0]) / 2 if k else across[0]
        after = (stretches[k + 1][0][0] + across[-1]) / 2 if k + 1 < len(stretches) else across[-1]
        levels = list(zip(rows[0], *rows, rows[-1], strict=True))
        edge = [before, *across, after]
        for state, (under, over) in zip(stretch[0][1][1], pairwise(levels), strict=True):
            if state in SHADES:
                outline = [
                    *zip(edge, under, strict=True),
                    *reversed([*zip(edge, over, strict=True)]),
                ]
                chart.regions.append(Region(state, outline))
        chart.curves += [Curve("", across, level[1:-1], len(COLOURS) - 1) for level in levels[1:-1]]
