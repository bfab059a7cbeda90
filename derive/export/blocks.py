"""A document, before it is spelt in LaTeX or in text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy as sp

from derive.export.lines import mark
from derive.export.printing import Written
from derive.model.components import rational
from derive.sides.store import Store, without_aliases
from numeric.terms import Named, Root, Table, quantities, replace, visible

LISTED_ROWS = 64


class Row(NamedTuple):
    """Without a relation, only the left is printed."""

    left: sp.Basic
    relation: str
    right: sp.Basic

    @classmethod
    def of(cls, relation: sp.Rel) -> "Row":
        return cls(relation.lhs, relation.rel_op, relation.rhs)


class Prose(NamedTuple):
    """A sentence of ours. $...$ holds notation in the text printer's spelling."""

    text: str


class Display(NamedTuple):
    """Equations one under another. `packed` ones share lines where they fit."""

    rows: Sequence[Row]
    end: str = "."
    label: str = ""
    packed: bool = False


class Raw(NamedTuple):
    """LaTeX that is already complete: a table or a figure."""

    latex: str


class Section(NamedTuple):
    """Each section names its quantities afresh."""

    key: str
    title: str
    blocks: Sequence[Prose | Display | Raw]

    @property
    def expressions(self) -> list[sp.Basic]:
        rows = [row for block in self.blocks if isinstance(block, Display) for row in block.rows]
        return [side for row in rows for side in (row.left, row.right)]


def listing(items: Iterable[sp.Basic], separator: str = ",") -> Written:
    items = list(items)
    slots = [f"#{k}" for k in range(len(items))]
    gaps = (f",\\ {mark(0)}", f", {mark(0)}") if separator == "," else (f" {mark(0)}+ ",) * 2
    return Written.of(gaps[0].join(slots), gaps[1].join(slots), *items)


def with_where(
    rows: list[Row], store: Store, label: str, extra: Sequence[Row] = ()
) -> list[Prose | Display]:
    """Equations, and under them the definition of every name that they use."""
    rows, extra, implicit = _roots_as_equations([*map(opened, rows)], [*map(opened, extra)])
    exprs = [side for row in (*rows, *extra, *implicit) for side in (row.left, row.right)]
    named = quantities(exprs)
    terms = (t for expr in (*exprs, *(q.definition for q in named)) for t in visible(expr))
    tables = dict.fromkeys(term for term in terms if isinstance(term, Table))
    where = [*map(_definition, named), *(_table_row(table, store) for table in tables)]
    blocks: list[Prose | Display] = [
        Display([*rows, *implicit], "," if where or extra else ".", label)
    ]
    if extra:
        blocks += [Prose("with"), Display(extra, "," if where else ".", packed=True)]
    if where:
        blocks += [Prose("where"), Display(where, packed=True)]
    return blocks


def opened(row: Row) -> Row:
    return Row(without_aliases(row.left), row.relation, without_aliases(row.right))


def _roots_as_equations(rows: list[Row], extra: list[Row]) -> tuple[list[Row], ...]:
    """A quantity that is a root is printed as one more unknown, with its equation."""
    sides = [side for row in rows for side in (row.left, row.right)]
    roots = [q for q in quantities(sides) if type(q.definition) is Root]
    unknowns = {q: q.definition.args[1] for q in roots if q.name == q.definition.args[1].name}

    def restated(row: Row) -> Row:
        return Row(replace(row.left, unknowns), row.relation, replace(row.right, unknowns))

    implicit = [Row(sp.S.Zero, "==", q.definition.body) for q in unknowns]
    return tuple(
        [*map(restated, group)] if unknowns else group for group in (rows, extra, implicit)
    )


def _definition(named: Named) -> Row:
    value = named.definition
    if (value.is_Pow and value.exp == sp.S.Half) or (value.is_Mul and _is_root(value)):
        return Row(named**2, "==", _decimal(value**2))
    return Row(named, "==", _decimal(value))


def _is_root(product: sp.Expr) -> bool:
    powers = [f for f in product.args if not f.is_Rational]
    return all(f.is_Pow and abs(f.exp) == sp.S.Half for f in powers) and not product.has(sp.pi)


def _decimal(value: sp.Expr) -> sp.Basic:
    return sp.Tuple(value) if value.is_Rational else value


def _table_row(table: Table, store: Store) -> Row:
    rows = store.data[table]
    if len(rows) > LISTED_ROWS:
        values = Written.of(
            r"\text{one of the } #0 \text{ listed}", "one of the #0 listed", sp.Integer(len(rows))
        )
        return Row(sp.Tuple(*table.columns), "==", values)
    exact = (sp.Tuple(*(v if isinstance(v, sp.Expr) else rational(v) for v in row)) for row in rows)
    return Row(sp.Tuple(*table.columns), "==", listing(exact))
