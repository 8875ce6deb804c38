"""What the plan job pins and hands to the later jobs, and the trusted config that it names."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from github.ContentFile import ContentFile
from github.Repository import Repository
from pydantic import BaseModel, Field, ValidationError

from ..config import load
from ..config.settings import Settings
from ..engine.request import Request
from ..errors import InputError
from ..record import Part, Plan, Revision, Run, Scope, new_run
from .client import GitHubError, unless_missing, variable, with_retries
from .gate import GateKind


def now() -> str:
    """Gives the time as a text that sorts as time does."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


class BadConfig(InputError):
    """The config is missing or invalid."""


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

        content = with_retries(fetch, f"read {self.name}", "contents: read")
        if content is not None:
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
    request: Request  # of the whole fleet, so that every job arrives at the same error budgets
    partial: str = ""  # the command, where it asked for other work than the check stands for
    gate: GateKind = "check"
    fingerprint: str = ""  # equal for two runs of which either can stand for the other
    # Nothing is measured: base is built ahead, and perhaps once more as a fork's pull request needs it.
    ahead: Literal["", "plain", "also confined"] = ""

    @classmethod
    def of_this_job(cls) -> "PlanOutput":
        try:
            return cls.model_validate_json(variable("KERNELDELTA_PLAN"))
        except ValidationError as error:
            raise InputError("KERNELDELTA_PLAN is not the `plan` output of `kerneldelta ci plan`") from error

    def as_output(self) -> str:
        """Gives JSON without a `#`: the runner prints a step's variables, and obeys `##[name]` in them."""
        return self.model_dump_json().replace("#", r"\u0023")

    def run(self, plan: Plan, parts: list[Part], scope: Scope | None) -> Run:
        """Makes the fleet's run. What was compared comes from the plan job, whatever an artifact says."""
        revisions = self.revisions
        command = ["run", "--repo", revisions.url, "--base", revisions.base, "--head", revisions.head]
        if revisions.untrusted:
            command.append("--sandbox")
        command += replace(self.request, config=self.config.name).options()
        return new_run(
            Revision("base", revisions.base),
            Revision("head", revisions.head),
            plan,
            parts,
            command=command,
            scope=scope,
            repository=revisions.url,
            created=self.started,
        )
