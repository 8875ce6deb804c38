"""What the adapters of one-shot tools share: the arms run in random order, never both resident."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal

from ...config.suites import ToolSuite
from ...record import ARMS, Arm, Launch, Method, Pair, Problem, Side
from ...record.cells import Cell
from ..adapter import Observation, Survey
from .tool import Tool

_LOOKS = (4, 6, 9)
Sides = dict[Cell, Side]


class OneShotAdapter(ABC):
    unit: Literal["us", "t/s"] = "us"
    self_checks = 1
    problems: Sequence[Problem] = ()

    def __init__(self, suite: ToolSuite, tool: Tool) -> None:
        looks = (*(look for look in _LOOKS if look < suite.launches), suite.launches)
        self.method = Method(looks=looks, flag_from=looks[0])
        self.tool = tool
        self._order = random.Random()

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        """The cells that one process measures. Few keep the two arms close in time."""

    @abstractmethod
    def measure(self, arm: Arm, cells: Sequence[Cell]) -> Sides:
        """A cell that is left out is absent."""

    def pair(self, base: Side, head: Side) -> Launch:
        return Launch(base, head)

    def launch(self, cells: Sequence[Cell], self_checks: Sequence[Cell]) -> Iterator[Observation]:
        for batch in self.batches(cells):
            sides = {arm: self.measure(arm, batch) for arm in self._order.sample(ARMS, 2)}
            for cell in batch:
                yield Observation(cell, self.pair(*(sides[arm].get(cell, Side("absent")) for arm in ARMS)))
        for cell in self_checks:
            twins = [self.measure("base", [cell]).get(cell, Side("absent")) for _ in ARMS]
            yield Observation(cell, Launch(*self._order.sample(twins, 2)), self_check=True)

    def joules(self, cell: Cell) -> Pair[float] | None:
        return None

    def close(self) -> None:  # noqa: B027  no process outlives `measure`
        pass
