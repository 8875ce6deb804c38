"""Holds head's perplexity to base's, which catches wrong logits that no single operation shows."""

import math
from collections.abc import Iterator, Sequence

from ...config.suites import PerplexitySuite
from ...errors import CannotMeasure
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides
from ...measure.tools.tool import Tool
from ...record import Arm, Launch, Side
from ...record.cells import Cell, expand
from ..output.perplexity import running_values
from .options import as_options, device_options


class PerplexityAdapter(OneShotAdapter):
    self_checks = 0

    def __init__(self, suite: PerplexitySuite, context: SuiteContext) -> None:
        self._models = {model.name: model for model in context.models_of(suite)}
        self._text = (context.arms.base.root / suite.text).resolve()  # base's, so that head cannot change it
        if not self._text.is_file():
            raise CannotMeasure(f"no text {self._text}; name one with the suite's `text` key")
        files = [path for model in self._models.values() for path in model.files]
        super().__init__(suite, Tool(suite, context, [self._text, *files]))
        self._suite, self._context = suite, context

    def survey(self) -> Survey:
        grids = [{"op": ["PERPLEXITY"], "model": list(self._models)} | grid for grid in self._suite.grids]
        return Survey([cell for grid in grids for cell in expand(grid)], timed=False)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return ([cell] for cell in cells)

    def measure(self, arm: Arm, cells: Sequence[Cell]) -> Sides:
        (cell,) = cells
        settings = {"c": "512", "chunks": str(self._suite.chunks)} | cell.params
        model = self._models[settings.pop("model")].files[0]
        options = as_options(settings)
        options += device_options(self._context, [*options, *(self._suite.command or "").split()])
        options += ["-m", str(model), "-f", str(self._text)]
        output = self.tool.run(arm, options)
        values = running_values(output.stdout)
        if output.code != 0:
            return {cell: output.failure()}
        if not values:
            return {cell: Side("refused", detail=f"no perplexity was printed: {output.last_words[-200:]}")}
        sound = all(0 < value < 1e14 for value in values)
        detail = f"perplexity {values[-1]:g}"
        return {cell: Side("pass" if sound else "fail", values if sound else [], detail=detail)}

    def pair(self, base: Side, head: Side) -> Launch:
        if base.outcome == head.outcome == "pass":
            # Some builds exit before their log is flushed, so the last values may be missing.
            pairs = zip(base.samples, head.samples, strict=False)
            head.error, head.limit = (
                max(abs(math.log(new / old)) for old, new in pairs),
                self._suite.tolerance / 100,
            )
            head.outcome = "pass" if head.error <= head.limit else "fail"
            head.detail += f", against {base.samples[-1]:g} on base"
        return Launch(base, head)
