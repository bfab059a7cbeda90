"""Solves seeded random problems and checks each. From the checkout's root:

python -m scripts.random_problems [COUNT] [FIRST_SEED]
"""

import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.random_problems import as_text, check, draw


def attempt(seed: int) -> tuple[str, float]:
    start = time.process_time()
    try:
        outcome = check(seed)
    except Exception as error:
        outcome = "FAILED"
        print(f"seed {seed}: {as_text(draw(seed))}: {error!r}", flush=True)
    return outcome, time.process_time() - start


def main(count: int = 5000, first: int = 0) -> None:
    with ProcessPoolExecutor() as pool:
        outcomes, seconds = zip(*pool.map(attempt, range(first, first + count)), strict=True)
    for outcome, number in Counter(outcomes).most_common():
        print(f"{number:6} {outcome}")
    ranked = sorted(seconds)
    median, high = ranked[count // 2], ranked[count * 99 // 100]
    slowest = first + seconds.index(ranked[-1])
    print(f"seconds: median {median:.2f}, 99% {high:.1f}, most {ranked[-1]:.1f} (seed {slowest})")
    sys.exit("FAILED" in outcomes)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
