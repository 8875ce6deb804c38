"""Turns a pull request and a request for work into the jobs of the workflow."""

import json
from dataclasses import dataclass, replace

from github.PullRequest import PullRequest
from github.Repository import Repository

from ..config.settings import Settings
from ..engine.plan import make_jobs
from ..engine.request import Request, as_words
from ..errors import InputError
from ..record import PlannedRunner
from . import actions, paths, revisions
from .client import variable
from .plan_output import BadConfig, ConfigSource, PlanOutput, Revisions
from .pull_request import Display

_LONGEST_COMMAND = 120  # as the comment repeats it


class WrongHead(InputError):
    """A command may have meant another commit than the pull request's head."""

    def __init__(self, reason: str, head: str) -> None:
        self.advice = f"{reason}. Read its head, then name it in full:"
        self.head = head
        super().__init__(f"{self.advice} {head}")


def check_head(pull: PullRequest, named: str, required: bool) -> None:
    """Requires that `named` is the head: a push can land between a maintainer's review and the comment."""
    head = pull.head.sha
    if not head.startswith(named):
        raise WrongHead(f"{named[:64]} is not the head of this pull request", head)
    if required and named != head:
        raise WrongHead("this pull request comes from outside the repository", head)


@dataclass(frozen=True)
class Planner:
    repository: Repository
    config: ConfigSource
    settings: Settings

    @classmethod
    def trusting_default_branch(cls, repository: Repository, name: str) -> "Planner":
        commit = revisions.commit_of(repository, f"refs/heads/{repository.default_branch}")
        config = ConfigSource(name=name.removeprefix("./"), commit=commit)
        return cls(repository, config, config.read(repository))

    def display(self, pull: PullRequest) -> Display:
        return Display(self.repository, pull, self.settings.github)

    def by_paths(self, pull: PullRequest) -> Request | None:
        """Gives the work that the changed files call for; None where the pull request is unrelated."""
        files = revisions.changed_files(pull)
        return Request() if files is None else paths.called_for(self.settings, files)

    def pass_unrelated(self, pull: PullRequest) -> None:
        """Passes the check, unless the change spoils the config. Head's is only read, never obeyed."""
        if self.config.name in (revisions.changed_files(pull) or ()):
            try:
                ConfigSource(name=self.config.name, commit=pull.head.sha).read(self.repository)
            except BadConfig as error:
                self.display(pull).refuse_config(str(error))
                return
        self.display(pull).pass_unrelated()

    def completed(self, asked: Request, pull: PullRequest | None) -> Request:
        """Fills in what was not named: by the path rules, or with everything where those give nothing."""
        if asked.suites and not asked.runners:
            measuring = [runner.name for runner in self._planned_runners(asked) if runner.suites]
            return replace(asked, runners=measuring)
        due = self.by_paths(pull) if pull and not asked.narrows else None
        return replace(asked, runners=due.runners, suites=due.suites, by_paths=due.by_paths) if due else asked

    def start_asked(self, pull: PullRequest, asked: Request, named_head: str) -> None:
        if pull.state != "open":
            raise InputError("the pull request is closed; compare its commits by dispatching the workflow")
        check_head(pull, named_head, required=revisions.from_outside(pull))
        command = " ".join(["/bench", *asked.suites, *asked.runners, *as_words(asked.grid)])
        self.start_pull(
            pull, self.completed(asked, pull), command[:_LONGEST_COMMAND] if asked.narrows else ""
        )

    def start_pull(self, pull: PullRequest, request: Request, partial: str = "") -> None:
        plan_output = self.start(revisions.of_pull(self.repository, pull), request, partial)
        self.display(pull).announce(plan_output, [runner.name for runner in self._planned_runners(request)])

    def start(self, pinned: Revisions, request: Request, partial: str = "") -> PlanOutput:
        plan_output = PlanOutput(config=self.config, revisions=pinned, request=request, partial=partial)
        # A new run of a pull request cancels the one before, unless either does only a part.
        shared = pinned.pull and not pinned.upstream and not partial
        group = f"pr-{pinned.pull}" if shared else f"run-{variable('GITHUB_RUN_ID')}"
        jobs = actions.matrix(make_jobs(self.settings, request))
        actions.set_output("matrix", json.dumps([job | {"group": f"{group}-{job['name']}"} for job in jobs]))
        actions.set_output("plan", plan_output.as_output())
        return plan_output

    def _planned_runners(self, request: Request) -> list[PlannedRunner]:
        return make_jobs(self.settings, request)[0].plan.runners
