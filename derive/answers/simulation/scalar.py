"""A graph's prox, values and subgradients on arrays of doubles, from its derived formulas."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from derive.model.symbols import TAU, V
from derive.sides.graph import Arc, Graph
from derive.sides.prox import X, segments
from numeric.program import Inputs, Program

EPSILON = np.finfo(float).eps
SIGN_BIT = np.int64(-(2**63))


def on_arrays(formulas: Sequence[sp.Expr], *symbols: sp.Symbol) -> Callable[..., tuple[Any, ...]]:
    """The formulas as NumPy code. A breakdown shows as NaN, and a constant stays a scalar."""
    return Program.of(formulas, list(symbols)).in_arrays(Inputs([]))[0]


@lru_cache(maxsize=64)
def array_prox(graph: Graph) -> Callable[[Any, Any], np.ndarray]:
    """The prox of a graph without parameters, at x and tau > 0, which broadcast together."""
    return _by_segment(graph, lambda prox: prox, lambda arc, v, x, tau: v)


@lru_cache(maxsize=64)
def array_pull(graph: Graph) -> Callable[[Any, Any], np.ndarray]:
    """x - prox, which keeps its digits at an outlier x, where that difference would lose them."""

    def on_arc(arc: "_Smooth", v: np.ndarray, x: np.ndarray, tau: np.ndarray) -> np.ndarray:
        slope, curvature = arc.derivatives(v)
        return np.where(tau * curvature < 1, tau * slope, x - v)

    return _by_segment(graph, lambda prox: sp.factor(X - prox), on_arc)


@lru_cache(maxsize=64)
def array_prox_slope(graph: Graph) -> Callable[[Any, Any], np.ndarray]:
    """The derivative of the prox in x."""

    def on_arc(arc: "_Smooth", v: np.ndarray, x: np.ndarray, tau: np.ndarray) -> np.ndarray:
        return np.nan_to_num(1 / (1 + tau * arc.derivatives(v)[1]))

    return _by_segment(graph, lambda prox: prox.diff(X), on_arc)


def _by_segment(
    graph: Graph, explicit: Callable[[sp.Expr], sp.Expr], implicit: Callable[..., np.ndarray]
) -> Callable[[Any, Any], np.ndarray]:
    """A function of the prox: of its formula where it has one, and elsewhere of its values."""
    parts = segments(graph, TAU)
    formulas = [sp.S.Zero if part.arc else explicit(part.prox) for part in parts]
    run = on_arrays([*formulas, *(part.lo for part in parts[1:])], X, TAU)
    arcs = {k: _Smooth(part.arc) for k, part in enumerate(parts) if part.arc}

    def evaluate(x: Any, tau: Any) -> np.ndarray:
        x = np.asarray(x, dtype=float)
        if not isinstance(tau, float):
            x, tau = np.broadcast_arrays(x, np.asarray(tau, dtype=float))
        outputs = run(x, tau)
        result, edges = np.full(x.shape, outputs[0], dtype=float), outputs[len(parts) :]
        for value, edge in zip(outputs[1:], edges, strict=False):
            np.copyto(result, value, where=x > edge)
        for k, arc in arcs.items():
            lo, hi = (-np.inf, *edges, np.inf)[k : k + 2]
            inside = (lo < x) & (x <= hi)
            at = x[inside], np.broadcast_to(tau, x.shape)[inside]
            with np.errstate(all="ignore"):
                result[inside] = implicit(arc, arc.prox(*at), *at)
        np.copyto(result, x, where=x != x)
        return result

    return evaluate


class _Smooth:
    """An arc on which the prox is the root v of v + tau f'(v) = x."""

    def __init__(self, arc: Arc) -> None:
        self.derivatives = on_arrays([arc.slope, arc.curvature], V)
        self.lo, self.hi = float(arc.start.at), float(arc.end.at)

    def prox(self, x: np.ndarray, tau: np.ndarray) -> np.ndarray:
        """Newton's method in a bracket, which is bisected wherever the steps stop shrinking."""
        inside = np.nextafter(self.lo, self.hi), np.nextafter(self.hi, self.lo)
        lo, hi = (np.full(x.shape, end) for end in inside)
        v = np.clip(x, lo, hi)
        last = before = np.full(x.shape, np.inf)
        done = np.zeros(x.shape, dtype=bool)
        for _ in range(200):
            slope, curvature = self.derivatives(v)
            miss = v + tau * slope - x
            # The left side grows at least as fast as v, so the root is within the miss.
            lo = np.where(miss < 0, v, np.fmax(lo, v - 2 * miss))
            hi = np.where(miss > 0, v, np.fmin(hi, v - 2 * miss))
            step = miss / (1 + tau * curvature)
            small = (abs(step) <= 4 * EPSILON * abs(v)) & (step != 0)
            done |= small | (abs(miss) <= 4 * EPSILON * abs(x)) | (np.nextafter(lo, hi) >= hi)
            if done.all():
                break
            new = v - step
            trusted = done | ((lo < new) & (new < hi) & (2 * abs(step) < before))
            if not trusted.all():
                new = np.where(trusted, new, _halfway(lo, hi))
            before, last, v = last, abs(new - v), np.where(done, v, new)
        return v


def _halfway(lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    """The median of the doubles between two, so that 64 halvings close any bracket."""

    def flipped(bits: np.ndarray) -> np.ndarray:  # between bit patterns and their ranks
        return np.where(bits < 0, SIGN_BIT - bits, bits)

    a, b = flipped(lo.view(np.int64)), flipped(hi.view(np.int64))
    return flipped((a >> 1) + (b >> 1) + (a & b & 1)).view(float)


@lru_cache(maxsize=64)
def _arc_formulas(graph: Graph) -> Callable[..., tuple[Any, ...]]:
    return on_arrays([part for arc in graph.arcs for part in (arc.formula, arc.slope)], V)


def array_value(graph: Graph, v: np.ndarray) -> np.ndarray:
    """The function, which is infinite outside its domain."""
    result = np.full(v.shape, np.inf)
    for arc, value in zip(graph.arcs, _arc_formulas(graph)(v)[::2], strict=True):
        np.copyto(result, value, where=(float(arc.start.at) < v) & (v < float(arc.end.at)))
        for end in (arc.start, arc.end):
            result[v == float(end.at)] = float(end.value)
    return result


def array_subgradients(graph: Graph, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest subgradient; NaN outside the domain."""
    lo = np.full(v.shape, np.nan)
    for arc, slope in zip(graph.arcs, _arc_formulas(graph)(v)[1::2], strict=True):
        np.copyto(lo, slope, where=(float(arc.start.at) < v) & (v < float(arc.end.at)))
        lo[v == float(arc.end.at)] = float(arc.end.slope)
    hi = lo.copy()
    for at, slopes in graph.kinks.items():
        lo[v == float(at)], hi[v == float(at)] = map(float, slopes)
    return lo, hi
