"""A law as a list of sources, and the facts about it that regimes and hypotheses read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from derive.errors import InputError
from derive.model import components as kinds
from derive.model.components import Component, Sample
from derive.model.exact import plain, shown
from derive.model.laws import Law
from derive.model.parametric import Requirement
from derive.model.symbols import V
from derive.sides import sources
from derive.sides.gaussian import Letters
from derive.sides.pieces import Piece, smooth_pieces
from derive.sides.positivity import negative_point
from derive.sides.side import Role
from derive.sides.signs import Signs, witnesses
from derive.sides.smooth import derivative, landmarks, limit, order_of_growth
from derive.sides.sources import Source
from derive.sides.store import Store
from numeric.errors import Unconverged
from numeric.formula import Formula
from numeric.program import Inputs
from numeric.terms import Named, Own, Quadrature

ZERO, ONE = sp.S.Zero, sp.S.One


def sources_of(law: Law, role: Role, store: Store, apart: bool = False) -> tuple[Source, ...]:
    """The law's sources. Atoms share one with the normal components unless kept `apart`."""
    normals = [(w, c) for w, c in law.terms if isinstance(c, kinds.Normal)]
    groups = [normals]
    if apart:
        groups = [
            [(w, c) for w, c in normals if (c.variance == 0) == atom] for atom in (True, False)
        ]
    if not store.tabulates_parameters:
        loose = [(w, c) for w, c in normals if w.free_symbols or c.parameters]
        groups = [
            *([t for t in group if t not in loose] for group in groups),
            *([t] for t in loose),
        ]
    result = [_normals(group, role, store) for group in groups if group]
    for weight, component in law.terms:
        result += _others(store.number(weight) if weight != 1 else ONE, component, role, store)
    return tuple(result)


def _letters(role: Role, index: str = "") -> Letters:
    return Letters(
        *(f"{letter}_{index}" if index else letter for letter in (role.spread, role.knot))
    )


def _normals(terms: list[tuple[sp.Expr, kinds.Normal]], role: Role, store: Store) -> Source:
    weights, means, variances = zip(*((w, c.mean, c.variance) for w, c in terms), strict=True)
    if len(terms) == 1:
        weight = ONE if weights[0] == 1 else store.number(weights[0])
        return sources.Normals(weight, _letters(role), *map(store.number, (means[0], variances[0])))
    tag = role.counter if role.name == "loss" else f"{role.tag}_{role.counter}"
    symbols = (
        Own(f"{role.weight}_{role.counter}", positive=True),
        Own(
            f"mu_{tag}" if any(variances) or role.tag == "x" else f"{role.tag}_{role.counter}",
            real=True,
        ),
        Own(f"sigma2_{tag}", nonnegative=True),
    )
    columns = dict(zip(symbols, (weights, means, variances), strict=True))
    columns = {symbol: values for symbol, values in columns.items() if any(v != 0 for v in values)}
    table = store.table(role.counter, list(columns), tuple(zip(*columns.values(), strict=True)))
    weight, mean, variance = (symbol if symbol in columns else ZERO for symbol in symbols)
    return sources.Normals(
        weight, _letters(role, role.counter), mean, variance, table, sum(weights) == 1
    )


def _others(weight: sp.Expr, component: Component, role: Role, store: Store) -> Iterator[Source]:
    number, letters = store.number, _letters(role)
    match component:
        case kinds.Student(df, loc, scale):
            yield sources.Students(weight, _letters(role, "omega"), df, number(loc), number(scale))
        case kinds.Laplace(loc, scale):
            yield sources.Exponentials(weight, letters, number(loc), number(scale), (1, -1))
        case kinds.Exponential(scale):
            yield sources.Exponentials(weight, letters, ZERO, number(scale), (1,))
        case kinds.Uniform(lo, hi):
            yield sources.Uniforms(weight, letters, number(lo, component), number(hi, component))
        case kinds.Empirical(sample):
            value = Own(f"{role.tag}_{role.counter}", real=True)
            table = store.table(role.counter, [value], tuple(zip(sample.values)))
            share = weight / number(sp.Integer(len(sample.values)))
            yield sources.Normals(share, _letters(role, role.counter), value, ZERO, table)
        case kinds.Density():
            pieces, variable = _density_pieces(component), Own(role.tag, real=True)
            share = (
                weight / store.constant("N", lambda _: _mass(pieces))
                if component.normalize
                else weight
            )
            for lo, hi, pdf in pieces:
                yield sources.Densities(share, _letters(role, role.tag), variable, pdf, lo, hi)


@lru_cache(maxsize=64)
def _density_pieces(density: kinds.Density) -> list[Piece]:
    """The smooth pieces on which a density is not zero, once it has passed as one."""
    order = (Requirement(density.lo, density.hi, True, ""),)
    signs = Signs(next(witnesses(density.parameters, order)))
    inside = sp.Piecewise((0, (density.lo > V) | (density.hi < V)), (density.formula, True))
    pieces = [piece for piece in smooth_pieces(inside, signs) if piece.formula != 0]
    if not density.parameters:
        _check_density(pieces, density.normalize)
    return pieces


