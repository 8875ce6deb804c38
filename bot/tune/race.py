"""The screening: all candidates take turns, and each leaves a cell as soon as more launches are of no use."""

import statistics
from collections import defaultdict
from dataclasses import replace

from ..config.suites import AnySuite, GridSuite
from ..engine.plan import Job
from ..engine.schedule import Agenda, Schedule
from ..judge.results import CellResult, Change
from ..judge.sweeps import SWEPT_FROM, screening_values
from ..measure.adapter import Observation
from ..record import Cell, SuiteRecord
from ..record.cells import as_range
from .journal import Journal

# Earlier than a comparison's, and fewer, since whatever wins is measured again.
_LOOKS = (2, 3, 4, 6, 9, 14, 20, 30)
_LEAN = 0.25  # of the threshold: an average loss for which the mean is worth deciding


def racing_job(job: Job) -> Job:
    """Lists the points of each swept range, since a sweep would only find edges against base."""

    def listed(value: str) -> list[str]:
        numbers = as_range(value) or range(0)
        return (
            list(map(str, screening_values(numbers[0], numbers[-1])))
            if len(numbers) >= SWEPT_FROM
            else [value]
        )

    suites = []
    for suite in job.suites:
        grids = [
            {
                axis: tuple(point for value in values for point in listed(value))
                for axis, values in grid.items()
            }
            for grid in suite.grid
        ]
        suites.append(
            suite.model_copy(update={"grid": tuple(grids)}) if isinstance(suite, GridSuite) else suite
        )
    return replace(job, suites=suites, reserve=())


class Race:
    """What the candidates' schedules know of each other."""

    def __init__(self, journal: Journal | None = None) -> None:
        self.journal = journal
        self.losses: dict[str, set[str]] = defaultdict(set)  # `broken` and `slower`, by candidate
        self.schedules: dict[str, dict[str, Schedule]] = defaultdict(dict)  # by suite, then candidate

    def make_schedule(self, candidate: str, suite: AnySuite, record: SuiteRecord) -> Schedule:
        if not suite.one_shot:
            record.method = replace(record.method, looks=_LOOKS)
        schedule = self.schedules[suite.name][candidate] = _Runner(self, candidate, suite, record)
        return schedule

    def lead(self, suite: str, cell: Cell) -> float:
        """Gives the gain that some candidate surely has, in percent."""
        schedules = [
            each for name, each in self.schedules[suite].items() if "broken" not in self.losses[name]
        ]
        results = [schedule.result_of(cell) for schedule in schedules]
        intervals = [result.change.interval_pct for result in results if result]
        return max((interval[0] for interval in intervals if interval), default=0)


class _Runner(Schedule):
    def __init__(self, race: Race, candidate: str, suite: AnySuite, record: SuiteRecord) -> None:
        super().__init__(suite, record)
        self._race = race
        self._candidate = candidate
        self._is_mostly_decided = False
        self._leans_slower = False
        self._largest_gain = 0.0
        cells, self_checks = ({each.cell for each in own} for own in (record.cells, record.self_checks))
        for observation in race.journal.earlier(candidate, suite.name) if race.journal else ():
            if observation.cell in (cells if observation.candidate else self_checks):
                super().add(observation)

    def add(self, observation: Observation) -> None:
        super().add(observation)
        if self._race.journal:
            self._race.journal.note(self._candidate, self.record.name, observation)

    def agenda(self, most_doubtful_first: bool = False) -> Agenda:
        losses = self._race.losses[self._candidate]
        losses.update(self.confirmed_losses())
        results = [self.result_of(record.cell) for record in self.record.cells if record.timed]
        changes = [result.change for result in results if result and not result.muted]
        verdicts = [change.verdict for change in changes]
        gains = [change.faster_pct or 0 for change in changes] or [0]
        self._largest_gain = max(gains)
        self._leans_slower = statistics.fmean(gains) < -self.record.threshold_pct * _LEAN
        if "slower" in verdicts:
            losses.add("slower")
        self._is_mostly_decided = verdicts.count("inconclusive") <= len(verdicts) / 2
        return Agenda([], []) if "broken" in losses else super().agenda(most_doubtful_first)

    def is_worth_deciding(self, result: CellResult) -> bool:
        change = result.change
        if change.interval_pct is None or change.launches not in _LOOKS:
            return True
        (lowest, highest), threshold = change.interval_pct, change.threshold_pct
        if change.verdict == "slower":
            return False
        if lowest > threshold and change.verdict != "faster" and change.faster_pct == self._largest_gain:
            return True  # one flagged gain gives the candidate its verdict
        if lowest > threshold:
            is_clearly_behind = highest + threshold < self._race.lead(self.record.name, result.cell)
            return highest - lowest > threshold and not is_clearly_behind
        return highest >= threshold or self._bears_on_the_verdict(change)

    def _bears_on_the_verdict(self, change: Change) -> bool:
        if "slower" in self._race.losses[self._candidate]:
            return False
        is_needed_for_same = change.verdict == "inconclusive" and not self._is_mostly_decided
        return change.worrying or self._leans_slower or is_needed_for_same
