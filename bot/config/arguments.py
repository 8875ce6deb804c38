"""Settings given as `key=value` words, on a command line or in a comment."""

import re
from collections.abc import Iterable
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from .load import explain
from .values import Grid, Threshold, Variables

T = TypeVar("T")


def parse_grid(words: Iterable[str], option: str) -> dict[str, tuple[str, ...]]:
    """`n=48,64` and the like; a key that is given twice gets both sets of values."""
    axes: dict[str, list[str]] = {}
    for key, values in _pairs(words, option, "n=48,64"):
        axes.setdefault(key, []).extend(value.strip() for value in values.rstrip(", ").split(","))
    return _validated(TypeAdapter(Grid), axes, option)


def parse_variables(words: Iterable[str], option: str) -> dict[str, str]:
    return _validated(TypeAdapter(Variables), dict(_pairs(words, option, "NAME=value")), option)


def parse_threshold(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        percent = float(text.removesuffix("%"))
    except ValueError as error:
        raise InputError(f"--threshold: '{text}' is not a percentage such as 2 or 1.5") from error
    return _validated(TypeAdapter[float](Threshold), percent, "--threshold")


def parse_duration(text: str | None, option: str) -> float | None:
    """In seconds."""
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h)?", text.strip())
    if not match or not float(match[1]):
        raise InputError(f"{option}: '{text}' is not a time such as 90s, 10m or 1.5h")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1)


def parse_shard(text: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,2})/(\d{1,2})", text or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard: '{text}' should look like 2/3, for the second of three")
    return int(match[1]), int(match[2])


def _pairs(words: Iterable[str], option: str, example: str) -> Iterable[tuple[str, str]]:
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"{option}: '{word}' should look like {example}")
        yield key.strip(), value


def _validated(adapter: TypeAdapter[T], value: object, option: str) -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise InputError(f"{option}: {explain(error.errors()[0], value)}") from error
