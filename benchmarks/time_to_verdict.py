"""Time to a verdict beside one pass of `test-backend-ops perf` over the same MUL_MAT cells and builds.

    python benchmarks/time_to_verdict.py REPO BASE HEAD CUDA0 --runner cuda --suite mul_mat

Both revisions must be from March 2026 or later. They are built ahead, before the clock starts. Options after
the device go to `kerneldelta run`, and the first two, which name the runner, to `build`. It runs as a pull
request does, which screens the cells that the change does not reach, and then with `--full`.
Noise decides how many launches a verdict takes, so each time is the median of five runs.
Where GPU time is short, RUNS=3,1 makes three runs and one, and STOCK_EVERY=7 gives the stock harness every
seventh cell and scales its time, less its start.
"""

import ctypes
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from push_to_verdict import KERNELDELTA, run_to_verdict


def stock_cases(tree: Path, cells: list[dict]) -> str:
    """Lines for `--test-file`, which names operations and types by the revision's enum numbers."""
    library = ctypes.CDLL(str(next((tree / "build").rglob("libggml-base.so"))))
    library.ggml_op_name.restype = ctypes.c_char_p
    library.ggml_row_size.restype = ctypes.c_size_t
    library.ggml_row_size.argtypes = [ctypes.c_int, ctypes.c_int64]
    header = next(tree.glob("**/include/ggml.h")).read_text()
    types = {name.lower(): int(number) for name, number in re.findall(r"GGML_TYPE_(\w+) += (\d+)", header)}
    op = next(number for number in range(64) if library.ggml_op_name(number) == b"MUL_MAT")

    def operand(type_name: str, k: int, rows: int) -> str:
        number = types[type_name.lower()]
        row = library.ggml_row_size(number, k)
        return f"{number} {k} {rows} 1 1 {library.ggml_type_size(number)} {row} {row * rows} {row * rows}"

    lines = []
    for index, params in enumerate(cell["params"] for cell in cells):
        m, n, k = (int(params[key]) for key in "mnk")
        sources = f"{operand(params['type'], k, m)} {operand('f32', k, n)}"
        lines.append(f"{op} 0 {m} {n} 1 1 0 2 {sources} cell{index}\n")
    return "".join(lines)


def run_stock(
    tree: Path, device: str, cells: list[dict], scratch: Path, *filters: str
) -> tuple[float, list[float]]:
    (scratch / "cases").write_text(stock_cases(tree, cells))
    command = [tree / "build/bin/test-backend-ops", "perf", "-b", device, "--test-file", scratch / "cases"]
    started = time.monotonic()
    output = subprocess.run([*command, *filters], capture_output=True, text=True, check=True).stdout
    times = [float(each) for each in re.findall(r"([\d.]+) us/run", output)]
    if len(times) != len(cells) and not filters:
        sys.exit(f"test-backend-ops timed {len(times)} of {len(cells)} cells:\n{output[-2000:]}")
    return time.monotonic() - started, times


def seconds_in_samples(run: dict) -> float:
    records = [cell for suite in run["parts"][0]["suites"] for cell in suite["cells"] + suite["self_checks"]]
    sides = [side for record in records for launch in record["launches"] for side in launch.values()]
    return sum(sum(side["samples"]) * side["executions"] for side in sides) / 1e6


def timed_verdict(options: list[str], out: Path) -> float:
    seconds, _ = run_to_verdict(options, out)
    report, run = (json.loads((out / name).read_text()) for name in ("report.json", "run.json"))
    cells = report["cells"]
    launches = statistics.mean(cell["launches"] for cell in cells)
    screened = sum(cell["screened"] for cell in cells)
    print(f"kerneldelta: {seconds:.1f} s, {seconds - seconds_in_samples(run):.1f} s of it outside samples")
    print(f"  {report['verdict']}; {len(cells)} cells, {screened} screened, {launches:.1f} launches a cell")
    for problem in report["problems"]:
        print(f"  {problem['message']}")
    return seconds


def time_stock(device: str, scratch: Path) -> float:
    """On the cells and the builds of the run in the folder."""
    cells = json.loads((scratch / "report.json").read_text())["cells"]
    builds = json.loads((scratch / "run.json").read_text())["parts"][0]["builds"]
    trees = [Path(builds[arm]["folder"]) for arm in ("base", "head")]
    sample = cells[:: int(os.environ.get("STOCK_EVERY", "1"))]
    (base_seconds, times), (head_seconds, _) = (run_stock(tree, device, sample, scratch) for tree in trees)
    starts = sum(run_stock(tree, device, sample, scratch, "-o", "NONE")[0] for tree in trees)
    stock = starts + (base_seconds + head_seconds - starts) * len(cells) / len(sample)
    gaps = sorted((cell["base"] / time_us - 1) * 100 for cell, time_us in zip(sample, times, strict=True))
    print(f"test-backend-ops perf: {stock:.1f} s from {len(sample)} cells")
    print(
        f"our times against its: {gaps[0]:+.1f} to {gaps[-1]:+.1f}%, median {statistics.median(gaps):+.1f}%"
    )
    return stock


def main(repo: str, base: str, head: str, device: str, *others: str) -> None:
    arms = ["--repo", repo, "--base", base, "--head", head, "--config", "llama.cpp"]
    subprocess.run([*KERNELDELTA, "build", *arms, *others[:2]], check=True)
    counts = [int(count) for count in os.environ.get("RUNS", "5").split(",")]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        usual = statistics.median(timed_verdict([*arms, *others], scratch) for _ in range(counts[0]))
        full = statistics.median(
            timed_verdict([*arms, *others, "--full"], scratch) for _ in range(counts[-1])
        )
        stock = time_stock(device, scratch)
    print(
        f"{usual:.1f} s is {stock / usual:.1f} times sooner; with --full, {full:.1f} s is {stock / full:.1f}"
    )


if __name__ == "__main__":
    if len(sys.argv) < 7:
        sys.exit(__doc__)
    main(*sys.argv[1:])
