"""`statistical_dimension`."""

from typing import Any

from derive.answers.dimension import dimension_of
from derive.answers.setting import with_values
from derive.api.numbers import checked_digits, handed_over
from derive.api.objects import symbols_in, unwrapped
from derive.export.symbolic import Publisher
from derive.model.statement import stated


def statistical_dimension(g: Any, signal: Any, digits: int | None = None, **values: Any) -> Any:
    """(34) for the descent cone of g at the signal: a number, or a formula if parameters remain.

    >>> round(statistical_dimension("l1", "0.9*point(0) + 0.1*normal(0, 1)"), 6)
    0.328794
    """
    digits = checked_digits(digits)
    model, _ = with_values(stated(regularizer=unwrapped(g), signal=unwrapped(signal)), values)
    formula, store, value = dimension_of(model, digits)
    if value is not None:
        return handed_over(value, digits)
    return Publisher(store, model.parameters, symbols_in((g, signal)), {})(formula)
