"""The arithmetics for code with long sums, integrals or roots: arrays of doubles or of balls."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from flint import arb

from numeric import quadrature, student, transforms
from numeric.bracket import increasing_root
from numeric.errors import Unconverged
from numeric.precision import MP, working
from numeric.scalars import BALL_FUNCTIONS, ELEMENTARY, SCIPY_NAMES, TAIL, Functions, ball

Body = Callable[..., tuple[Any, ...]]


def _total(body: Body, table: np.ndarray, axes: int) -> list[Any]:
    """Sums over a table's rows, which take a new leading axis, in chunks that fit the cache."""
    chunk = 256 if axes else 8192
    sums = []
    for start in range(0, len(table), chunk):
        columns = [column.reshape(-1, *[1] * axes) for column in table[start : start + chunk].T]
        terms = np.broadcast_arrays(columns[0], *body(*columns))[1:]
        sums.append([term.sum(axis=0) for term in terms])
    return [np.sum(parts, axis=0) for parts in zip(*sums, strict=True)]


def _one_by_one(body: Body) -> Body:
    """The body on arrays, for one that holds a root or an integral which needs scalars."""

    def spread(*columns: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(np.array([body(*row) for row in zip(*columns, strict=True)]).T)

    return spread


def _root(
    evaluate: Callable[[Any], tuple[Any, Any]], start: Any, reach: Any, tolerance: Any
) -> Any:
    """The logarithm of the root of an increasing function, or None if it has none above zero."""

    def checked(y: Any) -> tuple[Any, Any]:
        value, slope = evaluate(y)
        if value != value:
            raise Unconverged("an equation is not finite at this precision")
        return value, slope

    y = increasing_root(checked, start, -reach, reach, tolerance)
    if y == reach:
        raise Unconverged("an equation has no root")
    return None if y == -reach else y


def _transforms(spread: Callable[..., Any], function: Callable[..., Any]) -> Functions:
    pairs = product(transforms.TRANSFORMS, transforms.PARTS)
    return {f"{name}_{part}": spread(partial(function, name, part)) for name, part in pairs}


@dataclass(frozen=True)
class DoubleArrays:
    """NumPy doubles. Use inside `np.errstate(all="ignore")`: a breakdown shows as NaN."""

    bits = 53
    goal = 48
    negligible = 0.0

    @property
    def functions(self) -> Functions:
        return _double_functions(self)

    def number(self, value: Fraction | float | arb) -> Any:
        return np.float64(value)

    def array(self, values: Any) -> np.ndarray:
        return np.array(values, dtype=float)

    def midpoints(self, values: Any) -> Any:
        return values

    def magnitudes(self, values: Any) -> Any:
        return abs(values)

    def finite(self, values: Any) -> Any:
        return np.isfinite(values)

    def root(self, body: Body) -> Any:
        def evaluate(y: float) -> tuple[float, float]:
            value, slope = body(np.exp(y))
            return float(value), float(slope * np.exp(y))

        y = _root(evaluate, 0.0, 150.0, 1e-9)
        return np.float64(0) if y is None else np.exp(y)


@cache
def _double_functions(arithmetic: DoubleArrays) -> Functions:
    from scipy import special

    def erf_between(lo: Any, hi: Any) -> Any:
        lo, hi = np.where(hi < -TAIL, -hi, lo), np.where(hi < -TAIL, -lo, hi)
        tail = special.erfc(lo) - special.erfc(hi)
        return np.where(lo > TAIL, tail, special.erf(hi) - special.erf(lo))[()]

    def student_kernel(*args: Any) -> Any:
        with working(64):
            balls = _student_kernel(*map(_elementwise(arb), args))
        return np.asarray(balls, dtype=float)[()]

    return {
        **{name: getattr(np, name, None) or getattr(special, name) for name in ELEMENTARY},
        **{name: getattr(special, theirs) for name, theirs in SCIPY_NAMES.items()},
        "erf_between": erf_between,
        "student_kernel": student_kernel,
        **_transforms(lambda f: np.vectorize(f, otypes=[float]), transforms.in_doubles),
        "sech": lambda x: 1 / np.cosh(x),
        "select": lambda left, right, a, b: np.asarray(np.where(left < right, a, b))[()],
        "ratio": lambda p, q: np.float64(p / q),
        "pi": lambda: np.float64(np.pi),
        "total": _total,
        "one_by_one": _one_by_one,
        "integrate": partial(quadrature.integrate, arithmetic),
        "root": arithmetic.root,
    }


def _elementwise(function: Callable[..., Any], arity: int = 1) -> Any:
    return np.frompyfunc(function, arity, 1)


def _student_kernel(a: Any, p: Any, x: Any, y: Any) -> Any:
    """In two steps, since only x runs over the nodes."""
    return _elementwise(operator.call, 2)(_elementwise(student.student_kernel, 3)(a, p, y), x)


@dataclass(frozen=True)
class BallArrays:
    """Arb balls, alone or in object arrays. Use inside `working(bits)`.

    A radius bounds the rounding error, and includes each integral's measured error.
    """

    bits: int
    goal: int  # the relative accuracy of integrals, in bits
    shift: int | None = None  # if given, an integral is moved by this many errors, not widened
    roots: dict[str, Any] = field(default_factory=dict, compare=False)  # the last, as next starts
    negligible = arb((1, -(2**112)))  # an integral this small is bounded, and not resolved

    @property
    def functions(self) -> Functions:
        return {**_ball_functions(), "integrate": self.integrate, "root": self.root}

    def number(self, value: Fraction | float | arb) -> arb:
        return ball(value)

    def array(self, values: Any) -> np.ndarray:
        return _elementwise(arb)(np.array(values, dtype=object))

    def midpoints(self, values: Any) -> Any:
        return _elementwise(arb.mid)(values)

    def magnitudes(self, values: Any) -> Any:
        return _elementwise(lambda x: arb(x).abs_upper())(values)

    def finite(self, values: Any) -> Any:
        return _elementwise(arb.is_finite)(values).astype(bool)

    def integrate(self, body: Body, checked: int, *domain: Any) -> tuple[Any, Any]:
        # An inner integral's error is noise to the outer rule, so it has to be smaller.
        rule = replace(self, goal=self.goal + 20) if domain[-1] else self
        values, errors = quadrature.integrate(rule, body, checked, *domain)
        widened = self.shift is None or domain[-1]
        values[:checked] += errors * arb(0, 1) if widened else self.midpoints(errors) * self.shift
        return values, errors

    def root(self, body: Body) -> arb:
        def evaluate(y: Any) -> tuple[Any, Any]:
            x = arb(MP.exp(y))
            value, slope = body(x)
            return MP.mpf(value), MP.mpf(slope * x)

        def probe(y: Any) -> tuple[Any, Any]:
            """An integral that fails far out is taken to lie past the root, which is checked."""
            try:
                return evaluate(y)
            except Unconverged:
                if y > 0:
                    return 1, 0
                raise

        tolerance = MP.ldexp(1, -self.bits * 3 // 5)
        y = _root(probe, self.roots.get(body.__name__, MP.zero), MP.mpf(4096), tolerance)
        if y is None:
            return arb(0)
        # One Newton step on the tape finishes the root, so it must be short, and straight.
        (miss, left), (_, right) = (evaluate(y + way * tolerance) for way in (-1, 1))
        if max(abs(miss), abs(left - right)) > MP.ldexp(abs(left), -self.goal // 2):
            raise Unconverged("an equation is too steep for this precision")
        self.roots[body.__name__] = y
        return arb(MP.exp(y))


@cache
def _ball_functions() -> Functions:
    arities = {"select": 4} | dict.fromkeys(("erf_between", *SCIPY_NAMES), 2)
    arities |= dict.fromkeys((*ELEMENTARY, "sech", "erfcx", "loggamma", "digamma"), 1)
    spread = {name: _elementwise(BALL_FUNCTIONS[name], n) for name, n in arities.items()}
    return {
        **BALL_FUNCTIONS,
        **spread,
        "student_kernel": _student_kernel,
        **_transforms(partial(_elementwise, arity=3), transforms.in_balls),
        "total": _total,
        "one_by_one": _one_by_one,
    }
