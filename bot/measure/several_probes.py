"""Measures one suite with several probes, each of which has its own cells."""

from collections.abc import Callable, Collection, Iterator, Sequence

from ..record import Cell, Pair
from .adapter import Observation
from .probe_adapter import ProbeAdapter
from .watcher import Watcher


class SeveralProbes:
    """All of an adapter but its `survey`. A cell is the first probe's unless it is assigned to another."""

    def __init__(self, probes: Sequence[ProbeAdapter]) -> None:
        self._probes = probes
        self._owners: dict[Cell, ProbeAdapter] = {}

    def assign(self, probe: ProbeAdapter, cells: Sequence[Cell]) -> None:
        self._owners |= dict.fromkeys(cells, probe)

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        for probe in self._probes:
            own_cells, own_checks = self._own(probe, cells), self._own(probe, self_checks)
            if own_cells or own_checks:
                yield from probe.launch(candidates, own_cells, own_checks)
            probe.close()

    def joules(self, candidate: str, cell: Cell) -> Pair[float] | None:
        return self._owner(cell).joules(candidate, cell)

    def execute(self, arm: str, cells: Sequence[Cell], watcher: Watcher) -> None:
        for probe in self._probes:
            probe.execute(arm, self._own(probe, cells), watcher)

    def take_spare(self, cell: Cell) -> None:
        self._owner(cell).take_spare(cell)

    def only_screen(self, cells: Collection[Cell]) -> None:
        for probe in self._probes:
            probe.only_screen(cells)

    def untimed_work(self) -> list[Callable[[], None]]:
        return []

    def close(self) -> None:
        for probe in self._probes:
            probe.close()

    def _own(self, probe: ProbeAdapter, cells: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in cells if self._owner(cell) is probe]

    def _owner(self, cell: Cell) -> ProbeAdapter:
        return self._owners.get(cell, self._probes[0])
