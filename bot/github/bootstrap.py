"""Run by action.yml with nothing installed: installs this copy of kerneldelta once, and starts it."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

_SOURCE = Path(__file__).parents[2]
_SHIPPED = ("pyproject.toml", "README.md", "LICENSE", "bot", "kernels", "config")


def _files() -> list[Path]:
    paths = (path for name in _SHIPPED for path in (_SOURCE / name, *(_SOURCE / name).rglob("*")))
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)


def _installed() -> Path:
    """Installs this copy unless it is there already, and gives its Python.

    The folder stays the same from job to job: its path is part of every build's cache key.
    """
    digest = hashlib.sha256(sys.version.encode())
    for path in _files():
        digest.update(path.relative_to(_SOURCE).as_posix().encode() + path.read_bytes())
    folder = Path(os.environ["RUNNER_TOOL_CACHE"], "kerneldelta")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
        with tempfile.TemporaryDirectory() as copy:  # pip builds in the folder that it is given
            for path in _files():
                target = Path(copy, path.relative_to(_SOURCE))
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)
            if subprocess.call([python, "-I", "-m", "pip", "install", "--quiet", f"{copy}[hip]"]):
                sys.exit("error: pip could not install kerneldelta; see the lines above")
        stamp.write_text(digest.hexdigest())
    return python


def main() -> None:
    python = os.environ.get("KERNELDELTA_PYTHON")
    if not python and sys.version_info < (3, 11):
        sys.exit("error: kerneldelta needs Python 3.11 or later, first on the runner's PATH")
    arguments = [os.path.expandvars(word) for word in shlex.split(os.environ["KERNELDELTA_COMMAND"])]
    command = [python or str(_installed()), "-I", "-m", "kerneldelta", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execvp(command[0], command)  # so that the signal of a cancelled job reaches it


if __name__ == "__main__":
    main()
