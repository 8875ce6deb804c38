"""Keeps one suite's record while it is measured, and knows which cells the next launch is for."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from ..judge import doubt, sweeps
from ..judge.correctness import judge_checks
from ..judge.results import MOVED, CellResult, Change
from ..judge.suites import judge_record
from ..judge.timing import Effects, effects_of, judge_cell, judge_mean
from ..measure.adapter import Adapter, Observation, Survey
from ..progress import Progress
from ..record import CellRecord, SuiteRecord, Sweep
from ..record.cells import Cell, as_range
from .plan import SuitePlan, expected_cells

_MEAN_SHARE = 0.1  # of the suite's error budget; its cells divide the rest


@dataclass(frozen=True)
class Agenda:
    cells: list[Cell]
    self_checks: list[Cell]

    def __bool__(self) -> bool:
        return bool(self.cells or self.self_checks)


class Schedule:
    def __init__(self, plan: SuitePlan, adapter: Adapter, shard: int = 1, shards: int = 1) -> None:
        self.adapter = adapter
        self.record = empty_record(plan)
        self.record.unit, self.record.method = adapter.unit, adapter.method
        self.launches = 0
        self._plan, self._own_share = plan, slice(shard - 1, None, shards)
        self._cell_budget = 0.0
        self._cells: dict[Cell, CellRecord] = {}
        self._points: dict[Cell, CellRecord] = {}
        self._self_checks: dict[Cell, CellRecord] = {}
        self._effects: dict[Cell, Effects] = {}
        self._judged: dict[Cell, tuple[CellResult, Effects]] = {}

    def launch(self, agenda: Agenda | None, progress: Progress) -> Iterator[Cell]:
        """Records one launch, giving each cell as it is done. The first has no agenda yet."""
        if agenda is None:
            self._begin(self.adapter.survey())
            agenda = self.agenda()
        if agenda.cells and self.launches in (0, *self.record.method.looks):
            progress.log(f"{self.record.name}: launch {self.launches + 1}, cells: {len(agenda.cells)}")
        self.launches += 1
        for seen in self.adapter.launch(agenda.cells, agenda.self_checks):
            self._note(seen)
            if not seen.self_check:
                yield seen.cell

    def _begin(self, survey: Survey) -> None:
        """Budgets come from the whole suite, so that they do not depend on the sharding."""
        self.record.processes = survey.processes
        self.record.models = survey.models
        wanted = set(survey.cells if self._plan.only is None else self._plan.only)
        self._cell_budget = self._plan.error_budget * (1 - _MEAN_SHARE) / max(len(wanted), 1)
        lines: dict[Cell, Sweep] = {}
        ordinary = []
        ranges = list(self._long_ranges())
        for cell in filter(wanted.__contains__, survey.cells):
            if sweep := _sweep_through(cell, ranges):
                lines.setdefault(sweep.line, sweep)
            else:
                ordinary.append(cell)
        for cell in ordinary[self._own_share]:
            self._add(cell).timed = survey.timed
        self.record.sweeps = list(lines.values())[self._own_share]
        for sweep in self.record.sweeps:
            cells = map(sweep.cell_at, sweeps.screening_values(sweep.first, sweep.last))
            sweep.points = [self._new_record(cell) for cell in cells]
            self._points |= {point.cell: point for point in sweep.points}
        candidates = [cell for cell, record in (self._cells or self._points).items() if not record.muted]
        chosen = random.Random(0).sample(candidates, min(self.adapter.self_checks, len(candidates)))
        for cell in sorted(chosen, key=candidates.index):
            self._self_checks[cell] = self._new_record(cell)
        self.record.self_checks = list(self._self_checks.values())

    def _note(self, seen: Observation) -> None:
        if seen.self_check:
            record = self._self_checks[seen.cell]
        else:
            record = self._cells.get(seen.cell) or self._points[seen.cell]
            record.details = (
                seen.details if seen.details and (seen.details.base or seen.details.head) else None
            )
            if seen.cell in self._cells:
                self._effects[seen.cell] += effects_of([seen.launch], self.record)
                self._judged.pop(seen.cell, None)
        record.launches.append(seen.launch)

    def agenda(self, most_doubtful_first: bool = False) -> Agenda:
        method = self.record.method
        self._confirm_suspects()
        judged = {cell: self._judge(record) for cell, record in self._cells.items()}
        mean = judge_mean(list(judged.values()), self.record)
        results = [result for result, _ in judged.values()]
        lagging = (
            mean.launches
            if mean and doubt.mean_in_doubt(mean, results, self.record.threshold_pct, method)
            else -1
        )
        cells = [
            cell
            for cell, (result, effects) in judged.items()
            if doubt.cell_in_doubt(self._cells[cell], result, method)
            or (
                result.counts_towards_mean
                and effects.launches == lagging
                and len(self._cells[cell].launches) < method.usual_most
            )
        ]
        if most_doubtful_first:
            cells.sort(key=lambda cell: _worst_case(judged[cell][0].change))
        cells += [
            cell
            for sweep in self.record.sweeps
            for cell in sweeps.to_screen(sweep, self.record)
            if cell not in self._cells
        ]
        return Agenda(cells, list(self._doubtful_self_checks(others_go_on=bool(cells))))

    def moved(self) -> list[tuple[float, CellRecord]]:
        """The cells that were flagged, each with its change in percent."""
        changes = ((self._judge(record)[0].change, record) for record in self._cells.values())
        return [(change.faster_pct or 0, record) for change, record in changes if change.verdict in MOVED]

    def work_ahead(self, agenda: Agenda | None) -> int:
        """Cell launches until the next look, for the progress bar."""
        looks = self.record.method.looks
        if agenda is None:
            return min(expected_cells(self._plan.suite), 200) * looks[0]
        counts = [
            len(self._cells[cell].launches) if cell in self._cells else looks[0] - 1 for cell in agenda.cells
        ]
        return sum(next((look for look in looks if look > count), count + 1) - count for count in counts)

    def _doubtful_self_checks(self, others_go_on: bool) -> Iterator[Cell]:
        for cell, record in self._self_checks.items():
            result, _ = judge_record(record, self.record)
            suspicious = abs(result.change.faster_pct or 0) > record.threshold_pct
            timeable = not record.launches or result.change.faster_pct is not None
            if (
                timeable
                and (others_go_on or suspicious)
                and doubt.cell_in_doubt(record, result, self.record.method)
            ):
                yield cell

    def _confirm_suspects(self) -> None:
        for cell in sweeps.representatives(self.record) if self.launches == 1 else ():
            if cell not in self._cells:
                record = self._add(cell)
                record.from_sweep = record.representative = True
        verdicts = {
            cell: self._judge(record)[0].change.verdict
            for cell, record in self._cells.items()
            if record.from_sweep
        }
        for sweep in self.record.sweeps:
            for cell in sweeps.to_confirm(sweep, self.record, verdicts):
                if cell not in self._cells:
                    self._add(cell).from_sweep = True

    def _judge(self, record: CellRecord) -> tuple[CellResult, Effects]:
        if record.cell not in self._judged:
            effects = self._effects[record.cell]
            self._judged[record.cell] = (
                judge_cell(record, judge_checks(record), effects, self.record),
                effects,
            )
        return self._judged[record.cell]

    def _long_ranges(self) -> Iterator[tuple[str, str, range]]:
        for grid in self._plan.suite.grids if not self._plan.suite.one_shot else ():
            for axis, values in grid.items():
                for written in values:
                    if (numbers := as_range(written)) and len(numbers) >= sweeps.SWEPT_FROM:
                        yield axis, written, numbers

    def _new_record(self, cell: Cell) -> CellRecord:
        threshold, muted = self._plan.rules_for(cell)
        return CellRecord(cell, threshold, self._cell_budget, muted=muted)

    def _add(self, cell: Cell) -> CellRecord:
        self._cells[cell] = record = self._new_record(cell)
        self.record.cells.append(record)
        self._effects[cell] = effects_of([], self.record)
        return record


def empty_record(plan: SuitePlan) -> SuiteRecord:
    suite = plan.suite
    return SuiteRecord(
        suite.name,
        suite.kind,
        plan.threshold,
        plan.error_budget * _MEAN_SHARE,
        required=suite.required,
        table_rows=suite.table.rows,
        table_columns=suite.table.columns,
    )


def _sweep_through(cell: Cell, ranges: list[tuple[str, str, range]]) -> Sweep | None:
    for axis, written, numbers in ranges:
        value = cell.params.get(axis, "")
        if value.isdecimal() and int(value) in numbers:
            return Sweep(Cell(cell.op, {**cell.params, axis: written}), axis, numbers[0], numbers[-1])
    return None


def _worst_case(change: Change) -> float:
    """Cells that could be the most slower come first, and before them those with no interval yet."""
    return change.interval_pct[0] if change.interval_pct else -100 + change.launches
