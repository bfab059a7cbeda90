"""Minimizes g(x) + f(u) subject to u = M x, for convex g and f that are known by their proxes.

The method is ADMM in graph form, over-relaxed to Peaceman-Rachford, with Halpern's anchoring and
restarts. On polyhedral problems it finds three digits quickly and the rest slowly, so semismooth
Newton steps finish where the proxes have a Jacobian. ADMM's residuals alone decide when to stop.

A point is x and u joined in one vector. Its dual is a subgradient of g + f, joined likewise.
"""

from bisect import bisect
from collections.abc import Callable
from itertools import count
from math import inf, sqrt
from typing import NamedTuple, Protocol

import numpy as np
from numpy.linalg import norm
from scipy.optimize import brentq

from numeric.errors import Unconverged

TOLERANCE = 1e-8  # of each residual, relative to the point or to its dual
ROUNDING = 1e-14  # a residual this far below the data is zero
MAX_ITERATIONS = 200_000
ADAPTATIONS = 100  # convergence is proved only for steps that settle
FIRST_FINISH = 400  # iterations before Newton's method is tried
NEWTON_STEPS = 200


class Jacobian(NamedTuple):
    """diag(diagonal) + weight * outer(direction, direction)."""

    diagonal: np.ndarray
    direction: np.ndarray | None = None
    weight: float = 0.0


class Term(Protocol):
    def prox(self, v: np.ndarray, tau: float) -> np.ndarray: ...

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian | None:
        """The derivative of the prox, if it has that form."""


class State(NamedTuple):
    point: np.ndarray
    dual: np.ndarray
    steps: np.ndarray  # those of g and of f


class Result(NamedTuple):
    state: State  # the minimizer is the prox at point + steps * dual
    iterations: int
    degenerate: bool  # the point or its dual is zero, so the steps suit no other problem


