"""The statistical dimension (34) of a descent cone."""

from typing import Any

import sympy as sp

from derive.answers.setting import failure
from derive.answers.solve import bits_of
from derive.errors import about
from derive.model.statement import Model
from derive.model.symbols import parameters_of
from derive.sides.build import descending
from derive.sides.cones import dimension
from derive.sides.store import Store
from numeric.errors import Unconverged
from numeric.precision import MP
from numeric.program import Constant
from numeric.terms import unfold


def dimension_of(model: Model, digits: int | None) -> tuple[sp.Expr, Store, Any]:
    """For the model's regularizer and signal: the formula, its tables, and its value if it has one."""
    store = Store()
    with about("g"):
        formula = dimension(descending(model.regularizer, model.signal), store)
    entries = (
        v for rows in store.data.values() for row in rows for v in row if isinstance(v, sp.Expr)
    )
    if parameters_of(sp.Tuple(unfold(formula), *entries)):
        return formula, store, None
    try:
        return (
            formula,
            store,
            Constant(formula, store.data).value(bits_of(digits)) if formula else MP.zero,
        )
    except Unconverged as error:
        raise failure("the dimension", error) from None
