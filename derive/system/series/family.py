"""A model near a point: its two equations in eps, and its numerical solutions there."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from derive.errors import InputError, LimitError, TheoryError
from derive.model import laws
from derive.model.components import rational
from derive.model.functions import Unspecified
from derive.model.parametric import Requirement, Values
from derive.model.statement import PARTS, ZERO_PLUS, Model
from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, parameter, parameters_of
from derive.sides.build import sides_of
from derive.sides.mixture import second_moment, sources_of
from derive.sides.side import REGULARIZER
from derive.sides.signs import witnesses
from derive.system.derivation import Derived
from derive.system.equations import SPREAD, THRESHOLD, Saddle
from derive.system.series.integrals import Argument
from numeric import terms
from numeric.terms import Named, Own, Quadrature, Root, Total

SolveAt = Callable[[Model, int], tuple[str, Any, Any]]
EPS, MSE = Own("eps", positive=True), Own("mse", positive=True)
UNKNOWNS = (MSE, KAPPA)
MAX_ROWS = 200
PROBE_DIGITS = 20
# (delta, lam) in turn. The first has enough measurements; the rest lie across the usual thresholds.
WEIGHTS = ((7411, 613), (839, 2711), (1231, 211), (97, 1319))


class Solved(NamedTuple):
    regime: str
    mse: arb
    kappa: arb


@dataclass(frozen=True)
class Family:
    model: Model
    symbol: sp.Symbol
    at: sp.Expr
    solve_at: SolveAt
    interpolates: bool = False  # whether lam is "0+", with too few measurements for lam = 0

    @property
    def path(self) -> sp.Expr:
        """The symbol as eps falls to zero."""
        return 1 / EPS if self.at == sp.oo else self.at + EPS

    @cached_property
    def derived(self) -> Derived:
        drops = self.model.lam == ZERO_PLUS and not self.interpolates
        return Derived(replace(self.model, lam=sp.S.Zero) if drops else self.model)

    @cached_property
    def saddle(self) -> Saddle:
        """In the limit of interpolation, the loss becomes the constraint that it be least."""
        loss, regularizer = self.derived.sides
        fit = loss.minimizers() if self.interpolates else None
        return Saddle(*(side.envelope(self.derived.store) for side in (fit or loss, regularizer)))

    @cached_property
    def equations(self) -> tuple[sp.Expr, sp.Expr]:
        """The right sides of mse = ... and kappa = ..., in MSE, KAPPA, EPS and the parameters."""
        saddle, model = self.saddle, self.model
        lam = sp.S.One if model.lam in (0, ZERO_PLUS) else model.lam_at_delta
        weights = {DELTA: model.delta, LAM: lam}

        def prepared(expr: sp.Expr, unknowns: Values) -> sp.Expr:
            plain = self._summed(terms.replace(expr, weights))
            return plain.xreplace({**unknowns, self.symbol: self.path})

        loss = {ALPHA: sp.sqrt(_argument("mse", MSE)), KAPPA: _argument("kappa", KAPPA)}
        beta2, nu = (Named(x.name, prepared(saddle.solved_for(x), loss)) for x in (BETA, NU))
        c, t = Own("c", positive=True), Own("t", positive=True)
        rest = {BETA: sp.sqrt(beta2), NU: nu, c: sp.sqrt(_argument("c2", beta2 / nu**2))}
        rest[t] = _argument("t", lam.xreplace({self.symbol: self.path}) / nu)
        error, kappa = (
            prepared(terms.replace(saddle.solved_for(x), {SPREAD: c, THRESHOLD: t}), rest)
            for x in (ALPHA, KAPPA)
        )
        return error, kappa

    def _summed(self, expr: sp.Basic) -> sp.Basic:
        """The expression with no names and no tables."""
        expr = terms.unfold(expr)
        if not expr.has(Total):
            return expr
        if isinstance(expr, Total):
            return sp.Add(*self._rows(self._summed(expr.body), expr.table))
        if isinstance(expr, Quadrature):
            body, variable, lo, hi, position, features = expr.args[:6]
            marks = [m for f in features for m in (self._rows(f[:2], f[2]) if f[2:] else [f])]
            return Quadrature(self._summed(body), variable, lo, hi, position, marks)
        return expr.func(*(self._summed(arg) for arg in expr.args))

    def _rows(self, body: Any, table: terms.Table) -> list[sp.Basic]:
        rows, body = self.derived.store.data[table], sp.sympify(body, strict=True)
        if len(rows) > MAX_ROWS * (1 if body.has(sp.Function) else 100):
            raise LimitError(
                f"a law with {len(rows):,} components is too long to expand. Use a coarser law."
            )
        exact = ([v if isinstance(v, sp.Expr) else rational(v) for v in row] for row in rows)
        return [body.xreplace(dict(zip(table.columns, row, strict=True))) for row in exact]

    @cached_property
    def definitions(self) -> sp.Tuple:
        """Every formula behind the equations."""
        return sp.Tuple(*self.equations, *(q.definition for q in terms.quantities(self.equations)))

    @cached_property
    def signal_moment(self) -> sp.Expr | None:
        """E X0^2, if it is free of the symbol."""
        if self.model.signal is None or self.symbol in self.model.signal.parameters:
            return None
        sources = sources_of(self.model.signal, REGULARIZER, self.derived.store)
        return self._summed(second_moment(sources, REGULARIZER))

    @cached_property
    def parameters(self) -> list[sp.Symbol]:
        """The other symbols that the equations hold."""
        weights = self.definitions.free_symbols & {DELTA, LAM}
        return sorted(parameters_of(self.definitions) | weights, key=str)

    @cached_property
    def samples(self) -> list[Values]:
        """Values for the other symbols. The first meets what the derivation assumes of them."""
        admissible = list(self._admissible())
        near = {self.symbol: self.path.xreplace({EPS: sp.Rational(1, 10**30)})}
        assumed = sp.And(*self.derived.assumptions)
        usual = [s for s in admissible if assumed.xreplace(s | near) == sp.true]
        if not usual and not self.parameters:
            raise InputError(
                f"{self.symbol}: the equations assume {assumed}, which fails near {self.at}. "
                "Expand at another point."
            )
        if not usual:
            raise self.needs_values("no admissible values of them were found to test a series at")
        negative = [s for s in admissible if any(v < 0 for v in s.values())]
        chosen = [usual[0], *islice(admissible, 2, 4), *negative[-1:]] + usual[:1] * 3
        found = [
            sample | {DELTA: sp.Rational(delta, 1009), LAM: sp.Rational(lam, 1013)}
            for sample, (delta, lam) in zip(chosen, WEIGHTS, strict=False)
        ]
        distinct = {tuple(s[p] for p in self.parameters): s for s in reversed(found)}
        return [found[0], *(s for s in distinct.values() if s is not found[0])]

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        parts = (getattr(self.model, name) for name in PARTS)
        return tuple(r for part in parts if part is not None for r in part.requirements)

    def _admissible(self) -> Iterator[Values]:
        for witness in witnesses(self.model.parameters, self.requirements):
            try:
                self._model_at(witness | {DELTA: sp.S(2), LAM: sp.S.One}, Fraction(1, 10**30))
            except InputError:
                if self.model.parameters <= {self.symbol}:  # the point itself is out of range
                    raise
            else:
                yield witness

    def _model_at(self, sample: Values, eps: Fraction) -> Model:
        values = sample | {self.symbol: self.path.xreplace({EPS: sp.Rational(eps)})}
        return self.model.given(values)

    def solve(self, sample: Values, decades: int, digits: int) -> Solved:
        """The solution at eps = 10^-decades."""
        model = self._model_at(sample, Fraction(1, 10**decades))
        try:
            regime, alpha, kappa = self.solve_at(model, digits)
        except TheoryError:
            if not self.parameters:
                raise
            return Solved("undefined", arb("nan"), arb("nan"))  # at this sample only
        return Solved(str(regime), _ball(alpha) ** 2, _ball(kappa))

    def probe(self, decades: int) -> Solved:
        """A rough solution at the first sample, with the kappa of `equations`."""
        solved = self.solve(self.samples[0], decades, PROBE_DIGITS)
        if not (self.interpolates and solved.regime == "interpolation"):
            return solved
        scale = 100 ** (decades + 4)  # that kappa is the limit of lam kappa
        near = self._model_at(self.samples[0], Fraction(1, 10**decades))
        _, _, kappa = self.solve_at(replace(near, lam=sp.Rational(1, scale)), PROBE_DIGITS)
        return solved._replace(kappa=_ball(kappa) / scale)

    @cached_property
    def has_integrals(self) -> bool:
        return any(self._moves(term) for term in self.definitions.atoms(Quadrature))

    @cached_property
    def has_roots(self) -> bool:
        return any(self._moves(term) for term in self.definitions.atoms(Root))

    @staticmethod
    def _moves(term: sp.Expr) -> bool:
        return terms.depends_on(term, (EPS, *UNKNOWNS))

    @cached_property
    def depth(self) -> int:
        """Decades from the point at which the asymptotics have set in, for numbers this long."""
        numbers = self.definitions.atoms(sp.Rational)
        longest = min(max(max(abs(n.p), n.q).bit_length() for n in numbers), 600)
        return 9 + longest // 3 if self.has_integrals else 24 + longest  # integrals are slow there

    def needs_values(self, reason: str, symbols: Iterable[sp.Symbol] = ()) -> InputError:
        names = sorted(symbol.name for symbol in symbols or self.parameters)
        return InputError(
            f"{', '.join(names)}: {reason}. Give values as keywords, {names[0]}=..., or on the "
            f"command line as --set {names[0]}=..."
        )


def _argument(name: str, definition: sp.Expr) -> Argument:
    return Argument(name, definition, positive=True)


def _ball(number: Any) -> arb:
    return arb(number) if hasattr(number, "_mpf_") else arb(float(number))


def concrete(model: Model) -> Model:
    """The model with a law on each side that reads one, and none where it has no effect."""
    for name in ("loss", "regularizer"):
        if isinstance(getattr(model, name), Unspecified):
            raise InputError(f"{name}: it is still generic, and a series needs one. Name it.")
    changed: dict[str, Any] = {}
    for name, side in zip(("noise", "signal"), sides_of(model), strict=True):
        if side.reads == "nothing":
            changed[name] = None
        elif getattr(model, name) is None:
            if side.reads == "law":
                raise InputError(f"{name}: it is still generic. Give a law such as normal(0, 1).")
            spread = parameter(f"sigma_{side.role.tag}")
            changed[name] = laws.normal(sp.S.Zero, spread)
    return replace(model, **changed)
