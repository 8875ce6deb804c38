"""Keeps one candidate's record of one suite while it is measured, and knows what the next launch is for."""

from dataclasses import dataclass

from ..config.suites import AnySuite
from ..judge import doubt, sweeps
from ..judge.correctness import judge_checks
from ..judge.results import MOVED, CellResult, Change
from ..judge.suites import judge_record
from ..judge.timing import effects_of, judge_cell, judge_mean
from ..measure.adapter import Observation
from ..record import Cell, CellRecord, SuiteRecord
from .selection import new_cell_record


@dataclass(frozen=True)
class Agenda:
    """What one launch is to measure."""

    cells: list[Cell]
    self_checks: list[Cell]

    def __bool__(self) -> bool:
        return bool(self.cells or self.self_checks)


class Schedule:
    def __init__(self, suite: AnySuite, record: SuiteRecord) -> None:
        """`record` is as the select stage gave it."""
        self.record = record
        self._suite = suite
        self._cells = {cell_record.cell: cell_record for cell_record in record.cells}
        self._points = {point.cell: point for sweep in record.sweeps for point in sweep.points}
        self._self_checks = {cell_record.cell: cell_record for cell_record in record.self_checks}
        # Kept from launch to launch, since judging every cell anew would take longer than measuring it.
        self._effects = {cell: effects_of([], record) for cell in self._cells}
        self._results: dict[Cell, CellResult] = {}
        self._has_representatives = False

    def add(self, observation: Observation) -> None:
        """Records one launch of a cell that the agenda asked for."""
        cell = observation.cell
        if observation.candidate is None:
            self._self_checks[cell].launches.append(observation.launch)
            return
        record = self._cells.get(cell) or self._points[cell]
        record.launches.append(observation.launch)
        details = observation.details
        record.details = details if details and (details.base or details.head) else None
        if cell in self._cells:
            self._effects[cell] += effects_of([observation.launch], self.record)
            self._results.pop(cell, None)

    def agenda(self, most_doubtful_first: bool = False) -> Agenda:
        """Chooses what the next launch is for; nothing once the suite is decided."""
        self._add_representatives()
        self._add_suspects()
        cells = self._doubtful_cells()
        if most_doubtful_first:
            cells.sort(key=lambda cell: _worst_case(self._result(cell).change))
        for sweep in self.record.sweeps:
            cells += [cell for cell in sweeps.to_screen(sweep, self.record) if cell not in self._cells]
        self_checks = [
            cell for cell, record in self._self_checks.items() if self._needs_self_check(record, bool(cells))
        ]
        return Agenda(cells, self_checks)

    def moved(self) -> list[tuple[float, CellRecord]]:
        """The cells that were flagged, each with its change in percent."""
        moved = []
        for cell, record in self._cells.items():
            change = self._result(cell).change
            if change.verdict in MOVED:
                moved.append((change.faster_pct or 0, record))
        return moved

    def launches_until_a_look(self, agenda: Agenda) -> int:
        """Adds up the launches that each cell needs until its next look, for the progress bar."""
        total = 0
        for cell in agenda.cells:
            if cell in self._cells:
                done = len(self._cells[cell].launches)
                total += min((look - done for look in self.record.method.looks if look > done), default=1)
            else:
                total += 1
        return total

    def _result(self, cell: Cell) -> CellResult:
        if cell not in self._results:
            record = self._cells[cell]
            check = judge_checks(record, self.record.method)
            self._results[cell] = judge_cell(record, check, self._effects[cell], self.record)
        return self._results[cell]

    def _doubtful_cells(self) -> list[Cell]:
        """The cells that are in doubt themselves, and those that a doubtful geometric mean waits for."""
        method = self.record.method
        results = [self._result(cell) for cell in self._cells]
        mean = judge_mean([(result, self._effects[result.cell]) for result in results], self.record)
        mean_launches = None
        if mean and doubt.mean_in_doubt(mean, results, self.record.threshold_pct, method):
            mean_launches = mean.launches
        cells = []
        for result in results:
            record = self._cells[result.cell]
            holds_mean_back = (
                result.counts_towards_mean
                and self._effects[result.cell].launches == mean_launches
                and len(record.launches) < method.usual_most
            )
            if holds_mean_back or doubt.cell_in_doubt(record, result, method):
                cells.append(result.cell)
        return cells

    def _needs_self_check(self, record: CellRecord, others_go_on: bool) -> bool:
        """Whether to launch it again. It keeps the suite going by itself only while it looks moved."""
        result = judge_record(record, self.record)
        if record.launches and result.change.faster_pct is None:
            return False
        looks_moved = abs(result.change.faster_pct or 0) > record.threshold_pct
        return (others_go_on or looks_moved) and doubt.cell_in_doubt(record, result, self.record.method)

    def _add_representatives(self) -> None:
        """Adds the swept points that stand for their ranges in the mean, once, after the first screening."""
        if self._has_representatives or not any(point.launches for point in self._points.values()):
            return
        self._has_representatives = True
        for cell in sweeps.representatives(self.record):
            if cell not in self._cells:
                self._add_from_sweep(cell).representative = True

    def _add_suspects(self) -> None:
        verdicts = {
            cell: self._result(cell).change.verdict
            for cell, record in self._cells.items()
            if record.from_sweep
        }
        for sweep in self.record.sweeps:
            for cell in sweeps.to_confirm(sweep, self.record, verdicts):
                if cell not in self._cells:
                    self._add_from_sweep(cell)

    def _add_from_sweep(self, cell: Cell) -> CellRecord:
        error_budget = self.record.sweeps[0].points[0].error_budget  # every cell has the same
        record = new_cell_record(self._suite, cell, error_budget)
        record.from_sweep = True
        self.record.cells.append(record)
        self._cells[cell] = record
        self._effects[cell] = effects_of([], self.record)
        return record


def _worst_case(change: Change) -> float:
    """A key that puts cells with no interval yet first, and then those that could be the most slower."""
    if change.interval_pct is None:
        return -100 + change.launches
    return change.interval_pct[0]
