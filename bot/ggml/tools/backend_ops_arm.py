"""One arm's test-backend-ops: runs its cases, and finds the case behind an abort or a hang."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ...build.sources import BASE
from ...formats.log import Log
from ...measure.tools.one_shot import Sides
from ...measure.tools.tool import Output, Tool
from ...measure.tracer.footprints import Footprint
from ...record import FAULTS, Cell, Side
from ..output import backend_ops
from ..output.banner import devices_in

UNNAMED_CASE = Cell("(a case that could not be named)", {})
_MAX_FILTER = 30_000  # characters; Windows allows a command line little more
_MAX_CRASHES = 25  # each costs several starts of the tool
_MOST_WORKERS = 8


class BackendOpsArm:
    def __init__(
        self,
        tool: Tool,
        arm: str,
        mode: str,
        device: Sequence[str],
        filters: Sequence[Sequence[str]],
        has_room: bool = False,
    ) -> None:
        """`device` and each of `filters` are options of the tool. With `has_room`, two run at once."""
        self.names: dict[Cell, str] = {}  # of its cases, as it printed them
        self.first_results: Sides = {}  # of the run that found the cases, which the first launch uses up
        self.footprint: Footprint | None = None  # of base's run of all cases
        self._tool = tool
        self.can_run_in_parallel = mode == "test" and _workers() > 1
        self._arm = arm
        self._mode = mode
        self._device = device
        self._filters = filters
        self._at_once = 2 if has_room else 1  # each takes half the cores
        self._first_failure: Side | None = None
        self._short_of_memory = False  # a case that cannot be allocated prints no row
        self._names_elsewhere: Mapping[Cell, str] = {}

    def run_everything(self) -> None:
        """Runs all that the suite's filters match, to learn which cases there are."""
        self.try_in_parallel()
        if not self.first_results and not self._first_failure:
            self.first_results, self._first_failure = self._run_first([], at_once=1)

    def run_only(self, names: Mapping[Cell, str]) -> bool:
        """Runs these cases in place of all. Says whether each gave a result; if not, it keeps none."""
        workers = ["-j", str(_workers())] if self.can_run_in_parallel else []
        for options in [workers, []] if workers else [[]]:
            found, unfinished = self._run(self._mode, ["-o", ",".join(names.values()), *options])
            if not unfinished and found.keys() >= names.keys():
                self.first_results = {cell: found[cell] for cell in names}
                return True
        self.names.clear()
        return False

    @property
    def ran_cleanly(self) -> bool:
        return bool(self.first_results) and self._first_failure is None and not self._short_of_memory

    def complete_after_a_crash(self, known_elsewhere: Mapping[Cell, str]) -> None:
        """Runs the cases that a crash kept it from, whose names come from `support` and other arms."""
        self._names_elsewhere = known_elsewhere
        failure = self._first_failure
        if failure is None:
            return
        if self._mode == "test":
            self._run_filters("support")
        for cell, name in known_elsewhere.items():
            self.names.setdefault(cell, name)
        self.first_results |= self._run_cases([cell for cell in self.names if cell not in self.first_results])
        if all(side.outcome != failure.outcome for side in self.first_results.values()):
            self.first_results[UNNAMED_CASE] = failure

    def results_for(self, cells: Collection[Cell]) -> Sides:
        """Gives one fresh result for each of these cases that the arm has."""
        sides = {cell: self.first_results.pop(cell) for cell in cells if cell in self.first_results}
        if UNNAMED_CASE in cells and UNNAMED_CASE not in sides:
            found, failure = self._run_filters(self._mode)
            sides[UNNAMED_CASE] = failure or Side("unchecked" if found else "crash")
        wanted = set(cells) - sides.keys()
        sides |= self._run_cases([cell for cell in self.names if cell in wanted])
        if self._short_of_memory:
            rowless = [cell for cell in cells if cell not in sides]
            sides |= dict.fromkeys(rowless, Side("refused", detail="it failed to allocate some case"))
            for cell in rowless[:_MAX_CRASHES]:
                if self._cannot_allocate(cell):
                    sides[cell] = Side("refused", detail="it failed to allocate tensors", out_of_memory=True)
        return sides

    def _cannot_allocate(self, cell: Cell) -> bool:
        """Runs a case by itself, since one that was removed prints no row either."""
        name = self.names.get(cell) or self._names_elsewhere.get(cell)
        if not name:
            return False
        return (
            "failed to allocate" in self._tool.run(self._arm, [self._mode, *self._device, "-o", name]).stdout
        )

    def try_in_parallel(self) -> None:
        """Tries all cases with -j. Older revisions lack it, and a crash must be traced one case at a time."""
        if self.first_results or not self.can_run_in_parallel:
            return
        sides, failure = self._run_first(["-j", str(_workers())], self._at_once)
        if failure or self._short_of_memory:
            self.names.clear()
            self._short_of_memory = self.can_run_in_parallel = False
        else:
            self.first_results = sides

    def _run_first(self, options: Sequence[str], at_once: int) -> tuple[Sides, Side | None]:
        """As `_run_filters`, and notes the footprint of base's tests."""
        with ThreadPoolExecutor(at_once) as pool:
            runs = list(pool.map(self._run_watched, ([*each, *options] for each in self._filters)))
        footprints = [footprint for _, footprint in runs if footprint]
        self.footprint = frozenset().union(*footprints) if len(footprints) == len(runs) else None
        return self._read_all(output for output, _ in runs)

    def _run_watched(self, options: Sequence[str]) -> tuple[Output, Footprint | None]:
        arguments = [self._mode, *self._device, *options]
        watched = None
        if self._arm == BASE and self._mode != "perf":
            watched = self._tool.run_for_footprint(arguments, launches_kernels=self._mode == "test")
        if watched and _has_ended(watched[0]):
            return watched
        return self._tool.run(self._arm, arguments), None  # the tracer must never be why base fails

    def _run_filters(self, mode: str) -> tuple[Sides, Side | None]:
        """Gives the results, and the first failure of the tool itself."""
        return self._read_all(
            self._tool.run(self._arm, [mode, *self._device, *each]) for each in self._filters
        )

    def _read_all(self, outputs: Iterable[Output]) -> tuple[Sides, Side | None]:
        sides: Sides = {}
        failure = None
        for found, unfinished in map(self._read, outputs):
            sides |= found
            if unfinished and failure is None:
                failure = unfinished.failure()
        return sides, failure

    def _run_cases(self, cells: list[Cell]) -> Sides:
        """Runs cases by name. A name prints after its case, so only one that ran alone is blamed."""
        sides: Sides = {}
        crashes = 0
        next_runs_alone = False
        while cells and crashes < _MAX_CRASHES:
            batch = cells[:1] if next_runs_alone else self._fitting_one_command(cells)
            found, unfinished = self._run(self._mode, ["-o", ",".join(self.names[cell] for cell in batch)])
            sides |= found
            next_runs_alone = unfinished is not None and len(batch) > 1
            if next_runs_alone:
                cells = [cell for cell in cells if cell not in found]
                continue
            if unfinished:
                sides[batch[0]] = unfinished.failure()
                crashes += sides[batch[0]].outcome in FAULTS
            cells = cells[len(batch) :]
        return sides

    def _fitting_one_command(self, cells: list[Cell]) -> list[Cell]:
        length = 0
        for count, cell in enumerate(cells):
            length += len(self.names[cell]) + 1
            if length >= _MAX_FILTER:
                return cells[:count]
        return cells

    def _run(self, mode: str, options: Sequence[str]) -> tuple[Sides, Output | None]:
        """Starts the tool once. Gives its results, and its output if it did not reach its end."""
        return self._read(self._tool.run(self._arm, [mode, *self._device, *options]))

    def _read(self, output: Output) -> tuple[Sides, Output | None]:
        if "failed to allocate" in output.stdout:
            self._short_of_memory = True
        log = Log()
        backend_ops.read_console(output.stdout, log)
        sides = {}
        for row in log.rows.values():
            self.names.setdefault(row.cell, row.name)
            sides[row.cell] = row.side()
        if sides:
            self._tool.processes[self._arm].device = devices_in(output.stdout).get("device", "")
        return sides, None if _has_ended(output) else output


def _has_ended(output: Output) -> bool:
    return output.code in (0, 1) and "backends passed" in output.stdout


def _workers() -> int:
    return min((os.cpu_count() or 1) // 2, _MOST_WORKERS)
