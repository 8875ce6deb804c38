"""Sets the trace stage up, before the device is taken."""

from collections.abc import Mapping

from ...binaries.programs import Programs
from ...binaries.trees import holds_gpu_code
from ...build.python_functions import python_changes
from ...build.python_layout import PythonLayout
from ...build.sources import BASE
from ...config.settings import Runner
from ...config.suites import ToolSuite
from ...errors import CannotMeasure
from ...gpu_targets import amd_targets_in
from ...hardware import host
from ...measure.adapter import SuiteContext
from ...measure.kinds import measuring_hooks
from ...measure.tracer.library import compile_tracer
from ...measure.tracer.session import Tracer
from ...record import Part
from ...record.traces import Tracing
from ..building import Builds
from ..peaks import backend_of
from ..workspace import Workspace
from .book import TraceBook
from .changed_code import ChangedCode, changed_code
from .stage import TraceStage


def prepare_tracing(
    workspace: Workspace, builds: Builds, context: SuiteContext, parts: Mapping[str, Part]
) -> TraceStage | None:
    """Gives nothing where no trace could tell anything."""
    job = workspace.job
    if not (job.settings.inspect and job.settings.trace):
        return None
    programs = Programs(builds.builder.sandbox)
    harnesses = {suite.program for suite in job.suites if isinstance(suite, ToolSuite)}
    changed = dict.fromkeys(parts, ChangedCode())
    for name in changed.keys() & builds.inspections.keys():
        changed[name] = changed_code(*builds.inspections[name], programs, harnesses)
    has_gpu_code = any(holds_gpu_code(arm.root) for arm in context.arms.values())
    if parts and any(suite.compiles_as_it_runs for suite in job.suites):
        has_gpu_code |= backend_of(job.runner) != "CPU"
        base = PythonLayout(context.baseline.root)
        for name, own in changed.items():
            changes = python_changes(base, PythonLayout(context.arms[name].root))
            changed[name] = own.with_python(changes, workspace.runs[name].scope)
    needs_library = has_gpu_code or any(own.places.binaries for own in changed.values())
    if not needs_library and not any(own.python for own in changed.values()):
        return None
    try:
        library = compile_tracer(builds.builder, context.scratch) if needs_library else None
    except CannotMeasure as error:
        for name, part in parts.items():
            part.tracing = Tracing(changed[name].functions, failure=str(error))
        return None
    variables = measuring_hooks().tracing_variables
    tracers = {
        name: Tracer(library, variables, own.places.binaries, own.sites, own.python)
        for name, own in changed.items()
    }
    tracers[BASE] = Tracer(library, variables)
    book = TraceBook(tracers, changed, programs, context.logs, _card_of(job.runner), context.footprint_tracer)
    return TraceStage(workspace, context, parts, book, has_gpu_code)


def _card_of(runner: Runner) -> str:
    """Empty where it could be one of several. An NVIDIA card tells the tracer itself."""
    cards = set(amd_targets_in(runner.arch) or host.architectures())
    return cards.pop() if len(cards) == 1 else ""
