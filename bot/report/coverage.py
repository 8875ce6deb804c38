"""What a report says of how much of the changed code ran."""

from collections.abc import Iterator

from ..binaries.names import family_of
from ..judge.results import Coverage, Judgement, RunnerResult
from .blocks import NOTED, Row, Table
from .code_summary import cut, short_name
from .figures import counted, first_few

_NAMED = 3
_MOST_ROWS = 60


def coverage_phrase(judgement: Judgement) -> str:
    """Gives a few words for the first line. In a fleet they are of the runner that covered the least."""
    covered = [(runner.name, runner.coverage) for runner in judgement.runners if runner.coverage]
    if not covered:
        return ""
    name, least = min(covered, key=lambda each: _share_run(each[1]))
    differ = len({tuple(_facts(coverage)) for _, coverage in covered}) > 1
    return (f"on {name}, " if differ else "") + "; ".join(_facts(least))


def trace_line(runner: RunnerResult) -> str:
    """Counts the cells by what their traces made of them, and says why a trace failed."""
    facts = []
    found = sum(result.found for result in runner.unmuted_cells)
    if found:
        facts.append(f"{counted(found, 'shape')} added, for changed code that no planned one runs")
    screened = sum(result.change.screened for result in runner.unmuted_cells)
    if screened:
        timed = sum(result.change.faster_pct is not None for result in runner.unmuted_cells)
        in_full = counted(timed - screened, "shape")
        facts.append(f"{in_full} measured in full, and {screened:,} with no changed code only screened")
    if runner.coverage and runner.coverage.is_partly_untraced and runner.coverage.failure:
        facts.append(f"not traced: {runner.coverage.failure[:300]}")
    return "; ".join(facts)


def not_run_table(runner: RunnerResult) -> Table:
    table = Table(["changed, and not run", "kind"], text_columns=2)
    if runner.coverage:
        rows = [[cut(name), "GPU kernel"] for name in runner.coverage.families_not_run]
        rows += [[short_name(name), "host function"] for name in runner.coverage.functions_not_run]
        table.rows.extend(Row(texts, (NOTED, place)) for place, texts in enumerate(rows[:_MOST_ROWS]))
    return table


def _share_run(coverage: Coverage) -> float:
    return (coverage.kernels_run + coverage.functions_run) / (coverage.kernels + coverage.functions)


def _facts(coverage: Coverage) -> Iterator[str]:
    if coverage.is_partly_untraced and not (coverage.kernels_run or coverage.functions_run):
        yield "the changed code was not traced"
    else:
        yield from _ran(coverage.kernels_run, coverage.kernels, "changed kernel")
        yield from _ran(coverage.functions_run, coverage.functions, "changed host function")
        if coverage.is_partly_untraced:
            yield "others were not traced"
    # Where other instances of a template ran, its name alone would mislead.
    name_of = short_name if coverage.functions_run else family_of
    not_run = dict.fromkeys([*coverage.families_not_run, *map(name_of, coverage.functions_not_run)])
    if not_run:
        yield f"not run: {first_few([cut(name) for name in not_run], _NAMED)}"


def _ran(count: int, total: int, noun: str) -> Iterator[str]:
    if count == total == 1:
        yield f"the {noun} ran"
    elif count and count == total:
        yield f"all {counted(total, noun)} ran"
    elif total:
        yield f"{count:,} of {counted(total, noun)} ran"
