"""Finds the folders of a Python environment, without running anything of it."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

_PYTHON = re.compile(r"(python|pip)[\d.]*")
_HOME = re.compile(r"^home\s*=\s*(.+?)\s*$", re.MULTILINE)


def environment_of(program: str, variables: Mapping[str, str]) -> list[Path]:
    """Gives a virtual or conda environment with the Python that it is made of, if the program is of one.

    A relative path is the checkout's, which may lead anywhere, so it gives nothing.
    """
    found = shutil.which(program, path=variables.get("PATH")) if "/" not in program else program
    if not (found and Path(found).is_absolute() and _PYTHON.fullmatch(Path(found).name)):
        return []
    prefixes = [Path(found).parent.parent, Path(found).resolve().parent.parent]
    settings = prefixes[0] / "pyvenv.cfg"
    if settings.is_file():
        prefixes += [Path(home).parent for home in _HOME.findall(settings.read_text(errors="replace"))]
    prefixes += [prefix.resolve() for prefix in prefixes]
    return [prefix for prefix in dict.fromkeys(prefixes) if _is_environment(prefix)]


def _is_environment(prefix: Path) -> bool:
    holds_python = (prefix / "pyvenv.cfg").is_file() or any(prefix.glob("lib/python3*/os.py"))
    return holds_python and not Path.home().resolve().is_relative_to(prefix.resolve())
