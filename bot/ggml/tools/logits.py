"""Runs a generated model through llama-perplexity, which shows the faults that only a whole graph has."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...build.sources import BASE
from ...config.suites import LogitsSuite
from ...formats import symptoms
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides, in_batches
from ...measure.tools.tool import Output, Tool
from ...record import Problem, Side
from ...record.cells import Cell, expand
from .options import as_options, device_options

_LARGEST_FILE = 2**24  # bytes; a sound one has a hundredth of that
_UNKNOWN_OPTION = re.compile(r"^error(: invalid argument| while handling argument).*", re.MULTILINE)


class LogitsAdapter(OneShotAdapter):
    def __init__(self, suite: LogitsSuite, context: SuiteContext) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=context.scratch))
        super().__init__(suite, Tool(suite, context, [self._folder]))
        self._suite = suite
        self._context = context
        # Base decides, so that head cannot escape by removing the program.
        self._applies = self.tool.is_built(BASE)
        if self._applies:
            from ..generated.check import LogitsCheck  # NumPy and gguf are slow to import

            self._check = LogitsCheck(self._folder)

    def survey(self, candidates: Sequence[str]) -> Survey:
        if not self._applies:
            return self._skipped()
        cells = [cell for grid in self._suite.grids for cell in expand({"op": ["LOGITS"]} | grid)]
        return Survey(list(dict.fromkeys(cells)), self.method, self_checks=0, timed=False)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return in_batches(cells, 1)

    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        (cell,) = cells
        # Before August 2025 the tool left every layer on the CPU unless it was told otherwise.
        options = as_options({"ngl": "99"} | cell.params)
        options += device_options(self._context.env[arm], [*options, *self.tool.argv(arm)])
        with tempfile.TemporaryDirectory(dir=self._context.scratch) as folder:
            saved = Path(folder) / "logits"
            options += [*self._check.options, "--kl-divergence-base", str(saved)]
            output = self.tool.run(arm, options, writable=[Path(folder)])
            is_readable = saved.is_file() and not saved.is_symlink() and saved.stat().st_size < _LARGEST_FILE
            side = self._check.side_of(saved.read_bytes()) if is_readable and output.code == 0 else None
        return {cell: side or _without_logits(output)}

    def _skipped(self) -> Survey:
        why = f"base has no {self._suite.program}"
        problems = []
        if (self._context.baseline.root / "include/llama.h").exists():
            problems.append(Problem.of("warning", "the logits were not checked", why))
        return Survey([], self.method, self_checks=0, timed=False, problems=problems, skipped=why)


def _without_logits(output: Output) -> Side:
    unknown = _UNKNOWN_OPTION.search(output.stderr)
    if unknown and "invalid device" not in unknown[0]:
        return Side("unsupported", detail=unknown[0][:300])
    # It exits with 0 after a batch that it could not compute.
    if output.code != 0 or symptoms.lack_of_memory(output.stderr) or "failed to" in output.last_words:
        return output.failure()
    return Side("refused", detail="it saved no logits in a form that kerneldelta knows")
