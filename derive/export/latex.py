"""Sections as LaTeX that fits a width and needs only amsmath and amssymb."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from derive.export.blocks import Display, Prose, Raw, Row, Section
from derive.export.lines import broken, mark
from derive.export.names import names_for
from derive.export.order import CALLS
from derive.export.printers import LETTERS, LatexPrinter
from derive.export.widths import width
from derive.model.spelling import name_of

MARGIN = 8  # points, for the error in the estimate of a width
TALL = 10  # lines
NUMBER = 26  # points, for an equation's number
INDENT = 13
TALL = 10  # lines
# Prose is written once, in the text printer's spelling. These are its words in LaTeX.
NOTATION = {
    "y = A x0 + z": r"\mathbf{y} = \mathbf{A}\mathbf{x}_0 + \mathbf{z}",
    "|xhat - x0|^2/n": r"\lVert\hat{\mathbf{x}} - \mathbf{x}_0\rVert^2/n",
    "N(0, 1/n)": r"\mathcal{N}(0, 1/n)",
    "sqrt(k)": r"\sqrt{k}",
    "m x n": r"m \times n",
    "A": r"\mathbf{A}",
    "z": r"\mathbf{z}",
    "x0": r"\mathbf{x}_0",
    "phi": r"\varphi",
}
PACKAGES = {
    r"\toprule": r"\usepackage{booktabs}",
    r"\resizebox": r"\usepackage{graphicx}",
    r"\begin{axis}": r"\usepackage{pgfplots}\pgfplotsset{compat=1.16}",
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", map("\\{}".format, "`'^~\"vc"), strict=True)
)
PUNCTUATION = {"–": "--", "—": "---", "−": "$-$", "‘": "`", "’": "'", "“": "``", "”": "''"}
PUNCTUATION |= {"ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}", "×": r"$\times$", "∞": r"$\infty$"}
SPECIALS = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def escaped(text: str) -> str:
    """A user's text, so that it stays text and pdflatex can set it."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(c: str) -> str:
    if c.isascii():
        return SPECIALS.get(c, c if c.isprintable() else " ")
    if name_of(c) in LETTERS:
        return f"${LETTERS[name_of(c)]}$"
    letter, *accents = list(unicodedata.normalize("NFKD", c))
    if letter.isascii() and all(accent in ACCENTS or accent.isascii() for accent in accents):
        return (
            "".join(ACCENTS.get(accent, "") for accent in accents) + "{" + _character(letter) + "}"
        )
    return PUNCTUATION.get(c, f"[U+{ord(c):04X}]")


@dataclass(frozen=True)
class Style:
    width: float = 345
    labels: str | None = None  # a prefix; with one, the main equations are numbered
    symbols: Mapping[str, str] = field(default_factory=dict)  # LaTeX for symbols, by name
    taken: frozenset[str] = frozenset()  # the user's parameters


def fragment(sections: Iterable[Section], style: Style, headings: bool = False) -> str:
    """A section without a title goes on in the paragraph before it."""
    text = ""
    for section in sections:
        text += "\n" * bool(text and section.title)
        text += (rf"\paragraph{{{section.title}.}}" + "\n") * bool(headings and section.title)
        text += _section(section, style) + "\n"
    return text


def document(sections: Sequence[Section], style: Style, title: str | None) -> str:
    body = fragment(sections, style, headings=True)
    head = [
        r"\documentclass{article}",
        r"\usepackage{amsmath,amssymb}",
        *(line for command, line in PACKAGES.items() if command in body),
        rf"\setlength{{\textwidth}}{{{style.width:g}pt}}",
        r"\setlength{\emergencystretch}{3em}",
        r"\allowdisplaybreaks",
        r"\begin{document}",
        *([rf"\section*{{\raggedright {escaped(title)}}}"] if title else []),
    ]
    return "\n".join([*head, "", body, r"\end{document}", ""])


def _section(section: Section, style: Style) -> str:
    printer = LatexPrinter(names_for(section.expressions, style.taken), style.width, style.symbols)

    def spelt(block: Prose | Display | Raw) -> str:
        if isinstance(block, Display):
            return _display(block, printer, style)
        return _prose(block, printer) if isinstance(block, Prose) else block.latex

    return "\n".join(map(spelt, section.blocks))


