"""What tracing adds to the preset at worst: nothing of base is kept, and both arms trace every cell.

    python benchmarks/tracing_cost.py REPO BASE HEAD --runner cuda

It runs `--full` without the trace and with it, and stops each when the measuring starts, which is the same
work in both. It deletes the results that the cache keeps. Further options go to `run` and to `build`.
"""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from kerneldelta.resources import cache_folder

KERNELDELTA = [sys.executable, "-m", "kerneldelta"]


def untimed_seconds(options: list[str], trace: bool, scratch: Path) -> float:
    """Of the stage that lists the cells, traces them, and runs the tests and checks."""
    for results in cache_folder().glob("builds/*/results"):
        shutil.rmtree(results)
    config = scratch / "kerneldelta.toml"
    config.write_text(f'extends = "llama.cpp"\ntrace = {json.dumps(trace)}\n')
    command = [*KERNELDELTA, "run", *options, "--full", "--config", str(config), "--out", str(scratch)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            print(line, end="", file=sys.stderr, flush=True)
            if line == "Measuring\n":
                process.send_signal(signal.SIGINT)
    (part,) = json.loads((scratch / "run.json").read_text())["parts"]
    if trace:
        sweeps = [sweep["points"] for suite in part["suites"] for sweep in suite["sweeps"]]
        cells = [cell for each in (*sweeps, *(suite["cells"] for suite in part["suites"])) for cell in each]
        traces = [cell["trace"] or {} for cell in cells if cell["timed"]]
        both = sum(bool(each.get("base") and each.get("head")) for each in traces)
        print(f"{both} of {len(traces)} timed cells have their kernels on both arms")
    return part["stages"]["trace"]


def main(repo: str, base: str, head: str, *others: str) -> None:
    options = ["--repo", repo, "--base", base, "--head", head, *others]
    subprocess.run([*KERNELDELTA, "build", *options, "--config", "llama.cpp", "--compile-only"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        without, traced = (untimed_seconds(options, trace, Path(scratch)) for trace in (False, True))
    print(f"{without:.1f} s without the trace and {traced:.1f} s with it, so {traced - without:+.1f} s")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
