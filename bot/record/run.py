"""A whole run: what was compared, what was planned, and each runner's part."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from .. import __version__
from .method import METHOD_VERSION
from .part import Part
from .samples import Count
from .suite import Size

FORMAT_VERSION = 1


@dataclass(slots=True)
class PlannedRunner:
    name: str
    suites: list[str]
    arch: str = ""
    build_only: bool = False
    required: bool = True
    shards: Count = 1
    cells: dict[str, Size] = field(default_factory=dict)  # by suite, as far as the config tells
    reserve: list[str] = field(default_factory=list)  # suites that may give cells for code that none runs


@dataclass(slots=True)
class Plan:
    """What was asked for, so that a missing part shows as missing."""

    runners: list[PlannedRunner]
    controls: list[dict[str, list[str]]] = field(default_factory=list)
    method_version: int = METHOD_VERSION


@dataclass(slots=True)
class Revision:
    label: str  # as the user named it
    commit: str | None = None  # none for a folder or a log
    tree: str | None = None
    subject: str = ""
    modified: bool = False  # a working tree that differs from `commit`
    environment: dict[str, str] = field(default_factory=dict)  # set for this arm alone
    build_environment: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class ChangedFile:
    path: str
    added: int
    removed: int
    functions: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Scope:
    count: int  # of files; `files` has those with the most changed lines
    added: int
    removed: int
    files: list[ChangedFile]


@dataclass(slots=True, kw_only=True)
class Run:
    format: int = FORMAT_VERSION
    kerneldelta: str
    created: str
    repository: str = ""
    base: Revision
    head: Revision
    reproduce: list[str] = field(default_factory=list)
    scope: Scope | None = None
    plan: Plan
    parts: list[Part] = field(default_factory=list)


def new_run(
    base: Revision,
    head: Revision,
    plan: Plan,
    parts: Sequence[Part],
    *,
    command: Sequence[str],
    scope: Scope | None,
    repository: str = "",
    created: str = "",
) -> Run:
    """Makes every run that kerneldelta records. `command` is the words after `kerneldelta` that repeat it."""
    return Run(
        kerneldelta=__version__,
        created=created or datetime.now(UTC).isoformat(timespec="seconds"),
        repository=repository,
        base=base,
        head=head,
        reproduce=["kerneldelta", *command],
        scope=scope,
        plan=plan,
        parts=list(parts),
    )
