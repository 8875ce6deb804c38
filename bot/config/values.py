"""The kinds of value that several sections of the config share."""

import re
import shlex
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..errors import suggestion
from ..record.cells import MAX_CELLS, as_range, grid_size

NAME_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}"
LONGEST_WORD = 200
_SECONDS_BY_UNIT = {"s": 1, "m": 60, "min": 60, "h": 3600}
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        for key in table:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {suggestion(key, cls.model_fields)}")
        return table


def _as_text(value: object) -> object:
    """A number or a boolean as TOML writes it; any other value unchanged."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    return value


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def as_seconds(time: object) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h)?", str(time).strip())
    if match is None or float(match[1]) == 0:
        raise ValueError(f"'{time}' is not a time such as 90s, 10m or 1.5h")
    return float(match[1]) * _SECONDS_BY_UNIT[match[2] or "s"]


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"'{name}' is not a name: use up to 64 letters, digits and . _ + -")
    return name


def _check_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"'{name}' cannot be the name of an environment variable")
    return name


def _check_word(word: str) -> str:
    if not re.fullmatch(rf"\S{{1,{LONGEST_WORD}}}", word) or not word.isprintable():
        raise ValueError(f"{word!r} must be 1 to {LONGEST_WORD} characters without spaces")
    numbers = as_range(word)
    if numbers is not None and not numbers:
        raise ValueError(f"the range '{word}' is empty: write the lower end first")
    return word


def _check_size(grid: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    size = grid_size(grid)
    if size > MAX_CELLS:
        raise ValueError(f"{size:,} cells are over the limit of {MAX_CELLS:,}")
    return grid


def _check_command(command: str) -> str:
    words = shlex.split(command)
    if not words or "\0" in command:
        raise ValueError("the command is empty or holds a NUL")
    words_with_quotes = shlex.split(command, posix=False)  # a quoted operator is an ordinary argument
    operators = _SHELL_OPERATORS.intersection(words_with_quotes)
    if operators:
        raise ValueError(
            f"'{min(operators)}' needs a shell, and commands run without one: "
            "use separate steps, or sh -c '...'"
        )
    return command


Text = Annotated[str, BeforeValidator(_as_text), Field(pattern=r"^[^\x00]*$")]
Name = Annotated[str, AfterValidator(_check_name)]
Word = Annotated[str, BeforeValidator(_as_text), AfterValidator(_check_word)]
Axis = Annotated[tuple[Word, ...], BeforeValidator(_as_list), Field(min_length=1)]
Grid = Annotated[dict[Name, Axis], AfterValidator(_check_size)]
Grids = Annotated[tuple[Grid, ...], BeforeValidator(_as_list), Field(min_length=1)]
CommandLine = Annotated[str, AfterValidator(_check_command)]
Variables = dict[Annotated[str, AfterValidator(_check_variable_name)], Text]
Threshold = Annotated[float, Field(gt=0, lt=100, strict=True)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86400, strict=True)]
Duration = Annotated[float, BeforeValidator(as_seconds)]
