"""What screening costs and what it misses, in a report of 120 cells that run no changed code.

    python benchmarks/screening.py RUNS NOISE...

NOISE names a recording in benchmarks/noise.
"""

import sys

from error_rates import identical, intermittent, one_slower, show
from replay import INTERMITTENT


def main(runs: int, noises: list[str]) -> None:
    for noise in noises:
        figures = identical(noise, runs, screened=True)
        del figures["covered"]  # a screened cell has no interval
        show(noise, "identical", figures)
        for pct, condition in ((10, ""), (10, "bursts"), (5, ""), (3, "")):
            found = one_slower(noise, runs, pct, condition, screened=True)["found"]
            show(noise, f"one cell {pct}% slower {condition}".strip(), {"found": found})
        for name, loss in INTERMITTENT.items():
            show(noise, f"one cell {name}", intermittent(noise, runs, loss, screened=True))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(int(sys.argv[1]), sys.argv[2:])
