"""A model with values for its parameters, checked and ready to be solved at any lam."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import sympy as sp

from derive.answers.compiled import Pair, pair
from derive.answers.cost import cost
from derive.answers.solve import Point, shortcut, solve, vanishing_penalty
from derive.errors import ConvergenceError, InputError, MissingValue, about, nearest
from derive.model import catalogue, laws
from derive.model.arguments import as_number
from derive.model.exact import exact, plain, shown
from derive.model.functions import NuclearNorm, Unspecified
from derive.model.parametric import Parametric
from derive.model.spelling import name_of
from derive.model.statement import ZERO_PLUS, Model, as_weight
from derive.model.symbols import LAM, parameter
from derive.sides.build import side_of, sides_of, unpenalized
from derive.sides.side import REGULARIZER, Hypothesis, Side
from numeric.budget import Exhausted, limited
from numeric.errors import Unconverged

WEIGHTS = ("delta", "lam")
MOMENTS = {"noise": parameter("sigma_z"), "signal": parameter("sigma_x")}

DEFAULT_WORK = 4e6  # integrand evaluations in balls: about half a minute


def names_of(model: Model) -> set[str]:
    """Every name that can be given a value."""
    moments = {symbol.name for law, symbol in MOMENTS.items() if getattr(model, law) is None}
    return {"delta", "lam", *moments, *(symbol.name for symbol in model.parameters)}


def with_values(model: Model, values: Mapping[str, Any]) -> tuple[Model, dict[str, sp.Expr]]:
    """The model with these values, each in any accepted form; and the same values, exact."""
    read: dict[str, sp.Expr] = {}
    for key, given in values.items():
        name, known = name_of(key), names_of(model)
        if name not in known:
            advice = nearest(name, known | {"digits"}) or f" It has {', '.join(sorted(known))}."
            raise InputError(f"{key}: the problem has no parameter of this name.{advice}")
        if name in read:
            raise InputError(f"{name}: it is given twice, under two spellings. Keep one.")
        with about(name):
            read[name] = as_weight(name, given) if name in WEIGHTS else as_number(given)
            if name not in WEIGHTS and not read[name].is_number:
                raise InputError(f"{shown(read[name])} is not a number.")
    model = replace(model, **{name: read[name] for name in WEIGHTS if name in read})
    numbers = {parameter(n): v for n, v in read.items() if n not in WEIGHTS}
    return model.given(numbers), read


class Unused(float):
    """A stand-in for a lam that has no effect."""


@dataclass(frozen=True)
class Setting:
    """Nothing that affects the answer lacks a value, except perhaps lam."""

    model: Model
    values: tuple[tuple[str, sp.Expr], ...]  # those of the parameters
    title: str | None
    signal: laws.Law | None  # the model's may have been dropped, since the error does not need it

    def __reduce__(self) -> tuple[Any, ...]:
        return Setting, (self.model, self.values, self.title, self.signal)

    def with_delta(self, delta: Any) -> "Setting":
        with about("delta"):
            changed = replace(self, model=replace(self.model, delta=as_weight("delta", delta)))
        changed.__dict__["sides"] = self.sides  # they do not depend on delta
        return changed

    def at(self, lam: Any) -> Model:
        """The model as it was solved."""
        given = self.model.lam == LAM and not isinstance(lam, Unused)
        return replace(
            self.model,
            lam=exact(lam) if given else self.model.lam_at_delta,
        )

    @cached_property
    def sides(self) -> Pair:
        return pair(*sides_of(self.model))

    @cached_property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return self.sides.hypotheses

    @cached_property
    def delta(self) -> Any:
        return plain(self.model.delta)

    @cached_property
    def lam(self) -> Any:
        """The weight to solve at: 1 where it has no effect."""
        lam = self.model.lam_at_delta
        if self.sides.regularizer.is_constraint or lam == ZERO_PLUS:
            return Unused(1)
        require_values(lam.free_symbols)
        with about("lam"):
            return plain(as_weight("lam", lam))

    @cached_property
    def _at_zero_plus(self) -> bool:
        return self.model.lam == ZERO_PLUS

    @cached_property
    def shortcut(self) -> Callable[[float], Point | None]:
        return shortcut(self.sides, self.delta)

    def solve(self, lam: Any, digits: int | None) -> Point:
        try:
            with limited(DEFAULT_WORK if digits is None else inf):
                if self._at_zero_plus:
                    return vanishing_penalty(self.sides, self.delta, digits)[0]
                return solve(self.sides, lam, self.delta, digits)
        except Exhausted:
            raise ConvergenceError(
                "the saddle point was not found within the work allowed without digits, since its "
                "integrals need more than doubles. Pass digits=12 to go on, perhaps for hours."
            ) from None
        except Unconverged as error:
            raise failure("the saddle point", error) from None

    def saddle(self, lam: Any, digits: int) -> tuple[Pair, Point]:
        """The sides whose equations give the answer, and their root: at "0+", the limit's."""
        if not self._at_zero_plus:
            return self.sides, self.solve(lam, digits)
        with failing("the saddle point"):
            return vanishing_penalty(self.sides, self.delta, digits)[1:]

    def cost(self, lam: Any, point: Point, digits: int | None) -> Any:
        sides = self.sides
        if self._at_zero_plus:
            sides = pair(sides.loss, unpenalized(sides.regularizer))
        with failing("the cost"):
            return cost(sides, lam, self.delta, point, digits)


