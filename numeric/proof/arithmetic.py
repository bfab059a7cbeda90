"""The arithmetic in which generated code proves its values, and exact inputs for it."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, ctx

from numeric.codegen import source
from numeric.lowering import Lowering
from numeric.program import Constant, Inputs
from numeric.proof import balls, germs
from numeric.proof.integrals import Integrand, integrate
from numeric.scalars import ball
from numeric.tape import Loop, Node


class UnprovableError(Exception):
    """The code holds an operation that has no proved bound. The message names it."""


def _either(name: str) -> Callable[..., Any]:
    on_balls, on_germs = balls.FUNCTIONS[name], germs.FUNCTIONS[name]

    def call(*args: Any) -> Any:
        for arg in args:
            if isinstance(arg, germs.Germ):
                return on_germs(*args)
        return on_balls(*args)

    return call


def _total(body: Callable[..., Sequence[Any]], rows: list[list[arb]], _axes: int) -> list[Any]:
    sums = list(body(*rows[0]))
    for row in rows[1:]:
        sums = [s + term for s, term in zip(sums, body(*row), strict=True)]
    return sums


def _integrate(body: Integrand, _checked: int, lo: Any, hi: Any, *_hints: Any) -> list[list[arb]]:
    return [integrate(body, lo, hi)]


# The operations that are not functions. A numerical root and a frozen value are not among them.
STRUCTURE = {*"+-*/", "neg", "number", "pi", "input", "bound", "sum"}
STRUCTURE |= {"integral", "infinity", "feature", "features"}
COMMON = {"ratio": balls.Ratio, "pi": arb.pi, "total": _total, "one_by_one": lambda body: body}
CLOSED_FORMS = {**COMMON, **balls.FUNCTIONS}
WITH_INTEGRALS = {**COMMON, **{n: _either(n) for n in balls.FUNCTIONS}, "integrate": _integrate}


class Enclosing:
    """Tape nodes as a function of balls at the working precision, whose values hold the truth."""

    def __init__(self, inputs: list[Node], outputs: list[Node]) -> None:
        nodes = outputs[0].tape.behind(outputs)
        self.integrals = [node for node in nodes if node.op == "integral"]
        around: set[Loop] = {loop for node in self.integrals for loop in node.scope}
        unknown = {node.op for node in nodes} - STRUCTURE - balls.FUNCTIONS.keys()
        if "student_kernel" in unknown or any(loop.kind == "integral" for loop in around):
            raise UnprovableError("an integral inside an integral")
        if unknown:
            raise UnprovableError(f"the special function {max(unknown)}")
        self._code = compile(source(inputs, outputs), "<generated>", "exec")
        self._bound = lru_cache(maxsize=32)(self._bind)

    def _bind(self, _bits: int) -> Callable[..., tuple[arb, ...]]:
        namespace: dict[str, Any] = dict(WITH_INTEGRALS if self.integrals else CLOSED_FORMS)
        exec(self._code, namespace)  # generated from the tape: it holds no user's text
        return namespace["run"]

    def __call__(self, *inputs: Any) -> tuple[arb, ...]:
        return self._bound(ctx.prec)(*inputs)


def enclosed(inputs: Inputs) -> list[Any]:
    """Balls around the inputs, at the working precision."""
    shared = _shared(inputs.rest, ctx.prec) if inputs.rest else []
    return [*map(_enclosed, inputs.items), *shared]


@lru_cache(maxsize=16)
def _shared(inputs: Inputs, _bits: int) -> list[Any]:
    return enclosed(inputs)


def _enclosed(item: Any) -> Any:
    if isinstance(item, tuple):
        return [_enclosed(part) for part in item]
    if isinstance(item, Constant):
        raise UnprovableError("a constant that is found numerically")
    if isinstance(item, sp.Rational):
        return ball(Fraction(int(item.p), int(item.q)))
    return _irrational(item)()[0] if isinstance(item, sp.Expr) else ball(item)


@lru_cache(maxsize=256)
def _irrational(number: sp.Expr) -> Enclosing:
    return Enclosing([], [Lowering([])(number)])
