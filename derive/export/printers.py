"""The two spellings of a formula: LaTeX, and plain text."""

import re
from collections.abc import Mapping

import sympy as sp

from derive.export.lines import TIMES, mark, unmarked
from derive.export.printing import MathPrinter, filled
from derive.export.widths import WORDS, width

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell"
)
LETTERS = {name: f"\\{name}" for name in GREEK.split()} | {"lam": r"\lambda", "eps": r"\varepsilon"}
CAPITALS = {"LowerGamma": "P", "UpperGamma": "Q", "Voigt": "K"}
OPERATORS = {
    **{name: f"\\{name}" for name in WORDS},
    **{"Phi": r"\Phi", "phi": r"\varphi", "gamma": r"\Gamma", "loggamma": r"\log\Gamma"},
    **{"Max": r"\max", "Min": r"\min", "atan": r"\arctan", "ell": r"\ell"},
    **CAPITALS,
    **{"f": "f", "L": "L", "F": "F"},
}
CLOSING = {"(": ")", "[": "]", "{": "}"}
SHORT = 70  # points; a bracket this narrow is never broken
WIDEST_UNBROKEN = 0.62  # of the line, for a fraction, a root or cases: none of them can break


class LatexPrinter(MathPrinter):
    def __init__(
        self, names: Mapping[sp.Symbol, str], line: float, symbols: Mapping[str, str]
    ) -> None:
        super().__init__(names)
        self.line, self.symbols = line, symbols

    def spell(self, name: str, ours: bool) -> str:
        if name in self.symbols:
            return self.symbols[name]
        head, *subscripts = name.split("_")
        if (digits := re.fullmatch(r"([A-Za-z]+)(\d+)", head)) and _letter(digits[1]):
            head, subscripts = digits[1], [digits[2], *subscripts]
        accent = re.fullmatch(r"(.+?)(bar|hat|tilde)", head)
        if accent and (ours or accent[2] == "bar") and _letter(accent[1]):
            base = f"\\{accent[2]}{{{_letter(accent[1])}}}"
        else:
            base = _letter(head) or rf"\mathit{{{head}}}"
        lowered = [
            _letter(s) or (s if s.isdigit() else rf"\mathrm{{{s}}}") for s in subscripts if s
        ]
        script = ",".join(lowered)
        return base + (f"_{script}" if len(script) == 1 else f"_{{{script}}}" if script else "")

    def fill(self, latex: str, text: str, *args: str) -> str:
        return filled(latex, args)

    def bracket(self, inside: str, shape: str = "(") -> str:
        if re.search(r"\\(sum|int|begin|bigg)", inside):
            size = r"\bigg"
        elif re.search(r"\\(frac|Big)", inside):
            size = r"\Big"
        else:
            size = r"\big" if re.search(r"[(\[]|\\sqrt", inside) else ""
        inside = unmarked(inside) if width(inside) < SHORT else inside
        escape = "\\" if shape == "{" else ""
        left, right = (f"{size}l", f"{size}r") if size else ("", "")
        return f"{left}{escape}{shape}{inside}{right}{escape}{CLOSING[shape]}"

    def product(self, factors: list[str]) -> str:
        text = "".join(factors[:1])
        for factor in factors[1:]:
            if factor[0].isdigit():
                gap = r" \cdot "
            elif factor.startswith(r"\mathbf{1}"):
                gap = r" \cdot " if text[-1].isdigit() else r"\,"
            elif factor.startswith((r"\mathbb", r"\varphi(", r"\Phi(", "e'", "L", "F")):
                gap = "" if text.isdigit() else r"\,"
            else:
                gap = "" if factor[0] in "(" or text.isdigit() else " "
            # A line may also break inside a long product, at a cost.
            text += gap + (mark(self.depth + 3) + TIMES if width(factor) > 25 else "") + factor
        return text

    def stacked(self, above: str, below: str) -> str | None:
        text = unmarked(rf"\frac{{{above}}}{{{below}}}")
        return text if self.fits(text) else None

    def cases(self, rows: list[tuple[str, str]]) -> str | None:
        body = r" \\ ".join(f"{value}, & {test}" for value, test in rows)
        text = unmarked(rf"\begin{{cases}} {body} \end{{cases}}")
        return text if width(text) < self.line - 18 else None

    def operator(self, name: str) -> str:
        return OPERATORS.get(name, rf"\operatorname{{{name}}}")

    def fits(self, text: str) -> bool:
        return width(text) < WIDEST_UNBROKEN * self.line

    def digits(self, text: str) -> str:
        """Long runs of digits come in fives, so that they can be read and broken."""
        mantissa, e, exponent = text.partition("e")
        if len(mantissa) > 22:
            whole, point, rest = mantissa.partition(".")
            groups = re.findall(".{1,5}", rest or whole)
            mantissa = (whole + point if rest else "") + (r"\," + mark(self.depth)).join(groups)
        return super().digits(mantissa + e + exponent)


def _letter(name: str) -> str:
    return name if len(name) == 1 else LETTERS.get(name, "")


class TextPrinter(MathPrinter):
    def spell(self, name: str, ours: bool) -> str:
        return name.replace("ell", "l") if ours else name

    def fill(self, latex: str, text: str, *args: str) -> str:
        return filled(text, args)

    def bracket(self, inside: str, shape: str = "(") -> str:
        return f"{shape}{unmarked(inside) if len(inside) < 30 else inside}{CLOSING[shape]}"

    def product(self, factors: list[str]) -> str:
        return f"{mark(self.depth + 3)}*".join(factors)

    def stacked(self, above: str, below: str) -> None:
        return None

    def cases(self, rows: list[tuple[str, str]]) -> str:
        parts = [
            f"{value} {test}" if test == "otherwise" else f"{value} if {test}"
            for value, test in rows
        ]
        return "{" + f"; {mark(self.depth)}".join(parts) + "}"

    def operator(self, name: str) -> str:
        return {"Max": "max", "Min": "min", "ell": "l", **CAPITALS}.get(name, name)

    def fits(self, text: str) -> bool:
        return True

    def digits(self, text: str) -> str:
        return text
