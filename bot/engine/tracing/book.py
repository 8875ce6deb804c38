"""Has cells traced, keeps what was seen, and writes it into the records."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from ...binaries.elf import stable_name
from ...binaries.programs import Programs
from ...build.sources import BASE
from ...errors import MeasuringError
from ...gpu_targets import chosen_by
from ...measure.adapter import Adapter
from ...measure.budget import OutOfTime
from ...measure.kept import Kept
from ...measure.tracer.reports import Launched
from ...measure.tracer.session import Reach, Sightings, Tracer, open_session
from ...record import Cell, Part, SuiteRecord
from ...record.code_changes import MAX_NAME
from ...record.traces import CellTrace, KernelLaunch, Tracing
from .changed_code import ChangedCode

_MOST_LAUNCHES = 100  # distinct ones, that are kept for a cell
# The card that it showed, the traces, and the cells that base does not support.
_BASE_TRACE = TypeAdapter(tuple[str, list[tuple[Cell, Reach]], list[Cell]])


class TraceBook:
    """Several threads may trace at once."""

    def __init__(
        self,
        tracers: Mapping[str, Tracer],
        changed: Mapping[str, ChangedCode],
        programs: Programs,
        logs: Path,
        card: str,
        footprint_tracer: Callable[[], Tracer | None] = lambda: None,
    ) -> None:
        """`tracers` are by arm, and `changed` by candidate."""
        self.changed = changed
        self._tracers = tracers
        self._programs = programs
        self._logs = logs
        self._card = card
        self._footprint_tracer = footprint_tracer
        self._with_footprints: set[str] = set()  # suites
        self._inferred: set[tuple[str, str, Cell]] = set()  # by suite and candidate
        # By arm, then suite.
        self._seen: dict[str, dict[str, Sightings]] = {arm: defaultdict(Sightings) for arm in tracers}
        self._names: dict[str, str] = {}  # by symbol
        self._kept_counts: dict[str, int] = {}  # of base's traces, by suite
        self._unsupported: dict[str, set[Cell]] = defaultdict(set)  # by base, in each suite
        self._lock = threading.Lock()

    def trace(
        self,
        suite: str,
        adapter: Adapter,
        arm: str,
        cells: Sequence[Cell],
        is_done: Callable[[], bool],
        on_reach: Callable[[Cell, Reach], None] = lambda cell, reach: None,
    ) -> None:
        """A trace that fails costs nothing but itself."""
        wants_footprints = arm == BASE and suite in self._with_footprints
        tracer = (self._footprint_tracer() if wants_footprints else None) or self._tracers[arm]
        with open_session(tracer, self._logs / f"{suite}-{arm}-traced.log") as session:
            session.is_done, session.on_reach = is_done, on_reach
            with contextlib.suppress(MeasuringError, OutOfTime):
                adapter.execute(arm, cells, session)
        with self._lock:
            seen = self._seen[arm][suite]
            seen.reaches |= session.seen.reaches
            seen.faults |= session.seen.faults
            seen.never_left |= session.seen.never_left
            if arm == BASE:
                faults = session.seen.faults.items()
                self._unsupported[suite] |= {cell for cell, fault in faults if fault.outcome == "unsupported"}
            if session.seen.cuda_arch:
                self._card = f"sm_{session.seen.cuda_arch}"

    def take_footprints(self, suite: str) -> None:
        """From now on, a trace of the suite on base notes all that each cell runs."""
        self._with_footprints.add(suite)

    def infer(self, suite: str, candidate: str, cells: Iterable[Cell]) -> None:
        """Gives the candidate base's trace of these cells, which run none of its changes."""
        for cell in cells:
            launches = self._seen[BASE][suite].reaches[cell].launches
            self._seen[candidate][suite].reaches[cell] = Reach(launches, functions=frozenset())
            self._inferred.add((suite, candidate, cell))

    def doubt(self, suite: str, candidate: str, cells: Iterable[Cell]) -> None:
        """Forgets what was only inferred of these cells, so that they are traced."""
        for cell in cells:
            if (suite, candidate, cell) in self._inferred:
                self._inferred.remove((suite, candidate, cell))
                del self._seen[candidate][suite].reaches[cell]

    def restore_base(self, suite: str, kept: Kept) -> None:
        card, reaches, unsupported = kept.load("trace", _BASE_TRACE) or ("", (), ())
        self._card = self._card or card
        self._seen[BASE][suite].reaches |= dict(reaches)
        self._unsupported[suite].update(unsupported)
        self._kept_counts[suite] = len(reaches) + len(unsupported)

    def keep_base(self, suite: str, kept: Kept) -> None:
        """Keeps the traces that worked."""
        reaches = self._seen[BASE][suite].reaches.items()
        worked = [(cell, reach) for cell, reach in reaches if reach.launches is not None]
        unsupported = list(self._unsupported[suite])
        if len(worked) + len(unsupported) > self._kept_counts.get(suite, 0):
            kept.save("trace", _BASE_TRACE, (self._card, worked, unsupported))

    def untraced(self, suite: str, arm: str, cells: Iterable[Cell]) -> list[Cell]:
        """Leaves out those that base is known not to support."""
        hopeless = self._unsupported[suite] if arm == BASE else ()
        return [cell for cell in cells if not self.reach(suite, arm, cell) and cell not in hopeless]

    def reach(self, suite: str, arm: str, cell: Cell) -> Reach | None:
        seen = self._seen[arm].get(suite)
        return seen.reaches.get(cell) if seen else None

    def short_of_memory(self, suite: str, arm: str) -> list[Cell]:
        return [cell for cell, fault in self._seen[arm][suite].faults.items() if fault.short_of_memory]

    def architectures(self, candidate: str) -> list[str]:
        return chosen_by(self._card, [arch.name for arch in self.changed[candidate].code.architectures])

    def has_worked(self, candidate: str) -> bool:
        """Whether the tracer can see the kind of code that has changed."""
        reaches = self._reaches(candidate)
        if self.changed[candidate].families(self.architectures(candidate)):
            return any(reach.launches for reach in reaches)
        return any(reach.functions is not None for reach in reaches)

    def never_left(self, candidate: str) -> set[int]:
        sites = [site for seen in self._seen[candidate].values() for site in seen.never_left]
        return self.functions_of(candidate, sites)

    def functions_of(self, candidate: str, sites: Iterable[int]) -> set[int]:
        return {self.changed[candidate].function_at[site] for site in sites}

    def names_of(self, launches: Iterable[Launched]) -> list[str]:
        symbols = [stable_name(launch.symbol) for launch in launches]
        new = {symbol for symbol in symbols if symbol not in self._names}
        self._names |= {symbol: name[:MAX_NAME] for symbol, name in self._programs.demangle(new).items()}
        return [self._names[symbol] for symbol in symbols]

    def demangle_all(self) -> None:
        """In one go, which is much quicker than name by name."""
        reaches = [reach for arm in self._seen for reach in self._reaches(arm)]
        self.names_of(launch for reach in reaches for launch in reach.launches or ())

    def write(self, candidate: str, part: Part) -> None:
        """Gives every cell of the part the trace that there is of it by now."""
        self.demangle_all()
        changed = self.changed[candidate]
        tracing = part.tracing = part.tracing or Tracing()
        tracing.functions = changed.functions
        tracing.never_left = sorted(self.never_left(candidate))
        kernels = {each.name for each in changed.python or () if each.is_a_kernel}
        tracing.kernel_functions = [place for place, name in enumerate(changed.functions) if name in kernels]
        tracing.hidden_changes = changed.has_hidden_changes
        tracing.architectures = self.architectures(candidate)
        tracing.failure = self._first_failure(candidate, part)
        for symbol, name in self._names.items():
            by_arch = changed.places.resources.get(symbol, {})
            for arch in by_arch.keys() & tracing.architectures:
                tracing.resources[name] = by_arch[arch]
        for suite in part.suites:
            self._write_suite(candidate, suite)

    def _write_suite(self, candidate: str, suite: SuiteRecord) -> None:
        # An empty list of launches proves something only where the tracer has met others.
        sees_base, sees_head = (
            any(reach.launches for reach in self._seen[arm][suite.name].reaches.values())
            for arm in (BASE, candidate)
        )
        for record in suite.cells_and_points:
            base, head = (self.reach(suite.name, arm, record.cell) for arm in (BASE, candidate))
            if not (base or head):
                continue
            record.trace = CellTrace(
                self._kernels(base.launches) if base and sees_base else None,
                self._kernels(head.launches) if head and sees_head else None,
            )
            if head and head.functions is not None:
                record.trace.functions = sorted(self.functions_of(candidate, head.functions))

    def _reaches(self, arm: str) -> list[Reach]:
        return [reach for seen in self._seen[arm].values() for reach in seen.reaches.values()]

    def _first_failure(self, candidate: str, part: Part) -> str:
        for suite in part.suites:
            seen = self._seen[candidate][suite.name]
            for record in suite.cells_and_points:
                fault = seen.faults.get(record.cell)
                if fault and fault.outcome != "unsupported" and record.cell not in seen.reaches:
                    return f"{suite.name}: {fault.detail}"
        return ""

    def _kernels(self, launches: Sequence[Launched] | None) -> list[KernelLaunch] | None:
        if launches is None:
            return None
        longest_first = sorted(launches, key=lambda launch: -launch.ns)
        total_ns = sum(launch.ns for launch in launches) if all(launch.ns for launch in launches) else 0
        kernels = []
        for name, launch in zip(self.names_of(longest_first), longest_first, strict=True):
            share = round(launch.ns / total_ns, 3) if total_ns else None
            kernels.append(KernelLaunch(name, launch.grid, launch.block, launch.shared_bytes, share))
        if len(kernels) <= _MOST_LAUNCHES:
            return kernels
        first_of_each_name: dict[str, KernelLaunch] = {}
        for kernel in kernels:
            first_of_each_name.setdefault(kernel.name, kernel)
        return list(first_of_each_name.values())
