"""Whether head is to blame for what went wrong with a cell."""

from collections.abc import Sequence

from ..record import FAULTS, WORKING, Arm, CellRecord, Launch, Method, Outcome, Side
from .results import CheckResult, CheckStatus

# An arm is judged by its worst launch: a single wrong result outweighs any number of right ones.
_WORST_FIRST: tuple[Outcome, ...] = (*FAULTS, "unsupported", "unchecked", "pass", "refused", "absent")
_ABSENT = Side("absent")


def judge_checks(record: CellRecord, method: Method, screening: Sequence[Launch] = ()) -> CheckResult:
    """Judges a cell's results. `screening` holds the launches that a sweep gave it beforehand."""
    launches = [*screening, *record.launches]
    base = _worst([launch.base for launch in launches])
    head = _worst([launch.head for launch in launches])
    status = _status(base.outcome, head.outcome)
    may_be_luck = status == "broken" and head.outcome == "fail" and method.random_inputs
    if may_be_luck and count_faults(launches, "head") < method.flaky_below * len(launches):
        status = "flaky"
    if status == "correct":
        detail = ""
    elif base.outcome not in WORKING and head.outcome in (*WORKING, "absent"):
        detail = _describe(base, "base", launches)
    else:
        detail = _describe(head, "head", launches)
    identical = None
    if base.digest and head.digest:
        identical = base.digest == head.digest
    return CheckResult(record.cell, base.outcome, head.outcome, status, detail, record.muted, identical)


def count_faults(launches: Sequence[Launch], arm: Arm) -> int:
    return sum(launch[arm].outcome in FAULTS for launch in launches)


def _worst(sides: Sequence[Side]) -> Side:
    return min(sides, key=lambda side: _WORST_FIRST.index(side.outcome), default=_ABSENT)


def _status(base: Outcome, head: Outcome) -> CheckStatus:
    if base in FAULTS:
        return "fixed" if head in WORKING else "shared"
    if head in FAULTS:
        # What made base give up, such as too little memory, may be what killed head.
        return "shared" if base == "refused" and head != "fail" else "broken"
    lost_support = base in WORKING and head == "unsupported"
    lost_its_check = base == "pass" and head == "unchecked"
    if lost_support or lost_its_check:
        return "broken"
    if head == "pass":
        return "correct"
    return "unchecked" if head == "unchecked" else "not run"


def _describe(side: Side, arm: Arm, launches: Sequence[Launch]) -> str:
    facts = []
    if side.outcome == "fail" and side.limit is not None:
        if side.error is None:
            facts.append("NaN or infinity")
        else:
            facts.append(f"error {side.error:.3g} > {side.limit:.3g}")
    if side.detail:
        facts.append(side.detail)
    failed = count_faults(launches, arm)
    if side.outcome in FAULTS and failed < len(launches):
        facts.append(f"in {failed} of {len(launches)} launches")
    return "; ".join(facts)
