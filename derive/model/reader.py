"""Text to formulas, functions and laws, through an allow-listed syntax tree."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import sympy as sp

from derive.errors import InputError, LimitError, nearest
from derive.model import functions, limits
from derive.model.exact import bounded, decimal_number, degree, power
from derive.model.functions import Function
from derive.model.laws import Law
from derive.model.spelling import python_syntax
from derive.model.symbols import V, parameter
from numeric.special import Phi, phi

Value = Any  # an expression, a comparison, a function, a law, or a list of them
Constructor = Callable[[list[Callable[..., Value]], dict[str, Callable[..., Value]]], Value]

CONSTANTS = {"pi": sp.pi, "inf": sp.oo, "oo": sp.oo, "infinity": sp.oo}
MATHS: dict[str, Callable[..., sp.Expr]] = {
    **{f.__name__: f for f in (sp.exp, sp.log, sp.sqrt, sp.sinh, sp.cosh, sp.tanh, sp.sech)},
    **{f.__name__: f for f in (sp.sin, sp.cos, sp.tan, sp.atan, sp.asinh, sp.atanh, sp.sign)},
    **{"abs": sp.Abs, "max": sp.Max, "min": sp.Min, "ln": sp.log, "arctan": sp.atan},
    **{"erf": sp.erf, "erfc": lambda x: 2 * Phi(-sp.sqrt(2) * x), "Phi": Phi, "phi": phi},
    "log1p": lambda x: sp.log(1 + x),
}
COMPARISONS = {
    **{ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge},
    **{ast.Eq: sp.Eq, ast.NotEq: sp.Ne},
}


def plus(left: Value, right: Value) -> Value:
    if isinstance(left, Law) and isinstance(right, Law):
        return left.plus(right)
    if isinstance(left, Law) or isinstance(right, Law):
        raise InputError("only a law can be added to a law. To shift one, set its mean or loc.")
    if isinstance(left, Function) or isinstance(right, Function):
        return functions.add(*(v if isinstance(v, Function) else scalar(v) for v in (left, right)))
    return bounded(scalar(left) + scalar(right))


def times(left: Value, right: Value) -> Value:
    if isinstance(left, Law | Function):
        left, right = right, left
    if isinstance(right, Law):
        return right.times(scalar(left))
    if isinstance(right, Function):
        return functions.scale(scalar(left), right)
    product = bounded(scalar(left) * scalar(right))
    limits.within(limits.DEGREE, degree(product), "the degree of a formula")
    return product


def divided(left: Value, right: Value) -> Value:
    return times(left, power(scalar(right), sp.S.NegativeOne))


def scalar(value: Value) -> sp.Expr:
    """An operand of arithmetic. A comparison counts as 0 or 1."""
    if isinstance(value, sp.Expr):
        return value
    if isinstance(value, sp.logic.boolalg.Boolean):
        return sp.Piecewise((1, value), (0, True))
    if isinstance(value, Function | Law):
        raise InputError(f"{value.label} stands where a number or a formula is needed.")
    raise InputError("a comma stands where none is expected. A decimal takes a point, as in 0.7.")


ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: plus,
    ast.Sub: lambda left, right: plus(left, -scalar(right)),
    ast.Mult: times,
    ast.Div: divided,
    ast.Pow: lambda left, right: power(scalar(left), scalar(right)),
    ast.BitAnd: lambda left, right: sp.And(_condition(left), _condition(right)),
}


def _condition(value: Value) -> sp.Basic:
    if isinstance(value, sp.Expr) or not isinstance(value, sp.logic.boolalg.Boolean):
        raise InputError("a condition must be a comparison, such as v < 0.")
    return value


def read(text: str, names: Mapping[str, sp.Expr], catalogue: Mapping[str, Constructor]) -> Value:
    """What the text stands for, with `names` as its variables."""
    source = python_syntax(text)
    if not source:
        raise InputError("the text is empty.")
    if re.search(r"\d(if|else|and|or|in|is|not|for)", source):  # Python only warns about these
        raise InputError(_syntax_message(text))
    try:
        tree = ast.parse(source, mode="eval").body
    except (RecursionError, MemoryError):
        raise LimitError(
            f"a formula is over the limit of {limits.OPERATIONS:,} operations."
        ) from None
    except (SyntaxError, ValueError) as error:
        limits.within(limits.NESTING, 1000 * ("nested" in str(error)), "the depth of nesting")
        raise InputError(_syntax_message(text)) from None
    return Reader(source, names, catalogue).read(tree)


def _syntax_message(text: str) -> str:
    advice = "Check its brackets, and write each product with *, as in 2*v."
    if re.search(r"\d,\d", text):
        advice += " A decimal takes a point, as in 0.7."
    return f"cannot read {text[:80]!r}. {advice}"


class Reader:
    """Walks a syntax tree. A node that has no case here is refused."""

    def __init__(
        self, source: str, names: Mapping[str, sp.Expr], catalogue: Mapping[str, Constructor]
    ) -> None:
        self.source, self.names, self.catalogue = source, names, catalogue
        self.depth = 0

    def read(self, node: ast.expr) -> Value:
        self.depth += 1
        limits.within(limits.NESTING, self.depth, "the depth of nesting")
        try:
            return self._read(node)
        except (TypeError, ValueError, ArithmeticError, NotImplementedError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"{self._text(node)[:80]} has no real value.") from None
        finally:
            self.depth -= 1

    def _text(self, node: ast.expr) -> str:
        return self.source[node.col_offset : node.end_col_offset]

    def _read(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=bool(truth)):
                return sp.true if truth else sp.false
            case ast.Constant(value=int() | float()):
                return decimal_number(self._text(node))
            case ast.Name(id=name):
                return self._name(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                value = scalar(self.read(operand))
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(left=ast.Name(id="e" | "E"), op=ast.Pow(), right=right) if (
                not isinstance(right, ast.Constant)
            ):
                return bounded(sp.exp(scalar(self.read(right))))
            case ast.BinOp(op=op) if type(op) in ARITHMETIC:
                return self._chain(node)
            case ast.Compare(left=left, ops=ops, comparators=others) if all(
                type(op) in COMPARISONS for op in ops
            ):
                sides = [scalar(self.read(side)) for side in (left, *others)]
                return sp.And(
                    *(COMPARISONS[type(op)](*sides[k : k + 2]) for k, op in enumerate(ops))
                )
            case ast.BoolOp(op=op, values=values):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, (_condition(self.read(value)) for value in values))
            case ast.IfExp(test=test, body=body, orelse=other):
                return _cases([[self.read(body), self.read(test)], [self.read(other), sp.true]])
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return [self.read(item) for item in items]
            case ast.Call():
                return self._call(node)
        raise InputError(f"{self._text(node)[:80]} is not allowed in a formula.")

    def _chain(self, node: ast.expr) -> Value:
        """A run of operators, in a loop: a long sum is not deep nesting."""
        steps = []
        while isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC:
            if steps and isinstance(node.op, ast.Pow):
                break
            steps.append((ARITHMETIC[type(node.op)], node.right))
            node = node.left
        limits.within(limits.OPERATIONS, len(steps), "the number of operations")
        value = self.read(node)
        for apply, operand in reversed(steps):
            value = apply(value, self.read(operand))
        return value

    def _name(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        if name in CONSTANTS or name == "Inf":
            return CONSTANTS[name.lower()]
        if name.lower() == "nan":
            return decimal_number(name)
        if name.lower() in self.catalogue:
            return self.catalogue[name.lower()]([], {})
        if (name in MATHS and len(name) > 3) or name in ("abs", "exp", "log", "max", "min"):
            raise InputError(f"{name} needs an argument, as in {name}(v).")
        if len(name) > 3 and (suggestion := nearest(name, self.catalogue, cutoff=0.8)):
            raise InputError(f"unknown name {name}.{suggestion}")
        return parameter(name)

    def _call(self, node: ast.Call) -> Value:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        if name.lower() in self.catalogue and not self._applies(node):
            keywords = {str(k.arg): self._later(k.value) for k in node.keywords}
            return self.catalogue[name.lower()]([self._later(a) for a in node.args], keywords)
        if self._applies(node):
            function = self.read(node.func)
            inner = functions.as_scalar(
                function if isinstance(function, Function) else scalar(function)
            )
            formula = inner.formula.subs(V, scalar(self.read(node.args[0])))
            return replace(inner, formula=formula, label=self._text(node))
        args = [self.read(arg) for arg in node.args]
        if name.lower() == "piecewise" and not node.keywords:
            return _cases(args)
        known = name if name in MATHS else name.lower()
        if known not in MATHS or node.keywords:
            suggestion = nearest(name, [*self.catalogue, *MATHS]) or " `spo list` shows the names."
            raise InputError(f"unknown function or law {self._text(node.func)[:40]}.{suggestion}")
        limits.within(limits.PIECES, len(args), f"the number of arguments of {name}")
        if len(args) != 1 and known not in ("max", "min"):
            raise InputError(f"{name} takes one argument. A decimal takes a point, as in 0.7.")
        if known in ("max", "min"):  # SymPy's own comparison of the arguments is slow
            return MATHS[known](*map(scalar, args), evaluate=len(args) < 4)
        return bounded(MATHS[known](scalar(args[0])))

    def _applies(self, node: ast.Call) -> bool:
        """Whether the call is a function at an argument, as huber(1)(v - 2) and l1(x) are."""
        if len(node.args) != 1 or node.keywords:
            return False
        if isinstance(node.func, ast.Name):
            constructor = self.catalogue.get(node.func.id.lower())
            if constructor is None or getattr(constructor, "takes_arguments", True):
                return False
        names = (n.id for n in ast.walk(node.args[0]) if isinstance(n, ast.Name))
        return isinstance(node.func, ast.Name | ast.Call) and any(
            self.names.get(n) == V for n in names
        )

    def _later(self, node: ast.expr) -> Callable[..., Value]:
        """An argument, to be read once its constructor says which variables it may hold."""

        def read_with(names: Mapping[str, sp.Expr]) -> Value:
            outer, self.names = self.names, names
            try:
                return self.read(node)
            finally:
                self.names = outer

        return read_with


def _cases(pairs: list[Value]) -> sp.Expr:
    if not pairs or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError("Piecewise takes pairs (formula, condition).")
    limits.within(limits.PIECES, len(pairs), "the number of pieces")
    return sp.Piecewise(*((scalar(value), _condition(test)) for value, test in pairs))
