"""Imports pyhip where ROCm's libraries have only their versioned names, as without its development files."""

import ctypes
import importlib
import os
from ctypes.util import find_library
from pathlib import Path
from unittest import mock


def import_pyhip() -> None:
    """Imports pyhip with a library loader that also accepts versioned names.

    pyhip asks for libamdhip64.so by that very name as it is imported, and has no setting for it.
    """
    with mock.patch.object(ctypes.cdll, "LoadLibrary", _load):
        importlib.import_module("pyhip")


def _load(name: str) -> ctypes.CDLL:
    """Loads the library, or a version of it, from the first folder of the search path that has one."""
    for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if not folder:
            continue
        found = sorted(Path(folder).glob(f"{name}*"))  # the plain name comes first
        if found:
            return ctypes.CDLL(str(found[0]))
    installed = find_library(name.removeprefix("lib").removesuffix(".so"))
    return ctypes.CDLL(installed or name)
