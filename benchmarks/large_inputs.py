"""Time and memory for start-up, a large report and a large log, each beside a plain yardstick.

PYTHONPATH=tests python benchmarks/large_inputs.py
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from replay import draw, recording
from support import logs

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
    storage,
)
from kerneldelta.record.cells import Cell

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


def passes() -> dict[str, str]:
    """One pass of a tool, by format. A large log is many of them, with no line that can be skipped."""
    times = {(f"t{index // 8}", index % 8): 40.25 + index % 7 for index in range(400)}
    shape = ",type_b=f32,m=4096,k=14336,nr=[1,1],per=[0,1,2,3],k_v=0,o=1"
    settings = {f"option_{index}": "value" for index in range(28)}  # as many as llama-bench has
    rates = logs.bench_records({(prompt, 0, 0): 1000.5 + prompt for prompt in range(1, 101)}, **settings)
    cases = [f"type_a={name},n={n},bs=[1,1]{shape}" for name, n in times]
    ending = {"test_mode": "support", "supported": 1, "error_message": "yes", "backend_reg_name": "ROCm"}
    support = [{"backend_name": "ROCm0", "op_name": "MUL_MAT", "op_params": case} | ending for case in cases]
    return {
        "test-backend-ops perf": logs.perf_console(times, shape),
        "test-backend-ops test": logs.backend_ops(f"MUL_MAT({case}): \x1b[1;32mOK\x1b[0m" for case in cases),
        "test-backend-ops csv": logs.as_csv(support),
        "test-backend-ops sql": logs.as_sql(logs.perf_records(times)),
        "llama-bench csv": logs.as_csv(rates),
        "llama-bench jsonl": logs.as_jsonl(rates),
        "llama-bench md": logs.as_markdown(rates),
    }


def main(folder: Path) -> None:
    show("--help", [*KERNELDELTA, "--help"], "importing typer", "import typer")
    for cells in (1_000, 10_000):
        subprocess.run(
            [sys.executable, __file__, folder, str(cells)], check=True
        )  # a child inherits our peak
        code = f"import json, pandas; json.load(open({str(folder / 'run.json')!r}))"
        command = [*KERNELDELTA, "report", folder, "--format", "markdown"]
        show(f"report, {cells:,} cells", command, "loading pandas and the JSON", code)
    large, small = folder / "large.log", folder / "small.log"
    for name, text in passes().items():
        small.write_text(text)
        with large.open("w") as file:
            file.writelines([text] * (50_000_000 // len(text)))
        code = f"import pandas; [line.split() for line in open({str(large)!r})]"
        command = [*KERNELDELTA, "compare", large, small, "--format", "markdown"]
        show(f"compare, 50 MB of {name}", command, "loading pandas and splitting its lines", code)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_run(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
