"""Roots from nothing, by bracketing: slow next to Newton's method, but it cannot be lost."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any, NamedTuple

from flint import arb

from numeric.bracket import increasing_root
from numeric.errors import Unconverged
from numeric.newton import START_BITS, System
from numeric.precision import MP, working
from numeric.program import Effort, Inputs
from numeric.quick import Estimate

DOUBLE_REACH = 92.0  # doubles are used while every number lies within exp(+-this), about 1e40
LOG_BITS = 128  # the logarithm of a tail probability can be as large as 2^this
USUAL_LOG_KAPPA = 60  # the first limit: where kappa has no root, a search for it is dear far out
MAX_FAILURES = 6
ACCURACIES = (30, 100, 400, 1600, 6400)  # in bits; near a threshold the first is not enough


def reach_of(inputs: Inputs) -> float:
    """A bound on the logarithm of any variable that is a power of the problem's numbers."""
    return 70 + 6 * inputs.spread


class Search:
    """Bracketing on a system's residuals, each increasing at its root, to an accuracy in bits."""

    def __init__(self, system: System, inputs: Inputs, bits: int) -> None:
        self.system, self.inputs, self.bits = system, inputs, bits
        self.efforts = [Effort() for _ in range(system.size)]
        self.misses = [0] * system.size  # by row, the calls since doubles last served
        self.precision = bits + 64 + LOG_BITS

    @cached_property
    def _doubles_serve(self) -> bool:
        return self.bits <= ACCURACIES[0] and self.inputs.spread < DOUBLE_REACH

    def row(self, index: int, point: Sequence[Any]) -> list[Any]:
        """A residual and its gradient: in doubles where they can tell, otherwise in Arb."""
        if self._doubles_serve and max(map(abs, point)) < DOUBLE_REACH:
            self.misses[index] += 1
            if self.misses[index].bit_count() == 1:  # ever more seldom while they keep failing
                floats = [float(x) for x in point]
                if row := self.system.row(index, floats, self.inputs, self.bits + 6, None):
                    self.misses[index] = 0
                    return row
        return self.system.row(index, point, self.inputs, self.bits + 6, self.efforts[index])

    def root(self, function: Any, start: Any, lo: Any, hi: Any) -> Any:
        tolerance = MP.ldexp(1, -self.bits)

        def guarded(x: Any) -> tuple[Any, Any]:
            value, slope = function(x)
            # On a cliff, a tiny Newton step does not mean that the root is near.
            return value, 0 if 1 < abs(value) < tolerance * slope else slope

        with working(self.precision):
            return increasing_root(guarded, MP.mpf(start), MP.mpf(lo), MP.mpf(hi), tolerance)

    def inner(self, log_alpha: Any, start: Any, lo: Any, hi: Any) -> "Section":
        """kappa from its own equation, at one alpha."""
        last: list[Any] = []

        def equation(log_kappa: Any) -> list[Any]:
            last[:] = log_kappa, *self.row(1, (log_alpha, log_kappa))
            return last[1::2]

        root = self.root(equation, start, lo, hi)
        log_kappa, miss, cross, own = last
        with working(self.precision):
            value, by_alpha, by_kappa = self.row(0, (log_alpha, log_kappa))
            if root in (lo, hi) or not abs(miss) < min(1, own * MP.ldexp(16, -self.bits)):
                return Section(root, value, by_alpha, 0)
            drift = -cross / own
            return Section(root, value - by_kappa * miss / own, by_alpha + by_kappa * drift, drift)

    def across(self, log_alpha: Any, lo: Any, hi: Any) -> Any:
        """kappa from alpha's equation, where its own is so flat in kappa that it fixes alpha."""
        return self.root(lambda y: [-x for x in self.row(0, (log_alpha, y))[::2]], hi, lo, hi)


class Section(NamedTuple):
    log_kappa: Any
    value: Any  # of the alpha equation there
    slope: Any  # its derivative in log alpha, with kappa following
    drift: Any  # that of log kappa


def bracketed(system: System, inputs: Inputs, log_floor: float, bits: int) -> list[Any]:
    """log alpha and log kappa: for each alpha, kappa from its equation; outside, alpha from its."""
    search, reach = Search(system, inputs, bits), reach_of(inputs) + bits
    last, failures = [MP.zero, Section(MP.zero, 0, 0, 0)], count()
    cliffs: list[Any] = []  # where kappa's equation has no root, and alpha's is far from holding

    def outer(most: float, log_alpha: Any) -> tuple[Any, Any]:
        before, section = last
        guess = section.log_kappa + min(max(section.drift, -2), 2) * (log_alpha - before)
        try:
            section = search.inner(log_alpha, guess, log_alpha + log_floor - 2, most)
        except Unconverged:
            # Far inside a loss's flat bottom the other side is out of reach, and alpha too small.
            # A wrong guess here costs only time, since the root is checked afterwards.
            if next(failures) >= MAX_FAILURES:
                raise
            search.efforts = [Effort() for _ in search.efforts]
            return -1, 0
        last[:] = log_alpha, section
        if section.log_kappa == most and section.value < -1:
            cliffs.append(log_alpha)
        return section.value, section.slope

    lo = -(2.0**LOG_BITS)  # without a floor, alpha can be a tail probability
    for most in (USUAL_LOG_KAPPA, 2 * reach):
        log_alpha = search.root(partial(outer, most), 0, lo, reach)
        at_cliff = cliffs and abs(cliffs.pop() - log_alpha) < MP.ldexp(4, -bits)
        if at_cliff and abs(last[1].value) > 1e-3:  # the sign jumps there, and passes no zero
            return [log_alpha, search.across(log_alpha, log_alpha + log_floor, most)]
        if last[1].log_kappa < most:
            break
    if log_alpha in (lo, reach):
        raise Unconverged("the equations have no root with a finite, positive error")
    if last[1].log_kappa == 2 * reach:  # without curvature at the minimum, kappa is 1 over a tail
        last[1] = search.inner(last[0], 2 * reach, 0, -lo)
    with working(search.precision):
        return [log_alpha, last[1].log_kappa + last[1].drift * (log_alpha - last[0])]


def polished(
    system: System,
    start: Sequence[Any] | Estimate,
    inputs: Inputs,
    bits: int,
    least: arb,
    effort: Effort | None = None,
) -> tuple[list[Any], list[Any]]:
    """The system's root and outputs to `bits`, from a point near that root."""
    effort, tame = effort or Effort(), isinstance(start, Estimate)
    point = start.point if isinstance(start, Estimate) else start
    if not (isinstance(start, Estimate) and start.drift < 2.0**-START_BITS):
        point, _ = system.settle(point, inputs, START_BITS, effort, least)
    if bits > 2 * START_BITS:
        point = system.refine(point, inputs, bits, effort, tame)
    return system.settle(point, inputs, bits, effort, least)
