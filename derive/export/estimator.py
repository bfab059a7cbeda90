"""The sections that state a problem: the estimator, its functions and laws, and their proxes."""

from collections.abc import Iterator

import sympy as sp

from derive.export.blocks import Display, Prose, Row, Section, listing
from derive.export.lines import mark
from derive.export.printing import Cases, Written
from derive.model.functions import Function, Scalar
from derive.model.laws import Law
from derive.model.statement import ZERO_PLUS, Model
from derive.model.symbols import DELTA, LAM, TAU, V
from derive.sides.generic import Moreau, Prox, draw, function_symbol
from derive.sides.graph import Graph, graph_of
from derive.sides.prox import X, segments
from derive.sides.separable import stored
from derive.sides.side import LOSS, REGULARIZER, Role
from derive.sides.store import Store, without_aliases
from derive.sides.tidy import factored
from numeric.terms import Own

Piece = tuple[sp.Expr, sp.Expr, sp.Expr]  # lo, hi and a formula


def _scalars(model: Model) -> Iterator[tuple[Role, Graph]]:
    for role, function in ((LOSS, model.loss), (REGULARIZER, model.regularizer)):
        if isinstance(function, Scalar) and function.formula != 0:
            yield role, graph_of(function)


def _argument(role: Role) -> sp.Symbol:
    return V if role == LOSS else X


def _term(function: Function, role: Role) -> sp.Basic:
    letter = function_symbol(role)
    if function.notation:
        vector = (
            (r"\mathbf{y} - \mathbf{A}\mathbf{x}", "y - A x")
            if role == LOSS
            else (r"\mathbf{x}", "x")
        )
        return Written.of(*function.notation, Written.of(*vector), letter)
    if role == LOSS:
        latex = r"\sum_{i=1}^m #0(y_i - \mathbf{a}_i^\top \mathbf{x})"
        return Written.of(latex, "sum_i #0(y_i - a_i.x)", letter)
    return Written.of(r"\sum_{j=1}^n #0(x_j)", "sum_j #0(x_j)", letter)


def _estimator(model: Model) -> Row:
    over = model.regularizer.feasible or (r"\mathbf{x}", "x")
    latex, text = rf"\operatorname*{{arg\,min}}_{{{over[0]}}} #0", f"argmin({over[1]}) #0"
    if not model.regularizer.feasible and getattr(model.regularizer, "formula", None) != 0:
        latex, text = latex + rf" {mark(0)}+ #1 #2", text + " + #1*#2"
    terms = _term(model.loss, LOSS), LAM, _term(model.regularizer, REGULARIZER)
    return Row(Written.of(r"\hat{\mathbf{x}}", "xhat"), "==", Written.of(latex, text, *terms))


def _law(law: Law) -> sp.Basic:
    terms = []
    for weight, component in law.terms:
        latex, text, args = component.notation
        term = Written.of(latex, text, *(sp.Tuple(arg) for arg in args))
        if weight != 1:
            share = ("(#0)",) * 2 if weight.is_Add else ("#0",) * 2
            term = Written.of(rf"{share[0]}\,#1", f"{share[1]}*#1", sp.Tuple(weight), term)
        terms.append(term)
    return listing(terms, "+")


