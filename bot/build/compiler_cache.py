"""Sets a build up to use ccache, on this machine and across a fleet."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..hardware import host
from ..process import environment
from ..record.storage import write_atomically
from ..resources import kernels_folder
from .cache import Cache, key_of

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_GPU_COMPILERS = ("nvcc", "hipcc")  # hipcc may be nvcc, which only the launcher caches safely
_REMOTE_NAMES = ("CCACHE_REMOTE_STORAGE", "CCACHE_SECONDARY_STORAGE")  # the second is before ccache 4.7


@dataclass(frozen=True)
class CompilerCache:
    cache: Cache
    trusted: bool
    remote: str = ""  # as the config has it
    beyond_cmake: bool = False  # it is worth putting ccache in front of the compilers on the PATH

    @property
    def folder(self) -> Path:
        folder = self.cache.root / ("ccache" if self.trusted else "ccache-untrusted")
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def launchers(self) -> Path:
        folder = self.cache.root / "launchers"
        folder.mkdir(exist_ok=True)
        return folder

    def variables(
        self, checkout: Path, own: Mapping[str, str], *, is_baseline: bool, sandboxed: bool
    ) -> dict[str, str]:
        """Adds to a build's `own` variables those that make it quicker without changing what it produces.

        Of untrusted code only the baseline may write to the cache, and only to this machine's.
        """
        variables = {name: os.environ.get(name, default) for name, default in self._defaults().items()}
        # These two let one checkout reuse what another compiled.
        variables |= {"CCACHE_BASEDIR": str(checkout), "CCACHE_NOHASHDIR": "1"}
        remote = environment.expand(self.remote, os.environ) if not sandboxed else ""
        if remote:
            variables |= dict.fromkeys(_REMOTE_NAMES, remote)
            variables["CCACHE_COMPILERCHECK"] = "content"  # each machine's copy has a time of its own
            variables["CCACHE_RESHARE"] = "1"
            variables["KERNELDELTA_MACHINE"] = key_of(host.cpu_model(), host.cpu_features())
        variables |= own
        if not self.trusted:
            read_only = f"{environment.without_login(remote)}|read-only" if remote else ""
            variables |= dict.fromkeys(_REMOTE_NAMES, read_only)
            variables |= {"CCACHE_DIR": str(self.folder), "CCACHE_TEMPDIR": str(checkout / ".git/ccache")}
            if not is_baseline:
                variables |= {"CCACHE_READONLY": "1", "CCACHE_NOSTATS": "1"}
        return variables

    def through_path(self, own: Mapping[str, str]) -> dict[str, str]:
        """For a build that takes no launcher: a PATH on which ccache goes by the compilers' names."""
        path, ccache = own.get("PATH", os.environ.get("PATH", "")), shutil.which("ccache")
        if not (self.beyond_cmake and ccache and os.name == "posix"):
            return {}
        present = [name for name in _COMPILERS if shutil.which(name, path=path)]
        launcher = str(self._launcher())
        folder = self.launchers / key_of(ccache, launcher, present, path)
        folder.mkdir(exist_ok=True)
        for name in present:
            with contextlib.suppress(FileExistsError):
                (folder / name).symlink_to(ccache)
        for name in (name for name in _GPU_COMPILERS if shutil.which(name, path=path)):
            script = f'#!/bin/sh\nPATH={shlex.quote(path)} exec {shlex.quote(launcher)} {name} "$@"\n'
            _write_program(folder / name, script.encode())
        return {"PATH": f"{folder}{os.pathsep}{path}"}

    def _defaults(self) -> dict[str, str]:
        defaults = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
        if shutil.which("ccache"):
            launcher = str(self._launcher()) if os.name == "posix" else "ccache"
            for language in ("C", "CXX", "HIP", "CUDA"):
                defaults[f"CMAKE_{language}_COMPILER_LAUNCHER"] = launcher
            if os.name != "posix":
                defaults["CCACHE_DEPEND"] = "1"  # as the launcher sets it for nvcc
            defaults["CCACHE_DIR"] = str(self.folder)
            defaults["CCACHE_MAXSIZE"] = f"{self.cache.max_bytes // 4000}k"  # a quarter of the cache, in kB
        return defaults

    def _launcher(self) -> Path:
        """A copy, since an installed file need not be executable, and a cached build outlives an upgrade."""
        script = (kernels_folder() / "build/through_ccache.sh").read_bytes()
        launcher = self.launchers / f"ccache-{key_of(script)}"
        _write_program(launcher, script)
        return launcher


def _write_program(path: Path, script: bytes) -> None:
    if not path.exists():
        write_atomically(path, script)
    path.chmod(0o755)
