"""Python runs this as a probe starts. It writes down where each module comes from, for the bot to verify."""

from __future__ import annotations

import atexit
import importlib.machinery
import importlib.util
import json
import os
import sys
from collections.abc import Sequence
from types import ModuleType

_journal = os.open(os.environ["KERNELDELTA_JOURNAL"], os.O_WRONLY | os.O_APPEND)
_noted: set[str] = set()


def _note(name: str, file: object) -> None:
    if isinstance(file, str) and name not in _noted:
        _noted.add(name)
        os.write(_journal, json.dumps({"module": name, "file": os.path.realpath(file)}).encode() + b"\n")


class _Witness:
    """Asks the other finders, as the import system would, and notes what they find."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        place = sys.meta_path.index(_witness)
        for finder in sys.meta_path[place + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                _note(name, spec.origin if spec.has_location else None)
                return spec
        return None


def _note_all() -> None:
    """For modules that were imported before us, or by a finder that has gone ahead of ours."""
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType:  # a lazy one would load now
            _note(name, vars(module).get("__file__"))


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if not __file__.startswith(folder + os.sep + "sitecustomize")]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_the_one_that_this_hides()
_witness = _Witness()
sys.meta_path.insert(0, _witness)
_note_all()
atexit.register(_note_all)
if "KERNELDELTA_TRACE" in os.environ:
    importlib.import_module("kdtrace").start(os.environ["KERNELDELTA_TRACE"])
