"""Time and memory for start-up, a large report and a large log, each beside a plain yardstick.

python benchmarks/large_inputs.py
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from replay import draw, recording

from kerneldelta import storage
from kerneldelta.cells import Cell
from kerneldelta.record import (
    CellRecord,
    Launch,
    Part,
    Plan,
    PlannedRunner,
    Revision,
    Run,
    Side,
    SuiteRecord,
)

KERNELDELTA = [sys.executable, "-m", "kerneldelta"]
REPEATS = 5


def cost(command: list[object]) -> tuple[float, float]:
    """The median seconds and the peak megabytes of a fresh process."""
    taken = []
    for _ in range(REPEATS):
        started = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) > 1:
            sys.exit(f"failed: {command}")
        taken.append((time.monotonic() - started, usage.ru_maxrss / 1024))
    return sorted(taken)[REPEATS // 2]


def show(name: str, command: list[object], yardstick: str, code: str) -> None:
    (seconds, megabytes), (plain, _) = cost(command), cost([sys.executable, "-c", code])
    print(f"{name}: {seconds:.2f} s, {megabytes:.0f} MB; {seconds / plain:.1f} times {yardstick}", flush=True)


def write_run(folder: Path, cells: int) -> None:
    """Recorded GPU noise, 6 launches of 6 rounds a cell. One cell in 20 is slower, and has 9."""
    rng, noise = random.Random(0), recording("h200_identical")
    suite = SuiteRecord("mul_mat", "probe", 2, 0.001)
    for index in range(cells):
        params = {"type": f"t{index // 10 % 25}", "m": str(index // 250), "n": str(index % 10)}
        factor, count = (1.2, 9) if index % 20 == 0 else (1, 6)
        drawn = (draw(noise[index % len(noise)], rng) for _ in range(count))
        launches = [
            Launch(Side("pass", base[:6]), Side("pass", [round(us * factor, 3) for us in head[:6]]))
            for base, head in drawn
        ]
        suite.cells.append(CellRecord(Cell("MUL_MAT", params), 2, 0.01 / cells, launches))
    plan, part = Plan([PlannedRunner("local", [suite.name])]), Part("local", finished=True, suites=[suite])
    sides = {"base": Revision("base"), "head": Revision("head")}
    storage.save(Run(kerneldelta="", created="", plan=plan, parts=[part], **sides), folder)


def write_log(path: Path, cases: int, megabytes: int) -> None:
    """Console output of test-backend-ops perf, with passes appended until it is large enough."""
    lines = "".join(
        f"  MUL_MAT(type_a=q4_0,type_b=f32,m={index // 8},n={index % 8 + 1},k=14336,bs=[1,1],nr=[1,1],"
        f"per=[0,1,2,3],k_v=0,o=1):   25560 runs -    {40 + index % 7}.25 us/run - 117.44 MFLOP/run - "
        "\x1b[1;34m  2.92 TFLOPS\x1b[0m\n"
        for index in range(cases)
    )
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            file.write(f"Backend 1/2: ROCm0\n{lines}  Backend ROCm0: OK\n2/2 backends passed\nOK\n")


def main(folder: Path) -> None:
    show("--help", [*KERNELDELTA, "--help"], "importing typer", "import typer")
    for cells in (1_000, 10_000):
        subprocess.run(
            [sys.executable, __file__, folder, str(cells)], check=True
        )  # a child inherits our peak
        code = f"import json, pandas; json.load(open({str(folder / 'run.json')!r}))"
        command = [*KERNELDELTA, "report", folder, "--format", "markdown"]
        show(f"report, {cells:,} cells", command, "loading pandas and the JSON", code)
    write_log(large := folder / "large.log", 2_000, 50)
    write_log(small := folder / "small.log", 2_000, 0.1)
    code = f"import pandas; [line.split() for line in open({str(large)!r})]"
    command = [*KERNELDELTA, "compare", large, small, "--format", "markdown"]
    show("compare, a log of 50 MB", command, "loading pandas and splitting its lines", code)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_run(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
