"""Measures a suite of kind `ggml-cases`: base's cases on both arms, and those that head adds."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...build.sources import BASE
from ...config.suites import CasesSuite
from ...errors import CannotMeasure, suggestion
from ...measure.adapter import SuiteContext, Survey
from ...measure.kept import Kept
from ...measure.several_probes import SeveralProbes
from ...record import Cell, Problem
from ...record.cells import MAX_CELLS, WILDCARD
from ...report.figures import first_few
from ..devices import CPU
from ..probe_build import operation_files
from . import choice
from .listing import Case
from .probes import HarnessProbes
from .programs import compile_programs
from .selection import matching

_LOST_CASES_RUN = 3  # of each operation, to show what head does with them
_OPS_NAMED = 20


class CasesAdapter(SeveralProbes):
    def __init__(self, suite: CasesSuite, context: SuiteContext) -> None:
        self._suite = suite
        self._same_code = context.same_code
        self._programs = programs = compile_programs(suite, context)

        def probes(by_arm: Mapping[str, Path], kept: Kept) -> HarnessProbes:
            scratch = Path(tempfile.mkdtemp(dir=context.scratch))
            own = replace(context, scratch=scratch, lasting_inputs=kept.folder / "inputs")
            commands = {arm: programs.ggml[arm].command(by_arm[arm], own) for arm in by_arm}
            return HarnessProbes(suite, own, commands, kept)

        self._usual = probes(programs.usual, context.kept.under("cases", suite.harness, suite.libraries))
        self._changed = None
        if programs.changed:  # head's harness must not write the references of base's, nor any that last
            self._changed = probes(programs.changed, Kept(Path(tempfile.mkdtemp(dir=context.scratch))))
        self._all = [self._usual, self._changed] if self._changed else [self._usual]
        super().__init__(self._all)

    def survey(self, candidates: Sequence[str]) -> Survey:
        survey = self._usual.survey(candidates)
        self.close()  # the trials need the room
        scale = choice.CPU if survey.processes[BASE].device.startswith(f"{CPU}:") else choice.GPU
        known = self._usual.cases_of(BASE)
        wanted = matching(self._suite, (case for case in known.values() if case.runs))
        problems = list(self._programs.problems)
        comparable = dict(known)
        gained: dict[Cell, Case] = {}  # base's cases that only a candidate's device supports
        added: dict[Cell, Case] = {}
        lost: list[Case] = []
        for candidate in candidates:
            of_base = known if candidate in self._same_code else self._usual.cases_of(candidate)
            own = self._changed.cases_of(candidate) if self._changed else known
            failing = [case for case in wanted if not _runs(case.cell, of_base)]
            # A case that head has taken out of its harness, and refuses to build, is a change of interface.
            withdrawn = [case.cell for case in failing if case.cell not in of_base and case.cell not in own]
            problems += _withdrawal(candidate, withdrawn, wanted, {cell.op for cell in own})
            lost += [case for case in failing if case.cell in of_base or case.cell in own]
            comparable = {cell: case for cell, case in comparable.items() if _runs(cell, of_base)}
            gained |= {cell: case for cell, case in of_base.items() if cell in known and not known[cell].runs}
            added |= {cell: case for cell, case in own.items() if cell not in known}

        self._usual.select(comparable.values(), scale)
        survey = replace(survey, optional_checks=set(self._usual.untimed))
        self._usual.select(gained.values(), scale, are_new=True)
        self._usual.take(dict.fromkeys(_first_of_each_op(lost), False))
        if self._changed:
            self._changed.select(added.values(), scale, are_new=True)
        spares = choice.spares(matching(self._suite, comparable.values()), scale)
        survey = replace(survey, problems=problems, spares=spares, self_contained=True)
        survey = replace(survey, check_ahead=self._usual.check_ahead, wants_a_rehearsal=scale is choice.GPU)
        return self._with_cells(survey, {cell.op for cell in known | added})

    def _with_cells(self, survey: Survey, listed_ops: Collection[str]) -> Survey:
        for probes in self._all:
            self.assign(probes, list(probes.cells))
        cells = [cell for probes in self._all for cell in probes.cells]
        if len(cells) > MAX_CELLS:
            raise CannotMeasure(f"{len(cells):,} cells are over the limit of {MAX_CELLS:,}")
        named = [op for grid in self._suite.grids for op in grid.get("op", [WILDCARD])]
        # Beside all operations, a name only asks for more cases, and an older revision may lack it.
        unknown = [] if WILDCARD in named else [op for op in named if op not in listed_ops]
        problems = [
            Problem.of("unmeasured", f"test-backend-ops has no case of {op}", suggestion(op, listed_ops))
            for op in unknown
            if not set(op.split("+")) <= operation_files().keys()
        ]
        is_for_other_suites = unknown == named and not problems
        if not cells and not problems and not is_for_other_suites:
            raise CannotMeasure("no case of test-backend-ops matches the grid and runs on this device")
        return replace(
            survey,
            cells=cells,
            untimed={cell for probes in self._all for cell in probes.untimed},
            problems=[*survey.problems, *problems],
            skipped=f"test-backend-ops has no case of {', '.join(unknown)}" if not cells else "",
        )


def _runs(cell: Cell, cases: Mapping[Cell, Case]) -> bool:
    return cell in cases and cases[cell].runs


def _first_of_each_op(cases: Iterable[Case]) -> Iterator[Cell]:
    counts: Counter[str] = Counter()
    for case in cases:
        counts[case.cell.op] += 1
        if counts[case.cell.op] <= _LOST_CASES_RUN:
            yield case.cell


def _withdrawal(
    candidate: str, cells: Sequence[Cell], wanted: Sequence[Case], its_ops: Collection[str]
) -> Iterator[Problem]:
    """Names the cases that are gone. An operation that keeps none, but is still there, earns no pass."""
    if not cells:
        return
    withdrawn = set(cells)
    ops = {cell.op for cell in cells}
    still_compared = {case.cell.op for case in wanted if case.cell not in withdrawn}
    groups = {"all of": ops - still_compared, "some of": ops & still_compared}
    detail = "; ".join(
        f"{words} {first_few(sorted(group), _OPS_NAMED)}" for words, group in groups.items() if group
    )
    summary = f"{candidate} lacks {len(cells):,} of base's test-backend-ops cases, which were not run"
    yield Problem.of("warning", summary, detail)
    if uncompared := groups["all of"].intersection(its_ops):
        summary = f"{first_few(sorted(uncompared), _OPS_NAMED)} could not be compared"
        yield Problem.of("unmeasured", summary, f"{candidate} has replaced every case that base has")
