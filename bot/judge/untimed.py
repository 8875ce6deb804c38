"""What is said of a cell whose arms cannot be compared."""

from ..record import WORKING
from .results import Change, CheckResult

_MISSING = ("unsupported", "absent")
_FAILURES = {"fail": "is wrong", "crash": "crashes", "timeout": "hangs", "refused": "could not run it"}


def why_untimed(check: CheckResult) -> Change:
    """Gives a change without a figure, whose reason is in the cell's check."""
    base, head = check.base, check.head
    if base in _MISSING and head not in (*_MISSING, "refused"):
        return Change("added", reason="only head has it")
    if base in WORKING and head in _MISSING:
        return Change("removed", reason=check.detail or "only base has it")
    if base == "absent" and head == "absent":
        return Change("unmeasured", reason="not reached", worrying=True)
    if base in _MISSING and head in _MISSING:
        return Change("unmeasured", reason=f"neither arm supports it: {check.detail}")
    outcomes = {"base": base, "head": head}
    failures = [f"{arm} {_FAILURES[outcome]}" for arm, outcome in outcomes.items() if outcome in _FAILURES]
    reason = " and ".join(failures) or "no samples"
    if check.detail:
        reason += f": {check.detail}"
    only_one_could_run = "refused" in (base, head) and (base in WORKING or head in WORKING)
    worrying = (only_one_could_run and check.status != "broken") or check.status == "undecided"
    return Change("unmeasured", reason=reason, worrying=worrying)
