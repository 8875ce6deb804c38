"""Turns a pull request and a choice of work into the jobs of the workflow."""

import json
from dataclasses import dataclass

from github.PullRequest import PullRequest
from github.Repository import Repository

from ..config.settings import Settings
from ..errors import InputError
from . import actions, paths, revisions
from .client import variable
from .plan_output import BadConfig, Choice, ConfigSource, PlanOutput, Revisions
from .pull_request import Display

_LONGEST_COMMAND = 120  # as the comment repeats it


class WrongHead(InputError):
    def __init__(self, message: str, head: str) -> None:
        super().__init__(f"{message}. Read its head, then name it in full: {head}")
        self.head = head


def check_head(pull: PullRequest, named: str, required: bool) -> None:
    """A comment does not say which head its writer saw, and a push can land just before it."""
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

    def by_paths(self, pull: PullRequest) -> Choice | None:
        """None where the pull request is unrelated."""
        if (files := revisions.changed_files(pull)) is None:
            return Choice()
        runners, suites = paths.called_for(self.settings, files)
        return Choice(runners=runners, suites=suites) if runners else None

    def pass_unrelated(self, pull: PullRequest) -> None:
        """Unless it would leave the bot without a config. That one is only read, never obeyed."""
        if self.config.name in (revisions.changed_files(pull) or ()):
            try:
                ConfigSource(name=self.config.name, commit=pull.head.sha).read(self.repository)
            except BadConfig as error:
                self.display(pull).refuse_config(str(error))
                return
        self.display(pull).pass_unrelated()

    def completed(self, asked: Choice, pull: PullRequest | None) -> Choice:
        """What was not narrowed follows the path rules, and is everything where those give nothing."""
        if asked.suites and not asked.runners:
            assignments = asked.work(self.settings).assignments
            return asked.model_copy(
                update={"runners": [name for name in assignments if assignments[name].suites]}
            )
        due = self.by_paths(pull) if pull and not asked.narrows else None
        return due.model_copy(update={"controls": asked.controls}) if due else asked

    def start_asked(self, pull: PullRequest, asked: Choice, named_head: str) -> None:
        if pull.state != "open":
            raise InputError("the pull request is closed; compare its commits by dispatching the workflow")
        check_head(pull, named_head, required=revisions.from_outside(pull))
        command = " ".join(["/bench", *asked.suites, *asked.runners, *asked.grid])[:_LONGEST_COMMAND]
        self.start_pull(pull, self.completed(asked, pull), command if asked.narrows else "")

    def start_pull(self, pull: PullRequest, choice: Choice, partial: str = "") -> None:
        plan_output = self.start(revisions.of_pull(self.repository, pull), choice, partial)
        self.display(pull).announce(plan_output, list(choice.work(self.settings).assignments))

    def start(self, pinned: Revisions, choice: Choice, partial: str = "") -> PlanOutput:
        plan_output = PlanOutput(config=self.config, revisions=pinned, choice=choice, partial=partial)
        # A new run of a pull request cancels the one before, unless either does only a part.
        shared = pinned.pull and not pinned.upstream and not partial
        group = f"pr-{pinned.pull}" if shared else f"run-{variable('GITHUB_RUN_ID')}"
        jobs = actions.matrix(choice.work(self.settings))
        actions.set_output("matrix", json.dumps([job | {"group": f"{group}-{job['name']}"} for job in jobs]))
        actions.set_output("plan", plan_output.as_output())
        return plan_output
