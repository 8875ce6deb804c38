"""Runs any binary that is built on Google Benchmark."""

import re
from collections.abc import Iterator, Sequence

from ...config.suites import GoogleBenchmarkSuite
from ...errors import CannotMeasure
from ...formats import google_benchmark
from ...record import ARMS, Arm, Pair, Side
from ...record.cells import Cell
from ..adapter import HeadBroken, SuiteContext, Survey
from .one_shot import OneShotAdapter, Sides
from .tool import Tool

_BATCH = 8
_JSON_END = "\n  ]\n}"  # missing if a benchmark ended the process
_SPECIAL = re.compile(r"[][\\.^$*+?(){}|]")  # its regular expressions refuse any other escape


class GoogleBenchmarkAdapter(OneShotAdapter):
    def __init__(self, suite: GoogleBenchmarkSuite, context: SuiteContext) -> None:
        super().__init__(suite, Tool(suite, context))
        self._filter = suite.filter
        self._listed: Pair[list[Cell]] = Pair([], [])

    def survey(self) -> Survey:
        for arm in ARMS:
            output = self.tool.run(arm, ["--benchmark_list_tests=true", f"--benchmark_filter={self._filter}"])
            self._listed[arm].extend(Cell(name, {}) for name in output.stdout.splitlines() if name.strip())
            if output.code != 0 or not self._listed[arm]:
                fault = CannotMeasure if arm == "base" else HeadBroken
                raise fault(f"{arm} lists no benchmark", output.last_words, str(self.tool.log(arm)))
        return Survey(list(dict.fromkeys(self._listed.head + self._listed.base)), self.tool.processes)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return (cells[start : start + _BATCH] for start in range(0, len(cells), _BATCH))

    def measure(self, arm: Arm, cells: Sequence[Cell]) -> Sides:
        if not (own := [cell for cell in cells if cell in self._listed[arm]]):
            return {}
        names = "|".join(_SPECIAL.sub(r"\\\g<0>", cell.op) for cell in own)
        output = self.tool.run(arm, [f"--benchmark_filter=^({names})$", "--benchmark_format=json"])
        sides = {row.cell: row.side() for row in google_benchmark.read_json(output.stdout).rows.values()}
        if output.code == 0 and (sides.keys() >= set(own) or _JSON_END in output.stdout):
            return dict.fromkeys(own, Side("refused", detail="it reported no time")) | sides
        if len(own) == 1:
            return {own[0]: output.failure()}
        for cell in own:  # alone, to find the one that crashed
            sides |= {} if cell in sides else self.measure(arm, [cell])
        return sides
