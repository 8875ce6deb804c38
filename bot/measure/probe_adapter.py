"""Measures a suite through the probe protocol."""

import contextlib
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from ..build.sources import BASE
from ..config.suites import ProbeSuite, Suite
from ..errors import CannotMeasure
from ..process.child import Command, describe_exit
from ..record import Launch, Method, Pair
from ..record.cells import MAX_CELLS, WILDCARD, Cell, Grid, expand
from ..record.traces import Work
from .adapter import CandidateBroken, Observation, SuiteContext, Survey
from .energy import joules_of
from .pacing import Pace
from .probe_group import TWIN, ProbeGroup
from .probe_process import ProbeFault
from .protocol import Prepared, Values
from .shortage import Shortages
from .turns import Participant, bind_to_base_limit, check_cell, measure_cell
from .watcher import Watcher, execute_on_probe

_SELF_CHECKS = 3
_MAX_HANGS_IN_A_ROW = 8  # past this the device or the probe is gone, and each cell costs a timeout


class ProbeAdapter:
    def __init__(
        self,
        suite: Suite,
        context: SuiteContext,
        commands: Mapping[str, Command],
        grids: Sequence[Grid],
        own_libraries: str = "",
    ) -> None:
        self.untimed: set[Cell] = set()  # the cells that are only checked
        self._context = context
        self._commands = commands
        self._timeout = suite.timeout
        self._is_ours = not isinstance(suite, ProbeSuite)
        self._grids = grids
        self._method = Method()
        self._probes = ProbeGroup(suite, context, commands, own_libraries)
        self._paces: dict[Cell, Pace | None] = {}
        self._cannot_run: set[tuple[str, Cell]] = set()  # the candidate crashed, hung or declined
        self._ignores_count: set[tuple[str, Cell]] = set()
        self._screened: set[Cell] = set()
        self._weighings: Counter[Cell] = Counter()
        self._heavier: set[Cell] = set()  # on a candidate, in some launch
        self._order = random.Random()
        self._hangs_in_a_row = 0
        self._ended_badly_alone: dict[str, list[bool]] = defaultdict(list)  # by candidate, then launch

    def survey(self, candidates: Sequence[str]) -> Survey:
        self._probes.start([BASE, *candidates, TWIN])  # these serve the first launch too
        for candidate in candidates:
            self._require_same_device(candidate)
        cells: dict[Cell, None] = {}
        for written in self._grids:
            for grid in self._without_wildcards(written, [BASE, *candidates]):
                cells |= dict.fromkeys(expand(grid))
        if len(cells) > MAX_CELLS:
            raise CannotMeasure(f"{len(cells):,} cells are over the limit of {MAX_CELLS:,}")
        return Survey(list(cells), self._method, _SELF_CHECKS, processes=self._probes.described)

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        """Measures the cells, those of the self-check first.

        Where a GPU puts a cell's memory follows from the cells before it, and can show in the time. So the
        candidates run the twin's cells too: processes that are compared have made the same allocations.
        """
        wanted, twinned = set(cells), set(self_checks)
        self._probes.start([BASE, *candidates, TWIN] if twinned else [BASE, *candidates])
        shortages = Shortages(self._probes)
        for cell in dict.fromkeys([*self_checks, *cells]):
            others = [name for name in candidates if cell in wanted or (name, cell) not in self._cannot_run]
            if cell in twinned:
                others.append(TWIN)
            for observation in self._measure(cell, others, shortages):
                is_wanted = observation.candidate is None or cell in wanted
                if is_wanted and not shortages.holds_back(observation):
                    yield observation
        self._probes.verify_libraries([BASE, *candidates])  # again, for those loaded on first use
        self._end_probes(candidates)
        yield from shortages.settle()

    def joules(self, candidate: str, cell: Cell) -> Pair[float] | None:
        self._probes.start([BASE, candidate])
        found = {}
        for name in self._order.sample([BASE, candidate], 2):
            participant = self._participant(name)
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
        self._screened = set(cells)

    def untimed_work(self) -> list[Callable[[], None]]:
        return []

    def close(self) -> None:
        self._probes.kill()

    def _require_same_device(self, candidate: str) -> None:
        if self._context.baseline.env != self._context.arms[candidate].env:
            return  # the user may be comparing two devices
        base, head = self._probes.described[BASE], self._probes.described[candidate]
        if base.device != head.device:
            raise CannotMeasure(f"base runs on '{base.device}' but {candidate} on '{head.device}'")

    def _participant(self, name: str) -> Participant:
        running = self._probes.running[name]
        return Participant(running.process, running.greeting, is_ours=self._is_ours)

    def _measure(self, cell: Cell, others: Sequence[str], shortages: Shortages) -> Iterator[Observation]:
        self._probes.start([BASE, *others])
        base = self._participant(BASE)
        compared = {name: self._participant(name) for name in others}
        participants = [base, *compared.values()]
        by_name = {BASE: base} | compared
        for name, participant in by_name.items():
            participant.ignores_count = (name, cell) in self._ignores_count
        if cell in self.untimed:
            check_cell(cell, participants)
        else:
            self._time(cell, participants)
        shortages.note(cell, {name: by_name[name] for name in by_name if name != TWIN})
        self._ignores_count |= {(name, cell) for name in by_name if by_name[name].ignores_count}
        for name, other in compared.items():
            if other.dropped_out:
                self._cannot_run.add((name, cell))
            bind_to_base_limit(base.side, other.side)
            details = work = None
            if base.prepared and other.prepared:
                details = Pair(base.prepared.details, other.prepared.details)
                work = Pair(*(Work(each.flops, each.bytes) for each in (base.prepared, other.prepared)))
            candidate = None if name == TWIN else name
            yield Observation(cell, Launch(base.side, other.side), candidate, details, work)
        self._count_hangs(participants)

    def _time(self, cell: Cell, participants: Sequence[Participant]) -> None:
        weigh = self._needs_weighing(cell)
        self._paces[cell] = measure_cell(cell, participants, self._paces.get(cell), self._order, weigh)
        if weigh:
            self._note_weights(cell, participants)

    def _needs_weighing(self, cell: Cell) -> bool:
        """Weighing costs time, so it is done once, and again only to confirm growth."""
        needed = self._method.growth_launches if cell in self._heavier else 1
        return self._weighings[cell] < needed and cell not in self._screened

    def _note_weights(self, cell: Cell, participants: Sequence[Participant]) -> None:
        base, *others = [participant.side.memory_bytes for participant in participants]
        heaviest = max((weight or 0 for weight in others), default=0)
        self._weighings[cell] += 1
        if base is not None and heaviest - base > self._method.memory_floor_bytes:
            self._heavier.add(cell)

    def _count_hangs(self, participants: Sequence[Participant]) -> None:
        if any(participant.side.outcome == "timeout" for participant in participants):
            self._hangs_in_a_row += 1
        else:
            self._hangs_in_a_row = 0
        if self._hangs_in_a_row == _MAX_HANGS_IN_A_ROW:
            raise CannotMeasure(f"gave up after {_MAX_HANGS_IN_A_ROW} cells in a row timed out")

    def _end_probes(self, candidates: Sequence[str]) -> None:
        """Ends the launch, and blames a candidate whose probe fails at its exit every time.

        A damaged heap may show only then. GPU runtimes fail there at random too, so once is not enough.
        """
        endings = self._probes.end()
        baseline_codes = {code for name, (code, _) in endings.items() if name in (BASE, TWIN)}
        for name in candidates:
            code, output = endings.get(name, (0, ""))
            history = self._ended_badly_alone[name]
            history.append(code != 0 and baseline_codes == {0})
            if all(history) and len(history) >= self._method.looks[0]:
                summary = f"the probe of {name} fails at the end of its input"
                log = str(self._probes.log(name))
                raise CandidateBroken(name, summary, output, log, f"it {describe_exit(code)}")

    def _without_wildcards(self, grid: Grid, arms: Sequence[str]) -> Iterator[Grid]:
        """Gives a grid for each operation, with every value that any arm lists in place of a `*`."""
        for op in grid["op"]:
            filled: dict[str, list[str]] = {key: [] for key in grid}
            for key, values in {**grid, "op": [op]}.items():
                for value in values:
                    is_wildcard = value == WILDCARD and key != "op"
                    filled[key] += self._listed_values(op, key, arms) if is_wildcard else [value]
            yield filled

    def _listed_values(self, op: str, key: str, arms: Sequence[str]) -> list[str]:
        listed = []
        for arm in arms:
            probe = self._probes.running[arm]
            if "values" in probe.greeting.requests:
                with contextlib.suppress(ProbeFault):
                    listed += probe.process.ask(f"values {op} {key}", Values).values
        if not listed:
            raise CannotMeasure(f"{key} = \"*\" needs a probe that lists the values of '{key}' for {op}")
        return listed
