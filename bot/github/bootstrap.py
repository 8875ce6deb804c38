"""Run by action.yml with nothing installed: installs what the command needs, and starts it."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

_SOURCE = Path(__file__).parents[2]
_LOCK = _SOURCE / "requirements.lock"
_PACKAGE = {"bot": "kerneldelta", "kernels": "kerneldelta/kernels", "config": "kerneldelta/presets"}
_TO_PLAN = (
    *("filelock", "httpx", "jinja2", "pathspec", "platformdirs", "pydantic"),
    *("pygithub", "rich", "tenacity", "typer", "zstandard"),
)
_TO_JUDGE = (*_TO_PLAN, "gguf", "numpy", "pandas", "psutil", "scipy")
_TO_REPORT = (*_TO_JUDGE, "vl-convert-python")
_TO_MEASURE = (
    *_TO_JUDGE,
    "huggingface-hub",
    "lz4",
    "msgpack",
    "nvidia-ml-py",
    "pyelftools",
    "pyhip-interface",
    "setuptools",
)
_WITHOUT_WHEEL = ("pyhip-interface",)
# Any other command gets every package of the lock.
_NEEDS = {
    "ci plan": _TO_PLAN,
    "nightly plan": _TO_PLAN,
    "ci report": _TO_REPORT,
    "ci bench": _TO_MEASURE,
    "ci compile": _TO_MEASURE,
}


@dataclass(frozen=True)
class _Pin:
    text: str  # the lock's lines, with the version and its hashes
    name: str
    needed_by: frozenset[str]


def _pins() -> list[_Pin]:
    """Reads the lock. Each entry ends in a comment that names the packages which need it."""
    pins = []
    for text in re.split(r"^(?=\w)", _LOCK.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        needed_by = re.findall(r"[\w.-]+", text.partition("# via")[2])
        pins.append(_Pin(text, text.partition("==")[0], frozenset(needed_by)))
    return pins


def _pins_for(arguments: list[str]) -> list[_Pin]:
    pins = _pins()
    names = set(_NEEDS.get(" ".join(arguments[:2]), [pin.name for pin in pins]))
    while more := {pin.name for pin in pins if pin.needed_by & names} - names:
        names |= more
    return [pin for pin in pins if pin.name in names]


def _digest() -> str:
    digest = hashlib.sha256(f"{sys.version} {_has_recent_pip()}".encode() + _LOCK.read_bytes())
    for path in sorted(path for name in _PACKAGE for path in (_SOURCE / name).rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(_SOURCE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _has_recent_pip() -> bool:
    """Such a pip can install into another environment, which spares five seconds of copying it there."""
    return any(int(pip.version.partition(".")[0]) >= 23 for pip in metadata.distributions(name="pip"))


def _create(folder: Path) -> None:
    """The package is copied, since building it would fetch tools that the lock does not pin."""
    venv.create(folder, clear=True, with_pip=not _has_recent_pip(), symlinks=os.name != "nt")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for name, target in _PACKAGE.items():
        shutil.copytree(_SOURCE / name, packages / target, ignore=shutil.ignore_patterns("__pycache__"))


def _add(pins: list[_Pin], python: Path, *options: str) -> None:
    """Reading the index keeps pip's one core busy, so several pips each fetch a share."""
    if not pins:
        return
    shares = min(len(pins), os.cpu_count() or 1, 4)
    with tempfile.TemporaryDirectory() as wheels:
        fetches = []
        for share in range(shares):
            listing = Path(wheels, f"share-{share}.txt")
            listing.write_text("".join(pin.text for pin in pins[share::shares]), encoding="utf-8")
            fetches.append(
                _start_pip(python, "wheel", "--require-hashes", "-w", wheels, "-r", listing, *options)
            )
        _await_pips(fetches)
        _await_pips(
            [_start_pip(python, "install", "--no-index", "--no-compile", *Path(wheels).glob("*.whl"))]
        )


def _start_pip(python: Path, *arguments: str | Path) -> subprocess.Popen[bytes]:
    pip: list[str | Path] = [python, "-I", "-m", "pip"]
    if _has_recent_pip():
        pip = [sys.executable, "-I", "-m", "pip", "--python", python]
    variables = {
        name: value for name, value in os.environ.items() if name not in ("GITHUB_TOKEN", "GH_TOKEN")
    }
    options = ["--quiet", "--disable-pip-version-check", "--no-deps"]
    return subprocess.Popen([*pip, *arguments, *options], env=variables)


def _await_pips(pips: list[subprocess.Popen[bytes]]) -> None:
    exit_codes = [pip.wait() for pip in pips]
    if any(exit_codes):
        sys.exit("error: pip could not install kerneldelta's packages; see the lines above")


def _arguments() -> list[str]:
    return [os.path.expandvars(word) for word in shlex.split(os.environ["KERNELDELTA_COMMAND"])]


def install() -> str:
    """Installs whatever the command needs and is not there yet, and gives its Python.

    The folder stays the same from job to job: its path is part of every build's cache key.
    """
    if os.environ.get("KERNELDELTA_PYTHON"):
        return os.environ["KERNELDELTA_PYTHON"]
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("error: kerneldelta needs Python 3.11 or later, first on the runner's PATH")
    folder = Path(os.environ["RUNNER_TOOL_CACHE"], "kerneldelta")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = folder / "installed"  # this copy's digest, and the packages
    installed = set(stamp.read_text().split()) if stamp.exists() else set()
    digest = _digest()
    if digest not in installed:
        _create(folder)
        installed = {digest}
    lacking = [pin for pin in _pins_for(_arguments()) if pin.name not in installed]
    if lacking:
        stamp.unlink(missing_ok=True)  # an install that is cut short must not count
        _add([pin for pin in lacking if pin.name not in _WITHOUT_WHEEL], python)
        # By the lock's setuptools, where pip would fetch the newest.
        _add([pin for pin in lacking if pin.name in _WITHOUT_WHEEL], python, "--no-build-isolation")
        stamp.write_text("\n".join(sorted(installed | {pin.name for pin in lacking})))
    return str(python)


def main() -> None:
    command = [install(), "-I", "-m", "kerneldelta", *_arguments()]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execvp(command[0], command)  # so that the signal of a cancelled job reaches it


if __name__ == "__main__":
    main()
