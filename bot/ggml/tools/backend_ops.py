"""Runs test-backend-ops, and finds the case behind an abort or a hang."""

import os
import re
from collections.abc import Iterator, Sequence

from ...config.suites import BackendOpsSuite
from ...errors import CannotMeasure
from ...formats.log import Log
from ...hardware import host
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides
from ...measure.tools.tool import Output, Tool
from ...record import ARMS, FAULTS, Arm, Pair, Side
from ...record.cells import Cell, Grid, axis_values
from ..output import backend_ops, drift
from ..output.banner import devices_in

UNNAMED_CASE = Cell("(a case that could not be named)", {})
_MAX_FILTER = 30_000  # characters; Windows allows a command line little more
_MAX_CRASHES = 25  # for an arm; each costs several starts of the tool
_PERF_BATCH = 8
_MOST_WORKERS = 8


class BackendOpsAdapter(OneShotAdapter):
    def __init__(self, suite: BackendOpsSuite, context: SuiteContext) -> None:
        super().__init__(suite, Tool(suite, context))
        self._suite, self._progress = suite, context.builder.progress
        self.self_checks = int(suite.mode == "perf")
        self.method.random_inputs = suite.mode == "test"
        device = host.ggml_device(context.env["KERNELDELTA_ARCH"], context.env["KERNELDELTA_DEVICE"])
        self._device = ["-b", device] if device else []
        self._filter_options = [each for grid in suite.grids for each in _filters(grid)]
        self._names: Pair[dict[Cell, str]] = Pair({}, {})  # each arm's own cases, as it printed them
        self._base_cell: dict[Cell, Cell] = {}
        self._surveyed: Pair[Sides] = Pair({}, {})
        self._short_of_memory: set[Arm] = set()  # a case that cannot be allocated prints no row

    def survey(self) -> Survey:
        """The tool cannot list what it would run, so the survey is the first launch."""
        first = {}
        for arm in ARMS:
            self._progress.say(f"{self._suite.name}: test-backend-ops of {arm}; log: {self.tool.log(arm)}")
            first[arm] = self._run_in_parallel(arm) or self._run_filters(arm)
        self._surveyed = Pair(*(self._completed(arm, *first[arm]) for arm in ARMS))
        base, head = self._surveyed.base, self._surveyed.head
        if not base.keys() - {UNNAMED_CASE}:
            raise CannotMeasure(
                "test-backend-ops of base ran no case: the suite's op or grid matches none, or it did not "
                f"find the device ({self._device[1] if self._device else 'any GPU; name CPU to test that'})",
                base[UNNAMED_CASE].detail if base else "",
                str(self.tool.log("base")),
            )
        if not head:
            head[UNNAMED_CASE] = Side("crash", detail="it ran no case at all")
        self._base_cell = drift.match(base, head)
        matched = set(self._base_cell.values())
        cells = [*head, *(cell for cell in base if cell not in matched)]
        if self._suite.mode == "test":
            cells.sort(key=_by_value)  # workers finish in any order, and shards must agree on one
        return Survey(cells, self.tool.processes, timed=self._suite.mode == "perf")

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        size = _PERF_BATCH if self._suite.mode == "perf" else max(len(cells), 1)
        return (cells[start : start + size] for start in range(0, len(cells), size))

    def measure(self, arm: Arm, cells: Sequence[Cell]) -> Sides:
        own = {cell: self._base_cell.get(cell, cell) if arm == "base" else cell for cell in cells}
        sides = {each: self._surveyed[arm].pop(each) for each in own.values() if each in self._surveyed[arm]}
        if UNNAMED_CASE in own and UNNAMED_CASE not in sides:
            found, failure = self._run_filters(arm)
            sides[UNNAMED_CASE] = failure or Side("unchecked" if found else "crash")
        wanted = set(own.values()) - sides.keys()
        sides |= self._run_cases(arm, [cell for cell in self._names[arm] if cell in wanted])
        if arm in self._short_of_memory:
            sides = dict.fromkeys(wanted, Side("refused", detail="it failed to allocate some case")) | sides
        return {cell: sides[each] for cell, each in own.items() if each in sides}

    def _run_in_parallel(self, arm: Arm) -> tuple[Sides, None] | None:
        """Counts only if all went well: older revisions lack -j, and a crash must be traced one by one."""
        workers = min((os.cpu_count() or 1) // 2, _MOST_WORKERS)
        if self._suite.mode != "test" or workers < 2:
            return None
        sides: Sides = {}
        for filters in self._filter_options:
            found, unfinished = self._run(arm, [*filters, "-j", str(workers)])
            if unfinished or arm in self._short_of_memory:
                self._names[arm].clear()
                self._short_of_memory.discard(arm)
                return None
            sides |= found
        return sides, None

    def _run_filters(self, arm: Arm, mode: str = "") -> tuple[Sides, Side | None]:
        sides: Sides = {}
        failure = None
        for filters in self._filter_options:
            found, output = self._run(arm, filters, mode)
            sides |= found
            failure = failure or (output.failure() if output else None)
        return sides, failure

    def _completed(self, arm: Arm, sides: Sides, failure: Side | None) -> Sides:
        """After a crash, the cases that were not reached come from `support` and from the other arm."""
        if failure is None:
            return sides
        if self._suite.mode == "test":
            self._run_filters(arm, "support")
        for cell, name in self._names["head" if arm == "base" else "base"].items():
            self._names[arm].setdefault(cell, name)
        rest = self._run_cases(arm, [cell for cell in self._names[arm] if cell not in sides])
        explained = any(side.outcome == failure.outcome for side in rest.values())
        return sides | rest | ({} if explained else {UNNAMED_CASE: failure})

    def _run_cases(self, arm: Arm, cells: list[Cell]) -> Sides:
        """A name prints after its case has run, so a crash is blamed only on a case that ran alone."""
        sides: Sides = {}
        crashes, alone = 0, False
        while cells and crashes < _MAX_CRASHES:
            batch = cells[:1] if alone else self._fitting(arm, cells)
            found, crashed = self._run(arm, ["-o", ",".join(self._names[arm][cell] for cell in batch)])
            sides |= found
            if crashed and len(batch) == 1:
                sides[batch[0]] = crashed.failure()
                crashes += sides[batch[0]].outcome in FAULTS
            alone = bool(crashed) and len(batch) > 1
            cells = [cell for cell in cells if cell not in found] if alone else cells[len(batch) :]
        return sides

    def _fitting(self, arm: Arm, cells: list[Cell]) -> list[Cell]:
        room = _MAX_FILTER
        return [cell for cell in cells if (room := room - len(self._names[arm][cell]) - 1) > 0]

    def _run(self, arm: Arm, filters: list[str], mode: str = "") -> tuple[Sides, Output | None]:
        """The results, and the output if it did not reach its end."""
        output = self.tool.run(arm, [mode or self._suite.mode, *self._device, *filters])
        if "failed to allocate" in output.stdout:
            self._short_of_memory.add(arm)
        log = Log()
        backend_ops.read_console(output.stdout, log)
        rows = log.rows.values()
        for row in rows:
            self._names[arm].setdefault(row.cell, row.name)
        if rows:
            self.tool.processes[arm].device = devices_in(output.stdout).get("device", "")
        ended = output.code in (0, 1) and "backends passed" in output.stdout
        return {row.cell: row.side() for row in rows}, None if ended else output


def _by_value(cell: Cell) -> tuple[str, list[tuple[int, str]]]:
    return cell.op, [(len(value), value) for value in cell.params.values()]


def _filters(grid: Grid) -> Iterator[list[str]]:
    """`-p` is searched for in the parameters, so each value is fenced in: n=1 must not match n=16."""
    conditions = [
        f"(?=(.*,)?{re.escape(key)}=({'|'.join(map(re.escape, axis_values(values)))})(,|$))"
        for key, values in grid.items()
        if key != "op"
    ]
    for op in grid.get("op", [""]):
        yield [*(["-o", op] if op else []), *(["-p", f"^{''.join(conditions)}"] if conditions else [])]
