"""Measures a suite through the probe protocol."""

import contextlib
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence

from ..build.sources import BASE
from ..config.suites import ProbeSuite, Suite
from ..errors import CannotMeasure
from ..process.child import Command, describe_exit
from ..record import Method, Pair
from ..record.cells import MAX_CELLS, WILDCARD, Cell, Grid, expand
from .adapter import CandidateBroken, Observation, SuiteContext, Survey
from .cell_notes import CellNotes
from .energy import joules_of
from .probe_group import TWIN, ProbeGroup
from .probe_launch import ProbeLauncher
from .probe_process import ProbeFault
from .protocol import Prepared, Values
from .python.modules import ModuleGuard
from .shortage import Shortages
from .watcher import Watcher, execute_on_probe

_SELF_CHECKS = 3


class ProbeAdapter:
    def __init__(
        self,
        suite: Suite,
        context: SuiteContext,
        commands: Mapping[str, Command],
        grids: Sequence[Grid],
        own_libraries: str = "",
        shared_as: str = "",
        module_guards: Mapping[str, ModuleGuard] | None = None,
    ) -> None:
        """Adapters with one `shared_as` have probes that are alike, and can measure each other's cells."""
        self._context = context
        self._commands = commands
        self._timeout = suite.timeout
        self._grids = grids
        self._method = Method()
        is_ours = not isinstance(suite, ProbeSuite)
        self._shared_as = shared_as
        self._notes = CellNotes(context.lanes.for_probes(of_known_size=is_ours and not suite.needs_model))
        if shared_as:
            self._notes = context.shared_notes.setdefault(shared_as, self._notes)
        self._probes = ProbeGroup(
            suite, context, commands, own_libraries, self._notes.described, module_guards or {}
        )
        self._launcher = ProbeLauncher([self._probes], self._notes, self._method, is_ours, self._inputs_of)
        self.untimed = self._launcher.untimed  # the cells that are only checked
        self._ended_badly_alone: dict[str, list[bool]] = defaultdict(list)  # by candidate, then launch

    def survey(self, candidates: Sequence[str]) -> Survey:
        arms = [BASE, *candidates]
        if not (self._shared_as and all(self._notes.described[arm].device for arm in arms)):
            self._probes.start(arms)  # these serve the first launch too
        for candidate in candidates:
            self._require_same_device(candidate)
        cells: dict[Cell, None] = {}
        for written in self._grids:
            for grid in self._filled_grids(written, arms):
                cells |= dict.fromkeys(expand(grid))
        if len(cells) > MAX_CELLS:
            raise CannotMeasure(f"{len(cells):,} cells are over the limit of {MAX_CELLS:,}")
        lanes = self._notes.lanes
        return Survey(
            list(cells),
            self._method,
            _SELF_CHECKS,
            processes=self._notes.described,
            lanes=lanes,
            limit_to=self._notes.wanted_by.update,
            launched_with=self._shared_as if lanes > 1 else "",
            launch_again=self._launcher.launch_again,
            cut_short=self._launcher.cut_short,
        )

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        shortages = Shortages(self._probes)
        yield from self._launcher.launch(candidates, cells, self_checks, shortages)
        self._probes.verify_libraries([BASE, *candidates])  # again, for those loaded on first use
        self._end_probes(candidates)
        yield from shortages.settle()

    def joules(self, candidate: str, cell: Cell) -> Pair[float] | None:
        self._probes.start([BASE, candidate])
        found = {}
        for name in random.sample([BASE, candidate], 2):
            participant = self._launcher.participant(self._probes, name)
            with participant.attempt():
                participant.prepared = participant.probe.ask(f"prepare {cell}", Prepared)
                found[name] = joules_of(participant, self._context.monitor)
        base, head = found.get(BASE), found.get(candidate)
        return Pair(base, head) if base and head else None

    def execute(self, arm: str, cells: Sequence[Cell], watcher: Watcher) -> None:
        execute_on_probe(self._commands[arm], self._timeout, cells, watcher)

    def take_spare(self, cell: Cell) -> None:
        self.untimed.discard(cell)

    def only_screen(self, cells: Collection[Cell]) -> None:
        self._notes.screened.update(cells)

    def untimed_work(self) -> list[Callable[[], None]]:
        return []

    def close(self) -> None:
        for lane in self._launcher.lanes:
            lane.kill()

    def _require_same_device(self, candidate: str) -> None:
        if self._context.baseline.env != self._context.arms[candidate].env:
            return  # the user may be comparing two devices
        base, head = self._probes.described[BASE], self._probes.described[candidate]
        if base.device != head.device:
            raise CannotMeasure(f"base runs on '{base.device}' but {candidate} on '{head.device}'")

    def _inputs_of(self, cell: Cell) -> Hashable:
        return cell

    def _end_probes(self, candidates: Sequence[str]) -> None:
        """Ends the launch, and blames a candidate whose probe fails at its exit every time.

        A damaged heap may show only then. GPU runtimes fail there at random too, so once is not enough.
        """
        lanes = [lane for lane in self._launcher.lanes if lane.running]
        for lane in lanes:
            lane.hang_up()
        for endings in [lane.end() for lane in lanes]:
            baseline_codes = {code for name, (code, _) in endings.items() if name in (BASE, TWIN)}
            for name in candidates:
                code, output = endings.get(name, (0, ""))
                history = self._ended_badly_alone[name]
                history.append(code != 0 and baseline_codes == {0})
                if all(history) and len(history) >= self._method.looks[0]:
                    summary = f"the probe of {name} fails at the end of its input"
                    log = str(self._probes.log(name))
                    raise CandidateBroken(name, summary, output, log, f"it {describe_exit(code)}")

    def _filled_grids(self, grid: Grid, arms: Sequence[str]) -> Iterator[Grid]:
        """Gives a grid for each operation, with every value that any arm lists in place of a `*`."""
        for op in grid["op"]:
            filled: dict[str, list[str]] = {key: [] for key in grid}
            for key, values in {**grid, "op": [op]}.items():
                for value in values:
                    is_wildcard = value == WILDCARD and key != "op"
                    filled[key] += self._listed_values(op, key, arms) if is_wildcard else [value]
            yield filled

    def _listed_values(self, op: str, key: str, arms: Sequence[str]) -> list[str]:
        listed = self._notes.listed_values.setdefault((op, key), [])
        if listed:
            return listed
        self._probes.start(arms)
        for arm in arms:
            probe = self._probes.running[arm]
            if "values" in probe.greeting.requests:
                with contextlib.suppress(ProbeFault):
                    listed += probe.process.ask(f"values {op} {key}", Values).values
        if not listed:
            raise CannotMeasure(f"{key} = \"*\" needs a probe that lists the values of '{key}' for {op}")
        return listed
