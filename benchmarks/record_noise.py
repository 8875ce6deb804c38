"""Records noise for replay.py: 30 launches of 8 rounds of every cell, with no early stop.

    python benchmarks/record_noise.py noise/NAME.csv --config llama.cpp --head HEAD --suite mul_mat

Options after the file go to `kerneldelta run`, and should give both arms one build.
"""

import contextlib
import csv
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from kerneldelta.cli.main import main as kerneldelta
from kerneldelta.record import Run, storage

LAUNCHES, ROUNDS = 30, 8


def measure(options: list[str]) -> Run:
    with (
        tempfile.TemporaryDirectory() as out,
        patch("kerneldelta.judge.doubt.cell_in_doubt", lambda record, *_: len(record.launches) < LAUNCHES),
        patch("kerneldelta.measure.turns.is_precise", lambda base, _: len(base) >= ROUNDS),
        patch("sys.argv", ["kerneldelta", "run", *options, "--out", out]),
    ):
        with contextlib.suppress(SystemExit):
            kerneldelta()
        return storage.load(Path(out))


def save(run: Run, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["launch", "cell", "round", "base_us", "head_us"])
        for record in (record for suite in run.parts[0].suites for record in suite.cells):
            name = "/".join(record.cell.params.values())
            for number, launch in enumerate(record.launches):
                rounds = enumerate(zip(launch.base.samples, launch.head.samples, strict=True))
                writer.writerows([number, name, index, *times] for index, times in rounds)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    save(measure(sys.argv[2:]), Path(sys.argv[1]))
