"""The time from a push to its verdict, beside the time that ninja alone needs to rebuild the edit.

    python benchmarks/push_to_verdict.py REPO BASE HEAD... -- --config llama.cpp --runner cuda

Each head is compared with base in turn, in a cache of its own unless KERNELDELTA_CACHE is set. Base is
built ahead, as the workflows do for the default branch. With --cold it is not, so the first head finds
nothing kept. The build must use CMake with Ninja. Options after `--` go to `run` and to `build`.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KERNELDELTA = [sys.executable, "-m", "kerneldelta"]


def run_to_verdict(options: list[str], out: Path) -> tuple[float, float]:
    """Gives the seconds until the verdict was said, and those of the longest silence."""
    command = [*KERNELDELTA, "run", *options, "--out", str(out), "--format", "json"]
    started = heard = time.monotonic()
    verdict_at, silence = 0.0, 0.0
    with (out / "report.json").open("w") as report:
        process = subprocess.Popen(command, stdout=report, stderr=subprocess.PIPE, text=True)
    for line in process.stderr:
        now = time.monotonic()
        silence, heard = max(silence, now - heard), now
        print(f"{now - started:6.1f} {line}", end="", file=sys.stderr, flush=True)
        if line.startswith(("Verdict:", "Saved run.json")):
            verdict_at = verdict_at or now
    process.wait()
    if not verdict_at:
        sys.exit("the run gave no verdict")
    return verdict_at - started, silence


def ninja_alone(part: dict, edited: list[str]) -> float:
    """Compiles the edited files anew in head's folder, with no compiler cache."""
    folder = Path(part["builds"]["head"]["folder"])
    for name in edited:
        (folder / name).touch()
    started = time.monotonic()
    for step in part["machine"]["build_steps"]:
        if step.startswith("cmake --build"):
            variables = os.environ | {"CCACHE_DISABLE": "1"}
            subprocess.run(shlex.split(step), cwd=folder, env=variables, check=True, capture_output=True)
    return time.monotonic() - started


def measure(repo: str, base: str, head: str, options: list[str], out: Path) -> str:
    out.mkdir(parents=True, exist_ok=True)
    seconds, silence = run_to_verdict(["--repo", repo, "--base", base, "--head", head, *options], out)
    report, run = (json.loads((out / name).read_text()) for name in ("report.json", "run.json"))
    (part,) = run["parts"]
    ninja = ninja_alone(part, [file["path"] for file in run["scope"]["files"]])
    stages = ", ".join(f"{stage} {taken:.0f}" for stage, taken in part["stages"].items())
    screened = sum(cell["screened"] for cell in report["cells"])
    return (
        f"{head}, base {part['builds']['base']['status']}: {report['verdict']} after {seconds:.0f} s; "
        f"ninja alone {ninja:.0f} s, so {seconds - ninja:+.0f} s\n"
        f"  {stages}; longest silence {silence:.0f} s\n"
        f"  {len(report['cells']) - screened} cells in full, {screened} screened; {report['completeness']}"
    )


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("repo")
    parser.add_argument("base")
    parser.add_argument("heads", nargs="+")
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--out", type=Path, help="keeps each run")
    arguments, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("KERNELDELTA_CACHE", f"{scratch}/cache")
        if not arguments.cold:
            ahead = [*KERNELDELTA, "build", "--repo", arguments.repo, "--base", arguments.base, *options]
            subprocess.run(ahead, check=True)
        for head in arguments.heads:
            out = (arguments.out or Path(scratch)) / head
            print(measure(arguments.repo, arguments.base, head, options, out), flush=True)


if __name__ == "__main__":
    main()
