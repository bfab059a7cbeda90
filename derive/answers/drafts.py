"""The two sides of an equation from a draft, and their values at a saddle point."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import sympy as sp

from derive.answers.axis import fraction
from derive.answers.notation import halves_of
from derive.answers.setting import MOMENTS, Setting
from derive.answers.signed import Signed
from derive.answers.solve import Point
from derive.errors import InputError, nearest
from derive.model import catalogue, laws, reader
from derive.model.exact import exact
from derive.model.functions import Scalar
from derive.model.laws import Law
from derive.model.statement import ZERO_PLUS
from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, V, parameter, parameters_of
from derive.sides.generic import E, Moreau, Prox
from derive.sides.graph import Graph, graph_of
from derive.sides.joint import Joint
from derive.sides.marginal import DRAW
from derive.sides.prox import X
from derive.sides.separable import CURVATURE
from derive.sides.side import LOSS, REGULARIZER
from derive.sides.signs import Signs
from derive.sides.store import Store
from numeric.program import Inputs
from numeric.terms import Named, Own

G, H, Z, X0 = (Own(name, real=True) for name in ("G", "H", "Z", "X0"))
NAMES = {
    **{symbol.name: symbol for symbol in (ALPHA, BETA, NU, KAPPA, DELTA, LAM, G, H, Z, X0)},
    **{"X_0": X0, "tau_g": KAPPA * BETA, "tau_h": NU * ALPHA, "mse": ALPHA**2},
}
Values = dict[sp.Symbol, Any]


def read_equation(given: Any, parameters: Collection[str]) -> tuple[sp.Expr, sp.Expr]:
    text = f"{given.lhs} = {given.rhs}" if isinstance(given, sp.Eq) else given
    if not isinstance(text, str):
        raise InputError("expected text, such as 'kappa*nu = 1'.")
    texts = halves_of(text)
    if len(texts) != 2:
        raise InputError("it needs one = between its two sides. Check one equation at a time.")
    names = NAMES | {name: parameter(name) for name in parameters}
    calls = {"mean": _call("E[...]", 1, E, names)} | {
        f"{word}_{f}{order}": _call(f"{word}_{f}(x, tau)", 2, partial(kind, Own(f), order), names)
        for word, kind, orders in (("e", Moreau, 3), ("prox", Prox, 2))
        for f in "lf"
        for order in range(orders)
    }
    left, right = (reader.scalar(reader.read(side, names, calls)) for side in texts)
    for name in sorted(symbol.name for symbol in parameters_of(sp.Tuple(left, right))):
        if name not in names:
            advice = nearest(name, names) or f" It has {', '.join(sorted(names))}."
            raise InputError(f"{name} is not a name in this problem.{advice}")
    return left, right


def _call(
    usage: str, count: int, build: Callable[..., sp.Expr], names: dict[str, sp.Expr]
) -> reader.Constructor:
    def call(args: list[Callable[..., Any]], keywords: dict[str, Callable[..., Any]]) -> sp.Expr:
        if len(args) != count or keywords:
            raise InputError(f"write it as {usage}.")
        return build(*(reader.scalar(arg(names)) for arg in args))

    return call


class Evaluator:
    """Evaluates an equation at two points, which may differ in their last digits alone.

    Each expectation is found first, and is then an input of the rest.
    """

    def __init__(self, setting: Setting, point: Point, nudge: Callable[[Any], Any], bits: int):
        self.setting, self.nudge, self.bits = setting, nudge, bits
        here = {ALPHA: point.alpha, BETA: point.beta, NU: point.nu, KAPPA: point.kappa}
        self.points: list[Values] = [here, {symbol: nudge(v) for symbol, v in here.items()}]

    def __call__(self, left: sp.Expr, right: sp.Expr) -> list[list[Any]]:
        """The two sides at each of the two points."""
        model = self.setting.at(self.setting.lam)
        known = {parameter(name): value for name, value in self.setting.values}
        known |= {DELTA: model.delta, LAM: sp.S.Zero if model.lam == ZERO_PLUS else model.lam}
        for moment, drawn in zip(MOMENTS.values(), (Z, X0), strict=True):
            if moment not in known and sp.Tuple(left, right).has(moment):
                known[moment] = sp.sqrt(self._expectation(drawn**2))
        sides = [side.xreplace(known).replace(E, self._expectation) for side in (left, right)]
        both = sp.Tuple(*sides)
        if stray := both.atoms(Moreau, Prox) or both.free_symbols - self.points[0].keys():
            raise InputError(f"{str(min(stray, key=str))[:40]} is random. Put it inside E[...].")
        if both.has(sp.zoo, sp.nan, sp.I):
            raise InputError("a side has no real value. Give values at which it has one.")
        return self._at_points(sides, Store())

    def _at_points(self, exprs: list[sp.Expr], store: Store) -> list[list[Any]]:
        tables = store.data
        signed = [Signed(expr, [*self.points[0], *tables]) for expr in exprs]
        inputs = [Inputs([*point.values(), *tables.values()]) for point in self.points]
        return [[value.at(at, self.bits) for value in signed] for at in inputs]

    def _expectation(self, body: sp.Expr) -> sp.Expr:
        store = Store()
        [here], [there] = self._at_points([self._integrated(body, store)], store)
        if here == 0:
            return sp.S.Zero
        symbol = Own(f"mean{len(self.points[0])}", real=True)
        self.points[0][symbol], self.points[1][symbol] = here, self.nudge(there)
        return symbol

    def _integrated(self, body: sp.Expr, store: Store) -> sp.Expr:
        """Writes the body in the prox, its argument and the draw, which `Joint` integrates over."""
        if (body.has(G) and body.has(H)) or (body.has(Z) and body.has(X0)):
            raise InputError("an expectation is over G and Z, or over H and X0. Split it.")
        role, law = (LOSS, self.setting.model.noise) if body.has(Z) else (REGULARIZER, self._signal)
        body = body.xreplace({H: G, Z: DRAW, X0: DRAW})
        signs = Signs({s: exact(fraction(value)) for s, value in self.points[0].items()})
        calls = body.atoms(Moreau, Prox)
        graph, x, tau = self._prox(calls) if calls else (graph_of(catalogue.none()), _sum(body), 1)
        c = sp.expand(x).coeff(G)
        centre = sp.expand(x - c * G)
        if centre.is_number and not body.has(DRAW):
            law = laws.point(centre)
        elif centre != DRAW:
            raise _misplaced()
        if law is None:
            raise InputError(f"it depends on the {role.law}. Give its law.")
        if c.has(DRAW) or not signs.peek(c) or signs.peek(sp.S(tau)) <= 0:
            raise _misplaced()
        spread = Named("c", signs.peek(c) * c, positive=True)  # G and -G have one law
        tau = Named("t", sp.S(tau), positive=True)
        formula = sp.Piecewise(
            *((arc.formula, arc.end.at >= V) for arc in graph.arcs[:-1]),
            (graph.arcs[-1].formula, True),
        )
        derivatives = {
            Moreau: (formula + (X - V) ** 2 / (2 * tau), (X - V) / tau, CURVATURE),
            Prox: (V, 1 - tau * CURVATURE),
        }
        body = body.xreplace({call: derivatives[call.func][call.args[1]] for call in calls})
        body = body.xreplace({G: ((X if calls else V) - centre) / c})
        body = body.replace(lambda e: e.is_Add and e.has(DRAW) and not calls, sp.expand_mul)
        if any(term.has(X) for term in body.atoms(sp.Function, sp.Max, sp.Min)) or any(
            power.has(X) and not (power.exp.is_Integer and power.exp > 0)
            for power in body.atoms(sp.Pow)
        ):
            raise InputError("beside a prox or an envelope, G and H may only be in polynomials.")
        signs.witness |= {named: signs.at_witness(named.definition) for named in (spread, tau)}
        return Joint(graph, law, role, spread, tau, store).expect(body, signs)

    @property
    def _signal(self) -> Law | None:
        return self.setting.model.signal or self.setting.signal

    def _prox(self, calls: set[sp.Expr]) -> tuple[Graph, sp.Expr, sp.Expr]:
        """The one function, argument and step that the calls share."""
        shared = {(k.args[0], sp.expand(k.args[2]), sp.expand(k.args[3])) for k in calls}
        (letter, x, tau), model = shared.pop(), self.setting.model
        function = model.loss if letter.name == "l" else model.regularizer
        if shared or tau.has(G, DRAW) or x.has(Moreau, Prox):
            raise _misplaced()
        if not isinstance(function, Scalar):
            raise InputError(f"{function.label} has no scalar prox. Write its expectations out.")
        return graph_of(function), x, tau


def _sum(body: sp.Expr) -> sp.Expr:
    """A sum c G + DRAW in the body, if there is one: as the variable, it saves an integral."""
    for term in sorted(body.atoms(sp.Add), key=sp.default_sort_key):
        c = term.coeff(G)
        if c != 0 and not c.has(DRAW, G) and term - c * G == DRAW:
            return term
    return G + DRAW if body.has(DRAW) else G


def _misplaced() -> InputError:
    return InputError(
        "in one expectation, every prox and envelope must be of one function and at one "
        "(c*G + Z, tau) or (c*H + X0, tau), where c and tau > 0 are not random."
    )
