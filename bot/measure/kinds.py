"""Makes the adapter for each kind of suite."""

import os
from dataclasses import replace

from ..build.recipe import split_command
from ..config import suites
from ..ggml.model_shapes import grids_of, work_of
from ..ggml.probe_build import GgmlProbe, compile_probes, problems_with
from ..ggml.tools.backend_ops import BackendOpsAdapter
from ..ggml.tools.llama_bench import LlamaBenchAdapter
from ..ggml.tools.perplexity import PerplexityAdapter
from ..process.child import Command
from ..record import ARMS, Arm, Pair
from .adapter import Adapter, SuiteContext
from .probe_adapter import ProbeAdapter
from .tools.google_benchmark import GoogleBenchmarkAdapter


def make_adapter(suite: suites.AnySuite, context: SuiteContext) -> Adapter:
    """Does what needs no device, such as compiling. Raises CannotMeasure."""
    match suite:
        case suites.ProbeSuite():
            argv = split_command(suite.command, context.env)
            return ProbeAdapter(suite, context, Pair(*(context.command(arm, argv) for arm in ARMS)))
        case suites.GgmlSuite():
            probes = compile_probes(context.arms, context.builder, suite.libraries)
            commands = Pair(*(_ggml_command(probes[arm], arm, context) for arm in ARMS))
            models = [work_of(model) for model in context.models_of(suite)]
            grids = grids_of(models, suite.grids) if models else suite.grids
            ops = dict.fromkeys(op for grid in grids for op in grid["op"])
            return ProbeAdapter(suite, context, commands, "libggml", models, problems_with(probes, ops))
        case suites.BackendOpsSuite():
            return BackendOpsAdapter(suite, context)
        case suites.LlamaBenchSuite():
            return LlamaBenchAdapter(suite, context)
        case suites.PerplexitySuite():
            return PerplexityAdapter(suite, context)
        case suites.GoogleBenchmarkSuite():
            return GoogleBenchmarkAdapter(suite, context)


def _ggml_command(probe: GgmlProbe, arm: Arm, context: SuiteContext) -> Command:
    folders = list(map(str, probe.library_folders))
    command = context.command(arm, [str(probe.program), *folders])
    # The search path outranks a RUNPATH, so even a copied build loads its own libraries.
    inherited = {**os.environ, **command.env}.get("LD_LIBRARY_PATH")
    search_path = os.pathsep.join([*folders, *filter(None, [inherited])])
    sandbox = command.sandbox and command.sandbox.allowing(read=[probe.program])
    return replace(command, env={**command.env, "LD_LIBRARY_PATH": search_path}, sandbox=sandbox)
