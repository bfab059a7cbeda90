"""The root when alpha, kappa or nu may be a tail probability, too small to put into the formulas.

Each side is then evaluated at a floor, which is lowered until the result no longer depends on it.
"""

from dataclasses import dataclass, replace
from math import ceil, inf, log
from typing import Any

from flint import arb

from derive.answers.compiled import Pair, pair
from derive.answers.search import ACCURACIES, Search, bracketed, polished, reach_of
from numeric.errors import Unconverged
from numeric.precision import MP, working
from numeric.program import Effort, Inputs

NU_GUARD = 12  # bits
PROBE = 16  # bits by which the floor is moved, to see whether that matters
MAX_LOWERINGS = 4


def depth_of(inputs: Inputs, bits: int) -> int:
    """2^-this is so far below the problem's numbers that it usually counts as zero beside them."""
    return int(reach_of(inputs) / log(2) + bits)


def floored_root(sides: Pair, lam: Any, delta: Any, bits: int, negligible: arb) -> list[Any]:
    """mse, beta^2, nu and kappa. One that is below `negligible` is returned as that."""
    loss, inputs = sides.loss, sides.inputs(lam, delta)
    # Without noise, or with an atom on a sharp point, the loss has no limit as alpha falls.
    has_limit = not (loss.least_at_law or loss.kink_at_law or loss.cusp_at_law)
    floored = Floored(sides, inputs, bits, has_limit, sides.regularizer.flatness is not None)
    if near := _near_recovery(sides):
        close = replace(floored, sides=near, inputs=near.inputs(lam, delta), floors_alpha=False)
        if close.margin(-floored.depth * log(2), ACCURACIES[0]) > 0:
            floored = close
    for _ in range(MAX_LOWERINGS):
        outputs, settled = floored.root(negligible)
        if settled > bits - 3:
            return outputs
        if settled >= 1:  # the limit is approached like a small power of the floor, as at a cusp
            floored = floored.lowered(ceil(floored.depth * (1.25 * bits / settled - 1)))
        elif floored.floors_nu:  # kappa can be the weight of a heavy tail beyond lam/nu
            floored = replace(floored, floors_nu=False)
        else:
            break
    raise Unconverged("a variable is far below the range of doubles, and has no limit there")


def _near_recovery(sides: Pair) -> Pair | None:
    """The problem at a tiny alpha, if a far tail may be all that prevents exact recovery."""
    loss, regularizer = sides.loss, sides.regularizer
    if loss.finite_at_law and regularizer.finite_at_law:
        return None
    near = loss.leaky_tangent() or (loss.kink_at_law and loss.tangent())
    if not near:
        return None
    return pair(near, regularizer.tangent() or regularizer.leaky_tangent() or regularizer)


@dataclass(frozen=True)
class Floored:
    """A floor of 2^-depth on kappa/alpha, and perhaps floors on alpha and on nu."""

    sides: Pair
    inputs: Inputs
    bits: int  # the accuracy asked for
    floors_alpha: bool
    floors_nu: bool
    extra: int = 0  # bits by which every floor has been lowered

    @property
    def depth(self) -> int:
        return depth_of(self.inputs, self.bits) + self.extra

    def lowered(self, bits: int) -> "Floored":
        return replace(self, extra=self.extra + bits)

    def _of_nu(self, accuracy: int) -> tuple[Any, Any]:
        """nu is kept above the first times beta/w, where w is alpha or the second if that is more.

        Behind a kink, a few large errors can make up a tiny alpha.
        """
        share = MP.ldexp(self.floors_nu, -accuracy - self.extra)
        return share, MP.ldexp(self.sides.regularizer.has_kink, self.depth)

    def _inputs(self, accuracy: int) -> Inputs:
        floor, (share, rare) = MP.ldexp(1, -self.depth), self._of_nu(accuracy)
        flatness = self.sides.regularizer.flatness or 0.0
        floors = floor * self.floors_alpha, floor, share, flatness, rare
        return Inputs(floors, self.inputs, spread=self.inputs.spread)

    def margin(self, log_alpha: float, bits: int) -> Any:
        """log(alpha/sqrt(E w^2)), with kappa from its own equation: positive above the root."""
        search, span = Search(self.sides.compiled.floored, self._inputs(bits), bits), self.depth
        return search.inner(log_alpha, log_alpha, log_alpha - span, log_alpha + 2 * span).value

    def root(self, negligible: arb) -> tuple[list[Any], float]:
        """The outputs, and how many of their bits stay when the floors are moved."""
        system, bits, fine = self.sides.compiled.floored, self.bits, self.bits + NU_GUARD
        for accuracy in ACCURACIES:
            try:
                effort = Effort()
                start = bracketed(system, self._inputs(accuracy), -self.depth * log(2), accuracy)
                point, outputs = polished(
                    system, start, self._inputs(fine), bits, negligible, effort
                )
                break
            except Unconverged:
                if accuracy >= min(ACCURACIES[2] + 4 * self.inputs.length, ACCURACIES[-1]):
                    raise
        if (moved := self._moved(point, outputs)) is None:
            return outputs, inf
        deeper = self.lowered(PROBE)._inputs(fine)
        _, others = system.settle(moved, deeper, bits, effort, negligible)
        with working(bits + 8):
            pairs = zip(outputs, others, strict=True)
            change = max((abs(a - b) / max(a, b) for a, b in pairs if a != b), default=0)
            return others, -float(MP.log(change, 2))

    def _moved(self, point: list[Any], outputs: list[Any]) -> list[Any] | None:
        """The point once the floors have been moved, or None if it lies on none of them."""
        (log_alpha, log_kappa), (_, beta2, nu, _) = point, outputs
        share, rare = self._of_nu(self.bits + NU_GUARD)
        with working(4 * self.bits + 256):
            level, step = 1 - self.depth * log(2), PROBE * MP.ln2
            on_alpha = self.floors_alpha and log_alpha < level
            on_kappa = log_kappa - log_alpha < level
            on_nu = nu * max(MP.exp(log_alpha), rare) < 2 * share * MP.sqrt(beta2)
            if not (on_alpha or on_kappa or on_nu):
                return None
            return [log_alpha - step * on_alpha, log_kappa - step * on_kappa * (1 + on_alpha)]