@contextmanager
def failing(what: str) -> Iterator[None]:
    try:
        yield
    except Unconverged as error:
        raise failure(what, error) from None


def failure(what: str, error: Unconverged) -> ConvergenceError:
    return ConvergenceError(
        f"{what} was not found to the digits asked for: {error}. Try less extreme values."
    )


def require_values(symbols: Iterable[sp.Symbol]) -> None:
    if names := sorted(symbol.name for symbol in symbols):
        raise MissingValue(
            f"no value for {', '.join(names)}. Give one as a keyword, {names[0]}=..., or on the "
            f"command line as --set {names[0]}=..."
        )


def setting(model: Model, values: Mapping[str, Any], title: str | None = None) -> Setting:
    """Gives a model its values, drops what does not affect the answer, and checks the rest."""
    model, read = with_values(model, values)
    given = tuple((name, value) for name, value in read.items() if name not in WEIGHTS)
    needed = essential(model, read)
    # Without the nuclear norm, a law of singular values would be taken for that of the entries.
    lost = isinstance(model.regularizer, NuclearNorm) and needed.regularizer != model.regularizer
    result = Setting(needed, given, title, None if lost else model.signal)
    result.hypotheses  # noqa: B018 (it refuses a problem whose error has no limit)
    return result


def essential(model: Model, read: Mapping[str, sp.Expr], free: Collection[str] = ()) -> Model:
    """The model without what does not affect the answer. Only lam and `free` may lack values."""

    def require(symbols: Iterable[sp.Symbol]) -> None:
        require_values(symbol for symbol in symbols if symbol.name not in free)

    read = {**{name: parameter(name) for name in free if name not in WEIGHTS}, **read}
    if isinstance(model.loss, Unspecified):
        raise MissingValue("loss: none was given. Name one, such as square or huber(1).")
    if isinstance(model.regularizer, Unspecified):
        raise MissingValue(
            "regularizer: it is still generic. Name one; for no regularizer, say none."
        )
    if model.lam_at_delta == 0:
        model = replace(model, lam=sp.S.Zero)
        if sides_of(model)[1] == side_of(catalogue.none(), None, REGULARIZER):
            model = replace(model, regularizer=catalogue.none())
    require(_parameters(model.loss, model.regularizer, model.row_scale))
    model = with_moments(model, read)
    loss, regularizer = sides_of(model)
    model = replace(
        model, noise=_needed_law(model.noise, loss), signal=_needed_law(model.signal, regularizer)
    )
    require(_parameters(model.noise, model.signal) | model.delta.free_symbols)
    return model


def _parameters(*parts: Parametric | None) -> set[sp.Symbol]:
    return {symbol for part in parts if part for symbol in part.parameters}


def with_moments(model: Model, read: Mapping[str, sp.Expr]) -> Model:
    """A generic law of which only the second moment matters is a normal one, once that is given."""
    wanted = {law: symbol.name for law, symbol in MOMENTS.items() if getattr(model, law) is None}
    for law, side in zip(
        MOMENTS, sides_of(model) if read.keys() & wanted.values() else (), strict=False
    ):
        if wanted.get(law) in read and side.reads == "second moment":
            with about(wanted[law]):
                change: dict[str, Any] = {law: laws.normal(sp.S.Zero, read[wanted[law]])}
                model = replace(model, **change)
    return model


def _needed_law(law: laws.Law | None, side: Side) -> laws.Law | None:
    if side.reads == "nothing" or law is not None:
        return None if side.reads == "nothing" else law
    name = side.role.law
    other = f", or its root mean square {MOMENTS[name]}" if side.reads == "second moment" else ""
    raise MissingValue(f"{name}: it is still generic. Give a law such as normal(0, 1){other}.")
