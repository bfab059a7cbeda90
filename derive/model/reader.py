"""Text to formulas, functions and laws, through an allow-listed syntax tree."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.errors import InputError, LimitError, nearest
from derive.model import functions, limits
from derive.model.exact import bounded, built, decimal_number, substitute
from derive.model.functions import Function
from derive.model.laws import Law
from derive.model.spelling import DECIMAL_POINT, check_commas, python_syntax
from derive.model.symbols import V, parameter
from numeric.special import Phi, phi

Value = Any  # an expression, a comparison, a function, a law, or a list of them
Constructor = Callable[[list[Callable[..., Value]], dict[str, Callable[..., Value]]], Value]

CONSTANTS = {"pi": sp.pi, "inf": sp.oo, "Inf": sp.oo, "oo": sp.oo, "infinity": sp.oo}
MATHS: dict[str, Callable[..., sp.Expr]] = {
    **{f.__name__: f for f in (sp.exp, sp.log, sp.sinh, sp.cosh, sp.tanh, sp.sech)},
    **{f.__name__: f for f in (sp.sin, sp.cos, sp.tan, sp.atan, sp.asinh, sp.sign, sp.erf)},
    **{"abs": sp.Abs, "ln": sp.log, "arctan": sp.atan, "Phi": Phi, "phi": phi},
    "sqrt": lambda x: built(sp.Pow, x, sp.S.Half),
    "heaviside": sp.Heaviside,
    "atanh": lambda x: (sp.log(1 + x) - sp.log(1 - x)) / 2,  # the logarithms show its domain
    "erfc": lambda x: 2 * built(Phi, -sp.sqrt(2) * x),
    "log1p": lambda x: sp.log(1 + x),
    "log2": lambda x: sp.log(x) / sp.log(2),
    "log10": lambda x: sp.log(x) / sp.log(10),
}
EXTREMES = {"max": sp.Max, "min": sp.Min}
EQUATIONS = {"Eq": sp.Eq, "Ne": sp.Ne}  # as SymPy prints == and !=
COMPARISONS: dict[type, Any] = {
    **{ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge},
    **{ast.Eq: sp.Eq, ast.NotEq: sp.Ne},
}
ELSEWHERE = {  # names from other packages: suggested, never assumed
    **dict.fromkeys(("n", "gauss", "gaussian"), "normal"),
    **dict.fromkeys(("l2", "tikhonov"), "ridge"),
    **dict.fromkeys(("ls", "ols", "mse", "least_squares", "quadratic"), "square"),
    **{"lasso": "l1", "lad": "absolute", "pinball": "quantile", "t": "student_t"},
    **{"dirac": "point", "delta": "point", "u": "uniform", "linf": "linf_norm"},
}
STRAY_COMMA = f"a comma stands where none is expected. {DECIMAL_POINT}"


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence on what an unknown name may have meant."""
    choices = list(choices)
    if (usual := ELSEWHERE.get(name.lower())) in choices:
        return f" Did you mean {usual}?"
    return nearest(name, choices) or " `spo list` shows the names."


def scalar(value: Value) -> sp.Expr:
    """An operand of arithmetic. A comparison counts as 0 or 1."""
    if isinstance(value, sp.Expr):
        return value
    if isinstance(value, Boolean):
        return sp.Piecewise((1, value), (0, True))
    if isinstance(value, Function | Law):
        raise InputError(
            f"{value.label} stands where a number or a formula is needed. Functions and laws can "
            "only be added, and multiplied by positive numbers."
        )
    raise InputError(STRAY_COMMA)


def plus(*terms: Value) -> Value:
    if all(isinstance(term, Law) for term in terms):
        return reduce(Law.plus, terms)
    if any(isinstance(term, Law) for term in terms):
        raise InputError("only a law can be added to a law. To shift one, set its mean or loc.")
    if any(isinstance(term, Function) for term in terms):
        return functions.add(*(t if isinstance(t, Function) else scalar(t) for t in terms))
    return bounded(sp.Add(*map(scalar, terms)))


def minus(left: Value, right: Value) -> Value:
    return plus(left, -scalar(right))


def times(left: Value, right: Value) -> Value:
    if isinstance(left, Law | Function) or _is_condition(left):
        left, right = right, left
    if isinstance(right, Law):
        return right.times(scalar(left))
    if isinstance(right, Function):
        return functions.scale(scalar(left), right)
    if _is_condition(right) and left == sp.oo:  # a constraint
        return sp.Piecewise((sp.oo, right), (0, True))
    return bounded(scalar(left) * scalar(right))


def raised(base: Value, exponent: Value) -> sp.Expr:
    return bounded(built(sp.Pow, scalar(base), scalar(exponent)))


def divided(left: Value, right: Value) -> Value:
    return times(left, raised(right, sp.S.NegativeOne))


