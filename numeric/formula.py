"""Expressions evaluated to a requested number of digits."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sympy as sp
from flint import arb

from numeric.calculus import UNIT_ROUNDOFF, error_bounds
from numeric.errors import BREAKDOWNS
from numeric.lowering import StableLowering
from numeric.precision import MP, working
from numeric.program import Inputs, Program, missing_bits

CANCELLED = 128  # a sum that is this many bits smaller again than the accuracy asked for is zero


class Formula:
    """Several expressions in the same inputs."""

    def __init__(self, exprs: Sequence[sp.Expr], inputs: Sequence[sp.Symbol]) -> None:
        lower = StableLowering(list(inputs))
        self._inputs, self._values = lower.inputs, [lower(expr) for expr in exprs]
        self._sizes = [
            lower.tape.total([abs(lower(term)) for term in sp.Add.make_args(expr)])
            for expr in exprs
        ]

    @cached_property
    def _in_doubles(self) -> Program:
        return Program(self._inputs, self._values + error_bounds(self._values))

    @cached_property
    def _in_balls(self) -> Program:
        return Program(self._inputs, self._values + self._sizes)

    def doubles(self, inputs: Inputs, tolerance: float) -> list[float] | None:
        """The values, if doubles reach this relative error."""
        try:
            run, values = self._in_doubles.in_doubles(inputs)
            results = run(*values)
        except BREAKDOWNS:
            return None
        count = len(self._values)
        pairs = zip(results[:count], results[count:], strict=True)
        if all(
            1e-150 < abs(y) < 1e150 and e * UNIT_ROUNDOFF < tolerance * abs(y) for y, e in pairs
        ):
            return [float(y) for y in results[:count]]
        return None

    def on_arrays(self, leading: Sequence[Any], inputs: Inputs) -> tuple[Any, ...]:
        """The values in doubles, unchecked, at arrays of the first inputs."""
        run, values = self._in_doubles.in_arrays(inputs)
        return run(*leading, *values)[: len(self._values)]

    def precise(self, inputs: Inputs, bits: int) -> list[Any]:
        """The values as mpmath numbers, with a relative error below 2^-bits."""
        count = len(self._values)

        def lacking(value: arb, size: arb) -> float:
            cancelled = missing_bits(value, 2 * bits + CANCELLED, size.abs_upper())
            return min(missing_bits(value, bits), cancelled if value.contains(0) else bits)

        balls = self._in_balls.enclose(
            inputs, bits, lambda b: max(map(lacking, b[:count], b[count:]))
        )
        with working(bits + 8):
            return [MP.mpf(0 if ball.contains(0) else ball) for ball in balls[:count]]
