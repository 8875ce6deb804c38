"""Runs any binary that is built on Google Benchmark."""

import re
from collections.abc import Iterator, Sequence

from ...build.sources import BASE
from ...config.suites import GoogleBenchmarkSuite
from ...errors import CannotMeasure
from ...formats import google_benchmark
from ...record import Cell, Side
from ..adapter import CandidateBroken, SuiteContext, Survey
from .one_shot import OneShotAdapter, Sides, in_batches
from .tool import Tool

_BATCH = 8
_JSON_END = "\n  ]\n}"  # missing if a benchmark ended the process
_SPECIAL = re.compile(r"[][\\.^$*+?(){}|]")  # its regular expressions refuse any other escape


class GoogleBenchmarkAdapter(OneShotAdapter):
    def __init__(self, suite: GoogleBenchmarkSuite, context: SuiteContext) -> None:
        super().__init__(suite, Tool(suite, context))
        self._filter = suite.filter
        self._listed: dict[str, list[Cell]] = {}  # by arm

    def survey(self, candidates: Sequence[str]) -> Survey:
        self._listed = {arm: self._list_benchmarks(arm) for arm in (BASE, *candidates)}
        cells = dict.fromkeys(cell for arm in (*candidates, BASE) for cell in self._listed[arm])
        return Survey(list(cells), self.method, self_checks=1, processes=self.tool.processes)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return in_batches(cells, _BATCH)

    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        own = [cell for cell in cells if cell in self._listed[arm]]
        if not own:
            return {}
        names = "|".join(_SPECIAL.sub(r"\\\g<0>", cell.op) for cell in own)
        output = self.tool.run(arm, [f"--benchmark_filter=^({names})$", "--benchmark_format=json"])
        sides = {row.cell: row.side() for row in google_benchmark.read_json(output.stdout).rows.values()}
        reached_its_end = sides.keys() >= set(own) or _JSON_END in output.stdout
        if output.code == 0 and reached_its_end:
            return dict.fromkeys(own, Side("refused", detail="it reported no time")) | sides
        if len(own) == 1:
            return {own[0]: output.failure()}
        for cell in own:
            if cell not in sides:  # alone, to find the one that crashed
                sides |= self.measure(arm, [cell])
        return sides

    def _list_benchmarks(self, arm: str) -> list[Cell]:
        output = self.tool.run(arm, ["--benchmark_list_tests=true", f"--benchmark_filter={self._filter}"])
        cells = [Cell(name, {}) for name in output.stdout.splitlines() if name.strip()]
        if output.code == 0 and cells:
            return cells
        summary, log = f"{arm} lists no benchmark", str(self.tool.log(arm))
        if arm == BASE:
            raise CannotMeasure(summary, output.last_words, log)
        raise CandidateBroken(arm, summary, output.last_words, log)
