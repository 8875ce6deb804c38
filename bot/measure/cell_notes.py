"""What the launches of a probe have learned about its cells, for the launches that follow."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

from ..record import Cell, Method, Process
from .pacing import Pace


@dataclass
class CellNotes:
    """Suites that run the same probes share one."""

    lanes: int = 1  # falls to one if memory is short
    described: dict[str, Process] = field(default_factory=dict)  # by arm
    listed_values: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # by operation and axis
    inputs_made: set[Hashable] = field(default_factory=set)
    paces: dict[Cell, Pace] = field(default_factory=dict)
    wanted_by: dict[Cell, Collection[str]] = field(default_factory=dict)  # by all, where it is not listed
    screened: set[Cell] = field(default_factory=set)
    launched: set[Cell] = field(default_factory=set)
    cannot_run: set[tuple[str, Cell]] = field(default_factory=set)  # that arm crashed, hung or declined
    ignores_count: set[tuple[str, Cell]] = field(default_factory=set)
    _weighings: Counter[Cell] = field(default_factory=Counter)
    _heavier: set[Cell] = field(default_factory=set)  # on a candidate, in some launch

    def weighings_due(self, cell: Cell, method: Method) -> int:
        """Weighing costs time, so it is done once, and again only to confirm growth."""
        if cell in self.screened:
            return 0
        return (method.growth_launches if cell in self._heavier else 1) - self._weighings[cell]

    def note_weights(self, cell: Cell, weights: Sequence[int | None], method: Method) -> None:
        """Base's comes first."""
        base, *others = weights
        heaviest = max((weight or 0 for weight in others), default=0)
        self._weighings[cell] += 1
        if base is not None and heaviest - base > method.memory_floor_bytes:
            self._heavier.add(cell)
