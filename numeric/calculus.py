"""Derivatives and running error bounds, taken line by line on a tape."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from math import ceil

from numeric.tape import Node

# Rounding errors of one call, in units of 2^-53, where they exceed those of libm's exp.
ROUNDINGS = {"erf": 6, "erfc": 12, "erfcx": 12, "erf_between": 24, "loggamma": 12}
LOOSE = {"lower_gamma", "upper_gamma", "scaled_bessel_i", "faddeeva_real"}  # SciPy keeps about 14 digits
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


def _faddeeva_slope(x: Node, y: Node) -> tuple[Node, Node]:
    """The real and imaginary parts of w' = 2i/sqrt(pi) - 2 z w."""
    real, imaginary, two = x.apply("faddeeva_real", y), x.apply("faddeeva_imag", y), x.tape.number(2)
    return two * (y * imaginary - x * real), _gaussian(x.tape.zero) - two * (x * imaginary + y * real)


# The partial derivatives of y = op(*args). An order or a shape is always a constant.
PARTIALS: dict[str, Callable[..., tuple[Node, ...]]] = {
    "sqrt": lambda y, x: (y.tape.number(Fraction(1, 2)) / y,),
    "exp": lambda y, x: (y,),
    "log": lambda y, x: (y.tape.one / x,),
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
    "faddeeva_real": lambda _, x, y: (_faddeeva_slope(x, y)[0], -_faddeeva_slope(x, y)[1]),
    "faddeeva_imag": lambda _, x, y: _faddeeva_slope(x, y)[::-1],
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
    """Forward differentiation with respect to one node."""
    tape = variable.tape

    @cache
    def slope(node: Node) -> Node:
        if node is variable:
            return tape.one
        if node.constant or node.op in OPAQUE:
            return tape.zero
        if node.op in ("sum", "integral"):
            return _over_loop(node, slope(node.args[0]))
        if node.op == "select":
            return tape.select(*node.args[:2], *map(slope, node.args[2:]))  # type: ignore[call-arg]
        slopes = [slope(arg) for arg in node.args]
        match node.op, node.args, slopes:
            case "neg", _, [da]:
                return -da
            case "+" | "-", _, [da, db]:
                return da + db if node.op == "+" else da - db
            case "*", (a, b), [da, db]:
                return (a + a) * da if a is b else a * db + b * da
            case "/", (_, b), [da, db]:
                return (da - node * db) / b
        partials = PARTIALS[node.op](node, *node.args)
        return tape.total([p * d for p, d in zip(partials, slopes, strict=True)])

    return slope


def error_bounds(nodes: list[Node]) -> list[Node]:
    """First-order bounds on the nodes' errors in doubles, in units of 2^-53.

    A node's error is tracked as r |node| + e, with r known now and e known at run time. Products
    and sums of positive terms then cost nothing, and only cancellation adds code.
    """
    tape = nodes[0].tape

    def absolute(node: Node) -> Node:
        relative, rest = parts(node)
        return tape.number(ceil(relative)) * abs(node) + rest

    @cache
    def parts(node: Node) -> tuple[float, Node]:
        match node.op, node.args:
            case "frozen" | "root", _:
                return 0, tape.zero
            case "number", _:
                return (0 if Fraction(float(node.data)) == node.data else 1), tape.zero
            case "input" | "bound" | "pi", _:
                return 1, tape.zero
            case "neg" | "abs", (a,):
                return parts(a)
            case "select", (left, right, a, b) if {left, right} == {a, b}:  # a max or a min
                return 0, absolute(a) + absolute(b)
            case "select", (left, right, a, b):
                return max(parts(a)[0], parts(b)[0]), tape.select(
                    left, right, parts(a)[1], parts(b)[1]
                )
            case "+", (a, b) if a.nonnegative and b.nonnegative:
                return max(parts(a)[0], parts(b)[0]) + 1, parts(a)[1] + parts(b)[1]
            case "+" | "-", (a, b):
                return 1, absolute(a) + absolute(b)
            case "*", (a, b):
                (ra, ea), (rb, eb) = parts(a), parts(b)
                return ra + rb + 1, abs(b) * ea + abs(a) * eb
            case "/", (a, b):
                (ra, ea), (rb, eb) = parts(a), parts(b)
                return ra + rb + 1, (ea + abs(node) * eb) / abs(b)
            case "sqrt", (a,):
                return parts(a)[0] / 2 + 1, parts(a)[1] / (node + node)
            case "log", (a,):
                return 2, tape.number(ceil(parts(a)[0])) + parts(a)[1] / abs(a)
            case "sum" | "integral", (body, *_):
                relative, rest = parts(body)
                if not body.nonnegative:
                    relative, rest = 0, absolute(body) + tape.number(SUMMATION) * abs(body)
                rest = _over_loop(node, rest)
                if node.op == "integral":
                    rule = tape.node("rule_error", body, body, data=node.data)
                    rest += tape.number(2**53) * rule
                return relative + SUMMATION, rest
        partials = PARTIALS[node.op](node, *node.args)
        carried = [abs(p) * absolute(arg) for p, arg in zip(partials, node.args, strict=True)]
        return (1000 if node.op in LOOSE else ROUNDINGS.get(node.op, 3)), tape.total(carried)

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
