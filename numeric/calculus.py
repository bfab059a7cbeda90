"""Derivatives and running error bounds, taken line by line on a tape."""

from collections.abc import Callable, Collection
from fractions import Fraction
from functools import cache
from math import ceil
from typing import NamedTuple

from numeric.tape import Node

# Rounding errors of one call, in units of 2^-53, where they exceed those of libm's exp.
ROUNDINGS = {
    "erf": 6,
    "erfc": 12,
    "erfcx": 12,
    "erf_between": 24,
    "loggamma": 12,
    "student_kernel": 16,
}
LOOSE = {"lower_gamma", "upper_gamma", "scaled_bessel_i"}  # SciPy keeps about 14 digits
UNIT_ROUNDOFF = 2.0**-53
SUMMATION = 8
OPAQUE = {"number", "pi", "input", "bound", "frozen", "root", "infinity"}


def _gaussian(x: Node) -> Node:
    """The derivative of erf."""
    return x.tape.number(2) / x.tape.node("pi").apply("sqrt") * (-(x * x)).apply("exp")


def _gamma_density(a: Node, x: Node) -> Node:
    return ((a - a.tape.one) * x.apply("log") - x - a.apply("loggamma")).apply("exp")


def _bessel_slope(y: Node, order: Node, x: Node) -> Node:
    one = x.tape.one
    return (order + one).apply("scaled_bessel_i", x) + (order / x - one) * y


def _student_slopes(value: Node, a: Node, p: Node, x: Node, y: Node) -> tuple[Node, ...]:
    tape = value.tape
    first, second = (a.apply("student_kernel", p + tape.number(k), x, y) for k in (1, 2))
    return tape.zero, tape.zero, -first, (x * (first - second) - p * (value - first)) / y


def _analytic(name: str) -> dict[str, Callable[..., tuple[Node, ...]]]:
    """The partial derivatives of a transform's two parts, by the Cauchy-Riemann equations."""

    def of_imag(_: Node, order: Node, x: Node, y: Node) -> tuple[Node, ...]:
        higher = order + x.tape.one
        return x.tape.zero, higher.apply(f"{name}_imag", x, y), higher.apply(f"{name}_real", x, y)

    def of_real(*nodes: Node) -> tuple[Node, ...]:
        zero, imag, real = of_imag(*nodes)
        return zero, real, -imag

    return {f"{name}_real": of_real, f"{name}_imag": of_imag}


# The partial derivatives of y = op(*args). An order or a shape is always a constant.
PARTIALS: dict[str, Callable[..., tuple[Node, ...]]] = {
    "abs": lambda y, x: (y.tape.select(x, y.tape.zero, -y.tape.one, y.tape.one),),
    "erf": lambda y, x: (_gaussian(x),),
    "erfc": lambda y, x: (-_gaussian(x),),
    "erfcx": lambda y, x: ((x + x) * y - _gaussian(y.tape.zero),),
    "erf_between": lambda y, lo, hi: (-_gaussian(lo), _gaussian(hi)),
    "sinh": lambda y, x: (x.apply("cosh"),),
    "cosh": lambda y, x: (x.apply("sinh"),),
    "tanh": lambda y, x: (x.apply("sech") ** 2,),
    "sech": lambda y, x: (-y * x.apply("tanh"),),
    "asinh": lambda y, x: (y.tape.one / (y.tape.one + x * x).apply("sqrt"),),
    "atanh": lambda y, x: (y.tape.one / (y.tape.one - x * x),),
    "sin": lambda y, x: (x.apply("cos"),),
    "cos": lambda y, x: (-x.apply("sin"),),
    "atan": lambda y, x: (y.tape.one / (y.tape.one + x * x),),
    "student_kernel": _student_slopes,
    **_analytic("normal"),
    **_analytic("exponential"),
    "loggamma": lambda y, x: (x.apply("digamma"),),
    "lower_gamma": lambda y, a, x: (y.tape.zero, _gamma_density(a, x)),
    "upper_gamma": lambda y, a, x: (y.tape.zero, -_gamma_density(a, x)),
    "scaled_bessel_i": lambda y, order, x: (y.tape.zero, _bessel_slope(y, order, x)),
}


def _over_loop(node: Node, body: Node) -> Node:
    """The sum or integral of another body, on the same rows or at the same nodes."""
    if body is node.tape.zero:
        return body
    return node.tape.node(node.op, body, *node.args[1:], data=node.data)


