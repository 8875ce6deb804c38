"""Traces before measuring, to choose the cells; and afterwards, to explain those that moved."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from ...build.sources import BASE
from ...config.suites import AnySuite
from ...measure.adapter import Adapter, SuiteContext, Survey
from ...measure.kept import Kept
from ...measure.tools.one_shot import in_batches
from ...record import Cell, Part
from ..launches import SuiteLauncher
from ..workspace import Workspace
from .book import TraceBook
from .grounds import FOUND_ERROR_BUDGET, ground_of, reserve_grounds, reserve_launcher
from .search import Search
from .spared import spared_cells, spared_checks, spared_points
from .unrun import Unrun
from .untouched import cells_out_of_reach, mark_untouched

_MOST_AT_ONCE = 6  # processes, unless the lanes show that more fit
_CELLS_A_PROCESS = 80
_SHARE_OF_A_BUDGET = 1 / 2
_MOST_EXPLAINED = 4  # of a tool's cells, since each takes a whole run


class TraceStage:
    def __init__(
        self,
        workspace: Workspace,
        context: SuiteContext,
        parts: Mapping[str, Part],
        book: TraceBook,
        on_gpu: bool,
    ) -> None:
        self._workspace = workspace
        self._context = context
        self._parts = parts
        self._book = book
        self._on_gpu = on_gpu
        self._seconds_to_leave = 0.0  # of the budget

    def choose_cells(self, launchers: Sequence[SuiteLauncher]) -> list[SuiteLauncher]:
        """Traces the probes' cells and adds those that a search finds. Gives all the suites to measure."""
        self._seconds_to_leave = (self._context.budget.seconds or 0) * (1 - _SHARE_OF_A_BUDGET)
        probes = [each for each in launchers if not (each.suite.one_shot or each.suite.compiles_as_it_runs)]
        added: list[SuiteLauncher] = []
        job = self._workspace.job
        with self._working() as pool:
            with self._workspace.progress.task("Tracing which code each shape runs"):
                for launcher in probes:
                    self._book.restore_base(launcher.suite.name, self._kept_for(launcher.suite))
                self._trace_planned(probes, pool)
            probes = [launcher for launcher in probes if launcher.schedules]
            if len(self._parts) == 1 and job.shard == 1 and job.only is None and not job.request.nightly:
                added = self._search(probes, pool)
        for launcher in probes:
            assert launcher.survey
            self._keep_base(launcher.suite, launcher.survey)
            for candidate in launcher.schedules:
                is_the_same = self._has_the_same_code(launcher, candidate)
                mark_untouched(self._workspace, self._book, launcher, candidate, is_the_same)
                self._thin_out(launcher, candidate)
            launcher.adapter.only_screen(_untouched_by_all(launcher))
        for launcher in (*probes, *added):
            launcher.plan_next()
        return [*added, *launchers]

    def trace_base(self, surveyed: Iterable[tuple[AnySuite, Adapter, Survey, Sequence[Cell]]]) -> None:
        """Traces these cells of each suite on base alone, for a later `choose_cells` to find."""
        jobs: list[Future[None]] = []
        traced = []
        with self._working() as pool:
            for suite, adapter, survey, cells in surveyed:
                self._book.restore_base(suite.name, self._kept_for(suite))
                if survey.self_contained:
                    self._book.take_footprints(suite.name)
                for some in in_batches(self._book.untraced(suite.name, BASE, cells), _CELLS_A_PROCESS):
                    jobs.append(
                        pool.submit(self._book.trace, suite.name, adapter, BASE, some, self._must_stop)
                    )
                traced.append((suite, survey))
            for job in jobs:
                job.result()
        for suite, survey in traced:
            self._keep_base(suite, survey)

    def _kept_for(self, suite: AnySuite) -> Kept:
        variables = self._workspace.suite_variables[suite.name]
        settings = suite.model_dump(exclude={"grid", "cpu_grid", "threshold", "cells"})
        return replace(self._context, env=variables).kept.under(settings)

    def _keep_base(self, suite: AnySuite, survey: Survey) -> None:
        """A probe that leaves inputs for head must be traced again in every run, to leave them."""
        if survey.self_contained or not any(self._context.inputs.iterdir()):
            self._book.keep_base(suite.name, self._kept_for(suite))

    def explain(self, launchers: Sequence[SuiteLauncher]) -> None:
        """Traces the cells that moved without a trace, and a tool's if they may run what nothing else has."""
        self._seconds_to_leave = 0
        with self._working():
            for candidate in self._parts:
                measured = [launcher for launcher in launchers if candidate in launcher.schedules]
                for launcher in measured:
                    if launcher.suite.compiles_as_it_runs:
                        self._trace(launcher, _timed_cells(launcher), [candidate])
                    moved = [record.cell for _, record in launcher.schedules[candidate].moved()]
                    self._book.doubt(launcher.suite.name, candidate, moved)
                    most = _MOST_EXPLAINED if launcher.suite.one_shot else None
                    self._trace(launcher, moved[:most], [candidate])
                unrun = self._unrun(measured, candidate)
                for launcher in (launcher for launcher in measured if launcher.suite.one_shot):
                    self._trace_tool(launcher, candidate, unrun)

    @contextmanager
    def _working(self) -> Iterator[Executor]:
        started = time.monotonic()
        at_once = max(min(os.cpu_count() or 1, _MOST_AT_ONCE), self._context.lanes.fitting * 2)
        with ThreadPoolExecutor(at_once) as pool:
            try:
                yield pool
            except BaseException:
                self._context.budget.end()
                raise
        for candidate, part in self._parts.items():
            self._book.write(candidate, part)
            assert part.tracing
            part.tracing.seconds = round(part.tracing.seconds + time.monotonic() - started, 2)

    def _must_stop(self) -> bool:
        return self._context.budget.left <= self._seconds_to_leave

    def _trace_planned(self, launchers: Sequence[SuiteLauncher], pool: Executor) -> None:
        """Traces a suite while the next is surveyed. A model may need the whole device, so it goes first."""
        with_models = [launcher for launcher in launchers if launcher.suite.needs_model]
        for launcher in with_models:
            launcher.find_cells()
        jobs: list[Future[None]] = []
        for launcher in launchers:
            if launcher not in with_models:
                launcher.find_cells()
            if launcher.is_self_contained:
                self._use_footprints(launcher)
            needs_no_trace = all(self._has_the_same_code(launcher, name) for name in launcher.candidates)
            cells = [] if needs_no_trace else _timed_cells(launcher)
            if self._on_gpu:
                jobs.append(pool.submit(launcher.check_ahead))
            for some in in_batches(cells, _CELLS_A_PROCESS):
                jobs += [
                    pool.submit(self._trace_arms, launcher, some, arms) for arms in self._turns(launcher)
                ]
        for job in jobs:
            job.result()
        for launcher in launchers:  # again, now with the device to itself
            for arm in (BASE, *launcher.candidates):
                self._trace_arms(launcher, self._book.short_of_memory(launcher.suite.name, arm), [arm])

    def _use_footprints(self, launcher: SuiteLauncher) -> None:
        """Spares the candidates the trace of cells that cannot reach their changes, and most such checks."""
        assert launcher.survey
        name, optional = launcher.suite.name, set(launcher.survey.optional_checks)
        self._book.take_footprints(name)
        for candidate, schedule in launcher.schedules.items():
            cells = cells_out_of_reach(self._workspace, self._book, launcher, candidate)
            self._book.infer(name, candidate, cells)
            out_of_reach = optional if candidate in self._context.same_code else optional.intersection(cells)
            if self._workspace.job.shards == 1:
                schedule.leave_out(spared_checks(schedule.record, out_of_reach))

    def _has_the_same_code(self, launcher: SuiteLauncher, candidate: str) -> bool:
        """A probe of the user's own may compile the changed sources as it runs."""
        return launcher.is_self_contained and candidate in self._context.same_code

    def _thin_out(self, launcher: SuiteLauncher, candidate: str) -> None:
        """Not what the user has asked for, and not on a CPU, where code that has only moved can be slower."""
        job, schedule = self._workspace.job, launcher.schedules[candidate]
        is_one_comparison = job.request.is_standing and job.shards == len(self._parts) == 1
        if self._on_gpu and is_one_comparison and launcher.is_self_contained:
            schedule.leave_out(spared_points(schedule.record))
            if self._has_the_same_code(launcher, candidate):
                schedule.leave_out(spared_cells(schedule.record))

    def _turns(self, launcher: SuiteLauncher, candidates: Sequence[str] = ()) -> list[list[str]]:
        """Gives lists of arms that must follow each other. Base may have to make the others' inputs."""
        candidates = candidates or launcher.candidates
        if not (launcher.suite.compiles_as_it_runs or launcher.is_self_contained):
            return [[BASE, *candidates]]
        return [[arm] for arm in ([BASE, *candidates] if self._on_gpu else candidates)]

    def _trace(self, launcher: SuiteLauncher, cells: Sequence[Cell], candidates: Sequence[str] = ()) -> None:
        for arms in self._turns(launcher, candidates):
            self._trace_arms(launcher, cells, arms)

    def _trace_arms(self, launcher: SuiteLauncher, cells: Sequence[Cell], arms: Sequence[str]) -> None:
        name = launcher.suite.name
        for arm in arms:
            untraced = self._book.untraced(name, arm, cells)
            if untraced:
                self._book.trace(name, launcher.adapter, arm, untraced, self._must_stop)

    def _trace_tool(self, launcher: SuiteLauncher, candidate: str, unrun: Unrun) -> None:
        self._book.trace(
            launcher.suite.name,
            launcher.adapter,
            candidate,
            _timed_cells(launcher),
            is_done=lambda: self._must_stop() or not unrun.decides_the_verdict,
            on_reach=lambda _, reach: unrun.strike_off(reach),
        )

    def _unrun(self, launchers: Sequence[SuiteLauncher], candidate: str) -> Unrun:
        self._book.demangle_all()
        unrun = Unrun(self._book, candidate)
        for launcher in launchers:
            for cell in _timed_cells(launcher):
                if reach := self._book.reach(launcher.suite.name, candidate, cell):
                    unrun.strike_off(reach)
        return unrun

    def _search(self, launchers: Sequence[SuiteLauncher], pool: Executor) -> list[SuiteLauncher]:
        """Gives the suites of the reserve in which it found cells."""
        (candidate,) = self._parts
        launchers = [launcher for launcher in launchers if launcher.unfinished]
        unrun = self._unrun(launchers, candidate)
        if not unrun or not self._book.has_worked(candidate):
            return []
        search = Search(self._book, candidate, unrun, self._must_stop)
        is_sharded = self._workspace.job.shards > 1
        reserve = []
        with self._workspace.progress.task("Looking for shapes that run the rest of the changed code"):
            found = search.among([ground_of(each, candidate, is_sharded) for each in launchers], pool)
            if unrun.decides_the_verdict and not self._must_stop():
                reserve = list(reserve_grounds(self._workspace, self._context, candidate))
                found |= search.among(reserve, pool)
        added = [
            reserve_launcher(self._workspace, each, self._parts) for each in reserve if each.suite in found
        ]
        added = [launcher for launcher in added if launcher.unfinished and launcher.schedules]
        count = sum(map(len, found.values()))
        for launcher in (*launchers, *added):
            cells = found.get(launcher.suite.name, [])
            for cell in cells:
                launcher.adapter.take_spare(cell)
                launcher.schedules[candidate].add_found(cell, FOUND_ERROR_BUDGET / count)
            self._trace(launcher, cells)
        return added


def _timed_cells(launcher: SuiteLauncher) -> list[Cell]:
    records = [record for each in launcher.schedules.values() for record in each.record.cells_and_points]
    return list(dict.fromkeys(record.cell for record in records if record.timed and not record.muted))


def _untouched_by_all(launcher: SuiteLauncher) -> set[Cell]:
    records = [record for each in launcher.schedules.values() for record in each.record.cells_and_points]
    return {record.cell for record in records} - {record.cell for record in records if not record.untouched}