def cases(pieces: list[Piece], variable: sp.Symbol, parity: int) -> sp.Expr:
    """Pieces as cases. If they are even (parity 1) or odd (-1), the cases are in |variable|."""
    mirror = [
        (-hi, -lo, parity * f.xreplace({variable: -variable})) for lo, hi, f in reversed(pieces)
    ]
    pairs = zip(pieces, mirror, strict=True)
    size: sp.Expr = variable
    if all(a == b or sp.expand(a - b) == 0 for pair in pairs for a, b in zip(*pair, strict=True)):
        size, pieces = abs(variable), pieces[len(pieces) // 2 :]
        pieces = [(lo, hi, _in_magnitude(f, variable, parity)) for lo, hi, f in pieces]
    rows = [(f, sp.Le(size, hi, evaluate=False)) for _, hi, f in pieces[:-1]]
    if rows and rows[0][0] == sp.oo:  # the end of the domain belongs to it
        rows[0] = (sp.oo, sp.Lt(size, pieces[0][1], evaluate=False))
    for k in range(1, len(rows)):
        edge = sp.Le if rows[k - 1][0] == sp.oo else sp.Lt
        between = edge(pieces[k][0], size, evaluate=False), pieces[k][1]
        rows[k] = (rows[k][0], Written.of(r"#0 \le #1", "#0 <= #1", *between))
    last = pieces[-1][2]
    return Cases(*(sp.Tuple(*row) for row in rows), sp.Tuple(last, sp.true)) if rows else last


def _in_magnitude(formula: sp.Expr, variable: sp.Symbol, parity: int) -> sp.Expr:
    """A formula for positive arguments, extended by symmetry."""
    if formula == sp.oo or formula == parity * formula.xreplace({variable: -variable}):
        return formula
    if parity == 1:
        return formula.xreplace({variable: abs(variable)})
    front, inner = (
        formula.as_independent(variable, as_Add=False) if formula.has(variable) else (1, formula)
    )
    shift, rest = inner.as_independent(variable, as_Add=True)
    return front * (rest + shift * sp.sign(variable))


def _collected(formula: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """A polynomial by powers of the variable, over one denominator if its terms share it."""
    polynomial = formula.as_poly(variable)
    if polynomial is None:
        return formula
    terms = [sp.Mul(*_factors(a), variable**n) for (n,), a in polynomial.terms()]
    shared = set.intersection(*(set(sp.Mul.make_args(term)) for term in terms))
    below = sp.Mul(*(f for f in shared if f.is_Pow and f.exp == -1))
    return below * sp.Add(*(term / below for term in terms))


def _factors(coefficient: sp.Expr) -> tuple[sp.Expr, ...]:
    number, rest = coefficient.as_content_primitive()
    return number, factored(rest)


def _plain(lo: sp.Expr, hi: sp.Expr, formula: sp.Expr) -> Piece:
    return without_aliases(lo), without_aliases(hi), without_aliases(formula)


def given_rows(model: Model, values: dict[str, sp.Expr]) -> list[Row]:
    """delta, lam and the parameters, where they have values."""
    lam = Written.of("0^+", "0+") if model.lam == ZERO_PLUS else model.lam
    given = {DELTA: model.delta, LAM: lam, **{sp.Symbol(name): v for name, v in values.items()}}
    return [Row(symbol, "==", sp.Tuple(v)) for symbol, v in given.items() if v != symbol]


def statement(model: Model, values: dict[str, sp.Expr]) -> Section:
    rows = []
    for role, graph in _scalars(model):
        variable, (lo, hi) = _argument(role), graph.domain
        pieces = [
            (a.start.at, a.end.at, _collected(a.formula, V).xreplace({V: variable}))
            for a in graph.arcs
        ]
        pieces = [p for p in [(-sp.oo, lo, sp.oo), *pieces, (hi, sp.oo, sp.oo)] if p[0] != p[1]]
        rows.append(Row(sp.Function(role.function)(variable), "==", cases(pieces, variable, 1)))
    laws = (
        (draw(LOSS), model.noise),
        (draw(REGULARIZER), model.signal),
        (Own("epsilon"), model.row_scale),
    )
    facts = [Row(symbol, "~", _law(law)) for symbol, law in laws if law is not None]
    for function in (model.loss, model.regularizer):
        facts += [Row(Written.of(*name), "==", sp.Tuple(value)) for *name, value in function.facts]
    facts += given_rows(model, values)
    scaled = ", with row $i$ then scaled by an independent $epsilon_i$" if model.row_scale else ""
    blocks: list[Prose | Display] = [
        Prose(
            f"Let $y = A x0 + z$, where the $m x n$ matrix $A$ has iid $N(0, 1/n)$ entries"
            f"{scaled}. "
            "The entries of $z$ and $x0$ are iid copies of $Z$ and $X_0$, and $m/n -> delta$. "
            f"{model.loss.remark}{model.regularizer.remark}{model.remark} The estimator is".replace(
                "  ", " "
            ).lstrip()
        ),
        Display([_estimator(model)], "," if rows or facts else ".", "estimator"),
    ]
    if rows or facts:
        blocks += [Prose("with"), Display(rows + facts, packed=True)]
    return Section("estimator", "Estimator", blocks)


def proxes(model: Model) -> Section:
    rows: list[Row] = []
    for role, graph in _scalars(model):
        parts, name = segments(stored(graph, Store()), TAU), function_symbol(role)
        prox = Prox(name, 0, X, TAU)
        if graph.is_piecewise_quadratic:
            proxes = [_plain(s.lo, s.hi, s.prox) for s in parts]
            envelopes = [
                _plain(s.lo, s.hi, _collected(s.envelope, X) if s.prox.has(X) else s.envelope)
                for s in parts
            ]
            rows.append(Row(prox, "==", cases(proxes, X, -1)))
            rows.append(Row(Moreau(name, 0, X, TAU), "==", cases(envelopes, X, 1)))
        else:
            solves = (
                r"v \text{ such that } x \in v + \tau\,\partial #0(v)",
                "the v with x in v + tau*d#0(v)",
            )
            envelope = sp.Function(role.function)(V) + (X - V) ** 2 / (2 * TAU)
            rows += [
                Row(prox, "==", Written.of(*solves, name)),
                Row(Moreau(name, 0, X, TAU), "==", envelope),
            ]
    blocks: list[Prose | Display] = [
        Prose("The proximal operators and the Moreau envelopes are"),
        Display(rows, label="prox"),
    ]
    return Section("prox", "Proximal operators", blocks if rows else [])
