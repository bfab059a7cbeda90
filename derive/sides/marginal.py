"""The mean of a piecewise formula in a draw from the noise or the signal alone."""

import sympy as sp

from derive.model.components import Normal
from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.cases import WatchfulSplitter, cases_of, within
from derive.sides.gaussian import Span
from derive.sides.mixture import sources_of, tail_index, without_atoms
from derive.sides.moments import require_light_tail, require_no_pole, require_real
from derive.sides.pieces import Piece, Splitter
from derive.sides.prox import X
from derive.sides.side import Role
from derive.sides.signs import Signs
from derive.sides.sources import Normals, Source
from derive.sides.store import Store
from numeric.terms import Own

DRAW = Own("z", real=True)


def marginal_mean(formula: sp.Expr, law: Law, role: Role, store: Store, signs: Signs) -> sp.Expr:
    for direction in heavy_tails(law):
        require_light_tail(signs.at_witness(formula).xreplace({DRAW: V}), direction, law, role)
    cases = cases_of(lambda inner: resolved(formula, inner), DRAW, -sp.oo, signs)
    atoms, rest = apart_from_atoms(law, [case.hi for case in cases[:-1]])
    total = sp.Add(*(w * require_real(formula.subs(DRAW, atom)) for atom, w in atoms.items()))
    for source in sources_of(rest, role, store, apart=True):
        for case in cases:
            _require_defined(Piece(case.lo, case.hi, case.result.xreplace({DRAW: V})), source)
        spans = [
            Span(lo, hi, h.xreplace({DRAW: X})) for lo, hi, h in within(cases, *source.support)
        ]
        if all(span.formula == 0 for span in spans):
            continue
        total += source.plain(spans)
    return total


def _require_defined(piece: Piece, source: Source) -> None:
    """Where the source has a density. With symbols left, it is for the quadrature to tell."""
    atomic = isinstance(source, Normals) and source.variance == 0
    if atomic or sp.Tuple(*piece, *source.support).free_symbols - {V}:
        return
    lo, hi = max(piece.lo, source.support[0]), min(piece.hi, source.support[1])
    for part in Splitter(Signs({})).defined(Piece(lo, hi, piece.formula)) if lo < hi else ():
        require_real(part.formula)
        require_no_pole(part)


def resolved(formula: sp.Expr, signs: Signs) -> sp.Expr:
    """A formula that is free of V, with its switches decided at the witness."""
    splitter = WatchfulSplitter(signs, (DRAW, *signs.witness))
    [piece] = splitter.split(formula)
    splitter.watch_domain(piece.formula)
    return piece.formula


def apart_from_atoms(law: Law, cuts: list[sp.Expr]) -> tuple[dict[sp.Expr, sp.Expr], Law]:
    """The law's points, and the values of an empirical part that lie on a cut; and the rest."""
    points = [c.mean for _, c in law.terms if isinstance(c, Normal) and c.variance == 0]
    return without_atoms(law, [*(cut for cut in cuts if cut.is_number), *points])


def heavy_tails(law: Law) -> list[int]:
    return [direction for direction in (-1, 1) if tail_index(law, direction) != sp.oo]
