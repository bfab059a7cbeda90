"""Mathematics as people type it, rewritten into Python's syntax. Nothing here evaluates it."""

import re
import unicodedata

from derive.errors import InputError
from derive.model import limits

DECIMAL_POINT = "A decimal takes a point, as in 0.7."
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
SIGNS = str.maketrans(
    {"−": "-", "–": "-", "‐": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "∣": "|"}
    | {"≤": "<=", "≥": ">=", "≠": "!=", "∞": "inf", "^": "**", "\ufeff": "", "\u200b": ""}
)


def python_syntax(text: str) -> str:
    """
    >>> python_syntax("λ·|v − 1|² + σ^2")
    'lam*abs(v - 1)**(2) + sigma**2'
    """
    limits.within(limits.TEXT_LENGTH, len(text), "the length of the text")
    text = with_carets(text)
    if fraction := re.search("[¼-¾⅐-⅞]", text):
        raise InputError(f"write {fraction[0]} with a slash, as in 1/2.")
    text = " ".join(_latin(text).translate(SIGNS).split())
    if odd := re.search(r"[^\w .,+\-*/()\[\]<>=!|&]", text, re.ASCII):
        raise InputError(f"the character {odd[0]!r} has no meaning in a formula. Rewrite it.")
    if norm := re.search(r"\|\|[^|]+\|\|", text):
        raise InputError(
            f"{norm[0][:40]} could be any norm. A formula acts on one coordinate: write |v| or "
            "v^2, or name l1, ridge or l2_norm."
        )
    return _bars(text)


def with_carets(text: str) -> str:
    return re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"^({m[0].translate(SUPERSCRIPTS)})", text)


def check_commas(separators: list[str]) -> None:
    """Refuses a list such as 1,5, 2,5. Each separator comes with a character on either side."""
    tight = any(re.fullmatch(r"\d,\d", separator) for separator in separators)
    if tight and any(", " in separator for separator in separators):
        raise InputError(
            f"a comma between digits is ambiguous here. {DECIMAL_POINT} Between two values, put "
            "a space after the comma."
        )


def name_of(text: str) -> str:
    r"""The name meant by a keyword or a symbol: 'λ' and 'lambda' are 'lam'.

    >>> name_of(r"\sigma_{z}")
    'sigma_z'
    """
    return _latin(re.sub(r"[\\{}]", "", text)).strip()


def _latin(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        name = unicodedata.name(match[0]).split()[-1].replace("LAMDA", "LAMBDA")
        return name.lower() if match[0].islower() else name.title()

    text = unicodedata.normalize("NFKC", text)
    if joined := re.search("[Α-ΡΣ-Ωα-ω][A-Za-zΑ-ΡΣ-Ωα-ω]|[A-Za-z][Α-ΡΣ-Ωα-ω]", text):
        raise InputError(f"put * between the letters of {joined[0]}, or use one name.")
    return re.sub(r"\blambda\b", "lam", re.sub("[Α-ΡΣ-Ωα-ω]", spell, text))


def _bars(text: str) -> str:
    """|v| as abs(v). A bar closes when it follows a complete operand; (a) | (b) stays "or"."""
    first, *rest = text.split("|")
    parts, depth, after_operand = [first], 0, _ends_operand(first, False)
    for part in rest:
        if not depth and parts[-1].rstrip().endswith(")") and part.lstrip().startswith("("):
            parts += ["|", part]
            after_operand = _ends_operand(part, False)
            continue
        closes = depth > 0 and after_operand
        depth += -1 if closes else 1
        parts += [")" if closes else " abs(" if after_operand else "abs(", part]
        after_operand = _ends_operand(part, closes)
    if depth:
        raise InputError("a bar | has no partner. Write abs(...) if bars are nested.")
    return "".join(parts)


def _ends_operand(text: str, default: bool) -> bool:
    text = text.rstrip()
    if re.search(r"\b(if|else|and|or)$", text[-5:]):
        return False
    return text[-1].isalnum() or text[-1] in ")._" if text else default
