"""Checks the software, the variables and the disk."""

import os
import platform
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..binaries.programs import find_llvm
from ..build import toolchain
from ..config.settings import Settings
from ..errors import CannotMeasure
from ..hardware import host
from ..process import environment, sandbox
from ..resources import cache_folder
from .findings import Finding, Status

_LEAST_FREE_GB = 2
_SERVICE_PATH = (Path("/usr/local/bin"), Path("/usr/bin"), Path("/bin"))
# The variables that distort timings, each with how serious that is and what it does.
_DISTORTING: dict[str, tuple[Status, str]] = {
    "HIP_LAUNCH_BLOCKING": ("problem", "every launch waits for the one before"),
    "CUDA_LAUNCH_BLOCKING": ("problem", "every launch waits for the one before"),
    "AMD_SERIALIZE_KERNEL": ("problem", "the host waits around every launch"),
    "AMD_SERIALIZE_COPY": ("problem", "the host waits around every copy"),
    "HSA_OVERRIDE_GFX_VERSION": (
        "warning",
        "the card runs another architecture's code, and reports its name",
    ),
    "HSA_CU_MASK": ("warning", "only some compute units are used"),
    "ROC_GLOBAL_CU_MASK": ("warning", "only some compute units are used"),
    "AMD_LOG_LEVEL": ("warning", "the runtime's logging is timed too"),
    "HIP_FORCE_QUEUE_PROFILING": ("warning", "every launch is profiled"),
    "GGML_CUDA_DISABLE_GRAPHS": ("warning", "ggml launches kernels one by one, unlike in normal use"),
    "GGML_CUDA_DISABLE_FUSION": ("warning", "ggml's fused kernels never run"),
}


def system() -> Finding:
    detail = f"{platform.platform()}, {host.cpu_model()}, Python {platform.python_version()}"
    return Finding("system", "ok", detail)


def programs(env: Mapping[str, str], amd: bool) -> Iterator[Finding]:
    """Checks for git, the compilers, ccache and, on an AMD runner, llvm-objdump."""
    path = {**os.environ, **env}.get("PATH")
    if not shutil.which("git", path=path):
        yield Finding("git", "problem", "not on the PATH", "Install git.")
    yield _compilers(env, amd)
    if not shutil.which("ccache", path=path):
        detail = "missing, so each revision compiles from scratch"
        yield Finding("ccache", "warning", detail, "Install ccache.")
    if amd and not find_llvm("llvm-objdump"):
        detail = "missing, so reports do not count the instructions of changed kernels"
        yield Finding("llvm-objdump", "warning", detail, "Install LLVM, or set ROCM_PATH to ROCm's folder.")


def _compilers(env: Mapping[str, str], amd: bool) -> Finding:
    versions = toolchain.versions(env)
    versions.pop("cc", None)
    has_cxx = any(name in versions for name in ("c++", "clang++", "CXX"))
    has_hip = any(name in versions for name in ("hipcc", "HIPCXX"))
    if not has_cxx:
        return Finding("compilers", "problem", "no C++ compiler", "Install g++ or clang, or set CXX.")
    listed = ", ".join(f"{name}: {version.partition(';')[0]}" for name, version in versions.items())
    if amd and not has_hip:
        fix = "Install ROCm's HIP SDK, and put its bin folder on the PATH of the runner's service."
        return Finding("compilers", "warning", f"no HIP compiler; {listed}", fix)
    return Finding("compilers", "ok", listed)


def variables(env: Mapping[str, str]) -> Iterator[Finding]:
    """Reports each variable that distorts timings, whether the config sets it or we inherit it."""
    values = {**os.environ, **env}
    names = [name for name in _DISTORTING if _is_turned_on(name, values)]
    if not names:
        yield Finding("variables", "ok", "none that distorts timings is set")
        return
    for name in names:
        status, effect = _DISTORTING[name]
        if name in env:
            fix = "Remove it from the runner's `env` in the config."
        else:
            fix = "Remove it from the environment of the runner's service."
        yield Finding("variables", status, f"{name}={values[name]}: {effect}", fix)


def _is_turned_on(name: str, values: Mapping[str, str]) -> bool:
    if name not in values:
        return False
    if name.startswith("GGML_"):  # ggml only asks whether its variables are set
        return True
    return values[name] not in ("", "0")


def confinement(settings: Settings) -> Finding:
    """Checks that the sandbox is turned on and works."""
    if not settings.sandbox.enabled:
        detail = "turned off: a pull request from a fork runs with this user's rights"
        return Finding("sandbox", "warning", detail, "Remove `enabled = false` from [sandbox].")
    try:
        sandbox.require_working()
    except CannotMeasure as error:
        cause = error.excerpt or "bwrap is missing"
        detail = f"pull requests from forks will be unmeasured: {cause}"
        return Finding("sandbox", "warning", detail, "Install bubblewrap, and let it make user namespaces.")
    return Finding("sandbox", "ok", "bubblewrap works")


def toolchain_in_sandbox(settings: Settings, env: Mapping[str, str]) -> Finding:
    """Compares the tools that a fork's build finds with those that any other build finds."""
    inside = toolchain.versions(env, sandbox.configured(settings.sandbox.readable, env))
    outside = toolchain.versions(env)
    differences = toolchain.differences(outside, inside)
    if differences:
        return Finding("sandbox toolchain", "warning", differences, f"For each, {sandbox.ADVICE}.")
    return Finding("sandbox toolchain", "ok", "the same inside and outside")


def shell_variables(env: Mapping[str, str]) -> Iterator[Finding]:
    """Names the settings that come from this shell alone. The runner's service does not inherit them."""
    if os.environ.get("GITHUB_ACTIONS"):
        return
    from_shell = environment.affecting_results(environment.inherited())
    names = sorted(name for name in from_shell if name not in env)
    hipcc = shutil.which("hipcc")
    if hipcc and "PATH" not in env and Path(hipcc).parent not in _SERVICE_PATH:
        names.append(f"PATH (for {hipcc})")
    if names:
        detail = f"the Actions service does not inherit this shell's {', '.join(names)}"
        fix = "Set them in the runner's `env` in the config, or in the Actions runner's .env and .path files."
        yield Finding("service", "warning", detail, fix)


def disk(settings: Settings) -> Finding:
    """Checks that the cache's folder can be written to, and has room."""
    folder = cache_folder()
    fix = "Point KERNELDELTA_CACHE to a larger disk that this user can write to"
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding("disk", "problem", f"cannot write to {folder}", f"{fix}.")
    free_gb = shutil.disk_usage(existing).free / 1e9
    detail = f"{free_gb:,.0f} GB free for a cache of up to {settings.cache.max_gb:g} GB"
    if free_gb < _LEAST_FREE_GB:
        return Finding("disk", "problem", detail, f"{fix}.")
    if free_gb < settings.cache.max_gb:
        return Finding("disk", "warning", detail, f"{fix}, or lower `max_gb` in [cache].")
    return Finding("disk", "ok", detail)