class Subspace:
    """The graph of a matrix, factorised once for every pair of step sizes."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, (self.m, self.n) = matrix, matrix.shape
        self.wide = self.m <= self.n
        short = matrix if self.wide else matrix.T
        squares, vectors = np.linalg.eigh(short @ short.T)
        self.squares = np.maximum(squares, 0)
        self.gain = float(self.squares.mean()) or 1.0
        # Rows that span the graph or its complement, and are orthogonal in every such metric.
        parts = (vectors.T @ short, -vectors.T) if self.wide else (vectors.T, vectors.T @ short)
        self.basis = np.hstack(parts)
        self.single = (self.basis / sqrt(1 + self.gain)).astype(np.float32)

    def spread(self, steps: np.ndarray) -> np.ndarray:
        return np.repeat(steps, (self.n, self.m))

    def projector(self, steps: np.ndarray, rough: bool = False) -> Callable[..., np.ndarray]:
        """The projection in the metric 1/steps. A rough one has six digits, at half the cost."""
        g, f = steps = steps / steps.max()
        tau, basis = self.spread(steps), self.single if rough else self.basis
        weights = 1 / (g * self.squares + f if self.wide else 1 / g + self.squares / f)
        weights = (weights * (1 + self.gain) if rough else weights).astype(basis.dtype)

        def through_basis(z: np.ndarray) -> np.ndarray:
            size = sqrt(z @ z) or 1.0  # singles have a narrow range
            return (basis @ (z / size).astype(basis.dtype) * weights @ basis).astype(float) * size

        if self.wide:
            return lambda z: z - tau * through_basis(z)
        return lambda z: through_basis(z / tau)


def minimize(space: Subspace, g: Term, f: Term, start: State | np.ndarray, size: float) -> Result:
    """The minimizer, from a first x or from the state of a similar problem.

    `size` is the norm of the data that the terms hold. It tells what is zero but for rounding.
    """
    program = _Program(space, g, f, size)
    state = start if isinstance(start, State) else program.cold(start)
    iterations, finish_at = 1, FIRST_FINISH
    for restarts in count():
        miss, degenerate = program.miss(state)
        if miss <= 1:
            return Result(state, iterations, degenerate)
        if not miss < inf:
            raise Unconverged("the iterates left the range of floating point")
        if iterations > MAX_ITERATIONS:
            break
        if iterations >= finish_at:
            finish_at = 3 * iterations
            finished, steps = program.finish(state)
            iterations += steps
            if steps and program.miss(finished)[0] < miss:
                state = finished
                continue
        state, length = program.epoch(state, max(10, iterations // 5))
        state = program.balanced(state) if restarts < ADAPTATIONS else state
        iterations += length
    raise Unconverged(
        f"its relative residual was still {miss * TOLERANCE:.0e} after {iterations:,} iterations"
    )


class _Program:
    def __init__(self, space: Subspace, g: Term, f: Term, size: float) -> None:
        self.space, self.g, self.f, self.size = space, g, f, size
        self.n, self.floor = space.n, ROUNDING * size

    def prox(self, z: np.ndarray, steps: np.ndarray) -> np.ndarray:
        x, u = self.g.prox(z[: self.n], steps[0]), self.f.prox(z[self.n :], steps[1])
        return np.concatenate((x, u))

    def cold(self, x: np.ndarray) -> State:
        """The state at x, with a step at which a prox moves data of this size by a fair part."""
        grid = 10.0 ** np.arange(-60, 61)

        def step(term: Term, length: int) -> float:
            probe = np.resize([1.0, -1.0], length) * self.size / sqrt(length)
            k = bisect(grid, self.size / 5, key=lambda t: float(norm(probe - term.prox(probe, t))))
            return grid[k] if 0 < k < len(grid) else inf

        tau = min(step(self.g, self.n), step(self.f, self.space.m))
        point = np.concatenate((x, self.space.matrix @ x))
        return State(point, np.zeros_like(point), np.full(2, tau if tau < inf else 1.0))

    def miss(self, state: State) -> tuple[float, bool]:
        """The larger residual, in tolerances; and whether rounding set one of those."""
        tau, project = self.space.spread(state.steps), self.space.projector(state.steps)
        z = state.point + tau * state.dual
        point = self.prox(z, state.steps)
        # The point and its subgradient are optimal if one is on the graph and one normal to it.
        residuals = norm(point - project(point)), norm(project(z - point) / tau)
        allowed = TOLERANCE * norm(point), TOLERANCE * norm((z - point) / tau)
        floor = self.floor + ROUNDING * norm(point)
        floors = floor, floor / state.steps.min()
        miss = np.max(np.divide(residuals, np.add(allowed, floors)))
        return float(miss), bool(np.less(allowed, floors).any())

    def epoch(self, state: State, longest: int) -> tuple[State, int]:
        """Halpern's iteration, until a restart is due."""
        steps, tau = state.steps, self.space.spread(state.steps)
        rough = self.space.projector(steps, rough=True)
        z = anchor = state.point + tau * state.dual
        point = self.prox(z, steps)
        reflected = origin = 2 * point - z
        projected = base = self.space.projector(steps)(origin)
        move = projected - point
        first = last = sqrt(move @ (move / tau))
        for k in range(1, longest + 1):
            z = anchor + k / (k + 1) * (z + 2 * move - anchor)
            point = self.prox(z, steps)
            reflected = 2 * point - z
            projected = base + rough(reflected - origin)  # its error shrinks with the change
            move = projected - point
            residual = sqrt(move @ (move / tau))
            if residual <= 0.2 * first or last < residual < 0.8 * first:
                break
            last = residual
        return State(projected, (projected - reflected) / tau, steps), k + 1

    def balanced(self, state: State) -> State:
        """Steps moved towards those at which each half of the point is as large as its dual."""
        points, duals = (
            np.array([norm(v[: self.n]), norm(v[self.n :])]) for v in (state.point, state.dual)
        )
        # Either half may vanish, but the graph ties it to the other.
        ratio = self.space.gain ** np.array([-0.5, 0.5])
        points = np.maximum(points, points[::-1] * ratio / 10)
        duals = np.maximum(duals, duals[::-1] / ratio / 10)
        points = np.maximum(points, 1e4 * self.floor)  # or rounding would hide the dual
        change = points / np.maximum(state.steps * duals, points / 100)
        return state._replace(steps=state.steps * np.sqrt(np.maximum(change, 1 / 100)))

    def finish(self, state: State) -> tuple[State, int]:
        """Proximal steps on the point and its dual at once, each far longer than the last."""
        taken = 0
        for stretch in np.minimum(20 * 5.0 ** np.arange(12), 1e6):
            try:
                moved, steps = self._leap(state, stretch, NEWTON_STEPS - taken)
            except np.linalg.LinAlgError:
                break
            if moved is None:
                return state, taken + steps
            state, taken = moved, taken + steps
            if self.miss(state)[0] <= 1:
                break
        return state, taken

    def _leap(self, state: State, stretch: float, budget: int) -> tuple[State | None, int]:
        """One such step, by Newton's method on its dual, a smooth convex function of f's dual y."""
        matrix, n, steps = self.space.matrix, self.n, state.steps * stretch
        tau, damping = self.space.spread(steps), state.steps[1] / stretch
        dual = state.dual

        def normal(y: np.ndarray) -> np.ndarray:
            return np.concatenate((-y @ matrix, y))

        def slope(t: float) -> float:
            pull = self.prox(z + t * tau * direction, steps) @ direction
            return pull + damping * (dual - state.dual + t * direction)[n:] @ direction[n:]

        for taken in range(budget):
            z = state.point + tau * dual
            point, drag = self.prox(z, steps), damping * (dual - state.dual)[n:]
            gradient = point[n:] - matrix @ point[:n] + drag
            progress = norm(drag) + norm(point - state.point) / stretch
            if taken and norm(gradient) <= progress / 2 + TOLERANCE / 10 * norm(point):
                return State(point, dual, state.steps), taken
            of_g, of_f = self.g.jacobian(z[:n], steps[0]), self.f.jacobian(z[n:], steps[1])
            if of_g is None or of_f is None:
                return None, taken
            direction = normal(-_newton_solve(matrix, of_g, of_f, steps, damping, gradient))
            if not slope(0) < 0:
                return None, taken  # rounding has taken over
            t = 1.0 if slope(1) <= 0 else brentq(slope, 0, 1, xtol=1e-15, rtol=1e-3, disp=False)
            dual = dual + t * direction
        return None, budget


