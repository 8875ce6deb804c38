"""The time and disk that the action's install takes for each job, beside `pip install '.[hip]'`.

    python benchmarks/action_install.py

pip's cache is off, as on a hosted runner.
"""

import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def with_pip(folder: Path) -> None:
    venv.create(folder / "kerneldelta", with_pip=True)
    subprocess.run([folder / "kerneldelta/bin/pip", "install", "--quiet", f"{ROOT}[hip]"], check=True)


def with_the_action(folder: Path, command: str) -> None:
    """Ends when the command has started, and printed its help."""
    variables = os.environ | {"RUNNER_TOOL_CACHE": str(folder), "KERNELDELTA_COMMAND": f"{command} --help"}
    bootstrap = [sys.executable, "-I", ROOT / "bot/github/bootstrap.py"]
    subprocess.run(bootstrap, env=variables, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    os.environ["PIP_NO_CACHE_DIR"] = "1"
    for job in ("ci plan", "ci report", "ci bench", "pip install"):
        with tempfile.TemporaryDirectory() as scratch:
            folder, started = Path(scratch), time.monotonic()
            if job == "pip install":
                with_pip(folder)
            else:
                with_the_action(folder, job)
            seconds = time.monotonic() - started
            size = sum(path.lstat().st_size for path in folder.rglob("*"))
            packages = len(list(folder.glob("kerneldelta/lib/*/site-packages/*.dist-info")))
            print(f"{job}: {seconds:.1f} s, {size / 1e6:.0f} MB, {packages} packages", flush=True)


if __name__ == "__main__":
    main()
