"""Decides which runner measures which suites, and each suite's share of the error budget."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..config.settings import Runner, Settings
from ..config.suites import AnySuite
from ..errors import InputError, suggestion
from ..gpu_targets import amd_targets_in, is_amd_target, runs_on
from ..record import Plan, PlannedRunner
from ..record.cells import MAX_CELLS, WILDCARD, Cell, axis_values, grid_size

ERROR_BUDGET = 0.01  # the chance that a whole report flags a change that is not there
LOCAL_RUNNER = Runner(name="local")
_WILDCARD_WEIGHT = 30  # about as many types as ggml has
Axes = dict[str, tuple[str, ...]]
T = TypeVar("T")


@dataclass(frozen=True)
class Selection:
    runners: Sequence[str] = ()  # none: every runner that is not a template
    suites: Sequence[str] = ()  # none: every suite that is due
    nightly: bool = False
    grid: Axes = field(default_factory=dict)
    controls: Sequence[Axes] = ()
    threshold: float | None = None
    models: Sequence[str] = ()  # in place of the config's
    shards: int | None = None  # in place of each runner's own number
    only: Mapping[str, Sequence[Cell]] | None = None  # by suite, in place of the grids


@dataclass(frozen=True)
class SuitePlan:
    suite: AnySuite
    threshold: float
    error_budget: float
    only: Sequence[Cell] | None = None  # of the cells that it turns out to hold
    own_thresholds: bool = True  # whether the suite's rules for cells may set others

    def rules_for(self, cell: Cell) -> tuple[float, str]:
        """The cell's threshold, and why it is muted."""
        threshold, muted = self.threshold, ""
        for rule in self.suite.cells:
            if cell.matches(rule.where):
                threshold = rule.threshold if rule.threshold and self.own_thresholds else threshold
                muted = rule.mute or muted
        return threshold, muted


@dataclass(frozen=True)
class Assignment:
    runner: Runner
    suites: list[SuitePlan]
    shards: int


@dataclass(frozen=True)
class Work:
    plan: Plan
    assignments: dict[str, Assignment]


def runner_for_this_machine(settings: Settings, architectures: Sequence[str]) -> str:
    """The runner that is meant when none is named."""
    candidates = _chosen_runners(settings, ()) or settings.runner
    if len(candidates) == 1 and not candidates[0].template:
        return candidates[0].name
    for arch in architectures:
        matching = [each for each in candidates if _is_for_card(each, arch)]
        exact = [each for each in matching if each.arch == arch]
        if len(exact or matching) == 1:
            return (exact or matching)[0].name
        if not matching and is_amd_target(arch) and settings.any_amd_card:
            return arch
    raise InputError(
        f"cannot tell which runner this machine ({', '.join(architectures)}) is; "
        f"give --runner: {', '.join(runner.name for runner in candidates)}"
    )


def _is_for_card(runner: Runner, card: str) -> bool:
    if runner.build_only:
        return False
    return runner.arch == card or any(runs_on(target, card) for target in amd_targets_in(runner.arch))


def make_work(settings: Settings, selection: Selection) -> Work:
    runners = _chosen_runners(settings, selection.runners)
    suites = _with_overrides(_chosen_suites(settings, selection), selection)
    _check_controls(suites, selection.controls)
    measured = {
        runner.name: []
        if runner.build_only
        else [each for each in suites if runner.name in (each.runners or [runner.name])]
        for runner in runners
    }
    runners = [runner for runner in runners if runner.build_only or measured[runner.name]]
    if not runners:
        cause = "has no [[suite]] for the chosen runners"
        if selection.only is not None:
            cause = "has none of the stored run's cells in the chosen suites"
        elif settings.suite and not suites:
            cause = "has only suites that run nightly or on request; name one with --suite"
        raise InputError(f"nothing to measure: the config {cause}")
    if any(runner.build_only for runner in runners) and not settings.build.steps:
        raise InputError("a build_only runner needs [build] steps")
    everything = [suite for each in measured.values() for suite in each]
    assignments = {
        runner.name: Assignment(
            runner,
            [
                _plan_suite(suite, everything, runner.threshold or settings.threshold, selection)
                for suite in measured[runner.name]
            ],
            1 if runner.build_only else selection.shards or runner.shards,
        )
        for runner in runners
    }
    controls = [{key: list(values) for key, values in control.items()} for control in selection.controls]
    return Work(Plan(list(map(_planned, assignments.values())), controls), assignments)


