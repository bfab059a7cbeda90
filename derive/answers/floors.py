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

NU_GUARD = 56  # bits; a tail probability magnifies the effect of the floor on nu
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
    floored = Floored(sides, inputs, depth_of(inputs, bits), has_limit)
    tangent = loss.kink_at_law and not sides.regularizer.finite_at_law and loss.tangent()
    if tangent and floored.alpha_is_below():
        # Only a far tail of x0 breaks the constraint. So near its kink, the loss is its tangent.
        near = pair(tangent, sides.regularizer)
        floored = replace(floored, sides=near, inputs=near.inputs(lam, delta))
    for _ in range(MAX_LOWERINGS):
        outputs, settled = floored.root(bits, negligible)
        if settled > bits - 3:
            return outputs
        if settled < 1:
            break
        # The limit is approached like a small power of the floor, as under the loss |v|^1.1.
        floored = replace(floored, depth=ceil(floored.depth * 1.25 * bits / settled))
    raise Unconverged(
        "the error or kappa is far below the range of doubles, and has no limit there"
    )


@dataclass(frozen=True)
class Floored:
    """A floor of 2^-depth on kappa/alpha and perhaps on alpha; and one on nu, if it is harmless."""

    sides: Pair
    inputs: Inputs
    depth: int
    floors_alpha: bool

    @property
    def _log_floor(self) -> float:
        return -self.depth * log(2)

    def _inputs(self, nu_bits: int) -> Inputs:
        floor, flatness = MP.ldexp(1, -self.depth), self.sides.regularizer.flatness
        spread = self.inputs.spread
        of_nu = (0.0, 0.0) if flatness is None else (MP.ldexp(1, -nu_bits - int(spread)), flatness)
        return Inputs((floor * self.floors_alpha, floor, *of_nu), self.inputs, spread=spread)

    def alpha_is_below(self) -> bool:
        bits, least = ACCURACIES[0], self._log_floor
        search = Search(self.sides.compiled.floored, self._inputs(bits + 10), bits)
        return bool(search.inner(least, least, 2 * least - 2, -least).value > 0)

    def root(self, bits: int, negligible: arb) -> tuple[list[Any], float]:
        """The outputs, and how many of their bits stay when the floor is moved."""
        system, fine = self.sides.compiled.floored, bits + NU_GUARD
        for accuracy in ACCURACIES:
            try:
                effort = Effort()
                start = bracketed(system, self._inputs(accuracy + 10), self._log_floor, accuracy)
                point, outputs = polished(
                    system, start, self._inputs(fine), bits, negligible, effort
                )
                break
            except Unconverged:
                if accuracy >= min(ACCURACIES[2] + 4 * self.inputs.length, ACCURACIES[-1]):
                    raise
        if (lowered := self._lowered(point, bits)) is None:
            return outputs, inf
        deeper = replace(self, depth=self.depth + PROBE)._inputs(fine)
        others = system.settle(lowered, deeper, bits, effort, negligible)[1]
        with working(bits + 8):
            pairs = zip(outputs, others, strict=True)
            change = max((abs(a - b) / max(a, b) for a, b in pairs if a != b), default=0)
            return others, -float(MP.log(change, 2))

    def _lowered(self, point: list[Any], bits: int) -> list[Any] | None:
        """The point once the floor has been moved, or None if it does not lie on the floor."""
        with working(4 * bits + 256):
            log_alpha, log_kappa = point
            level, step = self._log_floor + 1, PROBE * MP.ln2
            alpha_drops = self.floors_alpha and log_alpha < level
            kappa_drops = log_kappa - log_alpha < level
            if not (alpha_drops or kappa_drops):
                return None
            return [
                log_alpha - step * alpha_drops,
                log_kappa - step * kappa_drops * (1 + alpha_drops),
            ]
