"""Whether head is to blame for what went wrong with a cell."""

from collections.abc import Sequence

from ..record import FAULTS, WORKING, Arm, CellRecord, Launch, Outcome, Side
from .results import CheckResult, CheckStatus

# Of an arm's launches, the one that speaks for all: a single wrong result outweighs any number of right ones.
_PRECEDENCE: dict[Outcome, int] = {
    outcome: rank
    for rank, outcome in enumerate((*FAULTS, "unsupported", "unchecked", "pass", "refused", "absent"))
}
_ABSENT = Side("absent")


def judge_checks(
    record: CellRecord, screening: Sequence[Launch] = (), random_inputs: bool = False
) -> CheckResult:
    launches = [*screening, *record.launches]
    base, head = _worst([each.base for each in launches]), _worst([each.head for each in launches])
    status = _status(base.outcome, head.outcome)
    may_be_luck = status == "broken" and head.outcome == "fail" and random_inputs
    if may_be_luck and count_faults(launches, "head") * 2 < len(launches):
        status = "flaky"
    arm: Arm = "base" if base.outcome not in WORKING and head.outcome in (*WORKING, "absent") else "head"
    detail = "" if status == "correct" else _describe(base if arm == "base" else head, arm, launches)
    identical = base.digest == head.digest if base.digest and head.digest else None
    return CheckResult(record.cell, base.outcome, head.outcome, status, detail, record.muted, identical)


def _worst(sides: Sequence[Side]) -> Side:
    return min(sides, key=lambda side: _PRECEDENCE[side.outcome], default=_ABSENT)


def _status(base: Outcome, head: Outcome) -> CheckStatus:
    if base in FAULTS:
        return "fixed" if head in WORKING else "shared"
    if head in FAULTS:
        # What made base give up, such as too little memory, may be what killed head.
        return "shared" if base == "refused" and head != "fail" else "broken"
    if (base in WORKING and head == "unsupported") or (base, head) == ("pass", "unchecked"):
        return "broken"
    return "correct" if head == "pass" else "unchecked" if head == "unchecked" else "not run"


def _describe(side: Side, arm: Arm, launches: Sequence[Launch]) -> str:
    facts = []
    if side.outcome == "fail" and side.limit is not None:
        facts.append(
            "NaN or infinity" if side.error is None else f"error {side.error:.3g} > {side.limit:.3g}"
        )
    facts += [side.detail] if side.detail else []
    if side.outcome in FAULTS and (failed := count_faults(launches, arm)) < len(launches):
        facts.append(f"in {failed} of {len(launches)} launches")
    return "; ".join(facts)


def count_faults(launches: Sequence[Launch], arm: Arm) -> int:
    return sum(launch[arm].outcome in FAULTS for launch in launches)