def applied(function: Value, argument: Value, label: str) -> Function:
    """A scalar function at an argument, as huber(1)(v - 2) is."""
    if not isinstance(function, Function):  # abs(v)(v - 1) is more likely a product
        raise InputError(f"cannot read {label[:80]}. Write each product with *, as in 2*v.")
    inner = functions.as_scalar(function)
    return replace(inner, formula=substitute(inner.formula, {V: scalar(argument)}), label=label)


def _is_condition(value: Value) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, sp.Expr)  # a Symbol is both


def _condition(value: Value) -> sp.Basic:
    if not _is_condition(value):
        raise InputError("a condition must be a comparison, as v < 0 and (v > 0) & (v < 1) are.")
    return value


def _joined(head: Any, *values: Value) -> sp.Basic:
    return bounded(head(*map(_condition, values)))


def _cases(pairs: list[Value]) -> sp.Expr:
    if not pairs or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError(f"Piecewise takes pairs (formula, condition). {DECIMAL_POINT}")
    limits.within(limits.PIECES, len(pairs), "the number of pieces")
    return bounded(sp.Piecewise(*((scalar(value), _condition(test)) for value, test in pairs)))


PRODUCTS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Mult: times,
    ast.Div: divided,
    ast.BitAnd: partial(_joined, sp.And),
    ast.BitOr: partial(_joined, sp.Or),
}


def read(text: str, names: Mapping[str, sp.Expr], catalogue: Mapping[str, Constructor]) -> Value:
    """What the text stands for, with `names` as its variables."""
    source = python_syntax(text)
    if not source:
        raise InputError("the text is empty. Give a value, or leave the argument out.")
    tree = _parsed(source, text)
    if isinstance(tree, ast.Tuple):
        raise InputError(STRAY_COMMA)
    reader = Reader(source, names, catalogue)
    value = reader.read(tree)
    for name in reader.euler & reader.parameters:
        raise InputError(f"{name} is both a parameter and Euler's number here. Write exp(...).")
    return value


def _parsed(source: str, text: str) -> ast.expr:
    for digits in re.findall(r"\d{1000,}", source):  # Python refuses a long integer as bad syntax
        decimal_number(f"{digits[0]}.{digits[1:]}")
    # Python only warns about a number that runs into a word, as in "1if".
    if not re.search(r"\b\d[\d_.]*+(?:[eE][-+]?[\d_]+)?+[A-Za-z]|\d\.[aifno]", source):
        try:
            return ast.parse(source, mode="eval").body
        except (RecursionError, MemoryError):
            raise LimitError(
                f"the size of a formula is over the limit of {limits.FORMULA_SIZE:,}, or its "
                f"nesting over that of {limits.NESTING}. Shorten it."
            ) from None
        except SyntaxError as error:
            if "nested" in error.msg:
                limits.within(limits.NESTING, len(source), "the depth of nesting")
    advice = "Check its brackets, and write each product with *, as in 2*v."
    if re.search(r"\d,\d", text):
        advice += f" {DECIMAL_POINT}"
    raise InputError(f"cannot read {text[:80]!r}. {advice}")