def differentiator(variable: Node) -> Callable[[Node], Node]:
    """Forward differentiation with respect to one node.

    A derivative is kept as r node + e. Along products, quotients and roots the rates r just add.
    """
    tape = variable.tape

    @cache
    def slope(node: Node) -> Node:
        rate, rest = parts(node)
        return rate * node + rest

    @cache
    def relative(node: Node) -> Node:
        rate, rest = parts(node)
        return rate + rest / node

    @cache
    def parts(node: Node) -> tuple[Node, Node]:
        zero = tape.zero
        if node is variable or node.constant or node.op in OPAQUE:
            return zero, tape.one if node is variable else zero
        match node.op, node.args:
            case "sum" | "integral", (body, *_):
                return zero, _over_loop(node, slope(body))
            case "select", (left, right, a, b):
                return zero, tape.select(left, right, slope(a), slope(b))
            case "neg", (a,):
                return parts(a)[0], -parts(a)[1]
            case "+" | "-", (a, b):
                return zero, slope(a) + slope(b) if node.op == "+" else slope(a) - slope(b)
            case "*", (a, b):
                (ra, ea), (rb, eb) = parts(a), parts(b)
                return ra + rb, (a + a) * ea if a is b else a * eb + b * ea
            case "/", (a, b):
                return parts(a)[0] - relative(b), parts(a)[1] / b
            case "sqrt", (a,):
                return tape.number(Fraction(1, 2)) * relative(a), zero
            case "exp", (a,):
                return slope(a), zero
            case "log", (a,):
                return zero, relative(a)
        partials = PARTIALS[node.op](node, *node.args)
        return zero, tape.total([p * slope(a) for p, a in zip(partials, node.args, strict=True)])

    return slope


class Rounding(NamedTuple):
    """An error of (known + relative) |node| + rest. Only the last two are computed at run time."""

    known: float
    relative: Node
    rest: Node


def error_bounds(nodes: list[Node], exact: Collection[Node] = ()) -> list[Node]:
    """First-order bounds on the nodes' errors in doubles, in units of 2^-53.

    Relative errors just add along products, so little but cancellation costs code. An input has
    been rounded once, unless it is `exact`.
    """
    tape, zero = nodes[0].tape, nodes[0].tape.zero

    @cache
    def absolute(node: Node, known: float | None = None) -> Node:
        own, relative, rest = parts(node)
        return (tape.number(ceil(own if known is None else known)) + relative) * abs(node) + rest

    @cache
    def relative(node: Node) -> Node:
        return parts(node).relative + parts(node).rest / abs(node)

    @cache
    def parts(node: Node) -> Rounding:
        if node in exact or node.op in ("frozen", "root"):
            return Rounding(0, zero, zero)
        match node.op, node.args:
            case "number", _:
                rounded = abs(node.data) > 2**1023 or Fraction(float(node.data)) != node.data
                return Rounding(rounded, zero, zero)
            case "input" | "bound" | "pi", _:
                return Rounding(1, zero, zero)
            case "neg" | "abs", (a,):
                return parts(a)
            case "select", (left, right, a, b) if {left, right} == {a, b}:  # a max or a min
                return Rounding(0, zero, absolute(a) + absolute(b))
            case "select", (left, right, a, b):
                rest = tape.select(left, right, absolute(a, 0), absolute(b, 0))
                return Rounding(max(parts(a).known, parts(b).known), zero, rest)
            case "+", (a, b) if a.nonnegative and b.nonnegative:
                known = max(parts(a).known, parts(b).known) + 1
                return Rounding(known, zero, absolute(a, 0) + absolute(b, 0))
            case "+" | "-", (a, b):
                return Rounding(1, zero, absolute(a) + absolute(b))
            case "*", (a, b):
                (ka, ra, ea), (kb, rb, eb) = parts(a), parts(b)
                return Rounding(ka + kb + 1, ra + rb, abs(b) * ea + abs(a) * eb)
            case "/", (a, b):
                known, rate, rest = parts(a)
                return Rounding(known + parts(b).known + 1, rate + relative(b), rest / abs(b))
            case "sqrt", (a,):
                half = tape.number(Fraction(1, 2))
                return Rounding(parts(a).known / 2 + 1, half * relative(a), zero)
            case "exp", (a,):
                return Rounding(2, absolute(a), zero)
            case "erf", (a,) if parts(a).rest is zero:  # it never magnifies a relative error
                return Rounding(parts(a).known + ROUNDINGS["erf"], parts(a).relative, zero)
            case "log", (a,):
                return Rounding(2, zero, tape.number(ceil(parts(a).known)) + relative(a))
            case "sum" | "integral", (body, *_):
                known = parts(body).known + SUMMATION
                rest = _over_loop(node, absolute(body, 0 if body.nonnegative else known))
                if node.op == "integral":
                    rest += tape.number(2**53) * tape.node("rule_error", body, body, data=node.data)
                return Rounding(known if body.nonnegative else 0, zero, rest)
        partials = PARTIALS[node.op](node, *node.args)
        carried = [abs(p) * absolute(arg) for p, arg in zip(partials, node.args, strict=True)]
        known = 1000 if node.op in LOOSE else ROUNDINGS.get(node.op, 3)
        return Rounding(known, zero, tape.total(carried))

    return [absolute(node) for node in nodes]


def solve_linear(matrix: list[list[Node]], right: list[Node]) -> list[Node]:
    """Cramer's rule, which needs no pivots and so stays straight-line."""

    def cofactor(rows: list[list[Node]], i: int, j: int) -> Node:
        minor = [row[:j] + row[j + 1 :] for k, row in enumerate(rows) if k != i]
        value = determinant(minor) if minor else tape.one
        return -value if (i + j) % 2 else value

    def determinant(rows: list[list[Node]]) -> Node:
        return tape.total([entry * cofactor(rows, 0, j) for j, entry in enumerate(rows[0])])

    tape = right[0].tape
    scale = determinant(matrix).frozen()
    return [
        tape.total([cofactor(matrix, i, j).frozen() * b for i, b in enumerate(right)]) / scale
        for j in range(len(right))
    ]
