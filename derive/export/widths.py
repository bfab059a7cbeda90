"""The width in points of LaTeX mathematics in 10 pt Computer Modern, estimated from above."""

import re
from collections.abc import Iterator

from derive.export.lines import unmarked

TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
SCRIPT = 0.82
OPERATOR, RELATION = 12.3, 13.4
WIDTHS = {
    **dict.fromkeys("+-", OPERATOR),
    **dict.fromkeys(["=", "<", ">", r"\le", r"\ge", r"\sim", r"\ne", r"\propto"], RELATION),
    **dict.fromkeys([r"\times", r"\cdot"], OPERATOR),
    **dict.fromkeys(["(", ")", "i", "l", "t", r"\ell"], 4.0),
    **dict.fromkeys(["[", "]", "|", ".", "'"], 2.9),
    **dict.fromkeys([",", ";"], 4.5),
    **dict.fromkeys(
        [*"0123456789/", r"\{", r"\}", r"\lVert", r"\rVert", r"\lvert", r"\rvert"], 5.0
    ),
    **dict.fromkeys([*"cegrs", r"\delta", r"\rho", r"\xi"], 5.0),
    **dict.fromkeys(["w", r"\Phi", r"\Gamma"], 7.5),
    **dict.fromkeys([r"\alpha", r"\varphi", r"\omega", r"\psi", r"\chi"], 6.6),
    **dict.fromkeys([r"\bigl", r"\bigr"], 1.4),
    **dict.fromkeys([r"\Bigl", r"\Bigr"], 2.2),
    **dict.fromkeys([r"\biggl", r"\biggr"], 3.6),
    **dict.fromkeys([r"\mathbb", r"\mathcal", r"\mathbf", r"\operatorname"], 2.0),
    **dict.fromkeys([r"\mathrm", r"\mathit", r"\text", r"\bar", r"\hat", r"\tilde", "&"], 0.0),
    **{"m": 8.8, r"\,": 1.7, r"\;": 2.8, r"\ ": 3.4, r"\quad": 10.0, r"\qquad": 20.0},
    **{r"\sum": 17.8, r"\int": 12.0, r"\infty": 10.0, r"\sqrt": 10.0, r"\dots": 15.0},
}
WORDS = {"exp", "log", "min", "max", "inf", "sup", "sinh", "cosh", "tanh", "sin", "cos", "tan"}
LIMITS = {r"\sum", r"\min", r"\max", r"\inf", r"\sup"}  # whose scripts go underneath


def width(latex: str) -> float:
    return _group(iter(_tokens(unmarked(latex))))


def _tokens(latex: str) -> list[str]:
    spaced = re.sub(r"\\text\{[^}]*\}", lambda m: m[0].replace(" ", "."), latex)
    return TOKEN.findall(spaced)


def _group(tokens: Iterator[str]) -> float:
    """Up to the end of the group. Rows, as in cases, count by the widest cell of each column."""
    rows, previous, base, script = [[0.0]], "", 0.0, 0.0
    for token in tokens:
        if token in ("}", r"\end"):
            break
        if token in (r"\\", "&"):
            rows.append([0.0]) if token == r"\\" else rows[-1].append(10.0)
        elif token in ("^", "_"):
            size = SCRIPT * _item(next(tokens), tokens) + 0.5
            size = max(0.0, size - base) if previous in LIMITS else size
            rows[-1][-1] += max(0.0, size - script)
            script = max(script, size)
        else:
            base, script, previous = _item(token, tokens), 0.0, token
            rows[-1][-1] += base
    return sum(max(row[k] for row in rows if k < len(row)) for k in range(max(map(len, rows))))


def _item(token: str, tokens: Iterator[str]) -> float:
    if token == "{":
        return _group(tokens)
    if token in (r"\frac", r"\tfrac"):
        return max(_item(next(tokens), tokens), _item(next(tokens), tokens)) + 2.4
    if token == r"\substack":
        return _item(next(tokens), tokens)
    if token == r"\begin":
        _item(next(tokens), tokens)
        inside = _group(tokens)
        _item(next(tokens), tokens)
        return inside + 12.0
    if token[1:] in WORDS:
        return 5.0 * len(token[1:]) + 2.0
    return WIDTHS.get(token, 8.6 if token.isupper() else 5.9)
