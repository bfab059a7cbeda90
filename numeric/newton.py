"""Newton's method to any precision: in mpmath, then checked in Arb."""

from collections.abc import Sequence
from functools import cached_property, partial
from math import inf, isfinite
from typing import Any

from flint import arb

from numeric.calculus import UNIT_ROUNDOFF, differentiator, error_bounds, solve_linear
from numeric.errors import BREAKDOWNS, Unconverged
from numeric.linearization import Linearization
from numeric.precision import MP, working
from numeric.program import GUARD, Effort, Inputs, Program, missing_bits, round_up
from numeric.quick import MAX_STEP, Quick

MAX_CHECKED_STEPS = 16
SLOPE_BITS = 512  # the most extra precision that a slope is worth
START_BITS = 38  # the accuracy that `refine` needs
USUAL_BITS = 50  # what it usually gets; if not, the check that follows takes one more step


class System(Linearization):
    """The programs that solve a system, each compiled when it is first needed."""

    @cached_property
    def quick(self) -> Quick:
        return Quick(self)

    @property
    def takes_arrays(self) -> bool:
        return self.quick.takes_arrays

    @cached_property
    def _stepper(self) -> Program:
        return Program(self.inputs, self.steps)

    @cached_property
    def _checker(self) -> Program:
        """The step, the outputs, and how far the step would move each."""
        pairs = [zip(gradient, self.steps, strict=True) for gradient in self.gradients]
        shifts = [self.tape.total([d * step for d, step in row]) for row in pairs]
        return Program(self.inputs, [*self.steps, *self.outputs, *shifts])

    @cached_property
    def _programs(self) -> dict[Any, Program]:
        return {}

    def sensitivity(self, parameter: int) -> Program:
        """The derivatives of the root in one parameter, by the implicit function theorem."""
        if parameter not in self._programs:
            slope = differentiator(self.inputs[self.size + parameter])
            moves = solve_linear(self.jacobian, [-slope(r) for r in self.residuals])
            self._programs[parameter] = Program(self.inputs, moves)
        return self._programs[parameter]

    def settle(
        self, start: Sequence[Any], inputs: Inputs, bits: int, effort: Effort, negligible: arb
    ) -> tuple[list[Any], list[Any]]:
        """The root and the outputs to `bits`, from a start that is near it.

        Arb bounds the rounding in the last step, which has to be below the accuracy asked for.
        An output that is certainly below `negligible` is returned as that, unless it is 0.
        """
        n, count = self.size, len(self.outputs)

        def lacking(balls: list[arb], spread: arb) -> float:
            steps, outputs, shifts = balls[:n], balls[n : n + count], balls[n + count :]
            wide = [y + shift * spread for y, shift in zip(outputs, shifts, strict=True)]
            return max(
                *(missing_bits(step * spread, bits, arb(1)) for step in steps),
                *(-inf if abs(y) < negligible else missing_bits(y, bits) for y in wide),
            )

        def rounding(balls: list[arb]) -> float:
            # Far from the root, the step need only be right to the square of its size.
            size = sum((step.abs_lower() for step in balls[:n]), arb(0)).min(1)
            far = max(missing_bits(step, 10, size * size) for step in balls[:n])
            centred = [b - b.mid() for b in (*balls[:n], *balls[n + count :])]
            near = lacking([*centred[:n], *balls[n : n + count], *centred[n:]], arb(4))
            return min(far, near) if size > arb(2) ** (-bits // 2) else near

        point = list(start)
        for _ in range(MAX_CHECKED_STEPS):
            balls = self._checker.enclose(inputs, bits, rounding, point, effort)
            # An output may magnify the point's error.
            with working(2 * bits + GUARD + effort.bits + _whole_bits(point)):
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
        ladder = [bits + 4]
        while ladder[0] > 2 * USUAL_BITS:
            ladder.insert(0, ladder[0] // 2 + 2)
        point = list(start)
        for accuracy in ladder:
            precision = round_up(accuracy + GUARD + effort.bits + _whole_bits(point))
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
        if (index, effort is None) not in self._programs:
            nodes = [self.residuals[index], *self.jacobian[index]]
            bound = error_bounds(nodes[:1]) if effort is None else []
            self._programs[index, effort is None] = Program(self.inputs, nodes + bound)
        program = self._programs[index, effort is None]
        if effort is None:
            try:
                run, values = program.in_doubles(inputs)
                *row, error = run(*point, *values)
            except BREAKDOWNS:
                return []
            good = isfinite(sum(row)) and error * UNIT_ROUNDOFF < 2.0**-bits + abs(row[0]) / 1024
            return [float(entry) for entry in row] if good else []

        def lacking(balls: list[arb]) -> float:
            value = min(missing_bits(balls[0], bits, arb(1)), missing_bits(balls[0], 10))
            # Without its slope in its own unknown the search can only bisect, but it can do that.
            lost = not balls[1 + index].rad() < (1 + balls[1 + index].abs_lower()) / 1024
            return inf if lost and effort.bits < SLOPE_BITS else value

        effort.relax()
        balls = program.enclose(inputs, bits, lacking, point, effort)
        return [MP.mpf(balls[0]), *(MP.mpf(b if abs(b) > 0 else 0) for b in balls[1:])]


def _whole_bits(point: Sequence[Any]) -> int:
    """The bits before the binary point, beyond those that the guard covers."""
    return max(0, int(max(map(abs, point))).bit_length() - 10)


def _lacking_in_steps(bits: int, steps: list[arb]) -> float:
    return max(missing_bits(step, bits, arb(1)) for step in steps)
