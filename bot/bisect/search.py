"""Finds the commit that made a change, and confirms it against its parent."""

import math
import time
from dataclasses import dataclass, field, replace

from ..build.git import attempt, git
from ..build.repository import Repository
from ..errors import InputError
from ..history.night import Decision, Step
from ..history.readings import BUILD, Finding, Reading, Readings, Subject, as_log, having
from ..record import Revision
from ..report.causes import cause_lines
from .comparer import Comparer
from .reduction import first_problem

_WORST_FIRST: tuple[Finding, ...] = ("broken", "slower", "faster")
_WIDEST_THRESHOLD = 50  # percent


@dataclass
class Bisection:
    good: Revision
    bad: Revision
    finding: Finding | None = None
    moved: Readings = field(default_factory=dict)  # from good to bad, largest first
    steps: list[Step] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)  # commits that could still be the culprit
    culprit: Revision | None = None
    against_parent: Readings = field(default_factory=dict)
    causes: list[str] = field(default_factory=list)  # as the traces against the parent show them
    reason: str = ""  # why there is no culprit
    out_of_time: bool = False


def is_ancestor(repository: Repository, earlier: str, later: str) -> bool:
    return attempt(repository.store, "merge-base", "--is-ancestor", earlier, later) is not None


def bisect(comparer: Comparer, good_name: str, bad_name: str, finding: Finding | None) -> Bisection:
    """Measures the two ends to learn what moved, then searches, for as long as the job's budget lasts."""
    budget = comparer.job.request.budget_seconds
    deadline = time.monotonic() + budget if budget else None
    good, bad = comparer.repository.resolve(good_name), comparer.repository.resolve(bad_name)
    assert good.commit and bad.commit
    if good.commit == bad.commit:
        raise InputError(f"--good and --bad are the same commit, {good.commit[:8]}")
    if not is_ancestor(comparer.repository, good.commit, bad.commit):
        raise InputError(
            f"--good {good.label} is not an ancestor of --bad {bad.label}; give the older as --good"
        )
    ends = comparer.everything(good.commit, bad.commit)
    wanted = (finding,) if finding else _WORST_FIRST
    for kind in wanted:
        moved = having(ends.readings, kind)
        if moved:
            return Search(comparer, Bisection(good, bad, kind, moved), deadline).run()
    reason = first_problem(ends.result) or f"nothing is {finding or 'broken, slower or faster'}"
    if ends.result.verdict == "inconclusive":
        late = _has_passed(deadline)
        reason += ", but the budget ran out" if late else ", though some shapes are too noisy to tell"
    return Bisection(good, bad, reason=f"between the two ends, {reason}")


def decide(reading: Reading, whole: Reading) -> Decision:
    """Says whether a commit, measured against the good end, has the change that the bad end has.

    It goes to the nearer end only if its interval rules out the farther one.
    """
    if whole.verdict == "broken":
        if reading.verdict == "broken":
            return "bad"
        return "good" if reading.works else "skipped"
    if reading.faster_pct is None or reading.interval_pct is None or not whole.faster_pct:
        return "skipped"
    # As shares of the whole change: 0 is the good end, and 1 the bad one.
    full = as_log(whole.faster_pct)
    share = as_log(reading.faster_pct) / full
    low, high = sorted(as_log(end) / full for end in reading.interval_pct)
    if share > 0.5:
        return "bad" if low > 0 else "skipped"
    return "good" if high < 1 else "skipped"


def _has_passed(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


class Search:
    """Follows the subject that moved most; the others join in for the confirmation."""

    def __init__(self, comparer: Comparer, start: Bisection, deadline: float | None) -> None:
        assert start.good.commit and start.bad.commit
        result = replace(start, steps=list(start.steps))
        self._result = result
        self._comparer = comparer
        self._repository = comparer.repository
        self._deadline = deadline
        self._goods = [start.good.commit]
        self._bad = start.bad.commit
        self._lead, self._whole = next(iter(result.moved.items()))
        for step in result.steps:  # of an earlier night
            self._narrow(step)

    def run(self) -> Bisection:
        result = self._result
        skips_in_a_row = 0
        while untried := self._untried():
            if self._late():
                return self._give_up("the budget ran out")
            # Neighbours of a commit that does not build seldom build, so stray further after each.
            step = self._try(untried[(3**skips_in_a_row - 1) % len(untried)])
            skips_in_a_row = skips_in_a_row + 1 if step.decision == "skipped" else 0
        if len(result.candidates) > 1:
            return self._give_up(f"{len(result.candidates)} commits remain, as some had to be skipped")
        return self._confirm()

    def _untried(self) -> list[str]:
        """Gives the commits that are left to try; those that halve the range best come first."""
        listed = git(self._repository.store, "rev-list", "--bisect-all", self._bad, "--not", *self._goods)
        self._result.candidates = [line.split()[0] for line in listed.splitlines()]
        tried = {self._bad, *(step.commit for step in self._result.steps)}
        return [commit for commit in self._result.candidates if commit not in tried]

    def _try(self, commit: str) -> Step:
        say = self._comparer.progress.say
        say(f"Bisecting: {len(self._result.candidates)} commits left; trying {commit[:8]}")
        # At half the change, the scheduler launches until it can tell none of it from all of it.
        half = min(math.expm1(self._whole.size / 2) * 100, _WIDEST_THRESHOLD) or None
        reading = self._comparer.only(self._goods[0], commit, [self._lead], half, self._deadline)[self._lead]
        subject = self._repository.describe(commit, commit).subject
        step = Step(commit, subject, decide(reading, self._whole), reading)
        if step.decision != "skipped" or not self._late():  # one that was cut short gets another chance
            self._result.steps.append(step)
            self._narrow(step)
            say(f"{commit[:8]} is {step.decision}")
        return step

    def _narrow(self, step: Step) -> None:
        if step.decision == "good":
            self._goods.append(step.commit)
        elif step.decision == "bad":
            self._bad = step.commit

    def _confirm(self) -> Bisection:
        result = self._result
        name = self._bad[:8]
        if self._late():
            return self._give_up(f"the budget ran out before {name} could be confirmed")
        self._comparer.progress.say(f"Confirming {name} against its parent")
        parent = git(self._repository.store, "rev-parse", f"{self._bad}^")
        subjects: list[Subject] = [BUILD] if self._lead == BUILD else list(result.moved)
        earlier = len(self._comparer.made)
        result.against_parent = self._comparer.only(
            parent, self._bad, subjects, None, self._deadline, traced=True
        )
        result.causes = [
            line for each in self._comparer.made[earlier:] for line in cause_lines(each.result, each.run)
        ]
        lead = result.against_parent[self._lead]
        if lead.verdict == result.finding:
            return replace(result, culprit=self._repository.describe(self._bad, name))
        reason = f"the search ended at {name}, which a fresh run against its parent did not confirm"
        if lead.verdict == "same" and lead.faster_pct is not None:
            return self._give_up(f"{reason}: the change seems spread over several commits")
        return self._give_up(f"{reason}: {lead.detail or 'it works there'}")

    def _late(self) -> bool:
        return _has_passed(self._deadline)

    def _give_up(self, reason: str) -> Bisection:
        return replace(self._result, reason=reason, out_of_time=self._late())
