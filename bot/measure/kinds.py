"""Finds the adapter for each kind of suite."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Protocol

from ..config.suites import AnySuite, GoogleBenchmarkSuite, ProbeSuite, PythonSuite, TableSuite
from ..plugin import load_hooks
from .adapter import Adapter, AdapterMaker, SuiteContext
from .python.adapter import OwnProbeAdapter
from .tools.google_benchmark import GoogleBenchmarkAdapter
from .tools.table import TableAdapter


class MeasuringHooks(Protocol):
    """What the plugin adds to measuring."""

    default_variables: Mapping[str, str]  # for every measuring process
    tracing_variables: Mapping[str, str]  # for those that are traced

    def readable_name(self, kernel: str) -> str:
        """Gives a demangled kernel name with words in place of the numbers of known enums."""

    def adapter_makers(self, suites: Sequence[AnySuite]) -> dict[str, AdapterMaker]:
        """Gives a maker for each suite of a kind that it knows, by name, and fetches what those need."""


def measuring_hooks() -> MeasuringHooks:
    hooks: MeasuringHooks = load_hooks("measuring_hooks")
    return hooks


def adapter_makers(suites: Sequence[AnySuite]) -> dict[str, AdapterMaker]:
    """Gives a maker for each suite, by name. Raises InputError, so call it before anything is built."""
    makers = measuring_hooks().adapter_makers(suites)
    for suite in suites:
        if isinstance(suite, ProbeSuite | PythonSuite):
            makers[suite.name] = partial(_own_probe, suite)
        elif isinstance(suite, GoogleBenchmarkSuite):
            makers[suite.name] = partial(GoogleBenchmarkAdapter, suite)
        elif isinstance(suite, TableSuite):
            makers[suite.name] = partial(TableAdapter, suite)
    return makers


def _own_probe(suite: ProbeSuite | PythonSuite, context: SuiteContext) -> Adapter:
    return OwnProbeAdapter(suite, context)
