"""Integrals with proved error bounds: Gauss-Legendre panels, and germs at the two ends.

If f is analytic and at most M on the Bernstein ellipse RHO, the n-point rule on [-1, 1] errs by
at most 64/15 M RHO^(2 - 2n)/(RHO^2 - 1) (Trefethen's bound). The integrals must converge.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, inf, log
from typing import Any

from flint import acb, arb, ctx

from numeric.errors import Unconverged
from numeric.proof.balls import NAN
from numeric.proof.germs import RADIUS, BranchError, Germ, NoBoundError

Integrand = Callable[[Any], Sequence[Any]]

RHO = 4
AROUND_ELLIPSE = acb(arb(0, (RHO + 1 / RHO) / 2), arb(0, (RHO - 1 / RHO) / 2))
ROUNDING_BITS = 28  # of the working precision, which the rule does not try to reach
MAX_PANELS = 4000
MAX_SHEETS = 100


@dataclass
class Panel:
    """A part of an integral, as an integral of `function` over [-1, 1]."""

    function: Integrand
    bounds: list[arb] | None  # on the ellipse if `analytic`, and otherwise on the mean modulus
    analytic: bool
    split: Callable[[], list["Panel"]]

    def degree(self, tolerances: list[arb]) -> float:
        """The number of nodes that meets the tolerances. With none, the bound is the result."""
        if self.bounds is None:
            return inf
        excess = [m / t for m, t in zip(self.bounds, tolerances, strict=True) if not m <= t]
        if not excess:
            return 0
        if not (self.analytic and all(ratio.is_finite() for ratio in excess)):
            return inf
        nodes = max(float(ratio.log()) for ratio in excess) / (2 * log(RHO)) + 1
        return 4 * ceil(nodes / 4) if nodes < inf else inf

    def enclosures(self, degree: int) -> list[arb]:
        assert self.bounds is not None
        if degree == 0:
            return [arb(0, 2) * bound for bound in self.bounds]
        error = arb(0, 64) / (15 * (RHO**2 - 1) * RHO ** (2 * degree - 2))
        sums = [error * bound for bound in self.bounds]
        for node, weight in _gauss_legendre(degree, ctx.prec):
            sums = [s + weight * y for s, y in zip(sums, self.function(node), strict=True)]
        return sums


@lru_cache(maxsize=128)
def _gauss_legendre(degree: int, _bits: int) -> list[tuple[arb, arb]]:
    return [arb.legendre_p_root(degree, k, weight=True) for k in range(degree)]


def _moduli(values: Sequence[Any]) -> list[arb] | None:
    return [y.abs_upper() for y in values] if all(y.is_finite() for y in values) else None


def _between(f: Integrand, lo: arb, hi: arb) -> Panel:
    middle, half = (lo + hi) / 2, (hi - lo) / 2

    def function(s: Any) -> list[Any]:
        return [half * y for y in f(middle + half * s)]

    def split() -> list[Panel]:
        return [_between(f, lo, middle), _between(f, middle, hi)]

    return Panel(function, _moduli(function(AROUND_ELLIPSE)), True, split)


def _end(f: Integrand, edge: arb, direction: int) -> Panel:
    """From 0 to the edge if the direction is 1, and from the edge to infinity if it is -1."""

    def at(t: Any, u: Any) -> list[Any]:
        """Half the integrand in t, which runs over (0, 1] while u = edge t^(direction sheets)."""
        stretch = u / t * sheets / 2
        return [stretch * y for y in f(u)]

    def germs(kind: type, reach: arb = edge) -> list[Germ]:
        return [y.plain() for y in at(Germ(1, kind(1)), Germ(direction * sheets, kind(reach)))]

    def on_disc() -> list[arb]:
        """Bounds on a disc that holds the ellipse.

        Terms may have poles at t = 0 that cancel in their sum. One that remained would make the
        integral diverge. So there is none, and a bound on the disc's rim holds inside it too.
        """
        parts = germs(acb)
        if not all(y.ball.is_finite() for y in parts):
            raise NoBoundError
        if any(y.order < 0 for y in parts):  # refuses an integral that plainly does diverge
            close = germs(acb, edge * arb((1, -direction * sheets * ctx.prec)))
            if any(y.order < 0 and not y.ball.contains(0) for y in close):
                raise NoBoundError
        return [(y.ball.abs_upper() * arb(RADIUS) ** int(y.order)).upper() for y in parts]

    def function(s: arb) -> list[arb]:
        t = (1 + s) / 2
        return at(t, edge * t ** (direction * sheets))

    def split() -> list[Panel]:
        nearer = edge / 2 if direction > 0 else edge * 2
        return [_end(f, nearer, direction), _between(f, *sorted((nearer, edge)))]

    sheets = 1
    while sheets <= MAX_SHEETS:
        try:
            return Panel(function, on_disc(), True, split)
        except BranchError as branch:
            sheets *= branch.sheets
        except NoBoundError:
            break
    sheets = 1
    try:
        return Panel(function, [_mean_modulus(y) for y in germs(arb)], False, split)
    except NoBoundError:
        return Panel(function, None, False, split)


def _mean_modulus(germ: Germ) -> arb:
    if not (germ.ball.is_finite() and (germ.order > -1 or germ.ball.is_zero())):
        raise NoBoundError
    rise = germ.order + 1 or 1
    return (germ.ball.abs_upper() * rise.denominator / abs(rise.numerator)).upper()


def _first_panels(body: Integrand, lo: arb | None, hi: arb | None) -> Iterator[Panel]:
    """Each starts at a limit or at 0, since that is where an integrand may be singular."""

    def ray(origin: arb, step: arb, sign: int) -> Integrand:
        return lambda u: [step * y for y in body(origin + sign * step * u)]

    if (lo is None or lo < 0) and (hi is None or hi > 0):
        yield from _first_panels(body, lo, arb(0))
        yield from _first_panels(body, arb(0), hi)
    elif lo is None or hi is None:
        f = ray(hi, arb(1), -1) if lo is None else ray(lo, arb(1), 1)
        yield from (_end(f, arb(1), direction) for direction in (1, -1))
    else:
        half = (hi - lo) / 2
        yield from (_end(f, arb(1), 1) for f in (ray(lo, half, 1), ray(hi, half, -1)))


def integrate(body: Integrand, lo: arb | None, hi: arb | None) -> list[arb]:
    """Enclosures of the integrals of the body's outputs. A limit of None is infinite.

    The body takes real balls, complex balls and germs. Samples only steer the subdivision.
    """
    goal = ctx.prec - ROUNDING_BITS
    pending, count = list(_first_panels(body, lo, hi)), 0
    accepted: list[Panel] = []
    tolerances = [arb(0)] * len(pending[0].function(arb(0)))
    while pending:
        for panel in pending:
            sample = _moduli(panel.function(arb(0)))
            if sample is None:
                return [NAN] * len(tolerances)
            tolerances = [
                t.max(y * arb((1, -goal))) for t, y in zip(tolerances, sample, strict=True)
            ]
        count += len(pending)
        coarse: list[Panel] = []
        for panel in pending:
            (accepted if panel.degree(tolerances) <= goal / 3 + 8 else coarse).append(panel)
        if count > MAX_PANELS:
            raise Unconverged("an integrand has a kink, a singularity or a tail with no bound")
        pending = [part for panel in coarse for part in panel.split()]
    parts = [panel.enclosures(int(panel.degree(tolerances))) for panel in accepted]
    return [sum(column) for column in zip(*parts, strict=True)]
