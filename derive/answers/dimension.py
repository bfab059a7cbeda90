"""The statistical dimension (34) of a descent cone."""

from typing import Any

import sympy as sp

from derive.answers.setting import failing
from derive.answers.solve import bits_of
from derive.errors import about
from derive.model.statement import Model
from derive.sides.build import descending
from derive.sides.cones import dimension
from derive.sides.store import Store
from numeric.precision import MP
from numeric.program import Constant


def dimension_of(model: Model, digits: int | None) -> tuple[sp.Expr, Store, Any]:
    """For a regularizer and a signal: the formula, its tables, and its value if it has one."""
    store = Store()
    with about("g"):
        formula = dimension(descending(model.regularizer, model.signal), store)
    if store.holds_parameters(formula):
        return formula, store, None
    with failing("the dimension"):
        value = Constant(formula, store.data).value(bits_of(digits)) if formula else MP.zero
    return formula, store, value
