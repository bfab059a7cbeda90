"""Newton's method in doubles, with a bound on the error of its result.

Three programs are generated. The first opens with x - residual, the fixed-point step, which is
cheap and good from afar. The second takes a damped Newton step. The third takes a last step with
the Jacobian that the second left behind, and bounds the rounding and that step's own error.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from numeric.calculus import error_bounds, solve_linear
from numeric.errors import BREAKDOWNS
from numeric.linearization import Linearization
from numeric.program import Inputs, Program
from numeric.tape import Node

MAX_STEP = 2
MAX_STEPS = 30
NEAR = 2e-5  # after a step this small, one more with the same Jacobian usually ends the work
STALLED = 1e-9  # after a step this small, only rounding is left
CURVATURE = 64  # the most by which a gradient is taken to change, per unit of the unknowns


class Estimate(NamedTuple):
    """A root found in doubles, or an array of them."""

    error: Any  # a bound on the relative errors of the outputs, summed
    drift: Any  # a bound on the errors of the unknowns, summed
    point: Sequence[Any]
    outputs: Sequence[Any]


Solver = Callable[..., tuple[float, ...] | None]


class Quick:
    """A state is the size of the last step, the point after it, and the derivatives before it."""

    def __init__(self, system: Linearization) -> None:
        self._system, n = system, system.size
        varying, self._fixed = (
            system.inputs[: n + system.varying],
            system.inputs[n + system.varying :],
        )
        size, point = _damped(varying, system.steps)
        self._opener = Program(
            varying, _damped(varying, [-r for r in system.residuals])[1], self._fixed
        )
        # What is no more work to compute again need not be handed over.
        self._held = list(
            dict.fromkeys(d for row in system.jacobian + self._costly for d in row if d.varies)
        )
        self._stepper = Program(varying, [size, *point, *self._held], self._fixed)

    @property
    def _costly(self) -> list[list[Node]]:
        system = self._system
        return [
            row
            for y, row in zip(system.outputs, system.gradients, strict=True)
            if y.rank or not _is_plain(y)
        ]

    @property
    def takes_arrays(self) -> bool:
        return not self._stepper.needs_arrays

    @cached_property
    def _finisher(self) -> Program:
        """From the parameters and a state: the error, the drift, the point and the outputs."""
        system, tape, n = self._system, self._system.tape, self._system.size
        last, *given = (tape.fresh_input() for _ in range(1 + len(self._held)))
        held = dict(zip(self._held, given, strict=True))
        jacobian = [[held.get(d, d) for d in row] for row in system.jacobian]
        steps = solve_linear(jacobian, [-r for r in system.residuals])
        size = tape.total([abs(step) for step in steps])
        # The step is wrong by about the factor by which it has shrunk. Not so across a kink.
        has_kink = any(node.op == "select" for node in tape.behind(system.residuals))
        shrunk = tape.number(8) * size / (last + tape.number(Fraction(1, 2**60)))
        doubt = tape.one if has_kink else shrunk + tape.number(CURVATURE) * last
        unit = tape.number(Fraction(1, 2**53))
        rounding = error_bounds([*system.residuals, *system.outputs], system.inputs[:n])
        # The residuals' rounding reaches the step through the inverse of the Jacobian.
        units = [[tape.one if i == j else tape.zero for i in range(n)] for j in range(n)]
        inverse = zip(*(solve_linear(jacobian, column) for column in units), strict=True)
        blurs = [
            tape.total([abs(a) * e for a, e in zip(row, rounding, strict=False)]) for row in inverse
        ]
        drifts = [unit * blur + doubt * abs(step) for blur, step in zip(blurs, steps, strict=True)]
        errors, outputs = [], []
        for y, gradient, own in zip(system.outputs, system.gradients, rounding[n:], strict=True):
            slopes = [held.get(d, d) for d in gradient]
            outputs.append(
                y + tape.total([d * step for d, step in zip(slopes, steps, strict=True)])
            )
            carried = tape.total([abs(d) * e for d, e in zip(slopes, drifts, strict=True)])
            errors.append(unit * (own / abs(y)) + carried / abs(y))
        point = [x + step for x, step in zip(system.inputs, steps, strict=False)]
        inputs = [*system.inputs[n : n + system.varying], last, *system.inputs[:n], *given]
        return Program(
            inputs, [tape.total(errors), tape.total(drifts), *point, *outputs], self._fixed
        )

    @property
    def _programs(self) -> tuple[Program, ...]:
        return self._opener, self._stepper, self._finisher

    def solver(self, start: Sequence[float], fixed: Inputs, tolerance: float) -> Solver:
        """A function of the varying parameters: the fields of an Estimate, flat; or None."""
        try:
            opener, step, finish = (program.bound_in_doubles(fixed) for program in self._programs)
        except BREAKDOWNS:
            return lambda *_: None
        end = 1 + len(start)

        def solve(*given: float) -> tuple[float, ...] | None:
            try:
                state = step(*opener(*start, *given), *given)
                for _ in range(MAX_STEPS):
                    if not state[0] > NEAR:
                        found = finish(*given, *state)
                        if found[0] < tolerance or not state[0] > STALLED:
                            return found
                    state = step(*state[1:end], *given)
            except BREAKDOWNS:
                pass
            return None

        return solve

    def estimate(self, found: Sequence[Any]) -> Estimate:
        end = 2 + self._system.size
        return Estimate(found[0], found[1], found[2:end], found[end:])

    def many(
        self, start: Sequence[float], given: Sequence[Any], fixed: Inputs, tolerance: float
    ) -> Estimate:
        """The same at once for arrays of the varying parameters. A failure has an error of NaN.

        Each point takes its own steps, so its result does not depend on the others.
        """
        import numpy as np

        with np.errstate(all="ignore"):
            opener, step, finish = (program.bound_in_arrays(fixed) for program in self._programs)
        count, end = max(map(np.size, given)), 1 + len(start)

        def only(chosen: Any, arrays: Sequence[Any]) -> list[Any]:
            return [a[chosen] if getattr(a, "ndim", 0) else a for a in arrays]

        def spread(arrays: Sequence[Any], size: int) -> Any:
            rows = np.empty((len(arrays), size))
            for row, values in zip(rows, arrays, strict=True):
                row[:] = values
            return rows

        def converge(point: Sequence[Any], given: Sequence[Any], size: int, near: float) -> Any:
            """Each point's state once its step is below `near`."""
            states, active = np.full((len(self._held) + end, size), np.nan), np.arange(size)
            for _ in range(MAX_STEPS):
                state = spread(step(*point, *given), len(active))
                going = state[0] > near
                if not going.all():
                    states[:, active] = state
                    if not going.any():
                        break
                    active, state, given = active[going], state[:, going], only(going, given)
                point = state[1:end]
            return states

        with np.errstate(all="ignore"):
            near = NEAR / 8  # a second round is dear
            states = converge(opener(*start, *given), given, count, near)
            found = spread(finish(*given, *states), count)
            again = np.flatnonzero(~(found[0] < tolerance) & (states[0] > STALLED))
            if len(again):
                given = only(again, given)
                states = converge(states[1:end, again], given, len(again), STALLED)
                found[:, again] = spread(finish(*given, *states), len(again))
        return self.estimate(found)


def _damped(point: Sequence[Node], steps: list[Node]) -> tuple[Node, list[Node]]:
    """The size of a step, and the point after as much of it as is safe."""
    tape = steps[0].tape
    size, limit = tape.total([abs(step) for step in steps]), tape.number(MAX_STEP)
    damping = limit / tape.select(size, limit, limit, size)
    return size, [x + damping * step for x, step in zip(point, steps, strict=False)]


def _is_plain(node: Node) -> bool:
    """Whether a node is a few operations on the inputs alone."""
    return len(node.tape.behind([node])) < 5