def _mass(pieces: list[Piece]) -> sp.Expr:
    return sp.Add(*(Quadrature(pdf, V, lo, hi, V, landmarks(pdf)) for lo, hi, pdf in pieces))


def _check_density(pieces: list[Piece], normalize: bool) -> None:
    for lo, hi, pdf in pieces:
        if pdf == sp.oo:
            raise InputError(f"density: it is not real between {shown(lo)} and {shown(hi)}.")
        if (point := negative_point(pdf, lo, hi)) is not None:
            raise InputError(f"density: it is negative at {shown(point)}. Check its limits.")
        ends = [sign for sign, end in ((-1, lo), (1, hi)) if end.is_infinite]
        if any(order_of_growth(pdf, sign) >= -1 for sign in ends):
            raise InputError("density: it decays too slowly to have a finite integral.")
    try:
        [mass] = Formula([_mass(pieces)], []).precise(Inputs([]), 110)
    except Unconverged as error:
        raise InputError(f"density: its integral cannot be found, since {error}.") from None
    if mass == 0:
        raise InputError("density: it is zero everywhere between its limits.")
    if not normalize and abs(float(mass - 1)) > 1e-30:
        raise InputError(
            f"density: it integrates to {float(mass):.15g}, not exactly 1. Correct its constant, "
            "or add normalize=True."
        )


def tail_index(law: Law, direction: int) -> sp.Expr:
    """The order from which moments are infinite, on the left (-1) or on the right (1)."""

    def index(component: Component) -> sp.Expr:
        if isinstance(component, kinds.Density) and component.support[direction > 0].is_infinite:
            piece = _density_pieces(component)[-1 if direction > 0 else 0]
            if piece[direction > 0].is_infinite:
                return -order_of_growth(piece.formula, direction) - 1
        return component.df if isinstance(component, kinds.Student) else sp.oo

    return min(index(component) for _, component in law.terms)


def atomic_weight(law: Law) -> sp.Expr:
    atomic = (
        w for w, c in law.terms if isinstance(c, kinds.Empirical) or c.support[0] == c.support[1]
    )
    return sp.Add(*atomic)


def has_finite_information(law: Law) -> bool:
    """Not with an atom, a jump in the density, or a density that leaves zero like a line."""
    if atomic_weight(law) or any(
        isinstance(c, kinds.Uniform | kinds.Exponential) for _, c in law.terms
    ):
        return False
    for density in (c for _, c in law.terms if isinstance(c, kinds.Density)):
        levels: dict[sp.Expr, sp.Expr] = {}
        for lo, hi, pdf in _density_pieces(density):
            for end, side in ((lo, 1), (hi, -1)):
                if end.is_finite:
                    level = limit(pdf, end, side)
                    levels[end] = levels.get(end, ZERO) + side * level
                    alone = level == 0 and end in law.support
                    if alone and limit(derivative(pdf), end, side) != 0:
                        return False
        if any(sp.simplify(jump) != 0 for jump in levels.values()):
            return False
    return True


def without_atoms(law: Law, points: Iterable[sp.Expr]) -> tuple[dict[sp.Expr, sp.Expr], Law]:
    """The weights of the law's atoms at those of the points that have one, and the rest of it."""
    atoms, rest = dict.fromkeys(points, ZERO), []
    for weight, component in law.terms:
        if (
            isinstance(component, kinds.Normal)
            and component.variance == 0
            and component.mean in atoms
        ):
            atoms[component.mean] += weight
            continue
        if isinstance(component, kinds.Empirical):
            values, share = component.sample.values, weight / len(component.sample.values)
            for point in atoms:
                spellings = {plain(point), float(point)} if point.is_Rational else set()
                hit = [v in spellings and kinds.rational(v) == point for v in values]
                atoms[point] += share * sum(hit)
                values = tuple(v for v, on in zip(values, hit, strict=True) if not on)
            weight, component = share * len(values), kinds.Empirical(Sample(values))
        rest += [(weight, component)] if weight != 0 else []
    return {p: w for p, w in atoms.items() if w != 0}, replace(law, terms=tuple(rest))


def second_moment(parts: tuple[Source, ...] | None, role: Role) -> sp.Expr:
    """E X^2, as the square of a symbol unless it is as short by itself."""
    name = f"sigma_{role.tag}"
    if parts is None:
        return sp.Symbol(name, real=True) ** 2
    moment = sp.Add(*(part.moment(2) for part in parts))
    if moment == 0 or moment.is_Symbol or (moment.is_Pow and moment.base.is_Symbol):
        return moment
    return Named(name, sp.sqrt(moment), positive=True) ** 2
