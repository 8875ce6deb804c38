"""What the adapters of one-shot tools share: the arms run in random order, never two at once."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import takewhile

from ...build.sources import BASE
from ...config.suites import ToolSuite
from ...record import WORKING, Cell, Launch, Method, Pair, Side
from ..adapter import Observation, Survey
from ..probe_process import ProbeFault
from ..watcher import Watcher
from .tool import Tool

_LOOKS = (4, 6, 9)
Sides = dict[Cell, Side]


class OneShotAdapter(ABC):
    def __init__(self, suite: ToolSuite, tool: Tool) -> None:
        earlier_looks = [look for look in _LOOKS if look < suite.launches]
        looks = (*earlier_looks, suite.launches)
        self.method = Method(looks=looks, flag_from=looks[0])
        self.tool = tool
        self._order = random.Random()

    @abstractmethod
    def survey(self, candidates: Sequence[str]) -> Survey: ...

    @abstractmethod
    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        """Groups the cells that one process measures. Small groups keep the arms close in time."""

    @abstractmethod
    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        """Runs one arm's tool on a batch. A cell that is left out of the result is absent."""

    def pair(self, base: Side, head: Side) -> Launch:
        return Launch(base, head)

    def launch(
        self, candidates: Sequence[str], cells: Sequence[Cell], self_checks: Sequence[Cell]
    ) -> Iterator[Observation]:
        arms = [BASE, *candidates]
        for batch in self.batches(cells):
            sides = {arm: self.measure(arm, batch) for arm in self._order.sample(arms, len(arms))}
            for cell in batch:
                for candidate in candidates:
                    launch = self.pair(_side_of(cell, sides[BASE]), _side_of(cell, sides[candidate]))
                    yield Observation(cell, launch, candidate)
        for cell in self_checks:
            twins = [_side_of(cell, self.measure(BASE, [cell])) for _ in range(2)]
            first, second = self._order.sample(twins, 2)
            yield Observation(cell, Launch(first, second), candidate=None)

    def joules(self, candidate: str, cell: Cell) -> Pair[float] | None:
        return None

    def execute(self, arm: str, cells: Sequence[Cell], watcher: Watcher) -> None:
        self.tool.watcher = watcher
        try:
            for cell in takewhile(lambda _: not watcher.has_seen_enough, cells):
                try:
                    watcher.watch(cell, partial(self._execute, arm, cell))
                except ProbeFault as fault:
                    watcher.failed(cell, fault)
        finally:
            self.tool.watcher = None

    def _execute(self, arm: str, cell: Cell, count: int) -> None:
        """The tool repeats the cell by itself."""
        side = _side_of(cell, self.measure(arm, [cell]))
        if side.outcome not in WORKING:
            raise ProbeFault(side.outcome, side.detail)

    def take_spare(self, cell: Cell) -> None:  # noqa: B027  it has none
        pass

    def only_screen(self, cells: Collection[Cell]) -> None:  # noqa: B027  a launch has nothing to skip
        pass

    def untimed_work(self) -> list[Callable[[], None]]:
        return []

    def close(self) -> None:  # noqa: B027  no process outlives `measure`
        pass


def in_batches(cells: Sequence[Cell], size: int) -> Iterator[Sequence[Cell]]:
    for start in range(0, len(cells), size):
        yield cells[start : start + size]


def _side_of(cell: Cell, sides: Sides) -> Side:
    return sides.get(cell, Side("absent"))
