"""Measures the nodes of each model's own graph: products with our probe, and the rest as recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...build.sources import BASE
from ...config.suites import GgmlSuite
from ...errors import CannotMeasure
from ...measure.adapter import Adapter, SuiteContext, Survey
from ...measure.probe_adapter import ProbeAdapter
from ...measure.several_probes import SeveralProbes
from ...measure.tools.tool import Tool
from ...record import Cell, ModelPass, ModelWork, Problem, Product
from ...record.cells import Grid, expand
from ...report.figures import counted, first_few
from ..models import Model
from ..probe_adapter import GgmlProbeAdapter
from .programs import compile_node_programs
from .recording import Recorder, llama_bench_for

_OPS_NAMED = 10


def adapter_for_graphs(suite: GgmlSuite, models: Sequence[Model], context: SuiteContext) -> Adapter:
    """Falls back on the products in each model's header where base has no llama-bench to record with."""
    tool = llama_bench_for(suite, models, context)
    if tool.is_built(BASE):
        return _NodesAdapter(suite, models, tool, context)
    detail = "base has no llama-bench to record its graph"
    warning = Problem.of("warning", "only a model's matrix products were measured", detail)
    grids = tuple({key: values for key, values in grid.items() if key != "depth"} for grid in suite.grid)
    return GgmlProbeAdapter(suite.model_copy(update={"grid": grids}), models, context, [warning])


class _NodesAdapter(SeveralProbes):
    def __init__(self, suite: GgmlSuite, models: Sequence[Model], tool: Tool, context: SuiteContext) -> None:
        programs = compile_node_programs(context, suite.libraries)
        commands = {arm: own.ggml.command(own.probe, context) for arm, own in programs.items()}
        self._suite = suite
        self._models = models
        self._recorder = Recorder(tool, {arm: own.recorder for arm, own in programs.items()}, context)
        self._products = GgmlProbeAdapter(suite.model_copy(update={"grid": ()}), (), context)
        self._nodes = ProbeAdapter(suite, context, commands, grids=(), own_libraries="libggml")
        self._problems: list[Problem] = []
        super().__init__([self._products, self._nodes])

    def survey(self, candidates: Sequence[str]) -> Survey:
        self._problems = []
        work = []
        cells: dict[Cell, None] = {}
        for model in self._models:
            passes = []
            for width, depth, settings in _passes(self._suite.grids):
                nodes = self._recorder.nodes_of(BASE, model, width, depth)
                shared = self._shared_nodes(nodes, candidates, model, width, depth)
                own = [Product(Cell(cell.op, cell.params | settings), nodes[cell]) for cell in shared]
                cells |= dict.fromkeys(product.cell for product in own)
                if len(shared) == len(nodes):  # base's nodes say little about the speed of another graph
                    passes.append(ModelPass(width, depth, own))
            work.append(ModelWork(model.name, [], passes))
        self.assign(self._nodes, [cell for cell in cells if "node" in cell.params])
        survey = self._products.survey(candidates)
        return replace(survey, cells=list(cells), models=work, problems=self._problems)

    def _shared_nodes(
        self, nodes: Mapping[Cell, int], candidates: Sequence[str], model: Model, width: int, depth: int
    ) -> list[Cell]:
        """Leaves out what a candidate no longer computes, since it may rightly refuse such a node."""
        shared = list(nodes)
        for candidate in candidates:
            try:
                own = self._recorder.nodes_of(candidate, model, width, depth)
            except CannotMeasure as error:
                self._problems.append(Problem.from_error("warning", error))
                continue
            shared = [cell for cell in shared if cell in own]
            differing = nodes.keys() ^ own.keys()
            if differing:
                summary = f"{candidate} computes another graph for {model.name} at n={width}, depth={depth}"
                ops = first_few(sorted({cell.op for cell in differing}), _OPS_NAMED)
                detail = f"only one arm has {counted(len(differing), 'node')} of {ops}, which were left out"
                self._problems.append(Problem.of("warning", summary, detail))
        return shared


def _passes(grids: Sequence[Grid]) -> Iterator[tuple[int, int, dict[str, str]]]:
    """Gives each pass's width and depth, and the grid's other settings, such as `threads`."""
    for grid in grids:
        for point in expand({"n": ["1", "512"], "depth": ["0"], **grid}):
            settings = dict(point.params)
            width, depth = settings.pop("n"), settings.pop("depth")
            if not (width.isdecimal() and depth.isdecimal() and int(width) > 0):
                raise CannotMeasure(f"n={width} and depth={depth} must be numbers of tokens")
            yield int(width), int(depth), settings
