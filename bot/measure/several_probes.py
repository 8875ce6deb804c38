"""Measures one suite with several probes, each of which has its own cells."""

from collections.abc import Iterator, Sequence

from ..record import Cell, Pair
from .adapter import Observation
from .probe_adapter import ProbeAdapter


class SeveralProbes:
    """An adapter's base, which leaves it `survey`. That must `assign` every cell."""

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
        return self._owners[cell].joules(candidate, cell)

    def close(self) -> None:
        for probe in self._probes:
            probe.close()

    def _own(self, probe: ProbeAdapter, cells: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in cells if self._owners[cell] is probe]
