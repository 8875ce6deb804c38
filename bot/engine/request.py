"""What a user asked to measure, on a command line, in a comment or in a workflow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from ..config.arguments import parse_duration, parse_grid, parse_shard, parse_threshold
from ..errors import InputError
from ..resources import DEFAULT_CONFIG

Axes = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Request:
    config: str = DEFAULT_CONFIG
    runners: Sequence[str] = ()  # none: every runner that is not a template
    suites: Sequence[str] = ()  # none: every suite that is due
    grid: Axes = field(default_factory=dict)  # in place of these axes of each suite
    controls: Sequence[Axes] = ()
    threshold: float | None = None
    models: Sequence[str] = ()  # in place of the config's
    only_moved: Path | None = None  # a stored run, whose doubtful cells replace the grids
    shard: int = 1
    shards: int | None = None  # in place of each runner's own number
    budget_seconds: float | None = None  # for measuring
    nightly: bool = False
    by_paths: bool = False  # the changed files chose the suites, and no person did
    full: bool = False  # even the cells that run no changed code are measured in full

    @property
    def narrows(self) -> bool:
        """Whether it asks for other work than the config's own."""
        return bool(self.runners or self.suites or self.grid)

    @property
    def is_standing(self) -> bool:
        """Whether it is the run that a pull request gets when nobody says what to measure."""
        names_suites = bool(self.suites) and not self.by_paths
        return not (names_suites or self.grid or self.only_moved or self.nightly)

    def options(self) -> list[str]:
        """The options of `kerneldelta run` that ask for the same cells."""
        options = []
        if self.config != DEFAULT_CONFIG:
            options.append(("--config", self.config))
        if len(self.runners) == 1:
            options.append(("--runner", self.runners[0]))
        options += [("--suite", name) for name in self.suites]
        options += [("--set", word) for word in as_words(self.grid)]
        options += [("--control", word) for control in self.controls for word in as_words(control)]
        if self.threshold:
            options.append(("--threshold", _in_full(self.threshold)))
        options += [("--model", name) for name in self.models]
        if self.only_moved:
            options.append(("--only-moved", str(self.only_moved)))
        if self.shards and self.shards > 1:
            options.append(("--shard", f"{self.shard}/{self.shards}"))
        if self.budget_seconds:
            options.append(("--budget", f"{_in_full(self.budget_seconds)}s"))
        words = [word for option in options for word in option]
        return [*words, "--full"] if self.full else words


def _in_full(number: float) -> str:
    """Writes a number without rounding and without an exponent."""
    return f"{Decimal(str(number)).normalize():f}"


def _suite_names(words: Sequence[str]) -> list[str]:
    names = [name for word in words for name in word.split(",") if name]
    if words and not names:
        raise InputError("--suite names no suite; is a shell variable not set?")
    return names


def as_words(axes: Axes) -> list[str]:
    """Writes each axis as it is typed, such as `n=48,64`."""
    return [f"{key}={','.join(values)}" for key, values in axes.items()]


def parse_request(
    config: str = DEFAULT_CONFIG,
    runner: str | None = None,
    suites: Sequence[str] | None = None,
    grid: Sequence[str] | None = None,
    *,
    controls: Sequence[str] | None = None,
    threshold: str | None = None,
    models: Sequence[str] | None = None,
    only_moved: Path | None = None,
    shard: str | None = None,
    budget: str | None = None,
    nightly: bool = False,
    full: bool = False,
) -> Request:
    """Reads the options of a command that measures on this machine."""
    own_shard, shards = parse_shard(shard)
    return Request(
        config=config,
        runners=[runner] if runner else [],
        suites=_suite_names(suites or []),
        grid=parse_grid(grid or [], "--set"),
        controls=[parse_grid([word], "--control") for word in controls or []],
        threshold=parse_threshold(threshold),
        models=models or [],
        only_moved=only_moved,
        shard=own_shard,
        shards=shards,
        budget_seconds=parse_duration(budget, "--budget"),
        nightly=nightly,
        full=full,
    )
