"""Launches one suite, for all candidates at once."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..build.sources import BASE
from ..config.suites import AnySuite
from ..errors import CannotMeasure, MeasuringError
from ..measure.adapter import Adapter, CandidateBroken, Survey
from ..measure.budget import Budget, OutOfTime
from ..progress import Progress
from ..record import Cell, Effect, Method, Pair, Part, Problem
from .orders import Order
from .plan import Job
from .schedule import Agenda, Schedule, ScheduleMaker, plain_schedule
from .selection import select
from .suites import expected_cells

_MOST_CELLS_GUESSED = 200


def effect_of_losing(suite: AnySuite) -> Effect:
    return "unmeasured" if suite.required else "warning"


class SuiteLauncher:
    """One suite's adapter, with a schedule for each candidate. A fault costs that suite only."""

    def __init__(
        self,
        job: Job,
        suite: AnySuite,
        adapter: Adapter,
        parts: Mapping[str, Part],
        make_schedule: ScheduleMaker = plain_schedule,
    ) -> None:
        """Each candidate's part holds an empty record of the suite."""
        self.adapter = adapter
        self.schedules: dict[str, Schedule] = {}  # by candidate, once the suite is surveyed
        self.suite = suite
        self.survey: Survey | None = None
        self._job = job
        self._make_schedule = make_schedule
        self._told: set[tuple[str, str]] = set()
        self._parts = parts
        self._launches = 0
        self._launched_with = ""
        # The candidates that need another launch. None has an agenda before the survey.
        self._agendas: dict[str, Agenda | None] = dict.fromkeys(parts)

    @property
    def unfinished(self) -> bool:
        return bool(self._agendas)

    @property
    def candidates(self) -> list[str]:
        """Those that it still measures."""
        return list(self._agendas)

    @property
    def is_self_contained(self) -> bool:
        return self.survey is not None and self.survey.self_contained

    @property
    def only_screens(self) -> bool:
        return all(agenda and agenda.only_screens for agenda in self._agendas.values())

    @property
    def is_urgent(self) -> bool:
        return any(agenda is None or agenda.is_urgent for agenda in self._agendas.values())

    def find_cells(self) -> None:
        """Surveys the suite ahead of its first launch, which would otherwise do so."""
        for _ in self.candidates:  # a failure may cost only one of them
            if self.unfinished and not self.schedules:
                with self._costing_only_this_suite():
                    self._select()

    def check_ahead(self) -> None:
        """Lets the adapter check the cells that are not timed, beside other untimed work."""
        records = [record for schedule in self.schedules.values() for record in schedule.record.cells]
        if self.survey and self.survey.check_ahead:
            self.survey.check_ahead(self.candidates, [record.cell for record in records if not record.timed])

    def can_launch_with(self, other: "SuiteLauncher") -> bool:
        has_these_probes = (self._launched_with, self.candidates) == (other._launched_with, other.candidates)
        return bool(self._launched_with) and has_these_probes and not (self.is_urgent and other.only_screens)

    def launch(
        self,
        partners: Sequence["SuiteLauncher"],
        progress: Progress,
        budget: Budget,
        on_cell: Callable[[], None],
    ) -> None:
        """Runs one launch, or as much of it as the budget allows, and plans the next.

        The partners' cells go along. A fault of that launch is nobody's: each suite then tries by itself.
        """
        together = [self, *partners]
        with self._costing_only_this_suite():
            if not self.schedules:
                self._select()
            try:
                self._measure(together, progress, budget, on_cell)
            except MeasuringError:
                if not partners:
                    raise
                for each in together:
                    each._launched_with = ""
        for each in together:
            if each.schedules:
                each.plan_next(most_doubtful_first=budget.seconds is not None)
                each._tell_of_losses(progress)

    def cut_the_launch_short(self) -> None:
        if self.survey:
            self.survey.cut_short()

    @property
    def is_yet_to_be_launched(self) -> bool:
        return self._launches == 0

    @property
    def has_a_loss(self) -> bool:
        """Whether a cell is confirmed as broken or slower."""
        return bool(self._told)

    def plan_next(self, most_doubtful_first: bool = False) -> None:
        agendas = {name: self.schedules[name].agenda(most_doubtful_first) for name in self._agendas}
        self._agendas = {name: agenda for name, agenda in agendas.items() if agenda}

    @contextlib.contextmanager
    def _costing_only_this_suite(self) -> Iterator[None]:
        try:
            with contextlib.closing(self.adapter), contextlib.suppress(OutOfTime):
                yield
        except CandidateBroken as error:
            self._give_up([error.candidate], Problem.from_error("broken", error, self.suite.name))
        except CannotMeasure as error:
            problem = Problem.from_error(effect_of_losing(self.suite), error, self.suite.name)
            self._give_up(list(self._agendas), problem)

    def _tell_of_losses(self, progress: Progress) -> None:
        for candidate, schedule in self.schedules.items():
            for finding, cell in schedule.confirmed_losses().items():
                self._tell(progress, candidate, finding, cell)

    def _tell_of_a_loss(self, progress: Progress, order: Order, cell: Cell) -> None:
        """Does not wait for the end of the launch, which may take minutes."""
        if not order.cells[cell] and (finding := order.schedule.confirmed_loss_of(cell)):
            self._tell(progress, order.candidate, finding, cell)

    def _tell(self, progress: Progress, candidate: str, finding: str, cell: Cell) -> None:
        if (candidate, finding) not in self._told:
            self._told.add((candidate, finding))
            progress.say(f"Confirmed: {candidate} is {finding} in {self.suite.name}, on {cell}")

    @property
    def _counts_as_progress(self) -> bool:
        """A tool's own tests have run by the end of the survey, and their thousands of cases take no time."""
        return self.survey is None or self.survey.timed

    def work_ahead(self) -> int:
        """Launches of single cells until the next look, for the progress bar."""
        if not self._counts_as_progress:
            return 0
        total = 0
        for candidate, agenda in self._agendas.items():
            if agenda is None:
                total += min(expected_cells(self.suite), _MOST_CELLS_GUESSED) * Method().looks[0]
            else:
                total += self.schedules[candidate].launches_until_a_look(agenda)
        return total

    def left_undone(self) -> dict[str, str]:
        """Says for each unfinished candidate how many of the suite's cells are still in doubt."""
        return {
            candidate: f"{'all' if agenda is None else len(agenda.cells)} of {self.suite.name}"
            for candidate, agenda in self._agendas.items()
        }

    def _select(self) -> None:
        self.survey = survey = self.adapter.survey(list(self._agendas))
        self._launched_with = survey.launched_with
        effect, name = effect_of_losing(self.suite), self.suite.name
        for candidate in self._agendas:
            record = select(self._job, self.suite, survey)
            if survey.processes:
                record.processes = Pair(survey.processes[BASE], survey.processes[candidate])
            part = self._parts[candidate]
            part.suites = [record if other.name == name else other for other in part.suites]
            for problem in survey.problems:
                own_effect = "warning" if problem.effect == "warning" else effect
                part.problems.append(replace(problem, effect=own_effect, suite=name))
            self.schedules[candidate] = self._make_schedule(candidate, self.suite, record)
            self._agendas[candidate] = self.schedules[candidate].agenda()

    def _measure(
        self,
        together: Sequence["SuiteLauncher"],
        progress: Progress,
        budget: Budget,
        on_cell: Callable[[], None],
    ) -> None:
        """Launches what any candidate needs. Each records only its own, so that it is judged as if alone."""
        owned = [(each, order) for each in together for order in each._orders(progress)]
        orders = [order for _, order in owned]
        cells: Counter[Cell] = Counter()
        self_checks: Counter[Cell] = Counter()
        for order in orders:
            cells |= order.cells
            self_checks |= order.self_checks
        if len(self._parts) > 1 and self.survey and self.survey.limit_to:
            self.survey.limit_to(
                {
                    cell: {order.candidate for order in orders if order.cells[cell]}
                    for cell in cells | self_checks
                }
            )
        for observation in self.adapter.launch(
            self.candidates, [*cells.elements()], [*self_checks.elements()]
        ):
            for owner, order in owned:
                if order.take(observation) and observation.candidate and self._counts_as_progress:
                    if self.survey:
                        order.ask_for_a_second_look(observation.cell, self.survey.launch_again)
                    owner._tell_of_a_loss(progress, order, observation.cell)
                    on_cell()
            if observation.candidate and budget.spent:
                return

    def _orders(self, progress: Progress) -> list[Order]:
        lanes = self.survey.lanes if self.survey else 1
        orders = [
            Order.for_agenda(name, self.schedules[name], agenda, lanes)
            for name, agenda in self._agendas.items()
            if agenda is not None
        ]
        cells = {cell for order in orders for cell in order.cells}
        looks = next(iter(self.schedules.values())).record.method.looks
        if cells and self._launches in (0, *looks):
            progress.log(f"{self.suite.name}: launch {self._launches + 1}, cells: {len(cells)}")
        self._launches += max((count for order in orders for count in order.cells.values()), default=1)
        return orders

    def _give_up(self, candidates: Sequence[str], problem: Problem) -> None:
        for candidate in candidates:
            self._parts[candidate].problems.append(replace(problem))
            del self._agendas[candidate]
