"""How a problem is stated: its arguments, its file, and the names of its convention."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

from derive.answers.family import Family
from derive.answers.setting import Setting, names_of, setting, with_values
from derive.api.files import FilePath, read_toml
from derive.api.objects import symbols_in, unwrapped
from derive.errors import InputError, about, nearest
from derive.model.conventions import CONVENTIONS
from derive.model.functions import Cone, FromEnvelope, Scalar
from derive.model.spelling import name_of
from derive.model.statement import GENERIC, PARTS, stated
from derive.model.symbols import DELTA, LAM
from derive.sides.graph import graph_of

ARGUMENTS = (*PARTS, "delta", "lam", "title", "values", "convention")
MAX_KEPT = 256
Kept = TypeVar("Kept")


class Statement:
    """The part of `Problem` that reads what the user gives."""

    def __init__(
        self,
        loss: Any = None,
        regularizer: Any = GENERIC,
        noise: Any = None,
        signal: Any = None,
        delta: Any = None,
        lam: Any = None,
        *,
        row_scale: Any = None,
        title: str | None = None,
        values: dict[str, Any] | None = None,
        convention: str = "paper",
        **others: Any,
    ) -> None:
        given = {"loss": loss, "regularizer": regularizer, "noise": noise, "signal": signal}
        given |= {"row_scale": row_scale, "delta": delta, "lam": lam}
        for key, value in others.items():
            if name_of(key) not in ("delta", "lam"):
                raise _unknown(key)
            if given[name_of(key)] is not None:
                raise InputError(
                    f"{name_of(key)}: it is given twice, under two spellings. Keep one."
                )
            given[name_of(key)] = value
        _check_options(title, values, convention)
        self._arguments = {**given, "title": title, "values": values, "convention": convention}
        self.title, self._convention = title, CONVENTIONS[convention]
        fixed = self._convention.arguments
        moved = {name: given[name] for name in fixed if given[name] is not None}
        self._defaults = self._named({**moved, **(values or {})})
        model = stated(**{name: unwrapped(value) for name, value in (given | fixed).items()})
        self._model = replace(model, remark=self._convention.statement)
        self._symbols = symbols_in(given.values())
        self._kept: dict[Any, Any] = {}
        for name, symbol in (("delta", DELTA), ("lam", LAM)):
            if name in self._defaults and name not in fixed and getattr(model, name) != symbol:
                raise InputError(f"{name}: it is given twice, alone and under values. Keep one.")
        if self._defaults:
            with_values(self._model, self._defaults)
        for name in ("loss", "regularizer"):
            function = getattr(self._model, name)
            if isinstance(function, Scalar) and not function.parameters:
                with about(name):
                    graph_of(function)  # refuses a formula that is not convex

    @classmethod
    def from_file(cls, path: FilePath, **overrides: Any) -> Self:
        """The problem in a TOML file, whose keys are the arguments. Keywords override them."""
        arguments = read_toml(path)
        arguments.pop("report", None)
        with about(str(path)):
            for key in arguments:
                if name_of(key) not in ARGUMENTS:
                    raise _unknown(key)
        return cls._changed(arguments, overrides)

    def replace(self, **changes: Any) -> Self:
        """The same problem with some arguments changed."""
        return self._changed(self._arguments, changes)

    @classmethod
    def _changed(cls, arguments: dict[str, Any], changes: dict[str, Any]) -> Self:
        """Default values that the changes override, or leave without a parameter, are dropped."""
        names = set(map(name_of, changes))
        merged = {k: v for k, v in arguments.items() if name_of(k) not in names} | changes
        if "values" not in changes and isinstance(defaults := merged.get("values"), dict):
            others = {key: value for key, value in merged.items() if key != "values"}
            bare = cls(**others) if names & set(PARTS) else None
            merged["values"] = {
                key: value
                for key, value in defaults.items()
                if name_of(key) not in names and (bare is None or bare._knows(key))
            }
        return cls(**merged)

    @property
    def is_program(self) -> bool:
        """Whether it names an actual convex program, which can be simulated."""
        functions = self._model.loss, self._model.regularizer
        return not any(isinstance(function, Cone | FromEnvelope) for function in functions)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in self.__dict__.items() if k != "_at_any_lam"} | {"_kept": {}}

    def __repr__(self) -> str:
        usual: tuple[Any, ...] = (None, GENERIC, "paper", {})
        given = {
            n: v
            for n, v in self._arguments.items()
            if not any(v is u or (type(v) is type(u) and v == u) for u in usual)
        }
        given |= {"regularizer": "none"} if self._arguments["regularizer"] is None else {}
        return f"Problem({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def _name(self, key: Any) -> str:
        """The parameter that a keyword means, under this problem's convention."""
        name, (_, fixed, names) = name_of(str(key)), self._convention
        if name in fixed and name not in names:
            raise InputError(
                f"{name}: under this convention it is {fixed[name]}. Give values to those names."
            )
        return names.get(name, name)

    def _knows(self, key: Any) -> bool:
        return self._name(key) in names_of(self._model)

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        named = {self._name(key): value for key, value in values.items()}
        if len(named) < len(values):
            raise InputError(
                f"{', '.join(values)}: a parameter is given twice, under two spellings."
            )
        return named

    def _values(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._defaults | self._named(values)

    def _remembered(
        self, names: tuple[str, ...] | None, values: dict[str, Any], build: Callable[[], Kept]
    ) -> Kept:
        """Reading values takes SymPy's time, so a repeated call does not do it again."""
        key = (names, *((name, type(value), value) for name, value in values.items()))
        if not all(isinstance(value, Hashable) for value in values.values()):
            return build()
        if key not in self._kept:
            if len(self._kept) >= MAX_KEPT:
                self._kept.clear()
            self._kept[key] = build()
        return self._kept.get(key) or build()

    def _setting(self, values: dict[str, Any]) -> Setting:
        return self._remembered(
            None, values, lambda: setting(self._model, self._values(values), self.title)
        )

    @cached_property
    def _at_any_lam(self) -> Setting:
        return self._setting({"lam": LAM})

    def _family(self, names: Iterable[Any], values: dict[str, Any]) -> Family:
        varying = tuple(map(self._name, names))
        return self._remembered(
            varying,
            values,
            lambda: Family.of(self._model, self._values(values), varying, self.title),
        )


def _check_options(title: Any, values: Any, convention: Any) -> None:
    if not isinstance(title, str | None):
        raise InputError("title: expected text, in quotes.")
    if not isinstance(values, dict | None):
        raise InputError("values: expected a table of names and numbers.")
    if not isinstance(convention, str) or convention not in CONVENTIONS:
        advice = nearest(str(convention), CONVENTIONS) or f" They are {', '.join(CONVENTIONS)}."
        raise InputError(f"convention: there is none called {convention!r}.{advice}")


def _unknown(key: str) -> InputError:
    advice = nearest(key, ARGUMENTS) or " Give a parameter's value to solve, or under [values]."
    return InputError(f"{key}: a problem has no such argument.{advice}")
