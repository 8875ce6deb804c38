"""What one schedule wants of a launch, which may serve other suites and candidates too."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ..measure.adapter import Observation
from ..record import Cell
from .schedule import Agenda, Schedule


@dataclass(frozen=True)
class Order:
    candidate: str
    schedule: Schedule
    # How many launches each cell has yet to get.
    cells: Counter[Cell]
    self_checks: Counter[Cell]

    @classmethod
    def for_agenda(cls, candidate: str, schedule: Schedule, agenda: Agenda, lanes: int) -> "Order":
        def counts(cells: list[Cell], self_check: bool) -> Counter[Cell]:
            if lanes == 1:
                return Counter(dict.fromkeys(cells, 1))
            return Counter({cell: min(schedule.launches_due(cell, self_check), lanes) for cell in cells})

        return cls(candidate, schedule, counts(agenda.cells, False), counts(agenda.self_checks, True))

    def take(self, observation: Observation) -> bool:
        """Records the observation if it is wanted."""
        wanted = self.self_checks if observation.candidate is None else self.cells
        if observation.candidate not in (None, self.candidate) or not wanted[observation.cell]:
            return False
        wanted[observation.cell] -= 1
        self.schedule.add(observation)
        return True

    def ask_for_a_second_look(self, cell: Cell, launch_again: Callable[[Cell], bool]) -> None:
        if not self.cells[cell] and self.schedule.needs_a_second_look(cell) and launch_again(cell):
            self.cells[cell] = 1
