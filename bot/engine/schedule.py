"""Keeps one candidate's record of one suite while it is measured, and knows what the next launch is for."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..config.suites import AnySuite
from ..judge import doubt, sweeps
from ..judge.correctness import judge_checks
from ..judge.results import MOVED, CellResult, Change
from ..judge.timing import effects_of, is_usable, judge_cell, judge_mean
from ..measure.adapter import Observation
from ..record import Cell, CellRecord, Launch, Pair, SuiteRecord
from ..record.traces import Work
from .selection import new_cell_record

_SLOW_MICROSECONDS = 1e5  # such a cell's self-check could take longer than all the other cells


@dataclass(frozen=True)
class Agenda:
    """What one launch is to measure."""

    cells: list[Cell]
    self_checks: list[Cell]
    only_screens: bool = False  # cells that run no changed code, and others that are in no hurry
    is_urgent: bool = True  # it may find the change, or confirm what was found

    def __bool__(self) -> bool:
        return bool(self.cells or self.self_checks)


class _JudgedCell:
    """A cell's record with its result so far. Judging every cell anew would take longer than a launch."""

    def __init__(self, record: CellRecord, suite: SuiteRecord) -> None:
        self.record = record
        self.effects = effects_of([], suite)
        self._suite = suite
        self._judge()

    def add(self, launch: Launch) -> None:
        self.record.launches.append(launch)
        self.effects += effects_of([launch], self._suite)
        self._judge()

    def _judge(self) -> None:
        method = self._suite.method
        check = judge_checks(self.record, method)
        self.is_broken = check.status == "broken"
        self.result = judge_cell(self.record, check, self.effects, self._suite)
        self.in_doubt = doubt.cell_in_doubt(self.record, self.result, method)


