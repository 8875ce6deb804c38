"""What the plugin adds to a report."""

from collections.abc import Collection
from typing import Any, Protocol

from ..judge.results import Judgement, RunnerResult, SuiteResult
from ..plugin import load_hooks
from ..record import Cell


class ReportHooks(Protocol):
    probe_kinds: Collection[str]  # of suite, that speak the probe protocol
    column_axis: str  # goes across a pivot table, where it varies

    def is_row_axis(self, parameter: str) -> bool:
        """Whether it goes down a pivot table, where its values need no label."""

    def is_end_to_end(self, suite: SuiteResult) -> bool:
        """Whether the suite times whole programs. Its few cells are then listed in full."""

    def shares_axes(self, suite: SuiteResult) -> bool:
        """Whether the suite's cells are like a grid's, so that a pivot table can hold them."""

    def with_axes(self, kind: str, cell: Cell, wanted: Collection[str]) -> Cell:
        """Gives the cell with the wanted axes as parameters, where its operation's name holds them."""

    def readable_name(self, kernel: str) -> str:
        """Gives a demangled kernel name with words in place of the numbers of known enums."""

    def enumerator(self, parameter: str, value: str) -> tuple[str, str] | None:
        """Gives the C type and the name by which the project's code knows a parameter's value."""

    def lines(self, runner: RunnerResult) -> list[tuple[str, str]]:
        """Gives further lines for a runner's section, each with its label."""

    def json_fields(self, judgement: Judgement) -> dict[str, Any]:
        """Gives further fields for the JSON report."""


def report_hooks() -> ReportHooks:
    hooks: ReportHooks = load_hooks("report_hooks")
    return hooks
