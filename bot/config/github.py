"""The `[github]` section."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from .values import Section

VERDICT_FIELD = "{verdict}"
RUN_LABEL = "bench"  # the workflow names it too
_LONGEST_LABEL = 50  # GitHub's limit


def _check_label(label: str) -> str:
    if not label:
        return label
    longest = label.replace(VERDICT_FIELD, "inconclusive")
    if VERDICT_FIELD not in label or len(longest) > _LONGEST_LABEL:
        raise ValueError(f"must hold {VERDICT_FIELD} and at most 38 other characters, or be empty")
    return label


def _check_login(name: str) -> str:
    if not re.fullmatch(r"@?[\w-]{1,39}(/[\w.-]{1,60})?", name, re.ASCII):
        raise ValueError(f"'{name}' is not a GitHub user or an ORGANISATION/TEAM")
    return name.removeprefix("@")


class GitHubSettings(Section):
    run: Literal["push", "label", "request"] = "push"
    """When a pull request is measured: on each push, while it has the label `bench`, or only on `/bench`."""
    drafts: bool = True
    """With `run = "push"`, whether drafts are measured. `init` writes false."""
    build_ahead: bool = True
    """Whether the runners build, trace and test the default branch whenever its `paths` change."""
    blocking: bool = True
    """Whether `broken`, `slower` and `unmeasured` fail the gate."""
    label: Annotated[str, AfterValidator(_check_label)] = f"kerneldelta: {VERDICT_FIELD}"
    """The pull request's label; empty for none."""
    notify: tuple[Annotated[str, AfterValidator(_check_login)], ...] = Field(default=(), max_length=20)
    """Users who are mentioned when a verdict turns `broken` or `slower`."""
    queue_minutes: float = Field(default=60, gt=0, le=340)
    """Only for workflows whose report job polls: how long it waits for a runner to take a job."""
    wait_minutes: float = Field(default=340, gt=0, le=340)
    """How long such a job waits in all. GitHub ends a hosted job after 360."""

    @property
    def teams(self) -> list[str]:
        return [name for name in self.notify if "/" in name]
