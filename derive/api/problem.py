"""Problem: an estimator under a noise and a signal."""

import os
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

from derive.answers.dimension import dimension_of
from derive.answers.setting import Setting, setting, with_values
from derive.api.numbers import checked_digits, handed_over
from derive.api.objects import symbols_in, unwrapped
from derive.api.results import Derivation, Solution
from derive.errors import InputError, about, nearest
from derive.export.symbolic import Publisher
from derive.model import limits
from derive.model.spelling import name_of
from derive.model.statement import GENERIC, PARTS, stated
from derive.model.symbols import LAM
from derive.sides.build import side_of
from derive.sides.side import LOSS, REGULARIZER

ARGUMENTS = (*PARTS, "delta", "lam", "title", "values")
MAX_SETTINGS = 256


class Problem:
    """xhat = argmin sum loss(y - A x) + lam sum regularizer(x), for y = A x0 + z.

    A is m x n with iid N(0, 1/n) entries, and delta = m/n. Each argument is an object, text or a
    SymPy expression; one left out stays generic. `values` are defaults for the parameters.

    >>> Problem(loss="square", regularizer="none", noise="normal(0, sigma)").derive().closed_form
    sigma**2/(delta - 1)
    """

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
        if not (title is None or isinstance(title, str)):
            raise InputError("title: expected text, in quotes.")
        if not isinstance(values or {}, dict):
            raise InputError("values: expected a table of names and numbers.")
        self._model = stated(**{name: unwrapped(value) for name, value in given.items()})
        self._symbols, self.title = symbols_in(given.values()), title
        self._defaults = {name_of(name): value for name, value in (values or {}).items()}
        self._settings: dict[Any, Setting] = {}
        with_values(self._model, values or {})
        for role, function in ((LOSS, self._model.loss), (REGULARIZER, self._model.regularizer)):
            if not function.parameters and hasattr(function, "formula"):
                with about(role.name):
                    side_of(function, None, role)  # refuses a formula that is not convex

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **overrides: Any) -> "Problem":
        """The problem in a TOML file, whose keys are this class's arguments."""
        try:
            with about(str(path)):
                limits.within(limits.FILE_SIZE, Path(path).stat().st_size, "the size in bytes")
            arguments = tomllib.loads(Path(path).read_text("utf-8-sig"), parse_float=Decimal)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}: {error}. In TOML, a formula or a fraction goes in straight quotes, and a "
                "decimal takes a point."
            ) from None
        with about(str(path)):
            for key in arguments:
                if name_of(key) not in ARGUMENTS:
                    raise _unknown(key)
            kept = {key: value for key, value in arguments.items() if name_of(key) not in overrides}
            if isinstance(table := kept.get("values"), dict):
                kept["values"] = {k: v for k, v in table.items() if name_of(k) not in overrides}
        return cls(**kept, **overrides)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_settings": {}}

    def __repr__(self) -> str:
        model = self._model
        parts = {name: getattr(model, name) for name in PARTS}
        texts = {name: part.label for name, part in parts.items() if part and part != GENERIC}
        texts |= {n: str(v) for n in ("delta", "lam") if str(v := getattr(model, n)) != n}
        return f"Problem({', '.join(f'{name}={text!r}' for name, text in texts.items())})"

    def _with_defaults(self, values: dict[str, Any]) -> dict[str, Any]:
        named = {name_of(name) for name in values}
        return {name: v for name, v in self._defaults.items() if name not in named} | values

    def derive(self, **values: Any) -> Derivation:
        """The scalar problem (3), its equations and any closed form, with these values put in."""
        model, _ = with_values(self._model, self._with_defaults(values))
        return Derivation(model, self._symbols, self.title)

    def _setting(self, values: dict[str, Any]) -> Setting:
        try:
            key = tuple((name, type(value), value) for name, value in values.items())
            return self._settings[key]
        except (KeyError, TypeError) as miss:
            known = isinstance(miss, KeyError)
        found = setting(self._model, self._with_defaults(values), self.title)
        if known:
            if len(self._settings) >= MAX_SETTINGS:
                self._settings.clear()
            self._settings[key] = found
        return found

    def solve(self, digits: int | None = None, certify: bool = False, **values: Any) -> Solution:
        """The error and the rest of the saddle point, to 12 digits or to `digits`.

        >>> Problem("huber(1)", "none", "normal(0, 1)", delta=2).solve(digits=20).mse
        mpf('1.0229346')
        """
        digits, lam = checked_digits(digits), values.get("lam")
        if isinstance(lam, float) and 1e-300 < lam < 1e300:  # a new lam alone needs no new setting
            found, lam = self._setting({**values, "lam": LAM}), float(lam)
        else:
            found = self._setting(values)
            lam = found.lam
        return Solution(found, lam, found.solve(lam, digits), digits)


def _unknown(key: str) -> InputError:
    advice = nearest(key, ARGUMENTS) or " Give a parameter's value to solve, or under [values]."
    return InputError(f"{key}: a problem has no such argument.{advice}")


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
