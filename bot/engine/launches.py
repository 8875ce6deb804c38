"""Gives each suite launch after launch, for all candidates at once, until its cells are decided."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..build.sources import BASE
from ..config.suites import AnySuite
from ..errors import CannotMeasure
from ..measure.adapter import Adapter, CandidateBroken, Survey
from ..measure.budget import Budget, OutOfTime
from ..progress import Progress
from ..record import Effect, Method, Pair, Part, Problem
from .plan import Job
from .schedule import Agenda, Schedule
from .selection import select
from .suites import expected_cells

_CHECKPOINT_SECONDS = 15  # the most that a SIGKILL loses
_MOST_CELLS_GUESSED = 200


def effect_of_losing(suite: AnySuite) -> Effect:
    return "unmeasured" if suite.required else "warning"


class SuiteLauncher:
    """One suite's adapter, with a schedule for each candidate. A fault costs that suite only."""

    def __init__(self, job: Job, suite: AnySuite, adapter: Adapter, parts: Mapping[str, Part]) -> None:
        """Each candidate's part holds an empty record of the suite."""
        self.adapter = adapter
        self.schedules: dict[str, Schedule] = {}  # by candidate, once the suite is surveyed
        self.suite = suite
        self.survey: Survey | None = None
        self._job = job
        self._told: set[tuple[str, str]] = set()
        self._parts = parts
        self._launches = 0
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
    def only_screens(self) -> bool:
        return all(agenda and agenda.only_screens for agenda in self._agendas.values())

    def find_cells(self) -> None:
        """Surveys the suite ahead of its first launch, which would otherwise do so."""
        with self._costing_only_this_suite():
            self._select()

    def launch(self, progress: Progress, budget: Budget, on_cell: Callable[[], None]) -> None:
        """Runs one launch, or as much of it as the budget allows, and plans the next."""
        with self._costing_only_this_suite():
            if not self.schedules:
                self._select()
            self._measure(progress, budget, on_cell)
        if self.schedules:
            self.plan_next(most_doubtful_first=budget.seconds is not None)
            self._tell_of_losses(progress)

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
                if (candidate, finding) not in self._told:
                    self._told.add((candidate, finding))
                    progress.say(f"Confirmed: {candidate} is {finding} in {self.suite.name}, on {cell}")

    def work_ahead(self) -> int:
        """Launches of single cells until the next look, for the progress bar."""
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
            self.schedules[candidate] = Schedule(self.suite, record)
            self._agendas[candidate] = self.schedules[candidate].agenda()

    def _measure(self, progress: Progress, budget: Budget, on_cell: Callable[[], None]) -> None:
        """Launches what any candidate needs. Each records only its own, so that it is judged as if alone."""
        agendas = {candidate: agenda for candidate, agenda in self._agendas.items() if agenda is not None}
        cells = list(dict.fromkeys(cell for agenda in agendas.values() for cell in agenda.cells))
        self_checks = list(dict.fromkeys(cell for agenda in agendas.values() for cell in agenda.self_checks))
        wanted = {candidate: set(agenda.cells) for candidate, agenda in agendas.items()}
        looks = next(iter(self.schedules.values())).record.method.looks
        if cells and self._launches in (0, *looks):
            progress.log(f"{self.suite.name}: launch {self._launches + 1}, cells: {len(cells)}")
        self._launches += 1
        for observation in self.adapter.launch(list(agendas), cells, self_checks):
            if observation.candidate is None:
                for candidate, agenda in agendas.items():
                    if observation.cell in agenda.self_checks:
                        self.schedules[candidate].add(observation)
            elif observation.cell in wanted[observation.candidate]:
                self.schedules[observation.candidate].add(observation)
                on_cell()
                if budget.spent:
                    return

    def _give_up(self, candidates: Sequence[str], problem: Problem) -> None:
        for candidate in candidates:
            self._parts[candidate].problems.append(replace(problem))
            del self._agendas[candidate]


def launch_until_decided(
    launchers: Sequence[SuiteLauncher],
    parts: Mapping[str, Part],
    progress: Progress,
    budget: Budget,
    checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """The one loop: each suite in turn gets a launch for the cells that are still in doubt."""
    budget.start()
    saved_at = time.monotonic()
    queue = deque(launcher for launcher in launchers if launcher.unfinished)
    done = expected = 0
    with progress.task("Measuring") as advance:

        def count_a_cell() -> None:
            nonlocal done
            done += 1
            advance(done, max(expected, done))

        while queue and not budget.spent:
            expected = done + sum(launcher.work_ahead() for launcher in queue)
            launcher = next((each for each in queue if not each.only_screens), queue[0])
            queue.remove(launcher)
            launcher.launch(progress, budget, count_a_cell)
            if launcher.unfinished:
                queue.append(launcher)
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                checkpoint()
                saved_at = time.monotonic()
    undone = [launcher.left_undone() for launcher in queue]
    for candidate, part in parts.items():
        left = [by_candidate[candidate] for by_candidate in undone if candidate in by_candidate]
        if left:
            summary = f"the budget of {budget.seconds:g} s ran out; shapes still undecided"
            advice = "Run again with a larger --budget, or with --only-moved and this run's folder"
            part.problems.append(Problem.of("warning", summary, ", ".join(left), advice))
