"""Applies a request to the config's suites: which run, on which grids, and at what threshold."""

from collections.abc import Mapping, Sequence

from ..config.settings import Settings
from ..config.suites import AnySuite, CasesSuite
from ..errors import InputError, suggestion
from ..record.cells import MAX_CELLS, WILDCARD, Cell, axis_values, grid_size
from .request import Axes, Request

CellsBySuite = Mapping[str, Sequence[Cell] | None]  # None stands for all of a suite
_VALUES_OF_A_WILDCARD = 30  # a guess: only the built probe can list them
_OPS_OF_A_HARNESS = 120  # a guess too: only the compiled harness can list them


def chosen_suites(settings: Settings, request: Request, only: CellsBySuite | None) -> list[AnySuite]:
    """The suites to measure, each with its models and its grids as the request has them."""
    suites = _named_or_due(settings, request, request.suites or list(only or ()))
    ops = request.grid.get("op", ())
    _require_axes(_with_ops(suites, ops), request.grid)
    if only is not None:
        suites = with_only(suites, only)
    suites = _with_ops(suites, ops)
    as_filters = _only_finds(suites)
    suites = [_with_axes(suite, request.grid, as_filters) for suite in suites]
    size = sum(grid_size(grid) for suite in suites for grid in suite.grids)
    if size > MAX_CELLS:
        raise InputError(f"{size:,} cells are over the limit of {MAX_CELLS:,} for a run")
    for control in request.controls:
        _require_control(suites, control)
    return suites


def reserve_suites(settings: Settings, request: Request, chosen: Sequence[AnySuite]) -> list[AnySuite]:
    """The probes' suites that are not due. There are none where the user has said what to measure."""
    if not request.is_standing:
        return []
    is_found_already = any(suite.finds_ops for suite in chosen)
    return [
        suite
        for suite in settings.suite
        if suite.when != "always"
        and not (suite.one_shot or suite.needs_model or (suite.finds_ops and is_found_already))
    ]


def with_only(suites: Sequence[AnySuite], only: CellsBySuite) -> list[AnySuite]:
    """Replaces each suite's grids by these cells. A suite that finds its own cells is narrowed later."""
    narrowed = []
    for suite in suites:
        cells = only.get(suite.name, ())
        if cells is None or (cells and (suite.one_shot or suite.needs_model)):
            narrowed.append(suite)
        elif cells:
            narrowed.append(suite.model_copy(update={"grid": tuple(map(_grid_of, cells))}))
    return narrowed


def with_threshold(suite: AnySuite, given: float | None, otherwise: float | None = None) -> AnySuite:
    """Settles a suite's threshold: one that was given replaces the suite's own and its cells' too."""
    if given:
        rules = tuple(rule.model_copy(update={"threshold": None}) for rule in suite.cells)
        return suite.model_copy(update={"threshold": given, "cells": rules})
    return suite.model_copy(update={"threshold": suite.threshold or otherwise})


def threshold_of(suite: AnySuite, cell: Cell | None = None) -> float:
    """The threshold of a settled suite, or of one of its cells: that of the last rule that matches."""
    for rule in reversed(suite.cells):
        if cell and rule.threshold and cell.matches(rule.where):
            return rule.threshold
    assert suite.threshold
    return suite.threshold


def why_muted(suite: AnySuite, cell: Cell) -> str:
    """The reason of the last rule that mutes the cell; empty if none does."""
    for rule in reversed(suite.cells):
        if rule.mute and cell.matches(rule.where):
            return rule.mute
    return ""


def expected_cells(suite: AnySuite) -> int:
    """Guesses how many cells a suite holds, before anything is built."""
    if isinstance(suite, CasesSuite):
        ops = sum(len(grid["op"]) * 4 if "op" in grid else _OPS_OF_A_HARNESS for grid in suite.grids)
        return max(ops * suite.timed, 1)
    count = 0
    for grid in suite.grids:
        wildcards = sum(WILDCARD in values for values in grid.values())
        count += grid_size(grid) * _VALUES_OF_A_WILDCARD**wildcards
    return count


