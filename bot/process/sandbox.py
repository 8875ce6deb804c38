"""Confines untrusted code with bubblewrap: no network, no secrets, and only the folders it needs."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import CannotMeasure
from . import environment

# Of /etc, only what loaders, compilers and GPU drivers read.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys", "/opt/amdgpu"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d"),
    *("/etc/os-release", "/etc/debian_version", "/etc/passwd", "/etc/group", "/etc/vulkan", "/etc/OpenCL"),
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
        """Adds the folders that ROCM_PATH and its like name, unless that would lay open the home folder."""
        folders = [Path(env[name]) for name in _TOOLKIT_VARIABLES if env.get(name)]
        home = Path.home().resolve()
        return self.allowing(
            read=[path for path in folders if path.is_absolute() and not home.is_relative_to(path.resolve())]
        )

    def can_see(self, path: Path) -> bool:
        """Whether the file is there inside, and with it whatever it is a link to."""
        folders = [*self._read_only(), *self.writable]
        named = any(path.is_relative_to(folder) for folder in folders)
        return named and any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)

    def _read_only(self) -> list[Path]:
        toolkits = [path for pattern in _TOOLKITS for path in Path("/").glob(pattern)]
        return [*map(Path, _SYSTEM), *toolkits, *self.readable]

    def confine(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """bwrap itself runs unconfined, so it must not load libraries from where the command does."""
        inside = {name: value for name, value in env.items() if name.startswith(_STEERS_LOADER)}
        program, *rest = self.wrap(argv, cwd)
        setting = [word for name, value in inside.items() for word in ("--setenv", name, value)]
        return [program, *setting, *rest], {name: env[name] for name in env if name not in inside}

    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]:
        nodes = [path for pattern in _GPU_NODES for path in Path("/dev").glob(pattern)] if self.gpu else []
        options = [*_ISOLATION, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for option, paths in (
            ("--ro-bind-try", self._read_only()),
            ("--bind", self.writable),
            ("--dev-bind", nodes),
        ):
            for path in paths:
                options += [option, str(path), str(path)]
        return [shutil.which("bwrap") or "bwrap", *options, "--chdir", str(cwd), "--", *argv]


def configured(readable: Sequence[str], env: Mapping[str, str]) -> Sandbox:
    """The sandbox with the config's folders, and the toolkits that the config's or our own variables name."""
    folders = tuple(Path(folder).expanduser() for folder in readable)
    return Sandbox(folders).with_toolkits({**os.environ, **env})


def inherited() -> Mapping[str, str]:
    """Inside, a variable must be known to matter: a secret can have any name."""
    search_path = os.environ.get("PATH", os.defpath)
    return environment.affecting_results(environment.inherited()) | {"PATH": search_path, "HOME": "/tmp"}


def require_working() -> None:
    advice = "Install bubblewrap, or accept the risk with `[sandbox] enabled = false` in the config"
    try:
        trial = subprocess.run(Sandbox().wrap(["true"], Path("/")), capture_output=True, check=False)
    except OSError as error:
        raise CannotMeasure(f"untrusted code needs a sandbox, and bwrap is missing. {advice}") from error
    if trial.returncode != 0:
        raise CannotMeasure(
            f"untrusted code needs a sandbox, and bwrap cannot make one here. {advice}",
            excerpt=trial.stderr.decode(errors="replace").strip(),
        )
