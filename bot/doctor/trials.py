"""Real runs of the bundled sample on this machine: for its noise floor, and to try the whole path."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..binaries.compare import compare_builds
from ..build.sources import ArmSpec, SourceSpec
from ..config.load import load
from ..config.settings import Runner, Settings
from ..engine.comparison import Job, compare
from ..engine.plan import Selection, make_work
from ..judge.results import MOVED, Judgement
from ..judge.verdict import judge
from ..progress import Progress
from ..report import code, headline
from ..report.figures import counted
from ..resources import DEFAULT_CONFIG
from .findings import Finding

_BASE_BRANCH = "main"
_NOISE_GRID: dict[str, tuple[str, ...]] = {"n": ("16", "64")}
_NOISE_SECONDS, _DEMO_SECONDS = 20, 120


@dataclass(frozen=True)
class Sample:
    """The demo's repository, and its branch with a change."""

    repository: Path
    branch: str


@dataclass(frozen=True)
class Trials:
    sample: Sample
    runner: Runner  # its `env` chooses the sample's backend
    settings: Settings  # the user's
    out: Path
    progress: Progress

    def noise_floor(self) -> Finding:
        threshold = self.runner.threshold or self.settings.threshold
        selection = Selection(grid=_NOISE_GRID, threshold=threshold)
        judgement = self._run("noise", _BASE_BRANCH, selection, _NOISE_SECONDS)
        changes = [cell.change for suite in judgement.runners[0].suites for cell in suite.cells]
        noise = [change.noise_pct for change in changes if change.noise_pct is not None]
        fix = "Stop other work on this machine, or raise the runner's `threshold`."
        if not noise:
            return self._failure("noise floor", "noise", judgement)
        detail = (
            f"±{statistics.median(noise):.1f}% (at most ±{max(noise):.1f}%) on "
            f"{counted(len(noise), 'shape')} of one build against itself on {self.runner.arch}; "
            f"the threshold is {threshold:g}%"
        )
        if any(change.verdict in MOVED for change in changes):
            return Finding("noise floor", "problem", f"identical code seemed to change: {detail}", fix)
        if judgement.verdict in ("broken", "unmeasured"):
            return self._failure("noise floor", "noise", judgement)
        if statistics.median(noise) > threshold:
            return Finding("noise floor", "warning", f"many shapes will stay undecided: {detail}", fix)
        return Finding("noise floor", "ok", detail)

    def whole_path(self, can_confine: bool) -> Iterator[Finding]:
        demo = self._run("demo", self.sample.branch, Selection(), _DEMO_SECONDS)
        yield self._outcome("demo", "demo", demo)
        yield self._inspection(demo)
        if can_confine:
            confined = self._run("sandboxed", self.sample.branch, Selection(), _DEMO_SECONDS, untrusted=True)
            yield self._outcome("demo in the sandbox", "sandboxed", confined)
        else:
            yield Finding("demo in the sandbox", "skipped", "there is no sandbox")

    def _run(
        self, name: str, head: str, selection: Selection, seconds: float, untrusted: bool = False
    ) -> Judgement:
        own = {"runner": (self.runner,), "sandbox": self.settings.sandbox, "cache": self.settings.cache}
        settings = load(str(self.sample.repository / DEFAULT_CONFIG)).model_copy(update=own)
        target = SourceSpec(
            str(self.sample.repository), ArmSpec(_BASE_BRANCH), ArmSpec(head), untrusted=untrusted
        )
        job = Job(
            settings, make_work(settings, selection), self.runner.name, target, self.out / name, 1, seconds
        )
        run = compare(job, self.progress)
        if not run.parts[0].finished:
            raise KeyboardInterrupt
        return judge(run)

    def _outcome(self, check: str, name: str, judgement: Judgement) -> Finding:
        if judgement.verdict in ("broken", "unmeasured"):
            return self._failure(check, name, judgement)
        title = headline.title(judgement).partition(" ")[2]
        return Finding(check, "ok", f"on {self.runner.arch}: {title}; {headline.correctness(judgement)}")

    def _failure(self, check: str, name: str, judgement: Judgement) -> Finding:
        problems = [each for each in judgement.runners[0].problems if each.effect != "warning"]
        detail = (
            f"{problems[0].message} {problems[0].excerpt[-500:]}" if problems else headline.title(judgement)
        )
        return Finding(
            check, "problem", detail.strip(), f"`kerneldelta report {self.out / name}` has the details."
        )

    def _inspection(self, demo: Judgement) -> Finding:
        builds = demo.run.parts[0].builds
        if len(builds) < 2 or not all(build.ok for build in builds.values()):
            return Finding("inspect", "skipped", "the demo did not build")
        changes = compare_builds(Path(builds["base"].folder), Path(builds["head"].folder))
        kernels = sum(arch.unchanged + arch.differing for arch in changes.architectures)
        detail = f"{counted(kernels, 'GPU kernel')} read; {code.summary(changes, None)}"
        if self.runner.arch.startswith("gfx") and (changes.unread or not kernels):
            return Finding("inspect", "warning", detail, "Please report this, with this table.")
        return Finding("inspect", "ok", detail)
