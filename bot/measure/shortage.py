"""Tells an arm that needs too much memory from a device that is too small for two."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..build.sources import BASE
from ..record import WORKING, Cell, Launch, Side
from .adapter import Observation
from .probe_group import ProbeGroup
from .turns import Participant, bind_to_base_limit, run_once

ONLY_ALONE = "out of memory beside the other arm, but not alone"


class Shortages:
    """Holds back one launch's observations in which an arm was short of memory, until it has tried alone."""

    def __init__(self, probes: ProbeGroup) -> None:
        self._probes = probes
        self._history: dict[str, list[Cell]] = {}  # by arm: the cells that it ran, or was short for
        self._short: dict[str, list[Cell]] = {}
        self._held: list[Observation] = []

    def note(self, cell: Cell, participants: Mapping[str, Participant]) -> None:
        """Notes how a cell went for each arm."""
        for arm, participant in participants.items():
            if participant.short_of_memory:
                self._short.setdefault(arm, []).append(cell)
            if participant.short_of_memory or not participant.dropped_out:
                self._history.setdefault(arm, []).append(cell)

    def holds_back(self, observation: Observation) -> bool:
        """Keeps the observation for `settle` if one of its arms was short."""
        arms = (BASE, observation.candidate) if observation.candidate else ()
        is_short = any(observation.cell in self._short.get(arm, ()) for arm in arms)
        if is_short:
            self._held.append(observation)
        return is_short

    def settle(self) -> Iterator[Observation]:
        """Gives what was held back, with each short arm's outcome alone. No probe may be running."""
        if not self._held:
            return
        alone = {arm: self._run_alone(arm) for arm in self._short}
        for observation in self._held:
            cell, launch = observation.cell, observation.launch
            base = alone.get(BASE, {}).get(cell, launch.base)
            head = alone.get(observation.candidate or "", {}).get(cell, launch.head)
            bind_to_base_limit(base, head)
            if base.outcome in WORKING and head.outcome in WORKING:
                # A cell that runs only alone cannot be timed in pairs, and that is nobody's fault.
                base = base if base is launch.base else Side("refused", detail=ONLY_ALONE)
                head = head if head is launch.head else Side("refused", detail=ONLY_ALONE)
            yield replace(observation, launch=Launch(base, head))

    def _run_alone(self, arm: str) -> dict[Cell, Side]:
        """Runs the arm's launch again up to its last shortage, since an earlier cell may have leaked."""
        history, short = self._history[arm], self._short[arm]
        sides = {}
        for cell in history[: history.index(short[-1]) + 1]:
            self._probes.start([arm])
            running = self._probes.running[arm]
            participant = Participant(running.process, running.greeting)
            run_once(cell, participant, check=cell in short)
            if cell in short:
                sides[cell] = replace(participant.side, out_of_memory=participant.short_of_memory)
        self._probes.end()
        return sides
