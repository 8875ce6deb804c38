"""One launch of some cells on probes, in one lane or in several.

A lane is a set of fresh processes, one for each arm. Setting a cell up and checking it take far longer than
its samples, so lanes do that side by side. Then they are timed one after the other, while the rest wait.
"""

import random
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..build.sources import BASE
from ..errors import CannotMeasure
from ..record import Cell, Launch, Method, Pair
from ..record.traces import Work
from .adapter import Observation
from .cell_notes import CellNotes
from .dealing import deal_in_runs
from .probe_group import TWIN, ProbeGroup
from .second_looks import SecondLooks
from .shortage import Shortages
from .turns import CellInLane, Participant, bind_to_base_limit, measure_in_lanes

_MAX_HANGS_IN_A_ROW = 8  # past this the device or the probe is gone, and each cell costs a timeout


@dataclass
class ProbeLauncher:
    lanes: list[ProbeGroup]  # more are added when they are first needed
    notes: CellNotes
    method: Method
    is_ours: bool
    inputs_of: Callable[[Cell], Hashable]  # equal for cells to which base gives the same inputs
    untimed: set[Cell] = field(default_factory=set)
    deal: Callable[[Sequence[Cell], int], list[Cell]] = deal_in_runs
    _order: random.Random = field(default_factory=random.Random)
    _hangs_in_a_row: int = 0
    # Of the launch that is under way.
    _left: dict[Cell, int] = field(default_factory=dict)
    _second_looks: SecondLooks = field(default_factory=SecondLooks)

    def launch(
        self,
        candidates: Sequence[str],
        cells: Sequence[Cell],
        self_checks: Sequence[Cell],
        shortages: Shortages,
    ) -> Iterator[Observation]:
        """Measures the cells, those of the self-check first. A cell that is named again gets another lane.

        Where a GPU puts a cell's memory follows from the cells before it, and can show in the time. So the
        candidates run the twin's cells too: processes that are compared have made the same allocations.
        """
        wanted, twinned = Counter(cells), Counter(self_checks)
        left = dict(sorted((twinned | wanted).items(), key=lambda item: (item[0] not in twinned, -item[1])))
        single = [cell for cell, count in left.items() if count == 1 and cell not in twinned]
        for cell in self.deal(single, self.notes.lanes):
            left[cell] = left.pop(cell)  # moves it to the end

        def others_for(cell: Cell) -> list[str]:
            entered = [name for name in candidates if name in self.notes.wanted_by.get(cell, candidates)]
            able = [name for name in entered if cell in wanted or (name, cell) not in self.notes.cannot_run]
            return [*able, TWIN] if cell in twinned else able

        self._left, self._second_looks = left, SecondLooks()
        while side_by_side := self._next_cells(left) or self._second_looks.next_cells(self.notes.lanes):
            arms = self._start({lane: others_for(cell) for lane, cell in side_by_side.items()})
            work = self._measure(list(side_by_side.values()), arms)
            if len(self.lanes) > 1 and any(each.short_of_memory for lane in arms for each in lane.values()):
                self._fall_back_to_one_lane()
                continue
            self._second_looks.note(side_by_side)
            for each, participants in zip(work, arms, strict=True):
                left.pop(each.cell, None)
                shortages.note(each.cell, {name: one for name, one in participants.items() if name != TWIN})
                for observation in self._observations(each, participants):
                    is_wanted = observation.candidate is None or each.cell in wanted
                    if is_wanted and not shortages.holds_back(observation):
                        yield observation
            self._count_hangs(work)
        self._second_looks = SecondLooks()

    def launch_again(self, cell: Cell) -> bool:
        return self._second_looks.ask(cell, self.notes.lanes)

    def cut_short(self) -> None:
        self._left.clear()
        self._second_looks = SecondLooks()

    def participant(self, lane: ProbeGroup, name: str) -> Participant:
        return Participant(lane.running[name].process, lane.running[name].greeting, is_ours=self.is_ours)

    def _next_cells(self, left: Mapping[Cell, int]) -> dict[int, Cell]:
        """Gives a cell for each lane. A cell's repeats go together, so its n-th is always in one lane."""
        cells: list[Cell] = []
        for cell, count in left.items():
            repeats = min(count, self.notes.lanes)
            if len(cells) + repeats > self.notes.lanes:
                break
            cells += [cell] * repeats
        return dict(enumerate(cells))

    def _start(self, others_by_lane: Mapping[int, Sequence[str]]) -> list[dict[str, Participant]]:
        self.lanes += [self.lanes[0].another_lane() for _ in range(len(self.lanes), max(others_by_lane) + 1)]
        in_use = [(self.lanes[place], [BASE, *others]) for place, others in others_by_lane.items()]
        for lane, names in in_use:
            lane.begin(names)
        for lane, names in in_use:
            lane.start(names)
        return [{name: self.participant(lane, name) for name in names} for lane, names in in_use]

    def _measure(self, cells: Sequence[Cell], arms: Sequence[Mapping[str, Participant]]) -> list[CellInLane]:
        notes, work = self.notes, []
        for place, (cell, participants) in enumerate(zip(cells, arms, strict=True)):
            for name, participant in participants.items():
                participant.ignores_count = (name, cell) in notes.ignores_count
            timed = cell not in self.untimed
            work.append(
                CellInLane(
                    cell,
                    list(participants.values()),
                    notes.paces.get(cell),
                    timed=timed,
                    makes_inputs=not timed or self.inputs_of(cell) not in notes.inputs_made,
                    weighed=timed and cells[:place].count(cell) < notes.weighings_due(cell, self.method),
                    at_a_glance=self.is_ours and cell in notes.screened and cell not in notes.launched,
                )
            )
        measure_in_lanes(work, self._order)
        return work

    def _fall_back_to_one_lane(self) -> None:
        for lane in self.lanes:
            lane.kill()
        del self.lanes[1:]
        self.notes.lanes = 1

    def _observations(self, done: CellInLane, by_name: Mapping[str, Participant]) -> Iterator[Observation]:
        cell, notes, base = done.cell, self.notes, by_name[BASE]
        notes.launched.add(cell)
        if base.prepared:
            notes.inputs_made.add(self.inputs_of(cell))
        if done.pace:
            notes.paces[cell] = done.pace
        if done.weighed:
            notes.note_weights(cell, [each.side.memory_bytes for each in done.participants], self.method)
        notes.ignores_count |= {(name, cell) for name in by_name if by_name[name].ignores_count}
        for name, other in by_name.items():
            if name == BASE:
                continue
            if other.dropped_out:
                notes.cannot_run.add((name, cell))
            bind_to_base_limit(base.side, other.side)
            details = work = None
            if base.prepared and other.prepared:
                details = Pair(base.prepared.details, other.prepared.details)
                work = Pair(*(Work(each.flops, each.bytes) for each in (base.prepared, other.prepared)))
            # Base takes further rounds while any other arm needs them.
            paired = replace(base.side, samples=base.side.samples[: len(other.side.samples) or None])
            yield Observation(cell, Launch(paired, other.side), None if name == TWIN else name, details, work)

    def _count_hangs(self, work: Collection[CellInLane]) -> None:
        if any(one.side.outcome == "timeout" for each in work for one in each.participants):
            self._hangs_in_a_row += 1
        else:
            self._hangs_in_a_row = 0
        if self._hangs_in_a_row == _MAX_HANGS_IN_A_ROW:
            self._hangs_in_a_row = 0
            raise CannotMeasure(f"gave up after {_MAX_HANGS_IN_A_ROW} cells in a row timed out")
