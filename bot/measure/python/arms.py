"""Gives each arm's Python processes a journal, caches of their own, and the arm's modules."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from ...build.cache import key_of
from ...build.python_layout import PythonLayout
from ...build.sources import role_of
from ...process import environment
from ...process.child import Command
from ...resources import kernels_folder
from ..adapter import SuiteContext
from .journal import Journal
from .modules import ModuleGuard

# Some of these caches go by a kernel's name alone, so a shared one would give head base's code.
_CACHES = {
    "TRITON_CACHE_DIR": "triton",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TORCH_EXTENSIONS_DIR": "extensions",
    "AITER_JIT_DIR": "aiter",
    "FLASHINFER_WORKSPACE_BASE": "flashinfer",
    "NUMBA_CACHE_DIR": "numba",
    "KERNELDELTA_JIT": "picks",
}


class PythonArms:
    def __init__(self, context: SuiteContext) -> None:
        self._context = context
        self._folder = Path(mkdtemp(dir=context.scratch))
        self._modules = self._folder / "modules"
        self._modules.mkdir()
        for source in (kernels_folder() / "kdprobe.py", *(kernels_folder() / "python").glob("*.py")):
            shutil.copy(source, self._modules)
        self.layouts = {name: PythonLayout(arm.root) for name, arm in context.arms.items()}
        self.journals = {name: Journal(self._folder / f"{name}.jsonl") for name in context.arms}
        self.guards = {
            name: ModuleGuard(name, self.layouts, self.journals[name], context.working_copy)
            for name in context.arms
        }

    def caches(self, arm: str) -> Path:
        """The folder lasts as long as the arm's build. Two arms of one build have one each."""
        built = self._context.arms[arm]
        device = self._context.env[arm]["KERNELDELTA_DEVICE"]
        folder = (
            (built.results or self._context.scratch)
            / "jit"
            / key_of(built.root, role_of(arm), built.env, device)
        )
        folder.mkdir(parents=True, exist_ok=True)
        for name in _CACHES.values():
            with contextlib.suppress(FileExistsError):  # the code under test may have put anything there
                (folder / name).mkdir()
        return folder

    def command(self, arm: str, argv: Sequence[str], steers_imports: bool) -> Command:
        """Only with `steers_imports` do the arm's own folders go on Python's path."""
        command, caches, journal = self._context.command(arm, argv), self.caches(arm), self.journals[arm].path
        layout = self.layouts[arm]
        env = {name: str(caches / folder) for name, folder in _CACHES.items()} | dict(command.env)
        env["KERNELDELTA_JOURNAL"] = str(journal)
        inherited = None if command.sandbox else environment.inherited().get("PYTHONPATH")
        path: list[Path | str | None] = [self._modules, env.get("PYTHONPATH")]
        if steers_imports:
            path += [*layout.installs, *layout.import_roots]
            if layout.installs:  # or the script's folder would go first, with sources that are not built
                env["PYTHONSAFEPATH"] = "1"
                path += [(command.cwd / word).parent for word in argv if word.endswith(".py")]
        path.append(None if "PYTHONPATH" in env else inherited)
        env["PYTHONPATH"] = os.pathsep.join(str(entry) for entry in path if entry)
        sandbox = command.sandbox and command.sandbox.allowing(read=[self._modules], write=[caches, journal])
        return replace(command, env=env, sandbox=sandbox)
