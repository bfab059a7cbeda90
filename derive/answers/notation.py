"""An equation as it stands in a draft, in LaTeX or Unicode, respelt for the reader of formulas."""

import re
import unicodedata

from derive.errors import InputError
from derive.model import limits
from derive.model.reader import MATHS
from derive.model.spelling import python_syntax, with_carets

GREEK = "α-ωΑ-Ω"
SIGNS = {"cdot": "*", "times": "*", "le": "<=", "leq": "<=", "ge": ">=", "geq": ">=", "ne": "!="}
COMMANDS = SIGNS | {"neq": "!=", "ell": "l", "varphi": "phi", "lvert": "|", "rvert": "|"}
DECORATION = r"\\(left|right|[bB]igg?[lr]?|q?quad|nonumber|notag)(?![A-Za-z])|\\[,;:! \\]|\$"
FONT = r"\\(?:text|mathrm|mathbb|mathsf|mathbf|operatorname)\s*\{([^{}]*)\}"
KEYWORDS = ("and", "or", "if", "else")
TOKEN = r"\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+|[A-Za-z_]\w*|\*\*|[<>=!]=|\S"


def halves_of(text: str) -> list[str]:
    r"""The text on each side of an equals sign. E[...] becomes mean(...), and a prime a digit.

    >>> halves_of(r"\nu\alpha = \delta \mathbb{E}[e'_\ell(\alpha G + Z; \kappa) G]")
    ['nu * alpha', 'delta * mean ( e_l1 ( alpha * G + Z , kappa ) * G )']
    """
    limits.within(limits.TEXT_LENGTH, len(text), "the length of the text")
    text = python_syntax(_from_unicode(_from_latex(text)))
    sides: list[list[str]] = [[]]
    depth = 0
    for token in re.findall(TOKEN, text):
        depth += (token == "(") - (token == ")")
        if token in ("=", "==") and depth == 0:
            sides.append([])
        else:
            sides[-1].append("==" if token == "=" else token)
    return [" ".join(_with_products(side)) for side in sides]


def _from_latex(text: str) -> str:
    if re.search(r"\\sqrt\s*\[", text):  # it would pass for a product
        raise InputError("write a higher root as a power, as in x^(1/3).")
    text = re.sub(r"&\s*=|=\s*&", "=", re.sub(DECORATION, " ", text))
    text = re.sub(r"_\s*(\*|\\star|\\ast|\{\s*(\*|\\star|\\ast)\s*\})", " ", text)  # alpha_*
    text = re.sub(r"\^\s*(\\prime|\{(\\prime)+\})", lambda m: "'" * m[0].count("prime"), text)
    text = re.sub(FONT, r" \1", text).replace(r"\{", "(").replace(r"\}", ")")
    text = re.sub(r"\\([A-Za-z]+)", _command, text)
    text = re.sub(r"_\s*\{\s*(\w+)\s*\}|_\s+(\w)", lambda m: f"_{m[1] or m[2]}", text)
    for _ in range(text.count("{")):  # innermost braces first; a fraction's are marked meanwhile
        text = re.sub(r"\\frac\s*‹([^‹›{}]*)›\s*‹([^‹›{}]*)›", r"((\1)/(\2))", text)
        text = re.sub(r"(\\frac\s*(?:‹[^‹›{}]*›\s*)?)?\{([^{}‹›]*)\}", _group, text, count=1)
    return re.sub(r"\\frac\s*‹([^‹›]*)›\s*‹([^‹›]*)›", r"((\1)/(\2))", text)


def _command(match: re.Match[str]) -> str:
    return r" \frac" if match[1].endswith("frac") else f" {COMMANDS.get(match[1], match[1])}"


def _group(match: re.Match[str]) -> str:
    return f"{match[1]}‹{match[2]}›" if match[1] else f"({match[2]})"


def _from_unicode(text: str) -> str:
    text = unicodedata.normalize("NFKC", with_carets(text).replace("½", "(1/2)"))
    text = text.translate(str.maketrans("[];′’", "(),''")).strip().rstrip(".,")
    text = re.sub(f"(?<!_)([{GREEK}](?:_\\w|\\d)?)", r" \1 ", text)  # each letter is a factor
    text = re.sub(r"√\s*(\d+\.?\d*|\w+)", r"√(\1)", text).replace("√", " sqrt")
    text = re.sub(r"\b(e|prox)\s*('*)\s*_(ell|l|f)\s*('*)", _derivative, text)
    return re.sub(r"\bE\s*\(", " mean(", text)


def _derivative(match: re.Match[str]) -> str:
    return f"{match[1]}_{match[3][-1]}{len(match[2] + match[4])}"


def _is_function(name: str) -> bool:
    return name.lower() in (*MATHS, "mean", "piecewise") or bool(re.match("(e|prox)_[lf]", name))


def _with_products(tokens: list[str]) -> list[str]:
    """Puts * between factors that stand side by side."""
    result: list[str] = []
    dividing = [False]  # at each depth of brackets, whether the last operator was /
    for before, token in zip(["(", *tokens], tokens, strict=False):
        ends = (before[-1].isalnum() or before[-1] in ").") and before not in KEYWORDS
        starts = (token[0].isalnum() or token[0] in "(.") and token not in KEYWORDS
        if ends and starts and not _is_function(before):
            if dividing[-1] or token[0].isdigit():
                raise InputError(
                    f"{before} {token} can be read in two ways here. Write * or add brackets."
                )
            result.append("*")
        if token == "(":
            dividing.append(False)
        elif token == ")" and len(dividing) > 1:
            dividing.pop()
        elif not starts and token != "**":
            dividing[-1] = token == "/"
        result.append(token)
    return result
