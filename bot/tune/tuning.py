"""Takes a tuning from its options to its record: builds every candidate, and searches among them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .. import __version__
from ..binaries.trees import linked_files
from ..build.cache import key_of
from ..build.git import git
from ..build.incremental import OUR_OWN
from ..build.sources import Source, SourceSpec
from ..engine import forecast
from ..engine.building import build
from ..engine.inspecting import inspect
from ..engine.plan import Job
from ..engine.workspace import Workspace, open_workspace
from ..errors import CannotMeasure, InputError
from ..judge.verdict import judge
from ..progress import Progress
from ..record import Problem
from ..record.storage import PATCH_FILE
from ..report.figures import counted
from .alike import find_alike
from .candidates import Values, Variation, label_of
from .findings import add_findings, describe_candidate
from .heats import Heats
from .journal import Journal
from .readers import with_unread_variables
from .record import RunnerTuning, Tuning
from .search import Search

_STEPS_FOLDER = "steps"
_COST_OF_A_CANDIDATE = 0.3  # in comparisons of the same cells; the confirmation is one more


def expected_cost(job: Job, variation: Variation) -> forecast.Forecast:
    one = forecast.forecast(replace(job, request=replace(job.request, full=True)))
    seconds = one.seconds * (1 + _COST_OF_A_CANDIDATE * len(variation.candidates()))
    return replace(one, seconds=round(min(seconds, job.budget_seconds or seconds), 1), as_last_time=False)


def describe_cost(job: Job, variation: Variation) -> str:
    arms = [arm for _, arm in variation.candidates()]
    builds = {(arm.revision, *arm.build_env.items()) for arm in arms if not arm.folder}
    candidates = f"{counted(len(arms), 'candidate')} in {counted(len(builds), 'build')}"
    return f"{forecast.describe(expected_cost(job, variation))}; {candidates}"


def tune(job: Job, spec: SourceSpec, variation: Variation, out: Path, progress: Progress) -> Tuning:
    """`spec` has all but the candidates. After Ctrl-C the tuning comes back marked as unfinished."""
    if job.shards > 1:
        raise InputError(
            "tune takes no --shard, since a rule is fitted to all the shapes; use --suite or --set"
        )
    progress.say(describe_cost(job, variation))
    candidates = variation.candidates()
    spec = replace(spec, candidates=[arm for _, arm in candidates], may_be_alike=True)
    values = {name: own for name, (own, _) in zip(list(spec.arms)[1:], candidates, strict=True)}
    result = RunnerTuning(job.runner.name, job.runner.arch, device="", candidates=[])
    steps = out / _STEPS_FOLDER
    steps.mkdir(exist_ok=True)
    (steps / ".gitignore").write_text("*\n")  # or the next attempt would find another working tree
    tuning = None
    try:
        with open_workspace(job, spec, steps, progress) as workspace:
            base = workspace.sources.baseline.revision
            names, command = list(candidates[0][0]), _command(workspace, variation)
            tuning = Tuning(
                kerneldelta=__version__, base=base, names=names, reproduce=command, runners=[result]
            )
            _build_and_search(with_unread_variables(workspace, variation.built), values, result, out)
    except KeyboardInterrupt:
        if tuning is None:
            raise
        result.notes.append("It was interrupted. The same command goes on from here.")
    assert tuning
    if result.confirmation:
        result.confirmation.reproduce = tuning.reproduce
    return tuning


def _build_and_search(
    workspace: Workspace, values: Mapping[str, Values], result: RunnerTuning, out: Path
) -> None:
    search, alike = None, {}
    labels = {name: label_of(own) for name, own in values.items()}
    try:
        builds = inspect(workspace, build(workspace))
        alike = find_alike(workspace, builds)
        distinct = [arm.name for arm in builds.candidates if arm.name not in alike]
        if distinct:
            search = Search(
                workspace.job, Heats(workspace, builds).measure, workspace.progress, _journal(workspace)
            )
            search.run(distinct)
            add_findings(result, search, labels)
            result.patch = _write_patch(workspace, search, out)
            if search.journal and not search.ran_out_of_time:
                search.journal.discard()
        result.finished = True
    except CannotMeasure as error:
        for part in workspace.parts.values():
            part.problems.append(Problem.from_error("unmeasured", error))
        result.finished = True
    finally:
        for name, run in workspace.runs.items():
            run.parts[0].finished = result.finished
            judgement = (search and search.judgements.get(alike.get(name, name))) or judge(run)
            candidate = describe_candidate(values[name], labels[name], judgement)
            same_as = labels[alike[name]] if name in alike else ""
            result.candidates.append(replace(candidate, tree=_sources_of(workspace, name), same_as=same_as))


def _journal(workspace: Workspace) -> Journal:
    job, sources = workspace.job, workspace.sources
    arms = [
        (_sources_of(workspace, arm.name), workspace.recipes[arm.name].key, sources.spec.arms[arm.name])
        for arm in (sources.baseline, *sources.candidates)
    ]
    suites = [suite.model_dump() for suite in job.suites]
    (entry,) = workspace.cache.claim(
        "runs", f"tuning-{key_of(__version__, arms, suites, job.runner.model_dump())}"
    )
    journal = Journal(entry.folder / "launches.jsonl")
    if journal.launches:
        workspace.progress.say(f"Going on with {journal.launches:,} launches from before the interruption")
    return journal


def _source(workspace: Workspace, name: str) -> Source:
    sources = workspace.sources
    return next(source for source in (sources.baseline, *sources.candidates) if source.name == name)


def _changed_files(workspace: Workspace, name: str) -> dict[str, str]:
    """Gives what git says of each file that differs from base, other than kerneldelta's own."""
    base, source = workspace.sources.baseline, _source(workspace, name)
    if not (source.repository and base.repository):
        return {}
    listing = git(
        source.repository.store, "diff-tree", "-r", "-z", "--no-renames", base.commit, source.commit
    )
    fields = listing.split("\0")
    changes = dict(zip(fields[1::2], fields[::2], strict=False))
    return {path: change for path, change in changes.items() if not OUR_OWN.fullmatch(path)}


