"""The kinds of suite that measure ggml and llama.cpp."""

from collections.abc import Mapping, Sequence
from functools import partial

from ..config.suites import (
    AnySuite,
    BackendOpsSuite,
    CasesSuite,
    GgmlSuite,
    LlamaBenchSuite,
    LogitsSuite,
    PerplexitySuite,
)
from ..measure.adapter import AdapterMaker
from ..measure.kinds import MeasuringHooks
from .cases.adapter import CasesAdapter
from .cases.trials import UNTIMED
from .models import find_model
from .nodes.adapter import adapter_for_graphs
from .probe_adapter import GgmlProbeAdapter
from .tools.backend_ops import BackendOpsAdapter
from .tools.llama_bench import LlamaBenchAdapter
from .tools.logits import LogitsAdapter
from .tools.perplexity import PerplexityAdapter
from .type_names import with_type_names


class _GgmlHooks:
    def __init__(self) -> None:
        # On an abort ggml would start gdb, whose output buries the cause.
        self.default_variables: Mapping[str, str] = {"GGML_NO_BACKTRACE": "1"}
        # A replayed graph hides its kernels, and rotating the weights changes none.
        self.tracing_variables: Mapping[str, str] = {
            "GGML_CUDA_DISABLE_GRAPHS": "1",
            "KERNELDELTA_ROTATE_MB": "1",
            **UNTIMED,
        }

    def readable_name(self, kernel: str) -> str:
        return with_type_names(kernel)

    def adapter_makers(self, suites: Sequence[AnySuite]) -> dict[str, AdapterMaker]:
        names = {name for suite in suites for name in suite.models}
        found = {name: find_model(name) for name in names}
        makers: dict[str, AdapterMaker] = {}
        for suite in suites:
            models = [found[name] for name in suite.models]
            match suite:
                case GgmlSuite() if models and any("depth" in grid for grid in suite.grids):
                    makers[suite.name] = partial(adapter_for_graphs, suite, models)
                case GgmlSuite():
                    makers[suite.name] = partial(GgmlProbeAdapter, suite, models)
                case CasesSuite():
                    makers[suite.name] = partial(CasesAdapter, suite)
                case BackendOpsSuite():
                    makers[suite.name] = partial(BackendOpsAdapter, suite)
                case LlamaBenchSuite():
                    makers[suite.name] = partial(LlamaBenchAdapter, suite, models)
                case PerplexitySuite():
                    makers[suite.name] = partial(PerplexityAdapter, suite, models)
                case LogitsSuite():
                    makers[suite.name] = partial(LogitsAdapter, suite)
        return makers


HOOKS: MeasuringHooks = _GgmlHooks()
