"""Confirms suspects, finds their culprits, and follows known regressions until they recover."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..bisect.comparer import Comparer
from ..bisect.search import Bisection, Search, is_ancestor
from ..build.git import attempt
from ..history.night import Affected, Regression, Step
from ..history.readings import BUILD, Finding, Loss, Reading, Readings, Subject, as_log, having
from ..history.timeline import History
from . import suspects
from .measurement import Measurement
from .regressions import has_recovered, identifier, widened
from .suspects import Suspects


@dataclass(frozen=True)
class Conclusions:
    regressions: dict[str, Regression]  # by identifier: all of the runner's, as they now stand
    dismissed: list[Subject]  # suspects that a fresh run cleared


def investigate(comparer: Comparer, measurement: Measurement, history: History) -> Conclusions:
    """Looks into tonight's figures, which `history` holds as its last night. Changes neither."""
    investigation = _Investigation(comparer, measurement, history.regressions)
    for regression in history.regressions.values():
        if measurement.main.readings[BUILD].works and _is_followed(regression, history):
            investigation.watch(regression)
    known = list(investigation.regressions.values())
    timeline = history.timelines[measurement.night.runner]
    groups = suspects.broken(timeline, measurement.steps, measurement.drifts, known)
    groups += suspects.slower(timeline, measurement.steps, known)
    for group in groups:
        investigation.examine(group)
    for regression in known:
        if regression.searching and not history.accepted(regression):
            investigation.resume(regression.id)
    return Conclusions(investigation.regressions, investigation.dismissed)


def _is_followed(regression: Regression, history: History) -> bool:
    """An accepted fault is followed too, so that its cell counts again once it works."""
    if regression.recovered:
        return False
    return regression.kind == "broken" or (regression.kind == "slower" and not history.accepted(regression))


class _Investigation:
    def __init__(self, comparer: Comparer, measurement: Measurement, known: dict[str, Regression]) -> None:
        self.regressions = dict(known)
        self.dismissed: list[Subject] = []
        self._comparer = comparer
        self._repository = comparer.repository
        self._night = measurement.night
        self._drifts = measurement.drifts
        self._seconds_left = comparer.job.settings.nightly.bisect_budget

    def watch(self, regression: Regression) -> None:
        """Measures a known regression again, without the cells that were muted or have left the config."""
        self._comparer.progress.say(f"Looking at regression {regression.id} again")
        good = self._before_tonight(regression.good)
        if good is None:
            return
        subjects = [subject for subject in regression.latest if self._comparer.covers(subject)]
        readings = self._comparer.only(good, self._night.commit, subjects)
        updated = [
            _with_reading(affected, readings.get(affected.subject)) for affected in regression.affected
        ]
        regression = replace(regression, affected=updated)
        if all(has_recovered(affected) for affected in updated if affected.subject in readings):
            regression = replace(regression, recovered=self._night.commit, searching=False)
        self.regressions[regression.id] = regression

    def resume(self, name: str) -> None:
        """Goes on with a bisection that ran out of time on an earlier night."""
        regression = self.regressions[name]
        if not is_ancestor(self._repository, regression.good, regression.bad):
            return
        finding: Finding = "broken" if regression.kind == "broken" else "slower"
        moved = {affected.subject: affected.first for affected in regression.affected}
        search = self._search(finding, regression.good, regression.bad, moved, regression.steps)
        self.regressions[name] = _with_search(regression, search)

    def examine(self, group: Suspects) -> None:
        """Measures suspects afresh, and bisects those that are confirmed."""
        night = self._night
        good = self._before_tonight(group.good)
        if good is None or good == night.commit:
            return
        self._comparer.progress.say(f"Confirming {len(group.subjects)} suspects against {good[:8]}")
        readings = self._comparer.only(good, night.commit, group.subjects)
        cleared = [subject for subject, reading in readings.items() if reading.is_clear]
        self.dismissed += cleared
        unexplained = having(readings, group.finding)
        while unexplained:
            unexplained = self._attribute(group.finding, good, unexplained)
        # A new compiler can hurt code that came after the anchor, and so both of the commits just compared.
        older = [subject for subject in having(self._drifts, "slower") if subject in cleared]
        if group.environment_changed and older and good != night.anchor:
            self.examine(Suspects("slower", night.anchor, older))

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
        self._note(_with_search(found, search))
        return {subject: reading for subject, reading in moved.items() if subject not in found.latest}

    def _note(self, found: Regression) -> None:
        for known in self.regressions.values():
            if self._are_one(known, found):
                self.regressions[known.id] = widened(known, found.affected)
                return
        self.regressions[found.id] = found

    def _search(
        self, finding: Finding, good: str, bad: str, moved: Readings, steps: Sequence[Step] = ()
    ) -> Bisection:
        first = self._repository.describe(good, good[:8])
        last = self._repository.describe(bad, bad[:8])
        deadline = time.monotonic() + self._seconds_left
        result = Search(self._comparer, Bisection(first, last, finding, moved, list(steps)), deadline).run()
        self._seconds_left = deadline - time.monotonic()
        return result

    def _are_one(self, known: Regression, found: Regression) -> bool:
        """Whether they share a culprit, or have none and overlap, as a creep does that goes on."""
        if known.recovered or known.kind != found.kind or known.culprit != found.culprit:
            return False
        if found.culprit:
            return True
        if found.searching or known.searching:
            return False
        shared = known.latest.keys() & found.latest.keys()
        return bool(shared) or not is_ancestor(self._repository, known.bad, found.good)

    def _before_tonight(self, commit: str) -> str | None:
        """Gives the commit, or where its branch left tonight's if history was rewritten."""
        return attempt(self._repository.store, "merge-base", commit, self._night.commit)


def _with_reading(affected: Affected, reading: Reading | None) -> Affected:
    """Keeps the earlier reading where tonight's says nothing."""
    if reading and (reading.verdict != "unmeasured" or reading.works):
        return replace(affected, latest=reading)
    return affected


def _with_search(regression: Regression, search: Bisection) -> Regression:
    regression = replace(regression, steps=search.steps, reason=search.reason, searching=search.out_of_time)
    if search.culprit:
        culprit = search.culprit
        return replace(
            regression, culprit=culprit.commit, culprit_subject=culprit.subject, causes=search.causes
        )
    return regression


def _explains(against_parent: Reading | None, whole: Reading) -> bool:
    """Whether the culprit alone has the same verdict, or more than half of the loss."""
    if against_parent is None:
        return False
    has_half = whole.faster_pct is not None and as_log(against_parent.faster_pct or 0) < -whole.size / 2
    return against_parent.verdict == whole.verdict or has_half
