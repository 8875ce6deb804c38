"""Asks a probe which cases its harness has."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from ...config.values import LONGEST_WORD, NAME_PATTERN
from ...errors import CannotMeasure
from ...measure.protocol import REPLY_PREFIX
from ...process import child
from ...record.cells import MAX_CELLS, Cell

_MOST_ABORTS = 50
_LONGEST_LISTING = 2**26  # bytes; ggml's takes a tenth of that
# As patterns, which are checked far sooner than by functions.
_Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
_Word = Annotated[str, StringConstraints(pattern="^[!-~]+$", max_length=LONGEST_WORD)]


class _Line(BaseModel):
    index: int = Field(ge=0)
    op: _Word
    params: dict[_Name, _Word] = Field(max_length=64)
    runs: bool
    perf: bool
    ordinary: bool
    bytes: float = Field(ge=0, allow_inf_nan=False)
    flops: float = Field(ge=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Case:
    cell: Cell
    runs: bool = True  # it computes something, and the device supports it
    perf: bool = False  # ggml's authors time it themselves
    ordinary: bool = False  # on whole tensors of f32, into a fresh one
    bytes: float = 0  # read and written
    flops: float = 0


def list_cases(arm: str, command: child.Command, log: Path, timeout: float) -> list[Case]:
    """Goes on after a case that aborts, as one does that was written for another revision."""
    lines: list[_Line] = []
    first = 0
    for _ in range(_MOST_ABORTS + 1):
        log.unlink(missing_ok=True)
        code = child.run_logged(replace(command, argv=[*command.argv, "--list", str(first)]), log, timeout)
        if log.stat().st_size > _LONGEST_LISTING:
            raise CannotMeasure(f"{arm}'s list of cases is over the limit of {_LONGEST_LISTING // 2**20} MiB")
        output = log.read_text(encoding="utf-8", errors="replace")
        lines += _read(arm, output)
        if len(lines) > MAX_CELLS:
            raise CannotMeasure(f"{arm}'s list of cases is over the limit of {MAX_CELLS:,}")
        if code == 0:
            return list(_as_cases(lines).values())
        if code is None:
            break
        aborted = max(first, lines[-1].index + 1) if lines else first
        first = aborted + 1
    detail = f"it {child.describe_exit(code)} after {len(lines):,} cases"
    raise CannotMeasure(f"{arm} cannot list test-backend-ops' cases", output[-2000:], detail=detail)


def _read(arm: str, output: str) -> list[_Line]:
    lines = []
    for text in output.splitlines():
        try:
            if text.startswith(REPLY_PREFIX.decode()):
                why = json.loads(text[len(REPLY_PREFIX) :])["failed"]
                raise CannotMeasure(f"the probe of {arm} does not start", detail=str(why)[:300])
            if text.startswith('{"index"'):
                lines.append(_Line.model_validate_json(text))
        except (ValidationError, ValueError, LookupError, TypeError) as error:
            raise CannotMeasure(f"{arm} lists a case that cannot be read", text[:300]) from error
    return lines


def _as_cases(lines: list[_Line]) -> dict[Cell, Case]:
    """Numbers the cases of one name as kernels/ggml/cases/catalogue.hpp does."""
    cases: dict[Cell, Case] = {}
    seen: Counter[Cell] = Counter()
    for line in lines:
        cell = Cell(line.op, line.params)
        seen[cell] += 1
        case = Case(cell, line.runs, line.perf, line.ordinary, line.bytes, line.flops)
        if seen[cell] == 1:
            cases[cell] = case
        elif replace(case, perf=cases[cell].perf) == cases[cell] and line.perf:
            cases[cell] = case  # the perf list repeats a case of the test list
        else:
            variant = Cell(cell.op, cell.params | {"variant": str(seen[cell])})
            cases[variant] = replace(case, cell=variant)
    return cases
