"""What the plan job pins and hands to the later jobs, and the trusted config that it names."""

from datetime import UTC, datetime

from github.ContentFile import ContentFile
from github.Repository import Repository
from pydantic import BaseModel, Field, ValidationError

from .. import __version__
from ..config import load
from ..config.arguments import parse_grid
from ..config.settings import Settings
from ..engine.plan import Selection, Work, make_work
from ..engine.request import Request
from ..errors import InputError
from ..record import Part, Revision, Run
from .client import GitHubError, unless_missing, variable, with_retries


def now() -> str:
    """Sorts as time does."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Choice(BaseModel):
    runners: list[str] = []
    suites: list[str] = []
    grid: list[str] = []  # words such as n=48,64
    controls: list[str] = []

    @property
    def narrows(self) -> bool:
        return bool(self.runners or self.suites or self.grid)

    def work(self, settings: Settings) -> Work:
        """Of the whole fleet, so that every job arrives at the same shares of the error budget."""
        controls = [parse_grid([word], "control") for word in self.controls]
        grid = parse_grid(self.grid, "grid")
        return make_work(settings, Selection(self.runners, self.suites, grid=grid, controls=controls))


class BadConfig(InputError):
    """It is missing or invalid."""


class ConfigSource(BaseModel):
    name: str  # a file of the workflow's repository, or a preset
    commit: str

    def read(self, repository: Repository) -> Settings:
        try:
            return self._read(repository)
        except GitHubError:
            raise
        except InputError as error:
            raise BadConfig(str(error)) from error

    def _read(self, repository: Repository) -> Settings:
        def fetch() -> bytes | None:
            found = unless_missing(lambda: repository.get_contents(self.name, ref=self.commit))
            if isinstance(found, ContentFile) and found.encoding != "base64":
                raise InputError(f"{self.name}: larger than the limit of 1 MiB for a config")
            return found.decoded_content if isinstance(found, ContentFile) else None

        if (content := with_retries(fetch, f"read {self.name}", "contents: read")) is not None:
            return load.parse(content, self.name)
        if self.name in load.presets():
            return load.parse(load.presets()[self.name].read_bytes(), self.name)
        raise InputError(f"{self.commit[:8]} has no {self.name}, which the bot needs on the default branch")


class Revisions(BaseModel):
    url: str  # to fetch them from
    base: str
    head: str
    untrusted: bool
    pull: int | None = None
    upstream: str = ""  # OWNER/NAME, where that is not the workflow's repository


class PlanOutput(BaseModel):
    started: str = Field(default_factory=now)
    config: ConfigSource
    revisions: Revisions
    choice: Choice
    partial: str = ""  # the command, where it asked for other work than the check stands for

    @classmethod
    def of_this_job(cls) -> "PlanOutput":
        try:
            return cls.model_validate_json(variable("KERNELDELTA_PLAN"))
        except ValidationError as error:
            raise InputError("KERNELDELTA_PLAN is not the `plan` output of `kerneldelta ci plan`") from error

    def as_output(self) -> str:
        """The runner prints a step's variables, and obeys `##[name]` in what it prints."""
        return self.model_dump_json().replace("#", r"\u0023")

    def run(self, work: Work, parts: list[Part]) -> Run:
        """All but the parts comes from the plan, whatever an artifact says."""
        revisions, choice = self.revisions, self.choice
        runner = choice.runners[0] if len(choice.runners) == 1 else None
        options = Request(self.config.name, runner, choice.suites, choice.grid, choice.controls).options()
        sources = ["--repo", revisions.url, "--base", revisions.base, "--head", revisions.head]
        return Run(
            kerneldelta=__version__,
            created=self.started,
            repository=revisions.url,
            base=Revision("base", revisions.base),
            head=Revision("head", revisions.head),
            reproduce=["kerneldelta", "run", *sources, *["--sandbox"] * revisions.untrusted, *options],
            plan=work.plan,
            parts=parts,
        )
