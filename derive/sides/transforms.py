"""The Cauchy transform E 1/(z - X) of a law with a density, where it has a closed form."""

import sympy as sp
from sympy.core.symbol import Str

from derive.sides.sources import Exponentials, Normals, Source, Uniforms
from numeric.special import TransformPart
from numeric.terms import Named


def cauchy_transform(source: Source, x: sp.Expr, y: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """Its real and imaginary parts at z = x + iy, for y >= 0, with the source's weight."""
    match source:
        case Normals(mean=mean, variance=variance) if variance != 0:
            real, imag = _standard("normal", x - mean, y, sp.sqrt(variance))
            return source.mix(real), source.mix(imag)
        case Exponentials(loc=loc, scale=scale, directions=directions):
            parts = {d: _standard("exponential", d * (x - loc), y, scale) for d in directions}
            share = source.weight / len(directions)
            return (
                share * sum(d * real for d, (real, _) in parts.items()),
                share * sum(imag for _, imag in parts.values()),
            )
        case Uniforms(lo=lo, hi=hi):
            # log((z - lo)/(z - hi)). The angle is that under which z sees the interval.
            length, along = hi - lo, (x - lo) * (x - hi) + y**2
            ratio = ((x - lo) ** 2 + y**2) / ((x - hi) ** 2 + y**2)
            share = source.weight / length
            return share * sp.log(ratio, evaluate=False) / 2, -share * sp.pi * angle(
                "theta", along, length * y
            )
    return None


def _standard(law: str, x: sp.Expr, y: sp.Expr, scale: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    real, imag = (TransformPart(Str(f"{law}_{p}"), x / scale, y / scale) for p in ("real", "imag"))
    return real / scale, imag / scale


def angle(name: str, x: sp.Expr, y: sp.Expr) -> sp.Expr:
    """arg(x + iy)/pi for y >= 0, by half angles: accurate when small, and defined on both axes."""
    x, y = Named(f"{name}_1", x), Named(f"{name}_2", y)
    radius = sp.sqrt(x**2 + y**2)
    right, left = (2 * sp.atan(y / (radius + side)) / sp.pi for side in (x, -x))
    return Named(name, sp.Piecewise((right, x > 0), (1 - left, True)))
