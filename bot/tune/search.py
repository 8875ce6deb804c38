"""The whole search: screen, fit a rule, confirm it, and mend it where fresh samples find it wanting."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..engine.plan import Job
from ..judge.results import Judgement
from ..judge.verdict import judge
from ..measure.budget import Budget
from ..progress import Progress
from ..report.figures import counted
from .confirmation import Confirmation, Measurer, confirm, job_for, within
from .journal import Journal
from .race import Race, racing_job
from .rules import Rule, fit_rules
from .standings import Field, Shape, Standings, enter, withdraw

_SCREENING_SHARE = 0.6  # of a budget
_CONFIRMATIONS = 4  # of which the last two make no guess about where a range begins


@dataclass
class Search:
    """Its fields hold what is known so far, even if `run` is interrupted."""

    job: Job
    measure: Measurer
    progress: Progress
    journal: Journal | None = None
    judgements: dict[str, Judgement] = field(default_factory=dict)  # that give each candidate its verdict
    standings: Standings = field(default_factory=dict)
    planned: list[Shape] = field(default_factory=list)  # the others were added between them
    rules: list[Rule] = field(default_factory=list)  # the simpler ones, and then the one that was tried
    confirmation: Confirmation | None = None
    ran_out_of_time: bool = False

    @property
    def proven(self) -> Rule | None:
        if self.confirmation is None:
            return None
        rule = self.confirmation.rule
        lines = list(filter(self.confirmation.proves, rule.lines))
        return Rule(rule.form, lines) if lines else None

    def run(self, candidates: Sequence[str]) -> None:
        clock = Budget(self.job.budget_seconds)
        clock.start()
        self.progress.say(f"Screening {counted(len(candidates), 'candidate')}")
        self._race(within(racing_job(self.job), clock, _SCREENING_SHARE), candidates, Race(self.journal))
        self.planned = list(self.standings)
        for attempt in range(1, _CONFIRMATIONS + 1):
            self.rules = fit_rules(self.standings, cautious=attempt > _CONFIRMATIONS / 2)
            self.confirmation = None
            if not self.rules or clock.spent:
                break
            self.progress.say(f"Confirming a rule with fresh launches: {self.rules[-1].form}")
            self.confirmation = confirm(self.job, self.standings, self.rules, self.measure, clock)
            has_broken = self._note_verdicts(self.confirmation)
            losses = self.confirmation.losses()
            if not (losses or has_broken) or attempt == _CONFIRMATIONS or clock.spent:
                break
            self._learn_from(self.confirmation, losses, clock)
        self.ran_out_of_time = clock.spent or any(map(_was_cut_short, self.judgements.values()))

    def _race(self, job: Job, candidates: Sequence[str], race: Race) -> None:
        for name, run in self.measure(job, candidates, race.make_schedule).items():
            judgement = judge(run)
            self._note_verdict(name, judgement)
            if self._may_win(name) and judgement.verdict != "unmeasured":
                enter(self.standings, name, judgement)

    def _may_win(self, name: str) -> bool:
        """A mute excuses a candidate in its verdict, but a wrong one is never proposed."""
        judgement = self.judgements[name]
        is_wrong = any(check.status == "broken" for suite in judgement.suites for check in suite.checks)
        return not is_wrong and judgement.verdict not in ("broken", "unmeasured")

    def _note_verdict(self, name: str, judgement: Judgement) -> None:
        """The first is of all the cells. A later one counts if it has found something worse."""
        first = self.judgements.setdefault(name, judgement)
        if judgement.verdict in ("broken", "slower") and first.verdict not in ("broken", judgement.verdict):
            self.judgements[name] = judgement
        if judgement.verdict == "broken":
            withdraw(self.standings, name)

    def _note_verdicts(self, confirmation: Confirmation) -> bool:
        for name, judgement in confirmation.judgements.items():
            self._note_verdict(name, judgement)
        return not all(map(self._may_win, confirmation.judgements))

    def _learn_from(self, confirmation: Confirmation, losses: Sequence[Shape], clock: Budget) -> None:
        """The confirmation's samples now help to choose, so the next rule needs others."""
        for shape, neighbour in confirmation.between.items():
            beside = self.standings[neighbour]
            self.standings[shape] = Field(beside.axes, beside.threshold_pct, is_reached=True)
        candidates = list(filter(self._may_win, self.judgements))
        if confirmation.between and candidates:
            self._race(within(job_for(self.job, confirmation.between), clock, 1 / 3), candidates, Race())
        for name, judgement in confirmation.judgements.items():
            if self._may_win(name):
                enter(self.standings, name, judgement)
        for shape in losses:  # even one that only may be slower
            name, own = confirmation.rule.choice(shape.cell), self.standings[shape]
            if not own.loses(name):
                own.gains.pop(name, None)


def _was_cut_short(judgement: Judgement) -> bool:
    return any(problem.summary.startswith("the budget of") for problem in judgement.runners[0].problems)
