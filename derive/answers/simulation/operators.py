"""Each kind of function as an operator on a vector of finite length."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt, sqrt

import numpy as np
import sympy as sp
from numpy.linalg import norm
from scipy.optimize import brentq

from derive.answers.simulation import scalar
from derive.errors import TheoryError
from derive.model import functions as kinds
from derive.sides.graph import Graph, graph_of
from derive.sides.scalar import constraint
from numeric.splitting import Jacobian

# For a vector v, the function of t that projects v onto t times a subdifferential.
Subdifferential = Callable[[np.ndarray], Callable[[float], np.ndarray]]


class Operator(ABC):
    constrains = False  # whether it is infinite anywhere

    @abstractmethod
    def value(self, v: np.ndarray) -> float | np.ndarray:
        """The function, or the terms that sum to it."""

    @abstractmethod
    def prox(self, v: np.ndarray, tau: float) -> np.ndarray: ...

    def pull(self, v: np.ndarray, tau: float) -> np.ndarray:
        return v - self.prox(v, tau)

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian | None:
        return None

    def domain(self) -> "Operator":
        """The constraint that is left at weight zero."""
        return Separable(constraint(-sp.oo, sp.oo))

    def minimizers(self) -> "Operator | None":
        """The constraint that the function is least, if it is known where."""
        return Separable(constraint(sp.S.Zero, sp.S.Zero))

    def subdifferential(self, at: np.ndarray) -> Subdifferential:
        raise NotImplementedError


class Separable(Operator):
    def __init__(self, graph: Graph) -> None:
        self.graph, self._pull = graph, scalar.array_pull(graph)
        self.constrains = graph.domain != (-sp.oo, sp.oo)

    def value(self, v: np.ndarray) -> np.ndarray:
        return scalar.array_value(self.graph, v)

    def prox(self, v: np.ndarray, tau: float) -> np.ndarray:
        return scalar.array_prox(self.graph)(v, tau)

    def pull(self, v: np.ndarray, tau: float) -> np.ndarray:
        return self._pull(v, tau)

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian:
        return Jacobian(scalar.array_prox_slope(self.graph)(v, tau))

    def domain(self) -> Operator:
        return Separable(constraint(*self.graph.domain))

    def minimizers(self) -> Operator | None:
        return Separable(constraint(*self.graph.argmin)) if self.graph.argmin else None

    def subdifferential(self, at: np.ndarray) -> Subdifferential:
        lo, hi = scalar.array_subgradients(self.graph, at)
        if not ((lo < np.inf) & (hi > -np.inf)).all():
            raise TheoryError(
                "regularizer: the function has no subgradient at the signal, so it has no descent "
                "cone there. Choose a signal inside the function's domain."
            )
        return lambda v: lambda t: np.clip(v, t * lo, t * hi)


@dataclass(frozen=True)
class Blocks(Operator):
    """A multiple of the sum of the blocks' 2-norms."""

    size: int
    weight: float = 1.0

    def _lengths(self, v: np.ndarray) -> np.ndarray:
        """For each entry, the length of its block."""
        return np.repeat(norm(v.reshape(-1, self.size), axis=1), self.size)

    def value(self, v: np.ndarray) -> np.ndarray:
        return self.weight * self._lengths(v) / self.size

    def prox(self, v: np.ndarray, tau: float) -> np.ndarray:
        return v - self.pull(v, tau)

    def pull(self, v: np.ndarray, tau: float) -> np.ndarray:
        return v * (tau * self.weight / np.maximum(self._lengths(v), tau * self.weight))

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian | None:
        lengths = self._lengths(v)
        share = tau * self.weight / np.maximum(lengths, tau * self.weight)
        if self.size == 1 or share.min() == 1:
            return Jacobian((share < 1).astype(float))
        return Jacobian(1 - share, v / lengths, share[0]) if self.size == len(v) else None

    def subdifferential(self, at: np.ndarray) -> Subdifferential:
        lengths = self._lengths(at)
        zero = lengths == 0
        slope = self.weight * at / np.where(zero, 1, lengths)
        return lambda v: lambda t: np.where(zero, self.pull(v, t), t * slope)


