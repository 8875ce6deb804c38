"""Confirms suspects, finds their culprits, and follows known regressions until they recover."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace

from ..bisect.comparer import Comparer
from ..bisect.search import Bisection, Search, is_ancestor
from ..build.git import attempt
from ..build.repository import Repository
from ..history.night import Affected, Night, Regression, Step
from ..history.readings import Finding, Loss, Reading, Readings, Subject, as_log, having
from .suspects import Suspects


def identifier(*parts: object) -> str:
    """The same for two writers that find the same regression."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:8]


def has_recovered(affected: Affected) -> bool:
    """Well inside the threshold, so that a loss just beyond it does not come and go."""
    first, latest = affected.first, affected.latest
    if first.faster_pct is None:
        return latest.works
    allowed = min(first.threshold_pct, -first.faster_pct / 2)
    low = latest.interval_pct[0] if latest.interval_pct else latest.faster_pct
    return latest.faster_pct is not None and latest.faster_pct > -allowed and (low or 0) > first.faster_pct


def was_dropped(regression: Regression) -> bool:
    """Whether it ended because its cells were muted or left the config."""
    return regression.kind != "environment" and not any(map(has_recovered, regression.affected))


class Investigation:
    """One night's. It changes the regressions that it is given, and adds to them."""

    def __init__(
        self, comparer: Comparer, repository: Repository, night: Night, known: list[Regression]
    ) -> None:
        self._comparer, self._repository, self._night, self._known = comparer, repository, night, known
        self._seconds_left = comparer.job.settings.nightly.bisect_budget

    def watch(self, regression: Regression) -> None:
        """A cell that has been muted, or whose suite is gone, is no longer held to account."""
        self._comparer.progress.say(f"Looking at regression {regression.id} again")
        wanted = [each for each in regression.affected if self._comparer.covers(each.subject)]
        good = self._before_tonight(regression.good)
        if good is None:
            return
        readings = self._comparer.only(good, self._night.commit, [each.subject for each in wanted])
        for each in wanted:
            if readings[each.subject].verdict != "unmeasured" or readings[each.subject].works:
                each.latest = readings[each.subject]
        if all(map(has_recovered, wanted)):
            regression.recovered, regression.searching = self._night.commit, False

    def resume(self, regression: Regression) -> None:
        finding: Finding = "broken" if regression.kind == "broken" else "slower"
        moved = {each.subject: each.first for each in regression.affected}
        if is_ancestor(self._repository, regression.good, regression.bad):
            _conclude(
                regression, self._search(finding, regression.good, regression.bad, moved, regression.steps)
            )

    def examine(self, suspects: Suspects, drift: Readings) -> None:
        good, night = self._before_tonight(suspects.good), self._night
        if good is None or good == night.commit:
            return
        self._comparer.progress.say(f"Confirming {len(suspects.subjects)} suspects against {good[:8]}")
        readings = self._comparer.only(good, night.commit, suspects.subjects)
        moved = having(readings, suspects.finding)
        cleared = [subject for subject, reading in readings.items() if reading.is_clear]
        night.dismissed += cleared
        while moved:
            moved = self._attribute(suspects.finding, good, moved)
        # A new compiler can hurt code that came after the anchor, and so both of the commits just compared.
        older = [subject for subject in having(drift, "slower") if subject in cleared]
        if suspects.environment_changed and older and good != night.anchor:
            self.examine(Suspects("slower", night.anchor, older), drift)

    def _attribute(self, finding: Loss, good: str, moved: Readings) -> Readings:
        """Notes one regression, and gives what its culprit does not explain."""
        night = self._night
        search = self._search(finding, good, night.commit, moved)
        explained = [
            Affected(subject, night.created, reading, reading)
            for subject, reading in moved.items()
            if not search.culprit or _explains(search.against_parent.get(subject), reading)
        ]
        name = identifier(night.runner, finding, good, night.commit, explained[0].subject)
        found = Regression(name, night.runner, finding, night.created, good, night.commit, explained)
        _conclude(found, search)
        if same := next((each for each in self._known if self._are_one(each, found)), None):
            join(same, explained)
        else:
            self._known.append(found)
        return {subject: reading for subject, reading in moved.items() if subject not in found.latest}

    def _search(
        self, finding: Finding, good: str, bad: str, moved: Readings, steps: Sequence[Step] = ()
    ) -> Bisection:
        first, last = (self._repository.describe(each, each[:8]) for each in (good, bad))
        deadline = time.monotonic() + self._seconds_left
        start = Bisection(first, last, finding, moved, list(steps))
        result = Search(self._comparer, self._repository, start, deadline).run()
        self._seconds_left = deadline - time.monotonic()
        return result

    def _are_one(self, known: Regression, found: Regression) -> bool:
        """They share a culprit, or have none and overlap, as a creep does that goes on."""
        if known.recovered or known.kind != found.kind or known.culprit != found.culprit:
            return False
        if found.culprit or found.searching or known.searching:
            return bool(found.culprit)
        shared = known.latest.keys() & found.latest.keys()
        return bool(shared) or not is_ancestor(self._repository, known.bad, found.good)

    def _before_tonight(self, commit: str) -> str | None:
        """The commit, or where its branch left tonight's if history was rewritten."""
        return attempt(self._repository.store, "merge-base", commit, self._night.commit)


def join(regression: Regression, more: Sequence[Affected]) -> None:
    affected: dict[Subject, Affected] = {each.subject: each for each in regression.affected}
    for each in more:
        affected[each.subject] = replace(affected.get(each.subject, each), since=each.since)
    with_cells = {subject.suite for subject in affected if subject.cell}
    regression.affected = [each for key, each in affected.items() if key.cell or key.suite not in with_cells]


def _conclude(regression: Regression, search: Bisection) -> None:
    regression.steps, regression.reason, regression.searching = (
        search.steps,
        search.reason,
        search.out_of_time,
    )
    if search.culprit:
        regression.culprit, regression.culprit_subject = search.culprit.commit, search.culprit.subject


def _explains(against_parent: Reading | None, whole: Reading) -> bool:
    if against_parent is None:
        return False
    half = whole.faster_pct is not None and as_log(against_parent.faster_pct or 0) < -whole.size / 2
    return against_parent.verdict == whole.verdict or half
