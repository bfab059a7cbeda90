"""Newton's method in one variable, kept safe by a bracket that it finds for itself."""

from collections.abc import Callable
from typing import Any

from numeric.errors import Unconverged

MAX_STEPS = 4000
PATIENCE = 6  # Newton steps that fail to cross the root before the search speeds up


def increasing_root(
    function: Callable[[Any], tuple[Any, Any]], start: Any, lo: Any, hi: Any, tolerance: Any
) -> Any:
    """Where a function crosses zero upwards in [lo, hi], or the end beyond which it does.

    `function` gives the value and the slope. Only the value's sign has to be right.
    """
    x, below, above = min(max(start, lo), hi), None, None
    stride, last_step = 1, hi - lo
    for count in range(MAX_STEPS):
        value, slope = function(x)
        if value == 0 or x == (hi if value < 0 else lo):
            return x
        below, above = (x, above) if value < 0 else (below, x)
        step = -value / slope if slope > 0 else None
        if step is not None and abs(step) < tolerance:
            return x + step
        if below is None or above is None:
            stride *= 2
            if step is None or not abs(step) < stride or count >= PATIENCE:
                step = stride if value < 0 else -stride
                x = min(max(x + step, lo), hi)
                continue
        elif step is None or not (below < x + step < above and 2 * abs(step) < abs(last_step)):
            step = (below + above) / 2 - x
            if abs(step) < tolerance:
                return x + step
        x, last_step = min(max(x + step, lo), hi), step
    raise Unconverged("a bracketed root search did not finish")
