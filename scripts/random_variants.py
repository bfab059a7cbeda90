"""Solves the variants of the random problems, in doubles and to 30 digits. From the root:

python -m scripts.random_variants [COUNT] [FIRST_SEED] [SECONDS_FOR_EACH]
"""

import sys

from scripts.random_problems import Trial, run
from tests.random_variants import variant


def pose(seed: int) -> Trial:
    kind, arguments = variant(seed)
    return Trial(f"{kind}: ", arguments, lambda found: "refused" if found is None else "agrees")


def main(count: int = 600, first: int = 0, limit: int = 60) -> None:
    run(pose, range(first, first + count), limit)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
