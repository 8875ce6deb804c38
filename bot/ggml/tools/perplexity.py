"""Holds a candidate's perplexity to base's, which catches wrong logits that no single operation shows."""

import math
from collections.abc import Iterator, Sequence

from ...config.suites import PerplexitySuite
from ...errors import CannotMeasure
from ...formats import symptoms
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides, in_batches
from ...measure.tools.tool import Output, Tool
from ...record import Launch, Side
from ...record.cells import Cell, expand
from ..models import Model
from ..output.perplexity import running_values
from .options import as_options, device_options

_LARGEST_PERPLEXITY = 1e14


class PerplexityAdapter(OneShotAdapter):
    def __init__(self, suite: PerplexitySuite, models: Sequence[Model], context: SuiteContext) -> None:
        self._models = {model.name: model for model in models}
        self._text = (context.baseline.root / suite.text).resolve()  # base's, so that head cannot change it
        if not self._text.is_file():
            raise CannotMeasure(f"no text {self._text}; name one with the suite's `text` key")
        files = [path for model in models for path in model.files]
        super().__init__(suite, Tool(suite, context, [self._text, *files]))
        self._suite = suite
        self._context = context

    def survey(self, candidates: Sequence[str]) -> Survey:
        cells: list[Cell] = []
        for grid in self._suite.grids:
            cells += expand({"op": ["PERPLEXITY"], "model": list(self._models)} | grid)
        return Survey(cells, self.method, self_checks=0, timed=False)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return in_batches(cells, 1)

    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        (cell,) = cells
        settings = {"c": "512", "chunks": str(self._suite.chunks)} | cell.params
        model = self._models[settings.pop("model")].files[0]
        options = as_options(settings)
        options += device_options(self._context.env[arm], [*options, *self.tool.argv(arm)])
        options += ["-m", str(model), "-f", str(self._text)]
        return {cell: _side_of(self.tool.run(arm, options))}

    def pair(self, base: Side, head: Side) -> Launch:
        if base.outcome == "pass" and head.outcome == "pass":
            # Some builds exit before their log is flushed, so the last values may be missing.
            pairs = zip(base.samples, head.samples, strict=False)
            head.error = max(abs(math.log(new / old)) for old, new in pairs)
            head.limit = self._suite.tolerance / 100
            head.outcome = "pass" if head.error <= head.limit else "fail"
            head.detail += f", against {base.samples[-1]:g} on base"
        return Launch(base, head)


def _side_of(output: Output) -> Side:
    values = running_values(output.stdout)
    # It exits with 0 after a batch that it could not compute.
    if output.code != 0 or (not values and symptoms.lack_of_memory(output.stderr)):
        return output.failure()
    if not values:
        return Side("refused", detail=f"no perplexity was printed: {output.last_words[-200:]}")
    detail = f"perplexity {values[-1]:g}"
    if all(1 / _LARGEST_PERPLEXITY < value < _LARGEST_PERPLEXITY for value in values):
        return Side("pass", values, detail=detail)
    return Side("fail", detail=detail)