def _named_or_due(settings: Settings, request: Request, names: Sequence[str]) -> list[AnySuite]:
    known = {suite.name: suite for suite in settings.suite}
    for name in names:
        if name not in known:
            raise InputError(f"no suite '{name}'; {suggestion(name, known)}")
    due = ("always", "nightly") if request.nightly else ("always",)
    wanted = [known[name] for name in dict.fromkeys(names)]
    chosen = []
    for suite in wanted or [suite for suite in settings.suite if suite.when in due]:
        models = tuple(request.models) or suite.models or settings.models
        if not suite.needs_model:
            chosen.append(suite.model_copy(update={"models": ()}))
        elif models:
            chosen.append(suite.model_copy(update={"models": models}))
        elif names or all(other.needs_model for other in settings.suite):
            raise InputError(
                f"suite '{suite.name}' needs a model: give --model, or add models = [...] at the top of the "
                "config. A model is a GGUF file, or a Hugging Face name such as OWNER/REPO:Q4_K_M"
            )
    return chosen


def _grid_of(cell: Cell) -> Axes:
    return {"op": (cell.op,)} | {key: (value,) for key, value in cell.params.items()}


def _require_axes(suites: Sequence[AnySuite], axes: Axes) -> None:
    if _only_finds(suites):  # only a build can tell the parameters of its cases
        return
    known: set[str] = set()
    for suite in suites:
        known.update(suite.optional_axes, *suite.grids)
    for key in axes:
        if key not in known:
            raise InputError(f"no chosen suite has a parameter '{key}' to set; {suggestion(key, known)}")


def _with_ops(suites: Sequence[AnySuite], ops: Sequence[str]) -> list[AnySuite]:
    """Keeps the grids of these operations, since each has axes of its own. A suite with none is left out.

    An operation that no grid has takes the place of every grid's own, unless a suite can find it.
    """
    if not ops:
        return list(suites)
    listing = [suite for suite in suites if not suite.finds_ops]
    known = {op for suite in listing for grid in suite.grids for op in grid.get("op", ())}
    can_be_found = any(suite.finds_ops for suite in suites)
    narrowed = []
    for suite in suites:
        takes_unknown = not suite.finds_ops and not (can_be_found and suite.has_fixed_ops)
        grids = []
        for grid in suite.grids:
            own = tuple(op for op in ops if op in grid.get("op", ()) or (takes_unknown and op not in known))
            if "op" not in grid:
                grids.append(grid | {"op": tuple(ops)} if suite.finds_ops else grid)
            elif own:
                grids.append(grid | {"op": own})
        if grids:
            narrowed.append(suite.model_copy(update={"grid": tuple(grids)}))
    return narrowed


def _only_finds(suites: Sequence[AnySuite]) -> bool:
    """Whether a suite finds its cells, and no other has a grid of parameters that `--set` could mean."""
    return any(suite.finds_ops for suite in suites) and not any(suite.has_fixed_ops for suite in suites)


def _with_axes(suite: AnySuite, axes: Axes, as_filters: bool) -> AnySuite:
    """Replaces the axes that the suite has, other than `op`.

    `as_filters` lets a suite that finds its cells take any axis.
    """
    axes = {key: values for key, values in axes.items() if key != "op"}
    grids = []
    for grid in suite.grids:
        own = {key: values for key, values in axes.items() if key in grid or key in suite.optional_axes}
        grids.append(grid | (axes if as_filters and suite.finds_ops else own))
    return suite.model_copy(update={"grid": tuple(grids)})


def _require_control(suites: Sequence[AnySuite], control: Axes) -> None:
    grids = [grid for suite in suites for grid in suite.grids]
    for key, wanted in control.items():
        values = {value for grid in grids for value in axis_values(grid.get(key, ()))}
        if not values:
            axes = {axis for grid in grids for axis in grid}
            raise InputError(f"control: no chosen suite has a parameter '{key}'; {suggestion(key, axes)}")
        if WILDCARD not in values and values.isdisjoint(axis_values(wanted)):
            raise InputError(
                f"control: no cell has {key}={','.join(wanted)}; {suggestion(wanted[0], values)}"
            )
