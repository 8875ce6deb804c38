"""What a benchmark's output says of whether a row's result was right."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from .log import Log, Row
from .symptoms import FAILED_TEST

_STATUS = re.compile(
    r"status|result|verdict|outcome|check\w*|correct\w*|pass\w*|valid\w*|verif\w*|ok|success|match\w*|allclose"
    r"|[ar]tol",  # hipblaslt-bench prints "failed" in place of a tolerance
    re.IGNORECASE,
)
_FAILED = re.compile(r"fail\w*|error|wrong|incorrect|invalid|mismatch|false|no|❌|✗", re.IGNORECASE)
_PASSED = re.compile(r"pass\w*|ok|correct|valid|success|true|yes|✅|✓", re.IGNORECASE)
_NORM_ERROR = re.compile(r"norm_error(_\d)?")
_HOPELESS_ERROR = 0.5  # of the result's norm; no format rounds that coarsely
_FAILED_TOTAL = re.compile(r"\b[1-9]\d* (failed|errors?)\b.* in [\d.]+s")


def check_columns(header: Sequence[str], keys: Collection[int]) -> list[int]:
    """Gives the places of the columns that hold a check, unless they name the case."""
    return [place for place, name in enumerate(header) if _holds_a_check(name) and place not in keys]


def _holds_a_check(column: str) -> bool:
    return bool(_STATUS.fullmatch(column) or _NORM_ERROR.fullmatch(column))


def holds_outcomes(column: str, values: Sequence[str]) -> bool:
    """Whether the column tells passes from failures. One such as `verify` may be a setting instead."""
    is_a_switch = all(text.lower() in ("true", "false", "yes", "no") for text in values)
    if is_a_switch and re.fullmatch(r"check|verify|validate", column, re.IGNORECASE):
        return False
    return _holds_a_check(column) and all(
        _FAILED.fullmatch(text) or _PASSED.fullmatch(text) for text in values
    )


def apply_checks(row: Row, checks: Mapping[str, str]) -> None:
    """`checks` are the row's values in the columns that hold one."""
    for column, text in checks.items():
        if _NORM_ERROR.fullmatch(column):
            row.error = max(_error_in(text), row.error or 0)
            has_failed = row.error > _HOPELESS_ERROR
        else:
            has_failed = bool(_FAILED.fullmatch(text))
        if has_failed:
            row.outcome, row.detail = "fail", f"{column}: {text}"[:100]
            return
        if _PASSED.fullmatch(text):
            row.outcome = "pass"


def _error_in(text: str) -> float:
    try:
        error = abs(float(text))
    except ValueError:
        return 0
    return math.inf if math.isnan(error) else error


def apply_pytest_failures(text: str, log: Log) -> None:
    """pytest-benchmark prints the time of a test that failed like any other."""
    failures = {test.rpartition("::")[2]: why for test, why in FAILED_TEST.findall(text)}
    failed = [row for row in log.rows.values() if row.cell.op in failures]
    for row in failed:
        row.outcome, row.detail = "fail", failures[row.cell.op][:100] or "the test failed"
    log.unnamed_failures = not failed and bool(_FAILED_TOTAL.search(text))
