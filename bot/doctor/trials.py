"""Real runs of the bundled sample on this machine: for its noise floor, and to try the whole path."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..binaries.compare import compare_builds
from ..build.sources import two_revisions
from ..config.load import load
from ..config.settings import Runner, Settings
from ..demo import BASE_BRANCH, BRANCH
from ..engine.comparison import compare
from ..engine.plan import make_jobs
from ..engine.request import Request
from ..judge.results import MOVED, Judgement
from ..judge.verdict import judge
from ..progress import Progress
from ..report import code_summary, headline
from ..report.figures import counted
from ..resources import DEFAULT_CONFIG
from .findings import Finding

_NOISE_GRID: dict[str, tuple[str, ...]] = {"n": ("16", "64")}
_NOISE_SECONDS = 20
_DEMO = Request(budget_seconds=120)


@dataclass(frozen=True)
class Trials:
    repository: Path  # the demo's
    runner: Runner  # its `env` chooses the sample's backend
    settings: Settings  # the user's
    out: Path
    progress: Progress

    def noise_floor(self) -> Finding:
        threshold = self.runner.threshold or self.settings.threshold
        request = Request(grid=_NOISE_GRID, threshold=threshold, budget_seconds=_NOISE_SECONDS)
        judgement = self._run("noise", BASE_BRANCH, request)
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
        demo = self._run("demo", BRANCH, _DEMO)
        yield self._outcome("demo", "demo", demo)
        yield self._inspection(demo)
        if can_confine:
            confined = self._run("sandboxed", BRANCH, _DEMO, untrusted=True)
            yield self._outcome("demo in the sandbox", "sandboxed", confined)
        else:
            yield Finding("demo in the sandbox", "skipped", "there is no sandbox")

    def _run(self, name: str, head: str, request: Request, untrusted: bool = False) -> Judgement:
        own = {"runner": (self.runner,), "sandbox": self.settings.sandbox, "cache": self.settings.cache}
        settings = load(str(self.repository / DEFAULT_CONFIG)).model_copy(update=own)
        (job,) = make_jobs(settings, request)
        sources = two_revisions(str(self.repository), BASE_BRANCH, head, untrusted)
        (run,) = compare(job, sources, self.out / name, self.progress)
        return judge(run)

    def _outcome(self, check: str, name: str, judgement: Judgement) -> Finding:
        if judgement.verdict in ("broken", "unmeasured"):
            return self._failure(check, name, judgement)
        found = f"{headline.headline(judgement).words}; {headline.correctness(judgement)}"
        return Finding(check, "ok", f"on {self.runner.arch}: {found}")

    def _failure(self, check: str, name: str, judgement: Judgement) -> Finding:
        problems = [problem for problem in judgement.runners[0].problems if problem.effect != "warning"]
        if problems:
            detail = f"{problems[0].message} {problems[0].excerpt[-500:]}".strip()
        else:
            detail = headline.title(judgement)
        return Finding(check, "problem", detail, f"`kerneldelta report {self.out / name}` has the details.")

    def _inspection(self, demo: Judgement) -> Finding:
        builds = demo.run.parts[0].builds
        if len(builds) < 2 or not all(build.ok for build in builds.values()):
            return Finding("inspect", "skipped", "the demo did not build")
        changes = compare_builds(Path(builds["base"].folder), Path(builds["head"].folder))
        kernels = sum(arch.unchanged + arch.differing for arch in changes.architectures)
        detail = f"{counted(kernels, 'GPU kernel')} read; {code_summary.summary(changes)}"
        if self.runner.arch.startswith("gfx") and (changes.unread or not kernels):
            return Finding("inspect", "warning", detail, "Please report this, with this table.")
        return Finding("inspect", "ok", detail)
