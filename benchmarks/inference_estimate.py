"""The error of the inference estimate, on two quantisations of one model.

    python benchmarks/inference_estimate.py BUILD_DIR FIRST.gguf SECOND.gguf

BUILD_DIR holds llama-bench and ggml's libraries and headers. The second model's matrix products stand
for head's, so that the estimated change can be held against the one that llama-bench measures.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

PROMPT = 16  # from 32 on, a build with BLAS gets no estimate
CONFIG = f"""
inspect = false
[[suite]]
name = "shapes"
kind = "ggml"
from_models = true
grid = {{ n = [1, {PROMPT}] }}
[[suite]]
name = "bench"
kind = "llama-bench"
grid = {{ prompt = [{PROMPT}], generate = [16], t = [1] }}
"""


def measure(build: str, models: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        (config := Path(scratch, "config.toml")).write_text(CONFIG)
        command = [sys.executable, "-m", "kerneldelta", "run", "--config", config, "--format", "json"]
        command += ["--base-dir", build, "--head-dir", build, "--threshold", "10"]
        command += [word for model in models for word in ("--model", model)]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def main(build: str, models: list[str]) -> None:
    report = measure(build, models)
    for width, test in ((1, "tg16"), (PROMPT, f"pp{PROMPT}")):
        first, second = (each for each in report["inference_estimates"] if each["width"] == width)
        speeds = {each["params"]["model"]: each["base"] for each in report["cells"] if each["op"] == test}
        whole = max(width / speeds[first["model"]] * 1e6, first["base_us"])
        estimated = whole / (whole - first["base_us"] + second["base_us"])
        measured = speeds[second["model"]] / speeds[first["model"]]
        print(
            f"{test}: estimated {estimated - 1:+.1%}, measured {measured - 1:+.1%}; "
            f"the products are {first['time_share']:.0%} of the time"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