@dataclass(frozen=True)
class Largest(Operator):
    """A multiple of the largest magnitude."""

    weight: float

    def _level(self, v: np.ndarray, tau: float) -> float:
        """The prox clips at the level above which the magnitudes sum to tau * weight."""
        sums = np.cumsum(np.sort(abs(v))[::-1])
        return max(0.0, np.max((sums - tau * self.weight) / np.arange(1, len(v) + 1)))

    def value(self, v: np.ndarray) -> float:
        return self.weight * abs(v).max()

    def prox(self, v: np.ndarray, tau: float) -> np.ndarray:
        level = self._level(v, tau)
        return np.clip(v, -level, level)

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian:
        level = self._level(v, tau)
        clipped = abs(v) >= level
        if level == 0:
            return Jacobian(np.zeros_like(v))
        return Jacobian(1.0 - clipped, np.sign(v) * clipped, 1 / clipped.sum())


@dataclass(frozen=True)
class Nuclear(Operator):
    """sqrt(k) times the sum of the singular values of a k x k matrix."""

    k: int

    def _svd(self, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.linalg.svd(v.reshape(self.k, self.k))

    def value(self, v: np.ndarray) -> float:
        return sqrt(self.k) * self._svd(v)[1].sum()

    def prox(self, v: np.ndarray, tau: float) -> np.ndarray:
        left, values, right = self._svd(v)
        return (left * np.maximum(values - tau * sqrt(self.k), 0) @ right).ravel()

    def subdifferential(self, at: np.ndarray) -> Subdifferential:
        left, values, right = self._svd(at)
        rank = np.count_nonzero(values > 1e-12 * values[0])
        slope, left, right = left[:, :rank] @ right[:rank], left[:, rank:], right[rank:]

        def onto(v: np.ndarray) -> Callable[[float], np.ndarray]:
            a, free, b = np.linalg.svd(left.T @ v.reshape(self.k, self.k) @ right.T)
            a, b, root = left @ a, b @ right, sqrt(self.k)
            return lambda t: (t * root * slope + a * np.minimum(free, t * root) @ b).ravel()

        return onto


class DescentCone(Operator):
    """The constraint that x - apex is in the tangent cone of a function's level set there."""

    constrains = True

    def __init__(self, function: Operator, apex: np.ndarray) -> None:
        least = function.minimizers()
        if least and not np.any(least.value(apex)):
            function = least  # the level set is then that of the minimizers
        self.apex, self._onto = apex, function.subdifferential(apex)
        self._separable = isinstance(function, Separable)

    def value(self, v: np.ndarray) -> float:
        return 0.0

    def prox(self, v: np.ndarray, tau: float) -> np.ndarray:
        return self.apex + (v - self.apex - self.pull(v, tau))

    def pull(self, v: np.ndarray, tau: float) -> np.ndarray:
        """The projection onto the polar cone: the nearest multiple of the subdifferential."""
        w = v - self.apex
        onto = self._onto(w)

        def slope(t: float) -> float:  # of half the squared distance
            nearest = onto(t)
            return (nearest - w) @ (nearest / t)

        hi = float(abs(w).max()) or 1.0
        while slope(hi) < 0:
            hi *= 16
        lo = 1e-30 * hi
        t = lo if slope(lo) >= 0 else brentq(slope, lo, hi, xtol=lo, rtol=1e-15, disp=False)
        return onto(t)

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian | None:
        if not self._separable:
            return None
        polar = self.pull(v, tau)
        moved = polar != v - self.apex
        edge, diagonal = polar * moved, moved.astype(float)
        if norm(edge) <= 1e-20 * norm(v - self.apex):
            return Jacobian(diagonal)
        return Jacobian(diagonal, edge / norm(edge), -1.0)

    def domain(self) -> Operator:
        return self


def operator_of(function: kinds.Function, truth: np.ndarray, n: int) -> Operator:
    """The function on vectors as long as the noise or the signal, `truth`, with n unknowns."""
    match function:
        case kinds.Scalar():
            return Separable(graph_of(function))
        case kinds.L2Norm():
            return Blocks(len(truth), sqrt(n))
        case kinds.LinfNorm():
            return Largest(n)
        case kinds.GroupL1():
            return Blocks(int(function.size))
        case kinds.NuclearNorm():
            return Nuclear(isqrt(n))
        case kinds.DescentCone():
            return DescentCone(operator_of(innermost(function), truth, n), truth)
    raise NotImplementedError(function)


def innermost(function: kinds.Function) -> kinds.Function:
    """The function itself, or the one whose descent cone it is."""
    return innermost(function.inner) if isinstance(function, kinds.DescentCone) else function