def _planned(assignment: Assignment) -> PlannedRunner:
    runner, names = assignment.runner, [each.suite.name for each in assignment.suites]
    return PlannedRunner(
        runner.name, names, runner.arch, runner.build_only, runner.required, assignment.shards
    )


def _named(names: Iterable[str], known: Mapping[str, T], what: str) -> list[T]:
    for name in names:
        if name not in known:
            raise InputError(f"no {what} '{name}'; {suggestion(name, known)}")
    return [known[name] for name in dict.fromkeys(names)]


def _chosen_runners(settings: Settings, names: Sequence[str]) -> list[Runner]:
    if not settings.runner and not settings.any_amd_card:
        # The name is then only a label, so that runs from several machines can be merged.
        return [Runner.model_construct(name=name) for name in names] or [LOCAL_RUNNER]
    named = []
    for name in dict.fromkeys(names):
        runner = settings.find_runner(name)
        if runner is None:
            raise InputError(f"no runner '{name}'; {settings.advice_on_runner(name)}")
        named.append(runner)
    return named or [runner for runner in settings.runner if not runner.template]


def _chosen_suites(settings: Settings, selection: Selection) -> list[AnySuite]:
    due = ("always", "nightly") if selection.nightly else ("always",)
    names = selection.suites or list(selection.only or ())
    named = _named(names, {suite.name: suite for suite in settings.suite}, "suite")
    chosen = []
    for suite in named or [suite for suite in settings.suite if suite.when in due]:
        models = tuple(selection.models) or suite.models or settings.models
        if models or not suite.needs_model:
            chosen.append(suite.model_copy(update={"models": models if suite.needs_model else ()}))
        elif named or all(other.needs_model for other in settings.suite):
            raise InputError(
                f"suite '{suite.name}' needs a model: give --model, or add models = [...] at the top of the "
                "config. A model is a GGUF file, or a Hugging Face name such as OWNER/REPO:Q4_K_M"
            )
    return chosen


def _with_overrides(suites: list[AnySuite], selection: Selection) -> list[AnySuite]:
    known = {axis for suite in suites for grid in suite.grids for axis in (*grid, *suite.optional_axes)}
    for key in selection.grid:
        if key not in known:
            raise InputError(f"no chosen suite has a parameter '{key}' to set; {suggestion(key, known)}")
    changed = []
    for suite in suites:
        grids = suite.grids
        if selection.only is not None and not (suite.one_shot or suite.needs_model):
            cells = selection.only.get(suite.name, ())
            grids = [
                {"op": (cell.op,)} | {key: (value,) for key, value in cell.params.items()} for cell in cells
            ]
        grids = [
            grid
            | {key: values for key, values in selection.grid.items() if key in (*grid, *suite.optional_axes)}
            for grid in grids
        ]
        changed += [suite.model_copy(update={"grid": tuple(grids)})] if grids else []
    if (size := sum(grid_size(grid) for suite in changed for grid in suite.grids)) > MAX_CELLS:
        raise InputError(f"{size:,} cells are over the limit of {MAX_CELLS:,} for a run")
    return changed


def _check_controls(suites: Sequence[AnySuite], controls: Sequence[Axes]) -> None:
    grids = [grid for suite in suites for grid in suite.grids]
    for key, wanted in (item for control in controls for item in control.items()):
        values = {value for grid in grids for value in axis_values(grid.get(key, ()))}
        if not values:
            axes = {axis for grid in grids for axis in grid}
            raise InputError(f"control: no chosen suite has a parameter '{key}'; {suggestion(key, axes)}")
        if WILDCARD not in values and not values.intersection(axis_values(wanted)):
            raise InputError(
                f"control: no cell has {key}={','.join(wanted)}; {suggestion(wanted[0], values)}"
            )


def _plan_suite(
    suite: AnySuite, everything: Sequence[AnySuite], default_threshold: float, selection: Selection
) -> SuitePlan:
    """Shares go by size. One-shot tools have few cells and few launches, so they get half between them."""
    alike = [other for other in everything if other.one_shot == suite.one_shot]
    pot = ERROR_BUDGET if len(alike) == len(everything) else ERROR_BUDGET / 2
    threshold = selection.threshold or suite.threshold or default_threshold
    share = expected_cells(suite) / sum(map(expected_cells, alike))
    only = None if selection.only is None else selection.only.get(suite.name, ())
    return SuitePlan(suite, threshold, pot * share, only, own_thresholds=selection.threshold is None)


def expected_cells(suite: AnySuite) -> int:
    return sum(
        grid_size(grid) * _WILDCARD_WEIGHT ** sum(WILDCARD in values for values in grid.values())
        for grid in suite.grids
    )
