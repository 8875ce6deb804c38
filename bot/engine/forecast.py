"""Says what a job will cost before anything is built: its suites, their cells, and the time."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ..build.cache import key_of
from ..config.suites import AnySuite, GridSuite
from ..record import Part
from ..record.cells import WILDCARD, expand
from ..record.storage import write_atomically
from ..resources import cache_folder
from .layout import lay_out, least_cells
from .plan import Job
from .suites import expected_cells

# Guesses for a job that this machine has never run, from the llama.cpp preset on an H200.
_SECONDS_A_CELL = 0.25
_SECONDS_A_CELL_IF_MOST_ARE_SCREENED = 0.04
_SECONDS_A_TOOL = 30
_CPU_FACTOR = 3


@dataclass(frozen=True)
class SuiteForecast:
    suite: str
    cells: int | None  # a swept range counts its screened points; None if only a build can tell


@dataclass(frozen=True)
class Forecast:
    runner: str
    suites: list[SuiteForecast]
    seconds: float  # of measuring, without the builds
    as_last_time: bool  # or else it is a guess


def forecast(job: Job) -> Forecast:
    suites = [SuiteForecast(suite.name, _cells_of(suite, job)) for suite in job.suites]
    last_time = _last_time(job)
    seconds = _guess(job, suites) if last_time is None else last_time
    seconds = min(seconds, job.budget_seconds or seconds)
    return Forecast(job.runner.name, suites, round(seconds, 1), last_time is not None)


def describe(expected: Forecast) -> str:
    if not expected.suites:
        return f"Plan for {expected.runner}: build both arms, and measure nothing"
    known = [suite.cells for suite in expected.suites if suite.cells is not None]
    cells = f"{sum(known):,} cells"
    if len(known) < len(expected.suites):
        cells = f"{cells} and those that the build lists" if known else "the cells that the build lists"
    suites = "1 suite" if len(expected.suites) == 1 else f"{len(expected.suites)} suites"
    seconds = max(expected.seconds, 1)
    time = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    basis = "as last time" if expected.as_last_time else "a guess"
    return f"Plan for {expected.runner}: {suites}, {cells}; about {time} after the builds ({basis})"


def remember(job: Job, part: Part) -> None:
    """Keeps the time of a job that went as planned, for the next forecast."""
    went_as_planned = (
        part.finished and not part.goes_on and all(problem.effect == "warning" for problem in part.problems)
    )
    if went_as_planned and part.seconds and part.seconds < (job.budget_seconds or float("inf")):
        with contextlib.suppress(OSError):
            _memory_of(job).parent.mkdir(exist_ok=True)
            write_atomically(_memory_of(job), str(part.seconds).encode())


def _last_time(job: Job) -> float | None:
    try:
        return float(_memory_of(job).read_text())
    except (OSError, ValueError):
        return None


def _memory_of(job: Job) -> Path:
    work = [suite.model_dump() for suite in job.suites]
    return cache_folder() / "durations" / key_of(job.runner.name, work, job.shards, job.request.full)


def _cells_of(suite: AnySuite, job: Job) -> int | None:
    has_wildcard = any(WILDCARD in values for grid in suite.grids for values in grid.values())
    if not isinstance(suite, GridSuite) or suite.needs_model or has_wildcard:
        return None
    cells = dict.fromkeys(cell for grid in suite.grids for cell in expand(grid))
    return lay_out(list(cells), suite.grids).shard(job.shard, job.shards).size


def _guess(job: Job, forecasts: list[SuiteForecast]) -> float:
    screens = job.settings.inspect and job.settings.trace and job.request.is_standing and not job.request.full
    seconds_a_cell = _SECONDS_A_CELL_IF_MOST_ARE_SCREENED if screens else _SECONDS_A_CELL
    seconds = 0.0
    for suite, known in zip(job.suites, forecasts, strict=True):
        if suite.one_shot:
            seconds += _SECONDS_A_TOOL * (least_cells(suite) if suite.needs_model else 1) / job.shards
        else:
            cells = expected_cells(suite) / job.shards if known.cells is None else known.cells
            seconds += seconds_a_cell * cells
    return seconds * (_CPU_FACTOR if job.runner.is_cpu else 1)