class Schedule:
    def __init__(self, suite: AnySuite, record: SuiteRecord) -> None:
        """`record` is as the select stage gave it."""
        self.record = record
        self._suite = suite
        self._cells = {cell_record.cell: _JudgedCell(cell_record, record) for cell_record in record.cells}
        self._points = {point.cell: point for sweep in record.sweeps for point in sweep.points}
        self._self_checks = {check.cell: _JudgedCell(check, record) for check in record.self_checks}
        self._has_representatives = False

    def add(self, observation: Observation) -> None:
        """Records one launch of a cell that the agenda asked for."""
        cell = observation.cell
        if observation.candidate is None:
            self._self_checks[cell].add(observation.launch)
            return
        if cell in self._cells:
            record = self._cells[cell].record
            self._cells[cell].add(observation.launch)
        else:
            record = self._points[cell]
            record.launches.append(observation.launch)
        details = observation.details
        record.details = details if details and (details.base or details.head) else None
        if observation.work and observation.work != Pair(Work(), Work()):
            record.work = observation.work

    def add_found(self, cell: Cell, error_budget: float) -> None:
        """Times a cell that runs changed code, even one that was only to be checked."""
        record = new_cell_record(self._suite, cell, error_budget)
        record.found = True
        self.record.cells = [*(other for other in self.record.cells if other.cell != cell), record]
        self._cells[cell] = _JudgedCell(record, self.record)

    def leave_out(self, cells: Collection[Cell]) -> None:
        """Takes cells and swept points out of the plan, before any launch. The record counts them."""
        record, dropped = self.record, set(cells)
        before = len(record.cells_and_points)
        record.cells = [each for each in record.cells if each.cell not in dropped]
        for sweep in record.sweeps:
            sweep.points = [point for point in sweep.points if point.cell not in dropped]
        count = before - len(record.cells_and_points)
        record.left_out += count
        record.shard_sizes = [size - count for size in record.shard_sizes]
        for cell in dropped:
            self._cells.pop(cell, None)
            self._points.pop(cell, None)

    def agenda(self, most_doubtful_first: bool = False) -> Agenda:
        """Chooses what the next launch is for; nothing once the suite is decided."""
        self._add_representatives()
        self._add_suspects()
        doubtful = [judged for judged in self._doubtful_cells() if self.is_worth_deciding(judged.result)]
        if most_doubtful_first:
            doubtful.sort(key=lambda judged: _worst_case(judged.result.change))
        cells = [judged.record.cell for judged in doubtful]
        for sweep in self.record.sweeps:
            cells += [cell for cell in sweeps.to_screen(sweep, self.record) if cell not in self._cells]
        untouched = {record.cell for record in self.record.cells_and_points if record.untouched}
        only_checked = {record.cell for record in self.record.cells if not record.timed}
        can_wait = untouched | only_checked if untouched else set()
        is_urgent = any(self._is_urgent(cell, bool(untouched)) for cell in cells if cell not in can_wait)
        if is_urgent:  # the change itself is measured first
            cells = [cell for cell in cells if cell not in can_wait]
        only_screens = not is_urgent and bool(can_wait) and (not cells or not can_wait.isdisjoint(cells))
        may_flag = not only_screens or any(
            len(judged.record.launches) >= self.record.method.screenings for judged in doubtful
        )
        self_checks = [
            cell
            for cell, judged in self._self_checks.items()
            if may_flag and self._needs_self_check(judged, others_go_on=bool(cells))
        ]
        return Agenda(cells, self_checks, only_screens, is_urgent)

    def _is_urgent(self, cell: Cell, has_untouched: bool) -> bool:
        """One that has merely too wide an interval can share the processes that screen the others."""
        judged = self._cells.get(cell)
        if judged is None:
            return True
        if has_untouched and not (judged.record.launches or judged.record.trace or judged.record.found):
            return False  # where others could be traced, it is most likely not supported
        if len(judged.record.launches) < self.record.method.looks[0]:
            return True
        faster_pct = judged.result.change.faster_pct
        return faster_pct is None or abs(faster_pct) > judged.record.threshold_pct

    def _needs_self_check(self, judged: _JudgedCell, others_go_on: bool) -> bool:
        """Whether to launch it again. It keeps the suite going by itself only while it looks moved."""
        record, faster_pct = judged.record, judged.result.change.faster_pct
        if not judged.in_doubt or (record.launches and faster_pct is None):
            return False
        if self._is_slow(record):
            return judged.effects.all_beyond(faster_pct or 0, record.threshold_pct)
        return others_go_on or abs(faster_pct or 0) > record.threshold_pct

    def _is_slow(self, record: CellRecord) -> bool:
        samples = [sample for launch in record.launches for sample in launch.base.samples]
        return self.record.unit == "us" and min(samples, default=0) > _SLOW_MICROSECONDS

    def is_worth_deciding(self, result: CellResult) -> bool:
        """Whether a cell that is in doubt gets another launch. In a comparison, each does."""
        return True

    def result_of(self, cell: Cell) -> CellResult | None:
        return self._cells[cell].result if cell in self._cells else None

    def moved(self) -> list[tuple[float, CellRecord]]:
        """Gives the cells that were flagged, each with its change in percent."""
        flagged = [judged for judged in self._cells.values() if judged.result.change.verdict in MOVED]
        return [(judged.result.change.faster_pct or 0, judged.record) for judged in flagged]

    def confirmed_losses(self) -> dict[str, Cell]:
        """Gives a cell for each of `broken` and `slower` that no further launch will look at."""
        losses: dict[str, Cell] = {}
        for cell in self._cells:
            if finding := self.confirmed_loss_of(cell):
                losses.setdefault(finding, cell)
        return losses

    def confirmed_loss_of(self, cell: Cell) -> str | None:
        judged = self._cells.get(cell)
        if judged is None or judged.in_doubt or judged.record.muted:
            return None
        if judged.is_broken:
            return "broken"
        return "slower" if judged.result.change.verdict == "slower" else None

    def launches_due(self, cell: Cell, self_check: bool = False) -> int:
        """How many launches a cell of the agenda will get before anything could end them."""
        method = self.record.method
        judged = (self._self_checks if self_check else self._cells).get(cell)
        if judged is None:  # a swept point
            done = len(self._points[cell].launches)
            return max(method.screenings - done, 1) if done else 1
        launches = judged.record.launches
        is_first_screening = judged.record.untouched and not (launches or judged.record.from_sweep)
        if not judged.record.timed or is_first_screening or not all(map(is_usable, launches)):
            return 1
        return min((look - len(launches) for look in method.looks if look > len(launches)), default=1)

    def needs_a_second_look(self, cell: Cell) -> bool:
        """Whether a screened cell looks moved. The launch that could flag it needs the self-check too."""
        judged = self._cells.get(cell)
        if judged is None:
            return self._points[cell].untouched and sweeps.needs_screening(self._points[cell], self.record)
        is_early = len(judged.record.launches) + 1 < self.record.method.looks[0]
        return judged.record.untouched and judged.in_doubt and is_early

    def launches_until_a_look(self, agenda: Agenda) -> int:
        """Adds up the launches that each cell needs until its next look, for the progress bar."""
        total = 0
        for cell in agenda.cells:
            if cell in self._cells and not agenda.only_screens:
                done = len(self._cells[cell].record.launches)
                total += min((look - done for look in self.record.method.looks if look > done), default=1)
            else:
                total += 1
        return total

    def _doubtful_cells(self) -> list[_JudgedCell]:
        """Gives the cells that are in doubt themselves, and those that a doubtful mean waits for."""
        method = self.record.method
        cells = list(self._cells.values())
        mean = judge_mean([(judged.result, judged.effects) for judged in cells], self.record)
        results = [judged.result for judged in cells]
        if not mean or not doubt.mean_in_doubt(mean, results, self.record.threshold_pct, method):
            return [judged for judged in cells if judged.in_doubt]

        def holds_mean_back(judged: _JudgedCell) -> bool:
            may_go_on = len(judged.record.launches) < method.usual_most
            return (
                judged.result.counts_towards_mean and judged.effects.launches == mean.launches and may_go_on
            )

        return [judged for judged in cells if judged.in_doubt or holds_mean_back(judged)]

    def _add_representatives(self) -> None:
        """Adds the swept points that stand for their ranges in the mean, once, after the first screening."""
        if self._has_representatives or not any(point.launches for point in self._points.values()):
            return
        self._has_representatives = True
        for cell in sweeps.representatives(self.record):
            self._add_from_sweep(cell, representative=True)

    def _add_suspects(self) -> None:
        verdicts = {
            cell: judged.result.change.verdict
            for cell, judged in self._cells.items()
            if judged.record.from_sweep
        }
        for sweep in self.record.sweeps:
            for cell in sweeps.to_confirm(sweep, self.record, verdicts):
                self._add_from_sweep(cell)

    def _add_from_sweep(self, cell: Cell, representative: bool = False) -> None:
        if cell in self._cells:
            return
        error_budget = self.record.sweeps[0].points[0].error_budget  # every cell has the same
        record = new_cell_record(self._suite, cell, error_budget)
        record.from_sweep = True
        record.representative = representative
        record.untouched = cell in self._points and self._points[cell].untouched
        self.record.cells.append(record)
        self._cells[cell] = _JudgedCell(record, self.record)


ScheduleMaker = Callable[[str, AnySuite, SuiteRecord], Schedule]  # for a candidate


def plain_schedule(candidate: str, suite: AnySuite, record: SuiteRecord) -> Schedule:
    return Schedule(suite, record)


def _worst_case(change: Change) -> float:
    """Gives a key that puts cells with no interval yet first, then those that could lose the most."""
    if change.interval_pct is None:
        return -100 + change.launches
    return change.interval_pct[0]
