"""Calculus on one smooth formula in V: its slope, its limits, and where it changes quickly."""

from functools import lru_cache

import sympy as sp
from flint import fmpz_poly

from derive.errors import InputError
from derive.model.exact import brief, size, value_at
from derive.model.symbols import V
from derive.sides.signs import TAME_SIZE, Signs, is_tame
from numeric.precision import working

Landmark = tuple[sp.Expr, sp.Expr]  # a centre and a width
UNDEFINED = (sp.nan, sp.zoo, sp.AccumBounds)
FEW_TERMS = 4  # a longer sum is taken term by term


@lru_cache(maxsize=256)
def derivative(formula: sp.Expr) -> sp.Expr:
    """d/dV, in tanh and sech where it can be, since they neither overflow nor cancel."""
    if formula.is_polynomial(V):
        return formula.diff(V)
    if len(formula.args) > FEW_TERMS and formula.is_Add:
        return sp.Add(*map(derivative, formula.args))
    held = formula.replace(_is_log_sum_exp, _as_log_cosh).replace(
        lambda term: term.is_Pow and term.exp.free_symbols - {V}, lambda term: _Power(*term.args)
    )
    slope = held.diff(V).replace(_Power, sp.Pow)
    tangents = slope.replace(sp.sinh, lambda a: sp.tanh(a) * sp.cosh(a))
    slope = tangents if tangents.count(sp.cosh) == 0 else slope
    if size(slope) > TAME_SIZE:
        return slope
    squares = {t**2: 1 - sp.sech(*t.args) ** 2 for t in slope.atoms(sp.tanh)}
    forms = [slope, sp.expand_mul(slope.xreplace(squares))]
    calls = {call: sp.Dummy() for call in slope.atoms(sp.Function)}  # or factor takes them apart
    if is_tame(opaque := slope.xreplace(calls), TAME_SIZE // 2):
        forms.append(sp.factor(opaque).xreplace({dummy: call for call, dummy in calls.items()}))
    return min(forms, key=lambda form: sp.count_ops(form) + 3 * form.count(sp.Add))


class _Power(sp.Function):
    """base^p, whose derivative is p base^(p - 1) and not SymPy's p base^p/base."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        base, p = self.args
        return p * _Power(base, p - 1) if argindex == 1 else self * sp.log(base)


def _is_log_sum_exp(term: sp.Basic) -> bool:
    terms = sp.Add.make_args(term.args[0]) if isinstance(term, sp.log) else ()
    return len(terms) == 2 and all(t == 1 or isinstance(t, sp.exp) for t in terms)


def _as_log_cosh(term: sp.Expr) -> sp.Expr:
    a, b = (t.args[0] if t.args else sp.S.Zero for t in term.args[0].args)
    return (a + b) / 2 + sp.log(sp.cosh((a - b) / 2)) + sp.log(2)


def inner_point(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """A point of the interval that is unlikely to be special."""
    share = sp.Rational(47, 97)
    if lo.is_infinite:
        return share if hi.is_infinite else hi - share
    return lo + share if hi.is_infinite else lo + share * (hi - lo)


def limit(expr: sp.Expr, point: sp.Expr, side: int, signs: Signs | None = None) -> sp.Expr:
    """The limit as V tends to a point, from above if `side` is 1 and from below if it is -1."""
    if not point.is_infinite:
        value = value_at(expr, {V: point})
        if signs:
            powers = (p for p in value.atoms(sp.Pow) if p.base == 0)
            value = value.xreplace({p: p.base ** signs.strict_sign(p.exp) for p in powers})
        if not value.has(*UNDEFINED, sp.oo, -sp.oo):
            return value
    if signs and signs.witness:
        value = limit(signs.at_witness(expr), signs.at_witness(point), side)
        if value == 0 or value.is_infinite:
            return value
    far = sp.Dummy(positive=True)
    approach = -side * far if point.is_infinite else point + side / far
    try:
        value = sp.limit(expr.xreplace({V: approach}).rewrite(sp.tanh, sp.sech, sp.exp), far, sp.oo)
    except (NotImplementedError, sp.PoleError):
        value = sp.nan
    if value.has(*UNDEFINED, sp.Limit, sp.I):
        raise InputError(f"cannot find the limit of {brief(expr)} at {brief(point)}. Simplify it.")
    return value


@lru_cache(maxsize=256)
def order_of_growth(expr: sp.Expr, direction: int) -> sp.Expr:
    """The power p with |expr| like |V|^p, far out in a direction. It may be infinite."""
    if expr == 0:
        return -sp.oo
    if expr.is_polynomial(V):
        return sp.degree(expr, V)
    end = direction * sp.oo
    value = limit(expr, end, -direction)
    if value != 0 and value.is_finite:
        return sp.S.Zero
    return limit(sp.log(expr**2) / sp.log(V**2), end, -direction)


@lru_cache(maxsize=256)
def landmarks(formula: sp.Expr) -> tuple[Landmark, ...]:
    """Where the polynomials inside a formula vanish or turn, and over what distance."""
    if formula.free_symbols != {V}:
        return ()  # only numbers need them
    inner = {call.args[0] for call in formula.atoms(sp.Function)}
    inner |= {p.base for p in formula.atoms(sp.Pow) if not (p.exp.is_Integer and 0 < p.exp < 3)}
    marks = set()
    for polynomial in filter(None, (argument.as_poly(V) for argument in inner if argument.has(V))):
        for centre in real_roots(polynomial) + real_roots(polynomial.diff(V)):
            level, *taylor = reversed(polynomial.to_field().shift(centre).all_coeffs())
            # The distance over which it moves by 1, or by its own size if that is less.
            unit = min(abs(level), 1) if abs(level) > 1e-40 else 1
            width = min((unit / abs(a)).evalf() ** (1 / k) for k, a in enumerate(taylor, 1) if a)
            marks.add((centre, sp.Rational(str(sp.Float(width, 3)))))
    return tuple(sorted(marks))


def real_roots(polynomial: sp.Poly) -> list[sp.Rational]:
    """The distinct real roots in order: rational ones exactly, and the others to 50 digits."""
    exact = [a if a.is_Rational else sp.Rational(a.evalf(50)) for a in polynomial.all_coeffs()]
    scale = sp.ilcm(1, *(a.q for a in exact))
    roots = []
    with working(180):
        for factor, _ in fmpz_poly([int(a * scale) for a in reversed(exact)]).factor()[1]:
            if factor.degree() == 1:
                roots.append(sp.Rational(-int(factor[0]), int(factor[1])))
                continue
            parts = (z.real.mid().man_exp() for z, _ in factor.complex_roots() if z.imag == 0)
            roots += [int(mantissa) * sp.S(2) ** int(exponent) for mantissa, exponent in parts]
    return sorted(roots)
