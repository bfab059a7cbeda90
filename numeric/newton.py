"""Newton's method on a compiled system: in doubles, then in mpmath, then checked in Arb."""

from collections.abc import Sequence
from functools import cached_property, partial
from math import inf, isfinite
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from numeric.calculus import differentiator, error_bounds, solve_linear
from numeric.errors import BREAKDOWNS, Unconverged
from numeric.lowering import Definitions, StableLowering
from numeric.precision import MP, working
from numeric.program import GUARD, Effort, Inputs, Program, missing_bits, round_up

UNIT_ROUNDOFF = 2.0**-53
MAX_STEP = 2.0
MAX_QUICK_STEPS = 30
MAX_CHECKED_STEPS = 16
NEAR = 1e-7  # one more step from here reaches the accuracy of doubles
START_BITS = 38  # the accuracy that `refine` counts on


class Estimate(NamedTuple):
    """A root found in doubles, or an array of them."""

    point: list[Any]
    outputs: list[Any]
    drift: Any  # a bound on the errors of the unknowns, summed
    error: Any  # a bound on the relative errors of the outputs, summed


class System:
    """Equations residuals = 0 in some unknowns, and positive outputs to compute at their root.

    The unknowns should be scaled so that an absolute error is what matters, as logarithms are.
    """

    def __init__(
        self,
        unknowns: Sequence[sp.Symbol],
        residuals: Sequence[sp.Expr],
        outputs: Sequence[sp.Expr],
        parameters: Sequence[sp.Symbol],
        definitions: Definitions | None = None,
    ) -> None:
        lower = StableLowering([*unknowns, *parameters], definitions)
        self.size, self._inputs, self._tape = len(unknowns), lower.inputs, lower.tape
        self._slopes = [differentiator(node) for node in lower.inputs[: self.size]]
        self._residuals = [lower(residual) for residual in residuals]
        self._outputs = [lower(output) for output in outputs]
        self._jacobian = [[slope(r) for slope in self._slopes] for r in self._residuals]
        self._steps = solve_linear(self._jacobian, [-r for r in self._residuals])
        self._rows: dict[tuple[int, bool], Program] = {}
        self._sensitivities: dict[int, Program] = {}

    @cached_property
    def _stepper(self) -> Program:
        return Program(self._inputs, self._steps)

    @cached_property
    def _shifts(self) -> list[Any]:
        """How far the step would move each output."""
        pairs = list(zip(self._slopes, self._steps, strict=True))
        return [
            self._tape.total([d(y).frozen() * step for d, step in pairs]) for y in self._outputs
        ]

    @cached_property
    def _checker_in_doubles(self) -> Program:
        """The outputs, and bounds on the errors of the unknowns and of the outputs."""
        moves = [*self._steps, *self._shifts]
        moved = [y + shift for y, shift in zip(self._outputs, self._shifts, strict=True)]
        rounding = error_bounds([*self._steps, *moved])
        unit = self._tape.one / self._tape.number(2**53)
        errors = [abs(move) + unit * bound for move, bound in zip(moves, rounding, strict=True)]
        relative = [e / y for e, y in zip(errors[self.size :], moved, strict=True)]
        totals = map(self._tape.total, (errors[: self.size], [abs(e) for e in relative]))
        return Program(self._inputs, [*totals, *moved])

    @cached_property
    def _checker(self) -> Program:
        return Program(self._inputs, [*self._steps, *self._outputs, *self._shifts])

    def quick(self, start: Sequence[float], inputs: Inputs, reach: float) -> Estimate | None:
        """Damped Newton in doubles; None unless it converges with every unknown within `reach`."""
        point = list(start)
        try:
            run, values = self._stepper.in_doubles(inputs)
            for _ in range(MAX_QUICK_STEPS):
                steps = run(*point, *values)
                size = sum(map(abs, steps))
                damping = 1.0 if size < MAX_STEP else MAX_STEP / size
                point = [x + damping * step for x, step in zip(point, steps, strict=True)]
                if not size > NEAR:
                    break
            if not (size <= NEAR and max(map(abs, point)) < reach):
                return None
            check = self._checker_in_doubles.in_doubles(inputs)[0]
            drift, error, *outputs = map(float, check(*point, *values))
        except BREAKDOWNS:
            return None
        return Estimate(point, outputs, drift, error) if drift + error < 1e-3 else None

    def quick_many(
        self, start: Sequence[float], leading: Sequence[Any], inputs: Inputs, reach: float
    ) -> Estimate:
        """`quick` at once for arrays of the first parameters. A failure has an error that is NaN.

        Each point takes its own steps, so its result does not depend on the others.
        """
        import numpy as np

        run, values = self._stepper.in_arrays(inputs)
        count = max(map(np.size, leading))
        point, active = np.repeat(np.array(start)[:, None], count, axis=1), np.arange(count)
        moving, given = point, list(leading)
        with np.errstate(all="ignore"):
            for _ in range(MAX_QUICK_STEPS):
                steps = np.array(run(*moving, *given, *values))
                size = abs(steps).sum(axis=0)
                moving = moving + steps * np.minimum(1.0, MAX_STEP / size)
                going = size > NEAR
                if not going.all():
                    point[:, active] = moving
                    active, moving = active[going], moving[:, going]
                    given = [column[going] if np.ndim(column) else column for column in given]
                    if not len(active):
                        break
            drift, error, *outputs = self._checker_in_doubles.in_arrays(inputs)[0](
                *point, *leading, *values
            )
        error = np.where(abs(point).max(axis=0) < reach, error + 0 * drift, np.nan)
        return Estimate(list(point), [np.broadcast_to(y, count) for y in outputs], drift, error)

    @property
    def takes_arrays(self) -> bool:
        return not self._stepper.needs_arrays

    def sensitivity(self, parameter: int) -> Program:
        """The derivatives of the root in one parameter, by the implicit function theorem."""
        if parameter not in self._sensitivities:
            slope = differentiator(self._inputs[self.size + parameter])
            moves = solve_linear(self._jacobian, [-slope(r) for r in self._residuals])
            self._sensitivities[parameter] = Program(self._inputs, moves)
        return self._sensitivities[parameter]

    def settle(
        self, start: Sequence[Any], inputs: Inputs, bits: int, effort: Effort, negligible: arb
    ) -> tuple[list[Any], list[Any]]:
        """The root and the outputs to `bits`, from a start that is near it.

        Arb bounds the rounding in the last step, which has to be below the accuracy asked for.
        An output that is certainly below `negligible` is returned as that, unless it is 0.
        """
        n, count = self.size, len(self._outputs)

        def lacking(balls: list[arb], spread: arb) -> float:
            steps, outputs, shifts = balls[:n], balls[n : n + count], balls[n + count :]
            wide = [y + shift * spread for y, shift in zip(outputs, shifts, strict=True)]
            return max(
                *(missing_bits(step * spread, bits, arb(1)) for step in steps),
                *(-inf if abs(y) < negligible else missing_bits(y, bits) for y in wide),
            )

        def rounding(balls: list[arb]) -> float:
            # Far from the root, the step need only be right to the square of its size.
            size = sum(step.abs_lower() for step in balls[:n]).min(1)
            far = max(missing_bits(step, 10, size * size) for step in balls[:n])
            centred = [b - b.mid() for b in (*balls[:n], *balls[n + count :])]
            near = lacking([*centred[:n], *balls[n : n + count], *centred[n:]], arb(4))
            return min(far, near) if size > arb(2) ** (-bits // 2) else near

        point = list(start)
        for _ in range(MAX_CHECKED_STEPS):
            balls = self._checker.enclose(inputs, bits, rounding, point, effort)
            with working(2 * bits + GUARD + effort.bits):  # an output may magnify the point's error
                if lacking(balls, arb(0, 1)) <= 0:
                    outputs = [
                        y if y.is_zero() or abs(y) > negligible else negligible
                        for y in balls[n : n + count]
                    ]
                    return point, [MP.mpf(y) for y in outputs]
                steps = [MP.mpf(step) for step in balls[:n]]
                damping = min(1, MAX_STEP / (sum(map(abs, steps)) or 1))
                point = [x + damping * step for x, step in zip(point, steps, strict=True)]
        raise Unconverged("Newton's method did not converge")

    def refine(
        self, start: Sequence[Any], inputs: Inputs, bits: int, effort: Effort, tame: bool
    ) -> list[Any]:
        """Newton in mpmath from a start good to `START_BITS`, doubling the precision each step.

        Unless the root is `tame`, within reach of doubles, the system is evaluated in Arb, which
        can bound an exponential that is too small for mpmath to compute.
        """
        ladder = [bits + 8]
        while ladder[0] > 2 * START_BITS:
            ladder.insert(0, ladder[0] // 2 + 4)
        point = list(start)
        for accuracy in ladder:
            precision = round_up(accuracy + GUARD + effort.bits)
            with working(precision):
                point = [MP.mpf(x) for x in point]
                if self._stepper.needs_arrays or not tame:
                    lacking = partial(_lacking_in_steps, accuracy)
                    steps = self._stepper.enclose(inputs, accuracy, lacking, point, effort)
                else:
                    steps = list(self._stepper.in_mpmath(point, inputs, precision))
                point = [x + MP.mpf(step) for x, step in zip(point, steps, strict=True)]
        return point

    def row(
        self, index: int, point: Sequence[Any], inputs: Inputs, bits: int, effort: Effort | None
    ) -> list[Any]:
        """One residual and its gradient. The residual is right to 2^-bits, or to three digits.

        Without an `effort` this is tried in doubles only, and gives [] where they fall short.
        """
        if (index, effort is None) not in self._rows:
            nodes = [self._residuals[index], *self._jacobian[index]]
            bound = error_bounds(nodes[:1]) if effort is None else []
            self._rows[index, effort is None] = Program(self._inputs, nodes + bound)
        program = self._rows[index, effort is None]
        if effort is None:
            try:
                run, values = program.in_doubles(inputs)
                *row, error = run(*point, *values)
            except BREAKDOWNS:
                return []
            good = isfinite(sum(row)) and error * UNIT_ROUNDOFF < 2.0**-bits + abs(row[0]) / 1024
            return [float(entry) for entry in row] if good else []

        def lacking(balls: list[arb]) -> float:
            return min(missing_bits(balls[0], bits, arb(1)), missing_bits(balls[0], 10))

        effort.relax()
        balls = program.enclose(inputs, bits, lacking, point, effort)
        return [MP.mpf(balls[0]), *(MP.mpf(b if abs(b) > 0 else 0) for b in balls[1:])]


def _lacking_in_steps(bits: int, steps: list[arb]) -> float:
    return max(missing_bits(step, bits, arb(1)) for step in steps)
