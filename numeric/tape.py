"""Straight-line code as a graph in which equal subexpressions are one node."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

EVEN = {"abs", "cosh", "sech", "cos"}
NONNEGATIVE = {"abs", "sqrt", "exp", "cosh", "sech", "erfc", "erfcx", "erf_between", "pi"}
KEEPS_SIGN = {"+", "*", "/", "sum", "erf"}


@dataclass(eq=False)
class Loop:
    """What a sum, an integral or a root ranges over."""

    kind: str
    variables: tuple[Node, ...] = ()
    setup: tuple[Node, ...] = ()  # the table, or the limits, position and features


class Node:
    """One operation. Arithmetic on nodes records further operations on the same tape."""

    __slots__ = ("args", "constant", "data", "nonnegative", "op", "rank", "scope", "tape", "varies")

    def __init__(self, tape: Tape, op: str, args: tuple[Node, ...], data: Any) -> None:
        self.tape, self.op, self.args, self.data = tape, op, args, data
        needs = self.needs
        self.scope: frozenset[Loop] = frozenset().union(*(arg.scope for arg in needs))
        # Loops of equal rank cannot depend on each other, so they can be fused.
        self.rank: int = max((arg.rank for arg in needs), default=0)
        self.constant: bool = op not in ("input", "bound") and all(a.constant for a in needs)
        self.varies: bool = op == "input" or any(arg.varies for arg in needs)  # between calls
        self.nonnegative: bool = (
            op in NONNEGATIVE
            or (op == "number" and data >= 0)
            or (op == "*" and args[0] is args[1])
            or (op in KEEPS_SIGN and all(arg.nonnegative for arg in args))
        )
        if op == "bound":
            self.scope = frozenset([data[0]])
        elif isinstance(data, Loop):
            self.scope, self.rank, self.constant = self.scope - {data}, self.rank + 1, False

    @property
    def needs(self) -> tuple[Node, ...]:
        return self.args + self.data.setup if isinstance(self.data, Loop) else self.args

    def apply(self, op: str, *others: Node) -> Node:
        if op in EVEN and self.op == "neg":
            return self.args[0].apply(op)
        return self.tape.node(op, self, *others)

    def __neg__(self) -> Node:
        if self is self.tape.zero:
            return self
        return self.args[0] if self.op == "neg" else self.apply("neg")

    def __abs__(self) -> Node:
        if self.op == "neg":
            return abs(self.args[0])
        return self if self.nonnegative else self.apply("abs")

    def __add__(self, other: Node) -> Node:
        tape = self.tape
        if tape.zero in (self, other):
            return other if self is tape.zero else self
        if self.op == "neg":
            return -(-self + -other) if other.op == "neg" else other + self
        sign = -1 if other.op == "neg" else 1
        (j, a), (k, b) = self._scaled(), (other if sign > 0 else -other)._scaled()
        if a is b and j.op == k.op == "number":
            return tape.number(j.data + sign * k.data) * a
        if j is k is not tape.one and tape.one not in (a, b):
            return j * (a + b if sign > 0 else a - b)
        return self.apply("+", other) if sign > 0 else self.apply("-", -other)

    def _scaled(self) -> tuple[Node, Node]:
        """The node as a constant times the rest. A product keeps its constant in front."""
        if self.constant:
            return self, self.tape.one
        return self.args if self.op == "*" and self.args[0].constant else (self.tape.one, self)  # type: ignore[return-value]

    def __sub__(self, other: Node) -> Node:
        return self + -other

    def __mul__(self, other: Node) -> Node:
        if self.tape.zero in (self, other):
            return self.tape.zero
        if self.op == "neg":
            return -(-self * other)
        if other.op == "neg":
            return -(self * -other)
        if self.tape.one in (self, other):
            return other if self is self.tape.one else self
        if self.op == other.op == "number":
            return self.tape.number(self.data * other.data)
        if other.constant and not self.constant:
            return other * self
        if self.constant and not other.constant:
            front, rest = other._scaled()
            scale = self * front
            return rest if scale is self.tape.one else scale.apply("*", rest)
        return self.tape.nodes.get(("*", (other, self), None)) or self.apply("*", other)

    def __truediv__(self, other: Node) -> Node:
        if self is self.tape.zero or other is self.tape.one:
            return self
        if self is other:
            return self.tape.one
        if self.op == "*" and other in self.args and not other.constant:
            return self.args[self.args[0] is other]
        if self.op == "neg":
            return -(-self / other)
        return -(self / -other) if other.op == "neg" else self.apply("/", other)

    def __pow__(self, exponent: int) -> Node:
        if exponent < 2:
            return self if exponent == 1 else self.tape.one
        return self._squared() ** (exponent // 2) * self ** (exponent % 2)

    def _squared(self) -> Node:
        """Without taking a root first."""
        if self.op == "sqrt":
            return self.args[0]
        if self.op in ("*", "/") and self._has_root():
            a, b = (arg._squared() for arg in self.args)
            return a * b if self.op == "*" else a / b
        return self * self

    def _has_root(self) -> bool:
        inner = self.op in ("*", "/") and any(arg._has_root() for arg in self.args)
        return inner or (self.op == "sqrt" and not self.constant)

    def frozen(self) -> Node:
        """The same value, taken as an exact constant by derivatives and error bounds."""
        if self.op == "neg":
            return -(-self).frozen()
        return self if self.constant else self.apply("frozen")


class Tape:
    """The nodes recorded so far."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[str, tuple[Node, ...], Any], Node] = {}
        self.zero, self.one = self.number(0), self.number(1)

    def node(self, op: str, *args: Node, data: Any = None) -> Node:
        key = (op, args, data)
        if key not in self.nodes:
            self.nodes[key] = Node(self, op, args, data)
        return self.nodes[key]

    def fresh_input(self) -> Node:
        return self.node("input", data=object())

    def behind(self, nodes: Iterable[Node]) -> set[Node]:
        """The nodes, and all that they are computed from."""
        found, pending = set(), list(nodes)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += node.needs
        return found

    def number(self, value: int | Fraction) -> Node:
        return -self.number(-value) if value < 0 else self.node("number", data=Fraction(value))

    def select(self, left: Node, right: Node, below: Node, otherwise: Node) -> Node:
        """`below` if left < right, else `otherwise`. Both are computed."""
        return below if below is otherwise else self.node("select", left, right, below, otherwise)

    def total(self, terms: list[Node]) -> Node:
        """A long sum is taken by halves, so that the tape stays shallow."""
        if len(terms) <= 16:
            return sum(terms, self.zero)
        return self.total(terms[: len(terms) // 2]) + self.total(terms[len(terms) // 2 :])
