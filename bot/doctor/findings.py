"""What a check of the runner finds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# A `problem` makes the runner unfit. A `warning` costs a feature or some precision.
Status = Literal["ok", "warning", "problem", "skipped"]


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Status
    detail: str
    fix: str = ""


def is_fit(findings: Iterable[Finding]) -> bool:
    """Whether the runner may measure: no finding is a problem."""
    return all(finding.status != "problem" for finding in findings)
