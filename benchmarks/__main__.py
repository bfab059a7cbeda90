"""Prints the speed targets and the wide survey as Markdown. From the checkout's root:

python -m benchmarks [targets] [survey]
"""

import sys

from benchmarks import survey, targets


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(tables):
    if "survey" in tables:  # first, since a child inherits this process's peak memory
        print("| Work | Time | Memory |\n|---|---|---|")
        for work, seconds, megabytes in survey.rows():
            memory = f"{megabytes:.0f} MB" if megabytes else ""
            row(work.replace("  ", "… "), duration(seconds), memory)
    if "targets" in tables:
        print("\n| Work | Ours | Yardstick | Ratio | Target |\n|---|---|---|---|---|")
        for work, ours, base, name, limit in targets.rows():
            ratio = f"{ours / base:.3g}{' (missed)' * bool(ours > limit * base)}"
            row(work, duration(ours), f"{name}, {duration(base)}", ratio, limit)


if __name__ == "__main__":
    main(sys.argv[1:] or ["targets", "survey"])