def _prose(prose: Prose, printer: LatexPrinter) -> str:
    def word(match: re.Match[str]) -> str:
        return printer.spell(match[0], True)

    def maths(match: re.Match[str]) -> str:
        spelt = re.sub(r"[A-Za-z]\w*", word, match[1]).replace("->", r"\to").replace("*", " ")
        return f"${NOTATION.get(match[1], spelt)}$"

    return re.sub(r"\$(.*?)\$", maths, prose.text)


def _sides(row: Row, printer: LatexPrinter, end: str) -> tuple[str, str]:
    """The left side, and the rest from the relation on."""
    if not row.relation:
        return "", printer.doprint(row.left) + end
    right = printer.doprint(row.right)
    closing = r" \end{cases}"
    right = right.removesuffix(closing) + end + closing if right.endswith(closing) else right + end
    return printer.doprint(row.left), f"{printer.relation(row.relation)} {right}"


def _display(display: Display, printer: LatexPrinter, style: Style) -> str:
    numbered = style.labels is not None and bool(display.label)
    room = style.width - MARGIN - NUMBER * numbered
    printer.line = room
    ends = ["," * bool(display.end)] * (len(display.rows) - 1) + [display.end]
    rows = []
    for row, end in zip(display.rows, ends, strict=True):
        printer.inline = display.packed and not row.right.has(*CALLS)
        rows.append(_sides(row, printer, end))
    if display.packed:
        return _environment("gather*", _packed(rows, room))
    lines = _aligned(rows, room)
    if len(lines) == 1 and not numbered:
        return f"\\[\n  {lines[0].replace('&', '', 1).strip()}\n\\]"
    if not numbered:
        return _environment("align*", lines)
    label = rf"\label{{{style.labels}{display.label}}}"
    if len(lines) > TALL:  # so that a page may break inside it
        return _environment(
            "align", [*(rf"{line} \notag" for line in lines[:-1]), lines[-1] + label]
        )
    if len(lines) > TALL:  # so that a page may break inside it
        unnumbered = [rf"{line} \notag" for line in lines[:-1]]
        return _environment("align", [*unnumbered, lines[-1] + label])
    return f"\\begin{{equation}}{label}\n{_environment('aligned', lines)}\n\\end{{equation}}"


def _environment(name: str, lines: list[str]) -> str:
    return f"\\begin{{{name}}}\n  " + " \\\\\n  ".join(lines) + f"\n\\end{{{name}}}"


def _aligned(rows: list[tuple[str, str]], room: float) -> list[str]:
    """Rows aligned at their relations, or at the left margin if that saves a line from overflow."""
    indent = max(width(left) for left, _ in rows)
    rest = room - indent
    parts = [broken(right, rest, rest - INDENT, width) for _, right in rows]
    fit = all(width(line) + INDENT * bool(k) <= rest for p in parts for k, line in enumerate(p))
    if indent < 0.4 * room and fit:
        heads = [f"{broken(left, room, room, width)[0]} &" for left, _ in rows]
    else:
        parts = [
            broken(f"{left} {mark(0)}{right}", room, room - INDENT, width) for left, right in rows
        ]
        heads = ["&"] * len(rows)
    return [
        f"{head}{line}".strip() if k == 0 else rf"&\quad {line}"
        for head, lines in zip(heads, parts, strict=True)
        for k, line in enumerate(lines)
    ]


def _packed(rows: list[tuple[str, str]], room: float) -> list[str]:
    lines: list[str] = []
    for left, right in rows:
        text, *more = broken(f"{left} {right}", room, room, width)
        if more or width(text) > room:
            lines.append(
                r"\begin{aligned} "
                + r" \\ ".join(_aligned([(left, right)], room))
                + r" \end{aligned}"
            )
        elif lines and "aligned" not in lines[-1] and width(rf"{lines[-1]} \quad {text}") <= room:
            lines[-1] += rf" \quad {text}"
        else:
            lines.append(text)
    return lines
