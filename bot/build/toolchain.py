"""Identifies the compilers and build tools, for the record and for cache keys."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..process import child
from ..process.sandbox import Sandbox

_PROGRAMS = ("cc", "c++", "clang++", "hipcc", "nvcc", "glslc", "cmake")
_COMPILER_VARIABLES = ("CC", "CXX", "HIPCXX", "CUDACXX")


def versions(env: Mapping[str, str], sandbox: Sandbox | None = None) -> dict[str, str]:
    """The version of each tool that a build finds with these variables, in the sandbox if one is given."""
    variables = {**os.environ, **env}
    commands = {name: [name] for name in _PROGRAMS}
    for name in _COMPILER_VARIABLES:
        if variables.get(name):
            commands[name] = shlex.split(variables[name])
    found = {name: _version(argv, env, sandbox) for name, argv in commands.items()}
    rocm = Path(variables.get("ROCM_PATH", "/opt/rocm")) / ".info/version"
    if rocm.is_file() and (sandbox is None or sandbox.can_see(rocm)):
        found["ROCm"] = rocm.read_text().strip()
    return {name: version for name, version in found.items() if version}


def differences(outside: Mapping[str, str], inside: Mapping[str, str]) -> str:
    """Says which tools the sandbox lacks or has another version of; empty if there are none."""
    clauses = []
    for name, version in outside.items():
        if inside.get(name) != version:
            clauses.append(f"{name} is {version} outside, and {inside.get(name, 'missing')} inside")
    return "; ".join(clauses)


def fingerprint(programs: Iterable[str], env: Mapping[str, str]) -> dict[str, list[object]]:
    """The path, size and time of the file behind each program outside the checkout.

    The version is not enough, since a rebuilt compiler can keep it.
    """
    variables = {**os.environ, **env}
    candidates = {*_PROGRAMS, *programs}
    for name in _COMPILER_VARIABLES:
        candidates.update(shlex.split(variables.get(name, "")))
    files: dict[str, list[object]] = {}
    for program in candidates:
        if _is_relative_path(program):  # it lies in the checkout
            continue
        path = shutil.which(program, path=variables.get("PATH"))
        if path:
            status = Path(path).stat()
            files[program] = [Path(path).resolve(), status.st_size, status.st_mtime_ns]
    return files


def outside_files(steps: Sequence[Sequence[str]], env: Mapping[str, str]) -> dict[str, list[int]]:
    """The size and time of each file that a step names by an absolute path, such as a script."""
    words = [word for argv in steps for word in argv[1:]]
    words.append({**os.environ, **env}.get("CMAKE_TOOLCHAIN_FILE", ""))
    files = {}
    for word in words:
        path = Path(word.rpartition("=")[2])
        with contextlib.suppress(OSError):  # a word may be too long for a path
            if path.is_absolute() and path.is_file():
                files[str(path)] = [path.stat().st_size, path.stat().st_mtime_ns]
    return files


def _is_relative_path(program: str) -> bool:
    """Whether the program is named by a relative path, and not by an absolute one or a bare name."""
    path = Path(program)
    return not path.is_absolute() and path.name != program


def _version(argv: list[str], env: Mapping[str, str], sandbox: Sandbox | None) -> str:
    """The first two lines of `--version` that hold a version number; empty if the tool is missing."""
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
