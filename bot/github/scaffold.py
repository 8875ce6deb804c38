"""The files that `kerneldelta init` writes."""

import json
import os
import re
from collections.abc import Sequence
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import __version__
from ..build.python_layout import PythonLayout
from ..config.load import load
from ..errors import InputError
from ..hardware.cards import architectures_in_use
from ..record.storage import write_atomically
from ..resources import DEFAULT_CONFIG

UNKNOWN_ACTION = f"YOUR_ACCOUNT/kerneldelta@v{__version__}"  # nobody can register that name
_WORKFLOWS = Path(".github/workflows")
_GGML_SIGNS = ("ggml/include/ggml.h", "include/ggml.h")
_PYTHON_SIGNS = ("pyproject.toml", "setup.py", "setup.cfg")


def installed_action() -> str:
    """Names the action by the repository and commit that pip installed this from, if it did."""
    try:
        origin = json.loads(metadata.distribution("kerneldelta").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:  # the action copies the package
        return UNKNOWN_ACTION
    name = re.search(r"github\.com[/:]([\w-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{name[1]}@{commit}" if name and commit else UNKNOWN_ACTION


def contents(root: Path, action: str, architectures: Sequence[str], nightly: bool = True) -> dict[Path, str]:
    """Gives the text of the config and of each workflow, by its path."""
    if not re.fullmatch(r"[\w-]+/[\w./-]+@[\w./+-]+", action, re.ASCII):
        raise InputError(f"--action: '{action}' should look like OWNER/kerneldelta@COMMIT")
    for arch in architectures:
        if not re.fullmatch(r"\w[\w.+-]{0,63}", arch, re.ASCII):
            raise InputError(f"--arch: '{arch}' should look like gfx1151, cuda or cpu")
    templates = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    config = templates.get_template("kerneldelta.toml.j2").render(
        ggml=any((root / sign).is_file() for sign in _GGML_SIGNS),
        python=_is_python_project(root),
        architectures=list(dict.fromkeys(architectures)) or architectures_in_use("", os.environ)[:1],
    )
    texts = {Path(DEFAULT_CONFIG): config}
    workflows = (files(__package__) / "templates/workflows").iterdir()
    for workflow in sorted(workflows, key=lambda workflow: workflow.name):
        if "nightly" in workflow.name and not nightly:
            continue
        text = workflow.read_text("utf-8").replace("__ACTION__", action).replace("__CONFIG__", DEFAULT_CONFIG)
        texts[_WORKFLOWS / workflow.name] = text
    return texts


def _is_python_project(root: Path) -> bool:
    """A project in C++ may have a pyproject.toml too, for its tools."""
    packages = [file for file in PythonLayout(root).modules.values() if file.name == "__init__.py"]
    has_package = any(not {"test", "tests"} & set(file.parts) for file in packages)
    is_packaged = any((root / name).is_file() for name in _PYTHON_SIGNS)
    is_compiled = any((root / name).is_file() for name in ("CMakeLists.txt", "Makefile", "meson.build"))
    return (is_packaged and has_package) or ((is_packaged or has_package) and not is_compiled)


def advice_on_kept_config(path: Path, architectures: Sequence[str]) -> list[str]:
    """Says which of the architectures this config has no runner for, and how to add each."""
    try:
        runners = [runner for runner in load(str(path)).runner if not runner.template]
    except InputError as error:
        return [f"The config that was kept cannot be used: {error}"]
    present = {runner.arch or runner.name for runner in runners}
    return [
        f"{path.name} has no runner for {arch}. To measure on one, add:\n"
        f'[[runner]]\nname = "{arch}"\narch = "{arch}"\nlabels = ["self-hosted", "{arch}"]'
        for arch in dict.fromkeys(architectures)
        if arch not in present
    ]


def write(path: Path, text: str, overwrite: bool) -> bool:
    if (path.exists() or path.is_symlink()) and not overwrite:
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return True
