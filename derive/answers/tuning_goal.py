"""What tuning minimizes: a metric of a family, as a function of the varying names."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from derive.answers.family import Family
from derive.answers.metrics import metric
from derive.answers.solve import Regime, digits_for
from derive.answers.sweep import Grid, quickly

ARRAY_TOLERANCE = 1e-11
Values = dict[str, Any]  # exact, by name


@dataclass(frozen=True)
class Goal:
    family: Family
    measure: str

    @cached_property
    def order(self) -> list[str]:
        """The names from the outermost in. lam is last, since its values are the cheapest."""
        return sorted(self.family.names, key=lambda name: name == "lam")

    @cached_property
    def is_cheap(self) -> bool:
        """Whether it takes no numerical integration, so that arrays and many digits are cheap."""
        general = self.family.general
        return bool(self.measure == "mse" and general and general.compiled.system.takes_arrays)

    @property
    def is_thorough(self) -> bool:
        """Whether values cost so little that the search can go far out and very deep."""
        return self.is_cheap and len(self.order) == 1

    def listed(self, at: Values) -> tuple[Any, ...]:
        return tuple(at[name] for name in self.family.names)

    def along(self, name: str, at: Values) -> Family:
        """The family in one name, with the others held."""
        family, held = self.family, {other: x for other, x in at.items() if other != name}
        if not held:
            return family
        return Family(family.model, {**family.values, **held}, (name,), family.title)

    def value(self, at: Values, bits: int) -> tuple[Any, Regime]:
        """The metric and the regime. One without a limit is infinite, so it is never chosen."""
        digits, is_mse = digits_for(bits), self.measure == "mse"
        point = self.family.point(self.listed(at), digits if is_mse else None)
        value = point.mse
        if not is_mse and value < inf:
            value = metric(self.measure, *self.family.setting(self.listed(at)), digits)
        return value if value == value else inf, point.regime

    def at_once(self, fixed: Values, name: str, grid: list[Fraction]) -> dict[int, float]:
        """The values along the last name that Newton's method on arrays settles, by index."""
        if not self.is_cheap or name != self.order[-1]:
            return {}
        columns = self.listed({**{other: [x] for other, x in fixed.items()}, name: grid})
        axes = tuple(np.array(column, dtype=object) for column in columns)
        errors = quickly(self.family, Grid(axes), ARRAY_TOLERANCE)["mse"].tolist()
        return {k: error for k, error in enumerate(errors) if error == error}

    def slope(self, at: Values, name: str, bits: int) -> Any:
        """d log(mse) by the implicit function theorem; None where that does not apply."""
        if self.measure != "mse":
            return None
        point = self.family.point(self.listed(at), digits_for(bits))
        return self.family.slope(self.listed(at), self.family.names.index(name), point, bits)
