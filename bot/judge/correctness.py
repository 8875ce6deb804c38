"""Whether head is to blame for what went wrong with a cell."""

from collections.abc import Sequence

from ..record import FAULTS, WORKING, Arm, CellRecord, Launch, Method, Outcome, Side
from .results import CheckResult, CheckStatus
from .statistics import chance_of_imbalance

# An arm is judged by its worst launch: a single wrong result outweighs any number of right ones.
_WORST_FIRST: tuple[Outcome, ...] = (*FAULTS, "unsupported", "unchecked", "pass", "refused", "absent")
_ABSENT = Side("absent")
_TRIES_TO_EXCUSE = 2


def judge_checks(record: CellRecord, method: Method, screening: Sequence[Launch] = ()) -> CheckResult:
    """Judges a cell's results. `screening` holds the launches that a sweep gave it beforehand."""
    launches = [*screening, *record.launches]
    base = _worst([launch.base for launch in launches])
    head = _worst([launch.head for launch in launches])
    if base.outcome in WORKING and head.outcome not in FAULTS and _runs_out_of_memory(launches, method):
        return _blamed_for_memory(record, base, launches)
    status = _status(base.outcome, head.outcome)
    if status == "shared" and base.outcome in FAULTS:
        status = _weigh_faults(launches, head.outcome, method)
        if status == "broken":
            base = _worst([launch.base for launch in launches if launch.base.outcome in WORKING])
    if status == "fixed" and record.timed and _base_may_yet_work(launches, method):
        status = "undecided"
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


def shortages(launches: Sequence[Launch]) -> list[Side]:
    """Gives head's side of each launch in which it ran out of memory on its own, and base ran."""
    return [
        launch.head for launch in launches if launch.head.out_of_memory and launch.base.outcome in WORKING
    ]


def _runs_out_of_memory(launches: Sequence[Launch], method: Method) -> bool:
    """Whether head does so again and again. Another user of the card would hit base too, or come and go."""
    if method.memory_failures is None:
        return False
    count = len(shortages(launches))
    if count < method.memory_failures or count <= len(launches) / 2:
        return False
    return not any(launch.base.out_of_memory for launch in launches)


def _blamed_for_memory(record: CellRecord, base: Side, launches: Sequence[Launch]) -> CheckResult:
    short = shortages(launches)
    detail = f"{short[0].detail}; in {len(short)} of {len(launches)} launches, with the device to itself"
    return CheckResult(record.cell, base.outcome, "refused", "broken", detail, record.muted)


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


def _weigh_faults(launches: Sequence[Launch], head: Outcome, method: Method) -> CheckStatus:
    """Judges a cell that failed on base too. That excuses head only if base fails alike, and as often."""
    if method.blame_alpha is None:
        return "shared"
    tries = len(launches)
    base_works = sum(launch.base.outcome in WORKING for launch in launches)
    alike = ("crash", "timeout") if head in ("crash", "timeout") else (head,)
    on_base = sum(launch.base.outcome in alike for launch in launches)
    on_head = sum(launch.head.outcome in alike for launch in launches)
    if head in ("refused", "absent"):
        return "shared"
    if not base_works:
        return "undecided" if _base_may_yet_work(launches, method) else "shared"
    if not on_base or chance_of_imbalance(on_head, on_base, tries) < method.blame_alpha:
        return "broken"
    if tries < method.usual_most:
        return "undecided" if on_head > on_base else "shared"
    return "broken" if on_head == tries and base_works > tries / 2 else "shared"


def _base_may_yet_work(launches: Sequence[Launch], method: Method) -> bool:
    """Whether base has only failed so far, but too seldom to give up on comparing head with it."""
    if method.blame_alpha is None or method.design != "paired":
        return False
    if any(launch.base.outcome in WORKING for launch in launches):
        return False
    # Each hang costs a whole timeout, and the same fault on both arms is no accident.
    is_plain = all(launch.base.outcome in ("timeout", launch.head.outcome) for launch in launches)
    enough = _TRIES_TO_EXCUSE if is_plain else method.looks[0]
    return len(launches) < min(enough, method.usual_most)


def _describe(side: Side, arm: Arm, launches: Sequence[Launch]) -> str:
    facts = []
    if side.outcome == "fail" and side.limit is not None:
        if side.error is not None:
            facts.append(f"error {side.error:.3g} > {side.limit:.3g}")
        elif not side.detail:  # a probe also sends no error for a result of the wrong form, and says so
            facts.append("NaN or infinity")
    if side.detail:
        facts.append(side.detail)
    failed = count_faults(launches, arm)
    if side.outcome in FAULTS and failed < len(launches):
        facts.append(f"in {failed} of {len(launches)} launches")
    failed_on_base = count_faults(launches, "base")
    if arm == "head" and 0 < failed_on_base < len(launches):
        facts.append(f"base failed in {failed_on_base} of {len(launches)}")
    return "; ".join(facts)
