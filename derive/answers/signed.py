"""The value of an expression that may be zero, as an odd integral or an identity is."""

from collections.abc import Sequence
from math import log
from typing import Any

import sympy as sp
from flint import arb

from numeric.lowering import StableLowering
from numeric.precision import MP, working
from numeric.program import Inputs, Program, missing_bits

CANCELLED = 64
FARTHEST = 1000  # extreme inputs make small values likely, up to this many e-folds


class Signed:
    """Zero has no digits to find, and the terms that cancel may lie inside a sum or an integral.

    The first enclosure's radius measures those terms. A value is zero if it is far below that.
    """

    def __init__(self, expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> None:
        lower = StableLowering(list(symbols))
        self._program = Program(lower.inputs, [lower(expr)])

    def at(self, inputs: Inputs, bits: int) -> Any:
        radii: list[arb] = []
        depth = bits + CANCELLED + int(4 * min(inputs.spread, FARTHEST) / log(2))

        def lacking(balls: list[arb]) -> float:
            [ball] = balls
            if ball.is_exact() or not (ball.is_finite() and ball.contains(0)):
                return missing_bits(ball, bits)
            radii.append(ball.rad())
            return missing_bits(ball, depth, radii[0])

        [ball] = self._program.enclose(inputs, bits, lacking)
        with working(bits + 8):
            return MP.mpf(0 if ball.contains(0) else ball)
