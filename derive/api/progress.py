"""A progress bar on standard error, which appears only on long work at a terminal."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Any

DELAY = 1.0  # seconds


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the number done and the total."""
    start, bars = monotonic(), list[Any]()

    def report(done: int, total: int) -> None:
        if not bars and monotonic() - start > DELAY:
            from tqdm import tqdm

            bars.append(
                stack.enter_context(
                    tqdm(None, total=total, unit=unit, leave=False, disable=None, initial=done)
                )
            )
        for bar in bars:
            bar.update(done - bar.n)

    with ExitStack() as stack:
        yield report
