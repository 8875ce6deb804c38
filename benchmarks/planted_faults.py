"""For which operations a pull request's run catches a wrong result, and a loss of 20%.

    python benchmarks/planted_faults.py TREE [OPTION...]

TREE is a built checkout of ggml or llama.cpp, and serves as both arms. planted_faults.cpp is preloaded
into head. Options go to `kerneldelta run`, which measures the preset's suite `ops` on the CPU.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def run_with(fault: str, tree: Path, library: Path, options: list[str]) -> dict:
    command = [sys.executable, "-m", "kerneldelta", "run", "--config", "llama.cpp", "--runner", "cpu"]
    command += ["--suite", "ops", "--base-dir", tree, "--head-dir", tree, "--format", "json"]
    command += ["--head-env", f"LD_PRELOAD={library}", "--head-env", f"PLANT={fault}", *options]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def show(fault: str, caught: set[str], operations: set[str]) -> None:
    missed = ", ".join(sorted(operations - caught)) or "none"
    print(f"{fault}: caught for {len(caught)} of {len(operations)}; missed: {missed}", flush=True)


def main(tree: Path, options: list[str]) -> None:
    headers = next(folder for folder in (tree / "ggml/include", tree / "include") if folder.is_dir())
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder) / "plant.so", Path(__file__).with_suffix(".cpp")
        subprocess.run(["c++", "-O2", "-shared", "-fPIC", f"-I{headers}", source, "-o", library], check=True)

        checks = run_with("wrong", tree, library, options)["checks"]
        operations = {check["op"] for check in checks}
        show("a wrong result", {check["op"] for check in checks if check["status"] == "broken"}, operations)

        cells = run_with("slow", tree, library, options)["cells"]
        show("a loss of 20%", {cell["op"] for cell in cells if cell["verdict"] == "slower"}, operations)

    launch_only = sorted({cell["op"] for cell in cells if "mostly" in cell["params"]})
    print(f"{len(cells)} cells timed, {len(checks)} checked; little but the launch: {', '.join(launch_only)}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