def _sources_of(workspace: Workspace, name: str) -> str:
    """Gives a digest that a report in the working tree does not change."""
    source = _source(workspace, name)
    if source.folder:
        return key_of(sorted((path.name, path.stat().st_mtime_ns) for path in linked_files(source.folder)))
    return key_of(
        workspace.sources.baseline.revision.tree or source.revision.tree, _changed_files(workspace, name)
    )


def _write_patch(workspace: Workspace, search: Search, out: Path) -> str:
    rule = search.proven
    if rule is None or rule.form != "one value":
        return ""
    source = _source(workspace, rule.lines[0].candidate)
    paths = _changed_files(workspace, source.name)
    if not (paths and source.repository):
        return ""
    options = ("--binary", "--patch", "-r", f"--output={out / PATCH_FILE}")
    commits = (workspace.sources.baseline.commit, source.commit)
    git(
        source.repository.store,
        "diff-tree",
        *options,
        *commits,
        "--",
        *paths,
        env={"GIT_LITERAL_PATHSPECS": "1"},
    )
    return PATCH_FILE


def _command(workspace: Workspace, variation: Variation) -> list[str]:
    """Gives a run's command, with all the revisions and values in place of one candidate's."""
    first = workspace.runs[workspace.sources.candidates[0].name]
    varied = tuple(f"{name}=" for name in (*variation.built, *variation.at_run_time))
    words = ["kerneldelta", "tune", *variation.options()]
    for head in variation.heads:
        words += (
            ["--head-dir", str(head.folder)]
            if head.folder
            else ["--head", head.revision]
            if head.revision
            else []
        )
    rest = iter(first.reproduce[2:])
    for option in rest:
        value = [] if option in ("--sandbox", "--full") else [next(rest)]
        is_varied = option in ("--head-env", "--head-build-env") and value[0].startswith(varied)
        words += [] if is_varied or option in ("--head", "--head-dir") else [option, *value]
    return words
