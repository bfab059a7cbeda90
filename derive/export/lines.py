"""Breaking a formula into lines, at the marks that the printers leave in it."""

import re
from collections.abc import Callable
from typing import Any

FIRST_MARK, DEPTHS = 0xE000, 32  # private-use characters; a deeper one is a worse place to break
MARKS = re.compile(f"([{chr(FIRST_MARK)}-{chr(FIRST_MARK + DEPTHS)}])")
TIMES = chr(FIRST_MARK + 255)  # a multiplication sign that shows only at the start of a line
LINE_COST, DEPTH_COST, SLACK_COST, OVERFLOW_COST = 30, 12, 10, 10_000


def mark(depth: int) -> str:
    return chr(FIRST_MARK + min(depth, DEPTHS))


def unmarked(text: str) -> str:
    return MARKS.sub("", text).replace(TIMES, "")


def broken(text: str, first: float, rest: float, measure: Callable[[str], float]) -> list[str]:
    """The fewest, evenest lines that fit, broken as far outside any brackets as can be."""
    chunks, marks = (parts := MARKS.split(text))[::2], parts[1::2]
    widths = [measure(chunk) for chunk in chunks]
    if sum(widths) <= first:
        return [unmarked(text)]
    best: list[tuple[float, int]] = [
        (0.0, 0)
    ]  # for each prefix: its cost, and its last line's start
    for end in range(1, len(chunks) + 1):
        options: list[Any] = []
        width = 0.0
        for start in range(end - 1, -1, -1):
            width += widths[start]
            slack = 1 - (width + 13 * chunks[start].startswith(TIMES)) / (rest if start else first)
            if slack < 0 and options:
                break
            depth = ord(marks[start - 1]) - FIRST_MARK if start else 0
            fit = OVERFLOW_COST if slack < 0 else SLACK_COST * slack**2
            options.append((best[start][0] + LINE_COST + DEPTH_COST * depth + fit, start))
        best.append(min(options))
    lines: list[Any] = []
    end = len(chunks)
    while end:
        start = best[end][1]
        sign = r"\times " if chunks[start].startswith(TIMES) else ""
        lines.insert(0, sign + unmarked("".join(chunks[start:end])).strip())
        end = start
    return lines
