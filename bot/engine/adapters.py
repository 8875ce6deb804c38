"""Makes the suites' adapters, which may compile but need no device."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..config.suites import AnySuite
from ..errors import CannotMeasure
from ..measure.adapter import Adapter, SuiteContext
from .workspace import Workspace


def make_adapters(
    workspace: Workspace, context: SuiteContext, suites: Sequence[AnySuite]
) -> dict[str, Adapter | CannotMeasure]:
    """Gives each suite's adapter by its name, or why there is none."""

    def make(suite: AnySuite) -> Adapter | CannotMeasure:
        own = replace(context, env=workspace.suite_variables[suite.name])
        try:
            return workspace.adapter_makers[suite.name](own)
        except CannotMeasure as error:
            return error

    # A suite that finds its operations compiles a harness, which takes as long as the other suites' probe.
    with ThreadPoolExecutor(1) as beside:
        jobs = {suite.name: beside.submit(make, suite) for suite in suites if suite.finds_ops}
        made = {suite.name: make(suite) for suite in suites if not suite.finds_ops}
        return made | {name: job.result() for name, job in jobs.items()}
