"""A problem with some of its parameters left to vary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import Any

import sympy as sp
from flint import arb

from derive.answers.axis import Axis, number
from derive.answers.compiled import Pair, pair
from derive.answers.setting import (
    WEIGHTS,
    Setting,
    essential,
    failing,
    names_of,
    setting,
    with_values,
)
from derive.answers.solve import Point, Regime, newton
from derive.errors import InputError, nearest
from derive.model.exact import exact
from derive.model.parametric import Requirement
from derive.model.spelling import name_of
from derive.model.statement import PARTS, ZERO_PLUS, Model
from derive.model.symbols import LAM, parameter, parameters_of, symbol_of
from derive.sides.build import sides_of
from numeric.precision import MP, working
from numeric.program import Inputs, Program, missing_bits
from numeric.terms import Quadrature, unfold

At = Sequence[Any]  # an exact value for each varying name
REACH = 12.0  # a scan goes this many e-folds beyond the problem's own numbers
MAX_SETTINGS = 512


@dataclass(frozen=True)
class Family:
    model: Model
    values: Mapping[str, Any]  # of the parameters that do not vary
    names: tuple[str, ...]
    title: str | None = None
    _settings: dict[Any, Setting] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls, model: Model, values: Mapping[str, Any], names: Sequence[str], title: str | None
    ) -> "Family":
        known, varying = names_of(model), tuple(name_of(str(name)) for name in names)
        for name in varying:
            if name not in known:
                advice = nearest(name, known) or f" It has {', '.join(sorted(known))}."
                raise InputError(f"{name}: the problem has no parameter of this name.{advice}")
        if len(set(varying)) < len(varying):
            raise InputError(f"{', '.join(varying)}: a parameter is named twice. Name each once.")
        fixed = {key: value for key, value in values.items() if name_of(key) not in varying}
        family = cls(model, fixed, varying, title)
        family.symbolic  # noqa: B018 (it names any parameter that lacks a value)
        return family

    def at(self, leading: At, count: int | None = None) -> "Family":
        """The family in the names after these values', or in the next `count` of them."""
        values = {**self.values, **dict(zip(self.names, leading, strict=False))}
        return Family(self.model, values, self.names[len(leading) :][:count], self.title)

    def __reduce__(self) -> tuple[Any, ...]:
        return Family, (self.model, self.values, self.names, self.title)

    @cached_property
    def symbolic(self) -> Model:
        """The model with the varying names as symbols."""
        own = {name: symbol_of(name) for name in self.names if name in WEIGHTS}
        model, read = with_values(replace(self.model, **own), self.values)
        return essential(model, read, self.names)

    @cached_property
    def _free(self) -> tuple[sp.Symbol, ...]:
        return tuple(parameter(name) for name in self.names if name not in WEIGHTS)

    @cached_property
    def _requirements(self) -> tuple[Requirement, ...]:
        parts = (getattr(self.symbolic, name) for name in PARTS)
        stated = [r for part in parts if part is not None for r in part.requirements]
        weights = (w for w in (self.symbolic.delta, self.symbolic.lam_at_delta) if parameters_of(w))
        return (*stated, *(Requirement(sp.S.Zero, w, True, "") for w in weights))

    @cached_property
    def _conditions(self) -> tuple[Requirement, ...]:
        found = (c for side in sides_of(self.symbolic) for c in side.conditions if c.free_symbols)
        return tuple(Requirement(c.lts, c.gts, True, "") for c in found)

    def axis(self, name: str) -> Axis:
        """A name's stated range; for a typed formula's parameter, the one that keeps its shape."""
        if name in WEIGHTS:
            return Axis(Fraction(0), None)
        stated = Axis.of(parameter(name), self._requirements)
        return stated if stated != Axis(None, None) else Axis.of(parameter(name), self._conditions)

    @cached_property
    def reach(self) -> float:
        """How far a scan goes in the logarithm of a parameter."""
        sides = pair(*sides_of(self.symbolic), self._free)
        numbers = [w for w in (self.symbolic.delta, self.symbolic.lam) if w.is_number]
        return REACH + 2 * min(Inputs(numbers, sides.slots).spread, 40)

    def setting(self, at: At) -> tuple[Setting, Any]:
        """The setting at these values, and its lam."""
        given = dict(zip(self.names, at, strict=True))
        lam = given.get("lam")
        own_lam = isinstance(lam, float | Fraction) and 0 < lam < inf
        delta = given.pop("delta", None)
        given |= {"lam": LAM} if own_lam else {}
        key = tuple(given.items())
        if key not in self._settings:
            if len(self._settings) >= MAX_SETTINGS:
                self._settings.clear()
            placeholder = {} if delta is None else {"delta": 1}
            self._settings[key] = setting(
                self.model, {**self.values, **given, **placeholder}, self.title
            )
        found = self._settings[key]
        if delta is not None:
            found = found.with_delta(delta)
        return found, lam if own_lam else found.lam

    @cached_property
    def general(self) -> Pair | None:
        """The sides with the varying parameters as inputs, so that one program serves them all."""
        model = self.symbolic
        if model.lam == ZERO_PLUS or any(
            law and law.weight != 1 for law in (model.noise, model.signal, model.row_scale)
        ):
            return None
        sides = pair(*sides_of(model), self._free)
        exprs = sp.Tuple(*(unfold(eq.rhs) for eq in sides.compiled.saddle.equations.values()))
        moving = any(parameters_of(sp.Tuple(*q.args[2:4])) for q in exprs.atoms(Quadrature))
        return None if moving else sides

    @cached_property
    def _symbols(self) -> list[sp.Symbol]:
        return [symbol_of(name) for name in self.names]

    @cached_property
    def leading(self) -> tuple[sp.Expr, ...]:
        """The first inputs of `general`, in terms of the varying names."""
        model = self.symbolic
        lam = model.lam_at_delta
        unused = lam == 0 or sides_of(model)[1].is_constraint
        if not unused and lam == LAM and "lam" not in self.names:
            self.setting([self.axis(name).at(0.1, REACH) for name in self.names])  # it says so
        return sp.S.One if unused else lam, model.delta, *self._free

    @cached_property
    def guard(self) -> Program:
        """`leading`, then margins that are all positive where `general` is right."""
        margins = [r.margin for r in (*self._requirements, *self._conditions) if r.parameters]
        finite = [margin for margin in margins if not margin.has(sp.oo)]
        return Program.of([*self.leading, *self.leading[:2], *finite], self._symbols)

    def _inputs(self, at: At) -> Inputs | None:
        """The inputs of `general` at these values, if it is right there."""
        if self.general is None or not all(isinstance(x, float | Fraction) for x in at):
            return None
        results = self.guard.in_balls((), Inputs(at), 64, 64)[len(self.leading) :]
        if not all(margin > 0 for margin in results):
            return None
        values = dict(zip(self._symbols, at, strict=True))
        exacts = {symbol: exact(value) for symbol, value in values.items()}
        return self.general.inputs(*(values.get(e) or e.xreplace(exacts) for e in self.leading))

    def point(self, at: At, digits: int | None) -> Point:
        """A new value of a function's parameter would cost symbolic work, which `general` saves."""
        general = self.general if self._free else None
        if general and general.compiled.system.takes_arrays and not general.compiled.zero_residual:
            inputs = self._inputs(at)
            if point := inputs and newton(general, inputs, digits):
                return point
        found, lam = self.setting(at)
        return found.solve(lam, digits)

    def slope(self, at: At, index: int, point: Point, bits: int) -> Any:
        """d log(mse) by one varying name, by the implicit function theorem; None if that fails."""
        inputs, general = self._inputs(at), self.general
        if (
            inputs is None
            or general is None
            or point.regime != Regime.INTERIOR
            or not point.kappa > 1e-40
        ):
            return None
        exacts = dict(zip(self._symbols, map(exact, at), strict=True))
        rates = [expr.diff(self._symbols[index]).xreplace(exacts) for expr in self.leading]
        with working(bits + 32), failing("a derivative"):
            root, scale, total = (
                [MP.log(point.alpha), MP.log(point.kappa)],
                arb(number(abs(Fraction(at[index])) or Fraction(1))),
                MP.zero,
            )
            for k, rate in enumerate(rates):
                if rate != 0:
                    program = general.compiled.system.sensitivity(k)
                    [move, _] = program.enclose(
                        inputs, bits, lambda b: missing_bits(b[0] * scale, bits, arb(1)), root
                    )
                    total += 2 * MP.mpf(move) * MP.mpf(rate.evalf(MP.dps))
        return total
