"""What children may see of the environment, and what a record may keep of it."""

import os
import re
from collections.abc import Mapping

from ..errors import InputError

_SECRET_NAME = re.compile(
    r"TOKEN(?!S|IZER)|SECRET|PASSW|CREDENTIAL|APIKEY|(^|_)(KEY|AUTH|PAT|PASS|COOKIE)($|_)", re.IGNORECASE
)
# Through these, a child could act on the surrounding job or repository in our name.
_WITHHELD_NAME = re.compile(
    r"ACTIONS_.*|INPUT_.*|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR)"
)
_AFFECTS_BUILD = re.compile(
    r"CC|CXX|(C|CXX|CPP|LD|CUDA|HIP)FLAGS|HIPCXX|CUDA(CXX|HOSTCXX|ARCHS)|(HIP|ROCM|CUDA|PKG_CONFIG)_PATH"
    r"|CMAKE_(?!BUILD_PARALLEL_LEVEL).*|HIPCC_.*|NVCC_.*|C(PLUS)?_INCLUDE_PATH|CPATH|LIBRARY_PATH|VULKAN_SDK"
)
_AFFECTS_SPEED = re.compile(
    r"(GGML|LLAMA|HIP|HSA|ROCR|ROCM|ROCBLAS|HIPBLASLT|AMD|GPU|CUDA|OMP|GOMP|MKL|VK|RADV)_.*"
    r"|(TRITON|AITER|OPENBLAS)_.*|(PY)?TORCH.*|LD_(LIBRARY_PATH|PRELOAD)|KERNELDELTA_ROTATE_MB"
)
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_SHORTEST_SECRET = 8  # masking a value such as "1" would garble everything
MASK = "***"


def inherited() -> dict[str, str]:
    """Our own variables that a child may see: all but the secret and the withheld ones."""
    visible = {}
    for name, value in os.environ.items():
        if not _SECRET_NAME.search(name) and not _WITHHELD_NAME.fullmatch(name):
            visible[name] = value
    return visible


def affecting_builds(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _AFFECTS_BUILD.fullmatch(name)}


def affecting_results(environment: Mapping[str, str]) -> dict[str, str]:
    speed = {name: value for name, value in environment.items() if _AFFECTS_SPEED.fullmatch(name)}
    return affecting_builds(environment) | speed


def recordable(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables sorted by name, with their secrets masked."""
    masked = {}
    for name in sorted(variables):
        if _SECRET_NAME.search(name):
            masked[name] = MASK
        else:
            masked[name] = redact(variables[name])
    return masked


def redact(text: str) -> str:
    """Masks logins in URLs and the values of this process's secret variables."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and value in text and _SECRET_NAME.search(name):
            text = text.replace(value, MASK)
    return without_login(text)


def without_login(text: str) -> str:
    return _URL_LOGIN.sub("", text)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fills in `${NAME}` and `${NAME:-default}`."""

    def value_of(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is not None:
            return variables.get(name) or default
        if name not in variables:
            raise InputError(
                f"'{text}' uses ${{{name}}}, which is not set; set it, or write ${{{name}:-default}}"
            )
        return variables[name]

    return _VARIABLE.sub(value_of, text)


def for_git() -> dict[str, str]:
    """Our own variables without the withheld ones, but with the secrets.

    Git alone may keep the user's logins: it needs them to fetch, and runs no code of the project.
    """
    return {name: value for name, value in os.environ.items() if not _WITHHELD_NAME.fullmatch(name)}