class Reader:
    """Walks a syntax tree. A node that has no case here is refused."""

    def __init__(
        self, source: str, names: Mapping[str, sp.Expr], catalogue: Mapping[str, Constructor]
    ) -> None:
        self.source, self.names, self.catalogue = source, names, catalogue
        self.depth = 0
        self.parameters: set[str] = set()
        self.euler: set[str] = set()  # the letters that stood for Euler's number

    def read(self, node: ast.expr) -> Value:
        self.depth += 1
        limits.within(limits.NESTING, self.depth, "the depth of nesting")
        try:
            return self._read(node)
        except InputError:
            raise
        except (TypeError, ValueError, ArithmeticError, NotImplementedError):
            raise InputError(f"{self._text(node)[:80]} has no real value. Check it.") from None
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
            case ast.Name() | ast.Constant(value=None):
                return self._name(self._text(node).strip())
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                value = scalar(self.read(operand))
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(ast.Name(id="e" | "E" as name), ast.Pow(), right) if self._varies(right):
                self.euler.add(name)
                return bounded(built(sp.exp, scalar(self.read(right))))
            case ast.BinOp(left, ast.Pow(), right):
                return raised(self.read(left), self.read(right))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                first, steps = self._chain(node, (ast.Add, ast.Sub))
                return plus(first, *(-scalar(v) if op is ast.Sub else v for op, v in steps))
            case ast.BinOp(op=op) if type(op) in PRODUCTS:
                first, steps = self._chain(node, tuple(PRODUCTS))
                return reduce(lambda left, step: PRODUCTS[step[0]](left, step[1]), steps, first)
            case ast.Compare(left, ops, others) if all(type(op) in COMPARISONS for op in ops):
                sides = pairwise(scalar(self.read(side)) for side in (left, *others))
                tests = (built(COMPARISONS[type(op)], *next(sides)) for op in ops)
                return _joined(sp.And, *tests)
            case ast.BoolOp(op, values):
                head = sp.And if isinstance(op, ast.And) else sp.Or
                return _joined(head, *map(self.read, values))
            case ast.IfExp():
                return self._branches(node)
            case ast.Tuple(items) | ast.List(items):
                self._check_commas(items)
                return [self.read(item) for item in items]
            case ast.Call():
                return self._call(node)
        raise InputError(f"{self._text(node)[:80]} is not allowed in a formula. Rewrite it.")

    def _chain(
        self, node: ast.expr, operators: tuple[type, ...]
    ) -> tuple[Value, list[tuple[type, Value]]]:
        """The first operand of a run of operators, and each step. A long sum is not deep."""
        steps = []
        while isinstance(node, ast.BinOp) and type(node.op) in operators:
            steps.append((type(node.op), node.right))
            node = node.left
        if ast.Add not in operators:
            limits.within(limits.DEGREE, len(steps), "the number of factors")
        return self.read(node), [(op, self.read(operand)) for op, operand in reversed(steps)]

    def _branches(self, node: ast.expr) -> sp.Expr:
        pairs = []
        while isinstance(node, ast.IfExp):
            pairs.append([self.read(node.body), self.read(node.test)])
            node = node.orelse
        return _cases([*pairs, [self.read(node), sp.true]])

    def _check_commas(self, items: list[ast.expr]) -> None:
        ends = ((a.end_col_offset or 1, b.col_offset) for a, b in pairwise(items))
        check_commas([self.source[end - 1 : start + 1] for end, start in ends])

    def _varies(self, node: ast.expr) -> bool:
        return any(isinstance(n, ast.Name) and n.id in self.names for n in ast.walk(node))

    def _name(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name.lower() == "nan":
            return decimal_number(name)
        if name.lower() in self.catalogue:
            return self.catalogue[name.lower()]([], {})
        if name in MATHS | EXTREMES and name.lower() != "phi":
            raise InputError(f"{name} needs an argument, as in {name}(v).")
        if len(name) > 3 and (advice := nearest(name, self.catalogue, cutoff=0.8)):
            raise InputError(f"unknown name {name}.{advice} If it is a parameter, rename it.")
        self.parameters.add(name)
        return parameter(name)

    def _call(self, node: ast.Call) -> Value:
        self._check_commas(node.args)
        name = self._text(node.func)
        if self._applies(node):
            return applied(self.read(node.func), self.read(node.args[0]), self._text(node))
        if name.lower() in self.catalogue:
            keywords = {str(k.arg): self._later(k.value) for k in node.keywords}
            if len(keywords) < len(node.keywords):
                raise InputError(f"{name}: a keyword is given twice. Keep one.")
            return self.catalogue[name.lower()]([self._later(a) for a in node.args], keywords)
        known = name if name in MATHS | EQUATIONS else name.lower()
        if known not in (*MATHS, *EXTREMES, *EQUATIONS, "piecewise"):
            advice = suggestion(name, [*self.catalogue, *MATHS, *EXTREMES, "piecewise"])
            if len(name) <= 2 or name.startswith("("):
                advice += " A product takes *, as in a*(v - 1)."
            raise InputError(f"unknown function or law {name[:40]}.{advice}")
        if node.keywords:
            raise InputError(f"{name} takes no keywords. Give its arguments in order.")
        limits.within(limits.PIECES, len(node.args), f"the number of arguments of {name}")
        args = [self.read(arg) for arg in node.args]
        if known == "piecewise":
            return _cases(args)
        if known in MATHS and len(args) != 1:
            raise InputError(f"{name} takes one argument. {DECIMAL_POINT}")
        if known not in MATHS and len(args) < 2:
            raise InputError(f"{name} compares its arguments, as in {name}(0, v). Give two.")
        return bounded(built((MATHS | EXTREMES | EQUATIONS)[known], *map(scalar, args)))

    def _applies(self, node: ast.Call) -> bool:
        """Whether the call is a function at an argument, as huber(1)(v - 2) and l1(x) are."""
        entry = self.catalogue.get(self._text(node.func).lower())
        ready = isinstance(node.func, ast.Call) or not getattr(entry, "takes_arguments", True)
        return ready and len(node.args) == 1 and not node.keywords and self._varies(node.args[0])

    def _later(self, node: ast.expr) -> Callable[..., Value]:
        """An argument, to be read once its constructor says which variables it may hold."""

        def read_with(names: Mapping[str, sp.Expr]) -> Value:
            outer, self.names = self.names, names
            try:
                return self.read(node)
            finally:
                self.names = outer

        return read_with
