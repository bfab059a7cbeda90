"""An estimator under a noise and a signal: the frozen statement of a problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import sympy as sp

from derive.errors import InputError, about
from derive.model.arguments import as_formula, as_function, as_law
from derive.model.catalogue import none
from derive.model.exact import shown, substitute
from derive.model.functions import Function, Unspecified
from derive.model.laws import Law
from derive.model.parametric import Parametric, Values
from derive.model.symbols import DELTA, LAM
from numeric.terms import Own

GENERIC = Unspecified(label="generic")
ZERO_PLUS = Own("0+", positive=True)  # the value of lam in the limit from above
PARTS = ("loss", "regularizer", "noise", "signal", "row_scale")


@dataclass(frozen=True)
class Model(Parametric):
    """A law that is None is generic. `delta` and `lam` are their own symbols until given."""

    loss: Function = GENERIC
    regularizer: Function = GENERIC
    noise: Law | None = None
    signal: Law | None = None
    row_scale: Law | None = None
    delta: sp.Expr = DELTA
    lam: sp.Expr = LAM
    remark: str = ""  # on the convention that it was stated in

    @property
    def lam_at_delta(self) -> sp.Expr:
        """lam, which may have been stated in terms of delta, with this model's delta put in."""
        return self.lam.xreplace({DELTA: self.delta})

    def given(self, values: Values) -> Self:
        changed: dict[str, Any] = {}
        for name in PARTS:
            part = getattr(self, name)
            if part is not None and part.parameters & values.keys():
                with about(name):
                    part = part.given(values)
                    changed[name] = part.complete() if isinstance(part, Law) else part
        for name in ("delta", "lam"):
            with about(name):
                changed[name] = _in_range(name, substitute(getattr(self, name), values))
        return replace(self, **changed)


def stated(**arguments: Any) -> Model:
    """The model for the arguments of `Problem`, each in any accepted form."""
    readers: dict[str, Callable[[Any], Any]] = {
        "loss": as_function,
        "regularizer": lambda given: none() if given is None else as_function(given),
        "delta": lambda given: as_weight("delta", given),
        "lam": lambda given: as_weight("lam", given),
    }
    fields = {}
    for name, given in arguments.items():
        if given is not None or name == "regularizer":
            with about(name):
                fields[name] = readers.get(name, as_law)(given)
    return Model(**fields)


def as_weight(name: str, given: Any) -> sp.Expr:
    """A value of delta or lam. That of lam may depend on delta."""
    if name == "lam" and isinstance(given, str) and "".join(given.split()) in ("0+", "0^+", "0⁺"):
        return ZERO_PLUS
    if isinstance(given, Own) and given in (ZERO_PLUS, DELTA, LAM):
        return given
    names = {"delta": DELTA} if name == "delta" else {"delta": DELTA, "lam": LAM}
    value = as_formula(given, names)
    if value.has(names[name]) and value != names[name]:
        raise InputError(f"{name} cannot be defined in terms of itself.")
    return _in_range(name, value)


def _in_range(name: str, value: sp.Expr) -> sp.Expr:
    if value.has(sp.oo, -sp.oo):
        raise InputError("must be finite. Take a large value instead.")
    if value.is_number and name == "delta" and not value > 0:
        raise InputError(f"the ratio m/n must be positive, not {shown(value)}.")
    if value.is_number and value < 0:
        raise InputError(f"the weight of the regularizer cannot be negative, as {shown(value)} is.")
    return value
