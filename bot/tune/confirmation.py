"""Measures a rule against base with fresh launches, each shape in the build of its own value."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..build.sources import BASE
from ..config.suites import GridSuite
from ..engine.plan import Job, narrowed, with_budget
from ..engine.schedule import ScheduleMaker, plain_schedule
from ..judge.results import CellResult, Judgement
from ..judge.verdict import judge
from ..measure.budget import Budget
from ..record import WORKING, Cell, Plan, Run
from .between import shapes_between
from .rules import Line, Rule
from .standings import Shape, Standings

# Measures the candidates against base, and gives a run for each.
Measurer = Callable[[Job, Sequence[str], ScheduleMaker], dict[str, Run]]
_CONTROLS = 3


@dataclass(frozen=True)
class Confirmation:
    rule: Rule
    shapes: list[Shape]  # that the rule holds
    between: dict[Shape, Shape]  # those of them that were not screened, each with a neighbour that was
    controls: dict[Shape, str]  # where base stays, with the candidate that should not move them
    judgements: dict[str, Judgement]  # by candidate
    results: dict[tuple[Shape, str], CellResult]

    def result(self, shape: Shape) -> CellResult | None:
        return self.results.get((shape, self.rule.choice(shape.cell)))

    def losses(self) -> list[Shape]:
        results = {shape: self.result(shape) for shape in self.shapes}
        return [
            shape
            for shape, own in results.items()
            if own and (own.change.verdict == "slower" or own.change.worrying)
        ]

    def proves(self, line: Line) -> bool:
        """Whether each of the line's shapes was measured, one is faster, and none may be slower."""
        shapes = [shape for shape in self.shapes if self.rule.line_for(shape.cell) == line]
        verdicts = {result.change.verdict if result else "unmeasured" for result in map(self.result, shapes)}
        is_sound = (
            self.judgements[line.candidate].verdict not in ("broken", "unmeasured") if shapes else False
        )
        return (
            is_sound
            and "faster" in verdicts
            and "unmeasured" not in verdicts
            and set(shapes).isdisjoint(self.losses())
        )

    def as_run(self, rule: Rule) -> Run:
        """Gives one ordinary run of the shapes that this part of the rule holds, and of the controls."""
        choices = {shape: rule.choice(shape.cell) for shape in self.shapes} | self.controls
        runs = {line.candidate: self.judgements[line.candidate].run for line in rule.lines}
        parts = []
        for name, run in runs.items():
            suites = [
                replace(
                    suite,
                    cells=[each for each in suite.cells if choices.get(Shape(suite.name, each.cell)) == name],
                )
                for suite in run.parts[0].suites
            ]
            parts.append(replace(run.parts[0], suites=[suite for suite in suites if suite.cells]))
        first = next(iter(runs.values()))
        names = list(dict.fromkeys(suite.name for part in parts for suite in part.suites))
        controls = [_as_grid(shape.cell) for shape in self.controls]
        plan = Plan([replace(first.plan.runners[0], suites=names, cells={})], controls)
        if len(runs) == 1:
            return replace(first, plan=plan, parts=parts)
        head = replace(
            first.head, label="the rule", commit=None, tree=None, environment={}, build_environment={}
        )
        return replace(first, head=head, plan=plan, parts=parts)


def confirm(
    job: Job, standings: Standings, rules: Sequence[Rule], measure: Measurer, clock: Budget
) -> Confirmation:
    """Confirms the last rule, and measures the worst shape of each of the others."""
    *simpler, rule = rules
    open_grids = [
        suite.name for suite in job.suites if isinstance(suite, GridSuite) and not suite.needs_model
    ]
    between = shapes_between(standings, rule, open_grids)
    shapes = [shape for shape, own in standings.items() if own.is_reached and rule.line_for(shape.cell)]
    controls = _controls(job, standings, rule, shapes)
    wanted: dict[str, dict[Shape, None]] = defaultdict(dict)
    pairs = [*((shape, rule.choice(shape.cell)) for shape in (*shapes, *between)), *controls.items()]
    pairs += [(worst := each.worst_shape(standings), each.choice(worst.cell)) for each in simpler]
    for shape, name in pairs:
        if name != BASE:
            wanted[name][shape] = None

    judgements = {}
    left = sum(map(len, wanted.values()))
    for name, own in wanted.items():
        own_job = within(job_for(job, _in_order(own, standings, between)), clock, len(own) / left)
        budgets = {suite: budget / len(wanted) for suite, budget in own_job.error_budgets.items()}
        run = measure(replace(own_job, error_budgets=budgets), [name], plain_schedule)[name]
        for shape in _drop_what_base_cannot_run(run, between):
            between.pop(shape)
        judgements[name] = judge(run)
        left -= len(own)
    results = {
        (Shape(suite.name, result.cell), name): result
        for name, judgement in judgements.items()
        for suite in judgement.suites
        for result in suite.cells
    }
    return Confirmation(rule, [*shapes, *between], between, controls, judgements, results)


def job_for(job: Job, shapes: Iterable[Shape]) -> Job:
    only: dict[str, list[Cell]] = defaultdict(list)
    for shape in shapes:
        only[shape.suite].append(shape.cell)
    return narrowed(job, list(only), only)


def within(job: Job, clock: Budget, share: float) -> Job:
    """Gives the job a share of the time that is left."""
    return with_budget(job, max(round(clock.left * share, 1), 0.01)) if clock.seconds else job


def _in_order(shapes: Collection[Shape], standings: Standings, between: Mapping[Shape, Shape]) -> list[Shape]:
    """Puts each new shape before its neighbour, as a table should show it."""
    places = {shape: place for place, shape in enumerate(standings)}
    return sorted(shapes, key=lambda shape: (places[between.get(shape, shape)], shape not in between))


def _controls(job: Job, standings: Standings, rule: Rule, held: Collection[Shape]) -> dict[Shape, str]:
    """Gives shapes that a value of the rule has left alone: the user's controls, or else a few others."""
    name = rule.lines[0].candidate
    calm = [
        shape
        for shape, own in standings.items()
        if shape not in held and name in own.gains and abs(own.gains[name].pct) < own.threshold_pct / 2
    ]
    asked = [shape for shape in calm if any(map(shape.cell.matches, job.plan.controls))]
    return dict.fromkeys(asked or calm[:: len(calm) // _CONTROLS + 1], name)


def _drop_what_base_cannot_run(run: Run, between: Collection[Shape]) -> list[Shape]:
    """Nobody has promised that a width between two others is a valid one."""
    dropped = []
    for suite in run.parts[0].suites:
        for record in list(suite.cells):
            never_works = record.launches and all(
                each.base.outcome not in WORKING for each in record.launches
            )
            if never_works and Shape(suite.name, record.cell) in between:
                suite.cells.remove(record)
                dropped.append(Shape(suite.name, record.cell))
    return dropped


def _as_grid(cell: Cell) -> dict[str, list[str]]:
    return {"op": [cell.op]} | {key: [value] for key, value in cell.params.items()}
