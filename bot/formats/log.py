"""What every parser gives: rows, with repeats folded together."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..errors import InputError
from ..record import FAULTS, Outcome, Side
from ..record.cells import MAX_CELLS, Cell

Kind = str  # a mode of test-backend-ops, or the name of another tool
_MAX_WARNINGS = 10
_MAX_VALUES = 100  # of one row; further repeats add nothing


@dataclass(slots=True)
class Row:
    kind: Kind
    cell: Cell
    outcome: Outcome
    values: list[float] = field(default_factory=list)  # in its unit
    detail: str = ""
    settings: dict[str, str] = field(default_factory=dict)  # how it was run; `build` is the commit
    name: str = ""  # as the tool's own filter wants it
    unit: str = "us"
    error: float | None = None  # against a reference, where the tool prints one with no limit

    def repeat(self, values: list[float]) -> None:
        """Adds the values of another run of the same case."""
        if len(self.values) < _MAX_VALUES:
            self.values += values

    def side(self) -> Side:
        return Side(self.outcome, self.values, detail=self.detail)


@dataclass(slots=True)
class Log:
    rows: dict[Hashable, Row] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    why_empty: str = ""  # the message to give if there is no row
    crash: str = ""  # the line that shows a crash
    shortage: str = ""  # the line that shows a lack of memory
    error: str = ""  # the first line that shows any error
    unnamed_failures: bool = False  # its totals count a failure, and no row is one
    lacks_rows: bool = False  # since they could not be read
    may_be_cut_off: bool = False
    total_time: float = 0  # of all calls, where a profiler's rows are averages
    build_numbers: dict[str, int] = field(default_factory=dict)  # by commit

    def add(self, identity: Hashable, row: Row) -> None:
        """Adds a row, or merges it with an earlier row of the same case.

        A failure replaces a row that did not fail, and any row replaces an unsupported one.
        """
        known = self.rows.setdefault(identity, row)
        if known is row:
            if len(self.rows) > MAX_CELLS:
                raise InputError(f"holds more than the limit of {MAX_CELLS:,} different cases")
            return
        is_first_failure = row.outcome in FAULTS and known.outcome not in FAULTS
        if is_first_failure or known.outcome == "unsupported":
            self.rows[identity] = row
        else:
            known.repeat(row.values)

    def leave_out(self, message: str) -> None:
        """Warns of a row that cannot be read."""
        self.lacks_rows = True
        self.warn(f"{message}; such rows are left out")

    def warn_of_a_cut(self, message: str) -> None:
        self.may_be_cut_off = True
        self.warn(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings and len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(message)


def measurement(text: object) -> float | None:
    """Returns a time or a rate, or None if it is not plausible. Some locales write a decimal comma."""
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and 1e-9 < value < 1e13 else None
