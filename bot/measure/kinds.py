"""Makes the adapter for each kind of suite."""

import os
from dataclasses import replace

from ..build.ggml_probe import GgmlProbe, compile_probes, problems_with
from ..build.recipe import split_command
from ..config import suites
from ..process.child import Command
from ..record import ARMS, Arm, Pair
from .adapter import Adapter, Bench
from .model_shapes import grids_of, work_of
from .probe_adapter import ProbeAdapter
from .tools.backend_ops import BackendOpsAdapter
from .tools.google_benchmark import GoogleBenchmarkAdapter
from .tools.llama_bench import LlamaBenchAdapter
from .tools.perplexity import PerplexityAdapter


def make_adapter(suite: suites.AnySuite, bench: Bench) -> Adapter:
    """Does what needs no device, such as compiling. Raises CannotMeasure."""
    match suite:
        case suites.ProbeSuite():
            argv = split_command(suite.command, bench.env)
            return ProbeAdapter(suite, bench, Pair(*(bench.command(arm, argv) for arm in ARMS)))
        case suites.GgmlSuite():
            probes = compile_probes(bench.arms, bench.builder, suite.libraries)
            commands = Pair(*(_ggml_command(probes[arm], arm, bench) for arm in ARMS))
            models = [work_of(model) for model in bench.models_of(suite)]
            grids = grids_of(models, suite.grids) if models else suite.grids
            ops = dict.fromkeys(op for grid in grids for op in grid["op"])
            return ProbeAdapter(suite, bench, commands, "libggml", models, problems_with(probes, ops))
        case suites.BackendOpsSuite():
            return BackendOpsAdapter(suite, bench)
        case suites.LlamaBenchSuite():
            return LlamaBenchAdapter(suite, bench)
        case suites.PerplexitySuite():
            return PerplexityAdapter(suite, bench)
        case suites.GoogleBenchmarkSuite():
            return GoogleBenchmarkAdapter(suite, bench)


def _ggml_command(probe: GgmlProbe, arm: Arm, bench: Bench) -> Command:
    folders = list(map(str, probe.library_folders))
    command = bench.command(arm, [str(probe.program), *folders])
    # The search path outranks a RUNPATH, so even a copied build loads its own libraries.
    inherited = {**os.environ, **command.env}.get("LD_LIBRARY_PATH")
    search_path = os.pathsep.join([*folders, *filter(None, [inherited])])
    sandbox = command.sandbox and command.sandbox.allowing(read=[probe.program])
    return replace(command, env={**command.env, "LD_LIBRARY_PATH": search_path}, sandbox=sandbox)
