"""Settings given as `key=value` words, on a command line or in a comment."""

import re
from collections.abc import Iterable
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from .load import explain
from .values import Grid, Threshold, Variables, as_seconds

T = TypeVar("T")


def parse_grid(words: Iterable[str], option: str) -> dict[str, tuple[str, ...]]:
    """Turns words such as `n=48,64` into a grid. A key that is given twice gets both sets of values."""
    axes: dict[str, list[str]] = {}
    for key, listed in _pairs(words, option, "n=48,64"):
        values = [value.strip() for value in listed.rstrip(", ").split(",")]
        axes.setdefault(key, []).extend(values)
    return _validated(TypeAdapter(Grid), axes, option)


def parse_variables(words: Iterable[str], option: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    for name, value in _pairs(words, option, "NAME=value"):
        if name in variables:
            raise InputError(f"{option}: {name} is given twice; an arm has one value of each variable")
        variables[name] = value
    return _validated(TypeAdapter(Variables), variables, option)


def parse_threshold(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        percent = float(text.removesuffix("%"))
    except ValueError as error:
        raise InputError(f"--threshold: '{text}' is not a percentage such as 2 or 1.5") from error
    return _validated(TypeAdapter[float](Threshold), percent, "--threshold")


def parse_duration(text: str | None, option: str) -> float | None:
    """Turns a time such as `90s`, `10m` or `1.5h` into seconds. A bare number is in seconds."""
    if text is None:
        return None
    try:
        return as_seconds(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from error


def parse_shard(text: str | None) -> tuple[int, int]:
    """Turns `2/3` into the shard's number and the count of shards. The default is the only shard."""
    match = re.fullmatch(r"(\d{1,2})/(\d{1,2})", text or "1/1")
    if match:
        number = int(match[1])
        count = int(match[2])
        if 1 <= number <= count:
            return number, count
    raise InputError(f"--shard: '{text}' should look like 2/3, for the second of three")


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
