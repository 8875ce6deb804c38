"""Identifies the compilers and build tools, for the record and for cache keys."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..process import child
from ..process.sandbox import Sandbox

_PROGRAMS = ("cc", "c++", "clang++", "hipcc", "nvcc", "glslc", "cmake")
_COMPILER_VARIABLES = ("CC", "CXX", "HIPCXX", "CUDACXX")


def versions(env: Mapping[str, str], sandbox: Sandbox | None = None) -> dict[str, str]:
    """The version of each tool that a build finds with these variables, in the sandbox if one is given."""
    variables = {**os.environ, **env}
    commands = {name: [name] for name in _PROGRAMS}
    commands |= {name: shlex.split(variables[name]) for name in _COMPILER_VARIABLES if variables.get(name)}
    found = {name: _version(argv, env, sandbox) for name, argv in commands.items()}
    rocm = Path(variables.get("ROCM_PATH", "/opt/rocm")) / ".info/version"
    if rocm.is_file() and (sandbox is None or sandbox.can_see(rocm)):
        found["ROCm"] = rocm.read_text().strip()
    return {name: version for name, version in found.items() if version}


def differences(outside: Mapping[str, str], inside: Mapping[str, str]) -> str:
    """Says which tools the sandbox lacks or has another version of; empty if there are none."""
    return "; ".join(
        f"{name} is {version} outside, and {inside.get(name, 'missing')} inside"
        for name, version in outside.items()
        if inside.get(name) != version
    )


def fingerprint(programs: Iterable[str], env: Mapping[str, str]) -> dict[str, list[object]]:
    """The file behind each program outside the checkout: a rebuilt compiler can keep its version."""
    variables = {**os.environ, **env}
    compilers = [word for name in _COMPILER_VARIABLES for word in shlex.split(variables.get(name, ""))]
    found: dict[str, list[object]] = {}
    for program in {*_PROGRAMS, *compilers, *programs}:
        outside = Path(program).is_absolute() or Path(program).name == program
        if outside and (path := shutil.which(program, path=variables.get("PATH"))):
            status = Path(path).stat()
            found[program] = [Path(path).resolve(), status.st_size, status.st_mtime_ns]
    return found


def _version(argv: list[str], env: Mapping[str, str], sandbox: Sandbox | None) -> str:
    if sandbox:  # `env` looks the name up inside, as a build system would
        command = child.Command(["env", *argv, "--version"], Path("/"), env, sandbox)
    else:
        command = child.Command([*argv, "--version"], Path.cwd(), env)
    try:
        result = child.capture(command, timeout=30)
    except OSError:
        return ""
    lines = [line.strip() for line in result.stdout.splitlines() if re.search(r"\d\.\d", line)]
    return "; ".join(lines[:2])[:200]
