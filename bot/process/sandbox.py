"""Confines untrusted code with bubblewrap: no network, no secrets, and only the folders it needs."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import CannotMeasure
from . import environment

_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/sys",
    "/opt/amdgpu",
    # Of /etc, only what loaders, compilers and GPU drivers read.
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/os-release",
    "/etc/debian_version",
    "/etc/passwd",
    "/etc/group",
    "/etc/vulkan",
    "/etc/OpenCL",
)
_TOOLKITS = ("opt/rocm*", "opt/cuda*")
_TOOLKIT_VARIABLES = ("ROCM_PATH", "HIP_PATH", "CUDA_PATH")
ADVICE = "add its folder to `readable` under [sandbox] in the config"
_GPU_NODES = ("kfd", "dri", "nvidia*")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_STEERS_LOADER = ("LD_", "GCONV_PATH", "GLIBC_TUNABLES", "LOCPATH")


@dataclass(frozen=True)
class Sandbox:
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    gpu: bool = False

    def allowing(self, *, read: Sequence[Path] = (), write: Sequence[Path] = ()) -> "Sandbox":
        return replace(self, readable=(*self.readable, *read), writable=(*self.writable, *write))

    def with_toolkits(self, env: Mapping[str, str]) -> "Sandbox":
        """Adds the folders that ROCM_PATH and its like name, except one that contains the home folder."""
        home = Path.home().resolve()
        toolkits = []
        for name in _TOOLKIT_VARIABLES:
            if not env.get(name):
                continue
            folder = Path(env[name])
            if folder.is_absolute() and not home.is_relative_to(folder.resolve()):
                toolkits.append(folder)
        return self.allowing(read=toolkits)

    def can_see(self, path: Path) -> bool:
        """Whether the file is visible inside the sandbox, and so is its target if it is a link."""
        folders = [*self._read_only(), *self.writable]
        if not any(path.is_relative_to(folder) for folder in folders):
            return False
        target = path.resolve()
        return any(target.is_relative_to(folder.resolve()) for folder in folders)

    def _read_only(self) -> list[Path]:
        system = [Path(name) for name in _SYSTEM]
        toolkits = _matching(Path("/"), _TOOLKITS)
        return [*system, *toolkits, *self.readable]

    def confine(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """Returns the command line that runs `argv` in the sandbox, and the variables to start it with.

        bwrap itself runs unconfined, so it must not load libraries from where the command does.
        The loader's variables are therefore set inside only.
        """
        setenv_options = []
        bwrap_env = {}
        for name, value in env.items():
            if name.startswith(_STEERS_LOADER):
                setenv_options += ["--setenv", name, value]
            else:
                bwrap_env[name] = value
        bwrap, *arguments = self.wrap(argv, cwd)
        return [bwrap, *setenv_options, *arguments], bwrap_env

    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]:
        """Returns bwrap's command line for running `argv` in the sandbox."""
        options = [*_ISOLATION, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        options += _mounts("--ro-bind-try", self._read_only())
        options += _mounts("--bind", self.writable)
        if self.gpu:
            options += _mounts("--dev-bind", _matching(Path("/dev"), _GPU_NODES))
        bwrap = shutil.which("bwrap") or "bwrap"
        return [bwrap, *options, "--chdir", str(cwd), "--", *argv]


def _mounts(option: str, paths: Sequence[Path]) -> list[str]:
    """bwrap's options that mount each path at the same place inside."""
    options = []
    for path in paths:
        options += [option, str(path), str(path)]
    return options


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    paths: list[Path] = []
    for pattern in patterns:
        paths.extend(folder.glob(pattern))
    return paths


def configured(readable: Sequence[str], env: Mapping[str, str]) -> Sandbox:
    """The sandbox with the config's folders, and the toolkits that the config's or our own variables name."""
    folders = tuple(Path(folder).expanduser() for folder in readable)
    return Sandbox(folders).with_toolkits({**os.environ, **env})


def inherited() -> Mapping[str, str]:
    """Our own variables that a sandboxed child may see.

    Only those known to affect results pass, since a secret can have any name.
    """
    known = environment.affecting_results(environment.inherited())
    return known | {"PATH": os.environ.get("PATH", os.defpath), "HOME": "/tmp"}


def require_working() -> None:
    """Raises CannotMeasure unless bwrap can make a sandbox on this machine."""
    advice = "Install bubblewrap, or accept the risk with `[sandbox] enabled = false` in the config"
    try:
        trial = subprocess.run(Sandbox().wrap(["true"], Path("/")), capture_output=True, check=False)
    except OSError as error:
        raise CannotMeasure("untrusted code needs a sandbox, and bwrap is missing", advice=advice) from error
    if trial.returncode != 0:
        raise CannotMeasure(
            "untrusted code needs a sandbox, and bwrap cannot make one here",
            advice=advice,
            excerpt=trial.stderr.decode(errors="replace").strip(),
        )
