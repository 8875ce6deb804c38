"""Makes the adapter for each kind of suite."""

import os
from dataclasses import replace

from ..build.arms import BuiltArm
from ..build.ggml_probe import GgmlProbe, compile_probes
from ..build.recipe import split_command
from ..config.suites import AnySuite, GgmlSuite, ProbeSuite
from ..process.child import Command
from ..record import ARMS, Pair
from .adapter import Adapter, Bench
from .probe_adapter import ProbeAdapter


def make_adapter(suite: AnySuite, bench: Bench) -> Adapter:
    """Does what needs no device, such as compiling. Raises CannotMeasure."""
    match suite:
        case ProbeSuite():
            argv = split_command(suite.command, bench.env)
            return ProbeAdapter(suite, bench, Pair(*(_command(argv, bench.arms[arm], bench) for arm in ARMS)))
        case GgmlSuite():
            probes = compile_probes(bench.arms, bench.builder, suite.libraries)
            commands = Pair(*(_ggml_command(probes[arm], bench.arms[arm], bench) for arm in ARMS))
            return ProbeAdapter(suite, bench, commands, own_libraries="libggml")


def _command(argv: list[str], arm: BuiltArm, bench: Bench) -> Command:
    """Base may leave inputs in a shared folder for head to read."""
    inputs = bench.scratch / "inputs"
    inputs.mkdir(exist_ok=True)
    env = bench.env | arm.env | {"KERNELDELTA_ARM": arm.name, "KERNELDELTA_INPUTS": str(inputs)}
    sandbox = arm.sandbox and arm.sandbox.allowing(
        read=[inputs], write=[inputs] if arm.name == "base" else []
    )
    return Command(argv, arm.root, env, sandbox)


def _ggml_command(probe: GgmlProbe, arm: BuiltArm, bench: Bench) -> Command:
    folders = list(map(str, probe.library_folders))
    command = _command([str(probe.program), *folders], arm, bench)
    # The search path outranks a RUNPATH, so even a copied build loads its own libraries.
    inherited = {**os.environ, **command.env}.get("LD_LIBRARY_PATH")
    search_path = os.pathsep.join([*folders, *filter(None, [inherited])])
    sandbox = command.sandbox and command.sandbox.allowing(read=[probe.program])
    return replace(command, env={**command.env, "LD_LIBRARY_PATH": search_path}, sandbox=sandbox)
