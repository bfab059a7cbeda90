"""Compiled code, its exact inputs, and the search for a precision at which it is accurate."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache, partial
from math import inf, log
from typing import Any

import sympy as sp
from flint import arb

from numeric.codegen import source
from numeric.errors import BREAKDOWNS, Unconverged
from numeric.lowering import Lowering
from numeric.precision import MP, working
from numeric.scalars import Balls, Doubles, Mpmath
from numeric.tape import Loop, Node

BULK_ROWS = 64  # a longer table is summed with arrays
DOUBLES = Doubles()
GUARD = 32
SHIFT = 4  # how many of its errors an integral is moved by, either way
MAX_EXTRA = 60_000  # bits lost to cancellation
MAX_EXTRA_WITH_ARRAYS = 6_000

Missing = Callable[[list[arb]], float]


class Inputs:
    """Exact numbers and tables of them, converted once for each arithmetic.

    A number is a Fraction, an mpmath or SymPy number, a Constant, or a float, which means the
    decimal that it prints as.
    """

    def __init__(
        self, items: Iterable[Any], rest: "Inputs | None" = None, spread: float | None = None
    ) -> None:
        self.items, self.rest, self._spread = tuple(items), rest, spread
        self._converted: dict[Any, list[Any]] = {}

    @property
    def spread(self) -> float:
        """The largest |log |number|| among those that are not zero."""
        if self._spread is None:
            self._spread = max(map(_spread, self.items), default=0.0)
            if self.rest:
                self._spread = max(self._spread, self.rest.spread)
        return self._spread

    @property
    def length(self) -> int:
        """The bits in the longest fraction, which bounds how near a threshold it can lie."""
        own = (n.denominator.bit_length() for n in self.items if isinstance(n, Fraction))
        return max(*own, 53, self.rest.length if self.rest else 0)

    def convert(self, arithmetic: Any) -> list[Any]:
        converted = self._converted.get(arithmetic)
        if converted is None:
            converted = [_convert(item, arithmetic) for item in self.items]
            converted += self.rest.convert(arithmetic) if self.rest else []
            if len(self._converted) > 8:
                self._converted.clear()
            self._converted[arithmetic] = converted
        return converted


def _spread(item: Any) -> float:
    if isinstance(item, float):
        return abs(log(abs(item))) if item else 0.0
    if isinstance(item, tuple):
        return max(map(_spread, item))
    if isinstance(item, Fraction):
        return abs(log(abs(item.numerator)) - log(item.denominator)) if item else 0.0
    with working(64):
        size = abs(_convert(item, Balls(64)))
        return abs(float(size.log())) if size > 0 else 0.0


def _convert(item: Any, arithmetic: Any) -> Any:
    if isinstance(item, float | Fraction):
        return arithmetic.number(item)
    if isinstance(item, tuple):
        if len(item) > BULK_ROWS and not hasattr(arithmetic, "array"):
            return None  # a program that reads it needs arrays
        rows = [[_convert(entry, arithmetic) for entry in row] for row in item]
        return arithmetic.array(rows) if len(rows) > BULK_ROWS else rows
    if isinstance(item, sp.Rational):
        return arithmetic.number(Fraction(int(item.p), int(item.q)))
    if isinstance(item, sp.Expr):
        item = _constant(item)
    if isinstance(item, Constant):
        item = item.ball(getattr(arithmetic, "bits", 53) + 4)
    return arithmetic.number(item)


class Constant:
    """A nonzero number that is given by an expression, with values for its symbols and tables."""

    def __init__(self, expr: sp.Expr, data: dict[sp.Symbol, Any] | None = None) -> None:
        self._program = Program.of([expr], list(data or {}))
        self._inputs = Inputs((data or {}).values())
        self.ball = lru_cache(maxsize=16)(self._ball)

    def _ball(self, bits: int) -> arb:
        return self._program.enclose(self._inputs, bits, lambda v: missing_bits(v[0], bits))[0]

    def value(self, bits: int) -> Any:
        """An mpmath number with a relative error below 2^-bits."""
        with working(bits + 8):
            return MP.mpf(self.ball(bits + 4))


_constant = lru_cache(maxsize=256)(Constant)


def missing_bits(value: arb, bits: int, scale: arb | None = None) -> float:
    """How many bits a ball lacks for a relative error of 2^-bits; infinite if it cannot tell."""
    if value.is_exact() and value.is_finite():
        return -inf
    scale = value.abs_lower() if scale is None else scale
    if not (value.is_finite() and scale > 0):
        return inf
    return float((value.rad() / scale).log()) / log(2) + bits


@dataclass
class Effort:
    """The precision beyond the target that a problem has turned out to need."""

    bits: int = 0  # against cancellation
    goal: int = 0  # in integrals, against ill conditioning
    lost: bool = False  # whether the integrals' errors, carried as radii, have left no digit
    calls: int = 0
    roots: dict[str, Any] = field(default_factory=dict)  # where inner roots were last found

    def increase(self, missing: float, attempt: int, coarse: bool) -> None:
        """With no digit known, rounding is the likely cause, unless the integrals are `coarse`."""
        if coarse:
            self.goal += int(min(missing + 16, self.goal + 48))
            self.bits = max(self.bits, self.goal)
        else:
            step = int(min(missing + 16, self.bits + 128))
            self.bits += step
            # A coarse integral can also leave a logarithm without a value.
            self.goal += min(step, 16 * attempt) if missing < inf or attempt > 3 else 0

    def relax(self) -> None:
        """Lets a search that has left a hard region get cheap again."""
        self.calls += 1
        if self.calls % 4 == 0:
            self.bits, self.goal = self.bits // 2, self.goal // 2


class Program:
    """Tape nodes as a Python function, which runs in any arithmetic."""

    def __init__(
        self, inputs: Sequence[Node], outputs: list[Node], fixed: Sequence[Node] | None = None
    ) -> None:
        self.source = source(inputs, outputs, fixed)
        self._code = compile(self.source, "<generated>", "exec")
        loops = {n.data for n in outputs[0].tape.behind(outputs) if isinstance(n.data, Loop)}
        self.needs_arrays = any(loop.kind != "rows" for loop in loops)
        self._integrates = any(loop.kind == "integral" for loop in loops)
        self._bound = lru_cache(maxsize=32)(self._bind)

    @classmethod
    def of(cls, exprs: Sequence[sp.Expr], inputs: list[sp.Symbol]) -> "Program":
        lower = Lowering(inputs)
        return cls(lower.inputs, [lower(expr) for expr in exprs])

    def _bind(self, arithmetic: Any) -> Callable[..., tuple[Any, ...]]:
        namespace = dict(arithmetic.functions)
        exec(self._code, namespace)  # generated from the tape: it holds no user's text
        return namespace["run"]

    def in_doubles(self, inputs: Inputs) -> tuple[Callable[..., tuple[Any, ...]], list[Any]]:
        """The function, and the inputs as it takes them. Leading arguments are the caller's."""
        if not self.needs_arrays:
            return self._bound(DOUBLES), inputs.convert(DOUBLES)
        return self.in_arrays(inputs)

    def in_arrays(self, inputs: Inputs) -> tuple[Callable[..., tuple[Any, ...]], list[Any]]:
        """The same in NumPy. Unless the program `needs_arrays`, the caller may pass arrays."""
        import numpy as np

        from numeric.arrays import DoubleArrays

        run = np.errstate(all="ignore")(self._bound(DoubleArrays()))
        return run, inputs.convert(DoubleArrays())

    def bound_in_doubles(self, fixed: Inputs) -> Callable[..., tuple[Any, ...]]:
        """The function of the other inputs, for a program that has fixed ones."""
        if not self.needs_arrays:
            return self._bound(DOUBLES)(*fixed.convert(DOUBLES))  # type: ignore[return-value]
        import numpy as np

        with np.errstate(all="ignore"):
            return np.errstate(all="ignore")(self.bound_in_arrays(fixed))

    def bound_in_arrays(self, fixed: Inputs) -> Callable[..., tuple[Any, ...]]:
        """The same in NumPy. Call it inside `np.errstate(all="ignore")`."""
        from numeric.arrays import DoubleArrays

        return self._bound(DoubleArrays())(*fixed.convert(DoubleArrays()))  # type: ignore[return-value]

    def in_mpmath(self, point: Sequence[Any], inputs: Inputs, bits: int) -> tuple[Any, ...]:
        with working(bits):
            return self._bound(Mpmath(bits))(*point, *inputs.convert(Mpmath(bits)))

    def in_balls(
        self, point: Sequence[Any], inputs: Inputs, bits: int, goal: int, **options: Any
    ) -> list[arb]:
        with working(bits):
            if not self.needs_arrays:
                return list(
                    self._bound(Balls(bits))(*map(arb, point), *inputs.convert(Balls(bits)))
                )
            import numpy as np

            from numeric.arrays import BallArrays

            arithmetic = BallArrays(bits, goal, **options)
            with np.errstate(all="ignore"):
                return list(self._bind(arithmetic)(*map(arb, point), *inputs.convert(arithmetic)))

    def _attempt(
        self, evaluate: Callable[..., list[arb]], missing: Missing, effort: Effort, suspect: bool
    ) -> tuple[list[arb], float, bool]:
        """The outputs, the bits that they lack, and whether the integrals are known to be to blame.

        As a radius, an integral's error is magnified by later cancellation, whatever the precision.
        Where that may be so, its effect is measured by moving the integral instead.
        """
        if not effort.lost:
            with suppress(*BREAKDOWNS if suspect else ()):
                balls = evaluate()
                if (lack := missing(balls)) < inf or not suspect:
                    return balls, lack, False
        upper = evaluate(shift=SHIFT)
        if (lack := missing(upper)) == inf:
            return upper, inf, False
        effort.lost, lower = True, evaluate(shift=-SHIFT)
        balls = [a.union(b) for a, b in zip(lower, upper, strict=True)]
        return balls, missing(balls), lack <= 0

    def enclose(
        self,
        inputs: Inputs,
        bits: int,
        missing: Missing,
        point: Sequence[Any] = (),
        effort: Effort | None = None,
    ) -> list[arb]:
        """The outputs as balls, at a precision raised from `bits` until none is `missing`."""
        effort, reason = effort or Effort(), "cancellation takes more digits than the limit allows"
        attempt = 0
        while effort.bits <= (MAX_EXTRA_WITH_ARRAYS if self.needs_arrays else MAX_EXTRA):
            precision = round_up(bits + GUARD + effort.bits)
            evaluate = partial(
                self.in_balls, point, inputs, precision, bits + 10 + effort.goal, roots=effort.roots
            )
            suspect = self._integrates and attempt > 0
            try:
                with working(precision):
                    balls, lack, coarse = self._attempt(evaluate, missing, effort, suspect)
            except BREAKDOWNS as error:
                lack, coarse, reason = inf, False, str(error)
            if lack <= 0:
                return balls
            attempt += 1
            effort.increase(lack, attempt, coarse)
        raise Unconverged(reason)


def round_up(bits: int) -> int:
    """Whole words cost no more, and let calls share their constants."""
    return -(-bits // 64) * 64
