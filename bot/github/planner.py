"""Turns a pull request and a request for work into the jobs of the workflow."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from github.PullRequest import PullRequest
from github.Repository import Repository

from .. import __version__
from ..build.cache import key_of
from ..config.github import GitHubSettings
from ..config.settings import Settings
from ..engine.plan import make_jobs
from ..engine.request import Request, as_words
from ..errors import InputError
from ..record import PlannedRunner
from . import actions, bot_comment, identity, paths, revisions
from .client import variable, with_retries
from .gate import GateKind
from .plan_output import BadConfig, ConfigSource, PlanOutput, Revisions
from .pull_request import Display
from .statuses import open_gate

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
class Workflow:
    """What the workflow's file says to the plan job."""

    config: str
    gate: GateKind = "check"

    def display_without_config(self, repository: Repository, pull: PullRequest) -> Display:
        return Display(open_gate(repository, self.gate), pull, GitHubSettings())


@dataclass(frozen=True)
class Planner:
    repository: Repository
    gate: GateKind
    config: ConfigSource
    settings: Settings

    @classmethod
    def trusting_default_branch(cls, repository: Repository, workflow: Workflow) -> "Planner":
        commit = revisions.commit_of(repository, f"refs/heads/{repository.default_branch}")
        config = ConfigSource(name=workflow.config.removeprefix("./"), commit=commit)
        return cls(repository, workflow.gate, config, config.read(repository))

    def display(self, pull: PullRequest) -> Display:
        return Display(open_gate(self.repository, self.gate), pull, self.settings.github)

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
        self._warn_of_teams()

    def reuse(self, pull: PullRequest, request: Request) -> bool:
        """Shows the last result again if the push changed neither tree. A re-run asks for a fresh one."""
        if self.gate != "status" or actions.is_re_run():
            return False
        shown = bot_comment.read(pull).shown
        if not (shown and shown.fingerprint):
            return False
        if shown.fingerprint != self._fingerprint(revisions.of_pull(self.repository, pull), request):
            return False
        self.display(pull).reuse(shown)
        return True

    def start(self, pinned: Revisions, request: Request, partial: str = "") -> PlanOutput:
        plan_output = PlanOutput(
            config=self.config, revisions=pinned, request=request, partial=partial, gate=self.gate
        )
        # A new run of a pull request cancels the one before, unless either does only a part.
        shared = pinned.pull and not pinned.upstream and not partial
        if shared and self.gate == "status":
            plan_output.fingerprint = self._fingerprint(pinned, request)
        group = f"pr-{pinned.pull}" if shared else f"run-{variable('GITHUB_RUN_ID')}"
        self._hand_out(plan_output, group)
        return plan_output

    def start_building(self, pinned: Revisions, runners: Sequence[str], has_forks: bool) -> None:
        """A newer commit's job takes the place of this one, and finds its objects in ccache."""
        request = Request(runners=list(runners))
        plan_output = PlanOutput(config=self.config, revisions=pinned, request=request, gate=self.gate)
        plan_output.ahead = "also confined" if has_forks and self.settings.sandbox.enabled else "plain"
        self._hand_out(plan_output, "ahead")

    def _hand_out(self, plan_output: PlanOutput, group: str) -> None:
        jobs = make_jobs(self.settings, plan_output.request)
        matrix = actions.matrix(jobs)
        for job, entry in zip(jobs, matrix, strict=True):
            entry["group"] = f"{group}-{entry['name']}"
            if job.runner.compile_on and not plan_output.revisions.untrusted:  # which may not share objects
                entry["compile_on"] = json.dumps(job.runner.compile_on)
        actions.set_output("matrix", json.dumps(matrix))
        actions.set_output("plan", plan_output.as_output())

    def _fingerprint(self, pinned: Revisions, request: Request) -> str:
        trees = [revisions.tree_of(self.repository, commit) for commit in (pinned.base, pinned.head)]
        return key_of(trees, self.settings.model_dump(), asdict(request), __version__)

    def _warn_of_teams(self) -> None:
        teams = self.settings.github.teams
        requester = self.repository.requester
        if (
            teams
            and with_retries(lambda: identity.login_of(requester), "ask who the token is", "contents: read")
            == identity.JOB_LOGIN
        ):
            actions.warn(f"notify: GITHUB_TOKEN cannot notify the team {teams[0]}. Name its members.")

    def _planned_runners(self, request: Request) -> list[PlannedRunner]:
        return make_jobs(self.settings, request)[0].plan.runners