def _newton_solve(
    matrix: np.ndarray,
    g: Jacobian,
    f: Jacobian,
    steps: np.ndarray,
    damping: float,
    right: np.ndarray,
) -> np.ndarray:
    """Solves (steps[0] M g M' + steps[1] f + damping) y = right, on the active columns alone."""
    active = np.flatnonzero(g.diagonal > 0)
    columns, weights = matrix.take(active, axis=1), steps[0] * g.diagonal[active]
    if g.direction is not None:
        columns = np.column_stack((columns, matrix @ g.direction))
        weights = np.append(weights, steps[0] * g.weight)
    if f.direction is not None:
        columns = np.column_stack((columns, f.direction))
        weights = np.append(weights, steps[1] * f.weight)
    # Scaled, the system is I + C S C', where S holds signs.
    rows, signs = 1 / np.sqrt(steps[1] * f.diagonal + damping), np.sign(weights)
    columns *= rows[:, None]
    columns *= np.sqrt(abs(weights))
    right = rows * right
    if len(weights) > len(rows):
        negative = columns[:, signs < 0]
        system = columns @ columns.T - 2 * negative @ negative.T + np.eye(len(rows))
        return rows * np.linalg.solve(system, right)
    system = columns.T @ columns + np.diag(signs)  # by Woodbury's identity
    return rows * (right - columns @ np.linalg.solve(system, right @ columns))
