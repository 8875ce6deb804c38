"""Writes what a search has found into the record."""

from collections.abc import Callable, Mapping

from ..build.sources import BASE
from ..judge.results import MOVED, CellResult, CheckResult, Judgement
from ..report import headline
from ..report.figures import counted
from ..report.hooks import report_hooks
from .record import Candidate, Figure, RunnerTuning, ShapeResult, SimplerRule
from .rules import Line, Rule
from .search import Search

_MOST_PROBLEMS = 3


def describe_candidate(values: dict[str, str], label: str, judgement: Judgement) -> Candidate:
    checks = [check for suite in judgement.suites for check in suite.checks]
    faults = sorted(
        (check for check in checks if check.status == "broken"), key=lambda check: bool(check.muted)
    )
    has_results = any(suite.gave_results for suite in judgement.suites)
    finding = headline.headline(judgement).words.partition(": ")[2]  # a race leaves cells undecided
    return Candidate(
        label,
        values,
        judgement.verdict,
        f"at least {finding}" if judgement.verdict in MOVED and finding[0].isdigit() else finding,
        was_measured=has_results and judgement.verdict != "unmeasured",
        problems=judgement.runners[0].problems[:_MOST_PROBLEMS],
        first_fault=_describe_fault(faults[0]) if faults else "",
    )


def _describe_fault(check: CheckResult) -> str:
    return f"{'it fails the muted ' if check.muted else ''}{check.cell}: {check.detail or check.head}"


def add_findings(result: RunnerTuning, search: Search, labels: Mapping[str, str]) -> None:
    """`labels` are by the arms' names."""
    rule, confirmation = search.proven, search.confirmation
    label_of = {BASE: BASE, **labels}.__getitem__
    planned = set(search.planned)
    for shape, own in search.standings.items():
        fresh = confirmation.result(shape) if confirmation and rule and rule.line_for(shape.cell) else None
        best = rule.choice(shape.cell) if rule and fresh and fresh.change.verdict == "faster" else BASE
        level = [name for name, gain in own.gains.items() if abs(gain.pct) <= own.threshold_pct]
        ties = level if best == BASE else own.as_good_as_the_best()
        (result.shapes if shape in planned else result.between).append(
            ShapeResult(
                shape.suite,
                shape.cell,
                own.axes,
                own.threshold_pct,
                own.is_reached,
                estimates={
                    label_of(name): round(gain.pct, 2) for name, gain in own.gains.items() if name != BASE
                },
                ties=[label_of(name) for name in ties if name not in (best, BASE)],
                best="" if best == BASE else label_of(best),
                figure=_figure(fresh),
            )
        )
    suites = [suite for judgement in search.judgements.values() for suite in judgement.suites]
    result.device = next((suite.processes.base.device for suite in suites if suite.processes), "")
    result.has_typed_kinds = any(suite.kind in report_hooks().probe_kinds for suite in suites)
    if rule and confirmation:
        result.form, result.lines = rule.form, _labelled(rule, label_of)
        result.confirmation = confirmation.as_run(rule)
        result.confirmation.plan.controls += search.job.plan.controls
        result.simpler = [_simpler(each, search, label_of) for each in search.rules[:-1]]
    result.notes += _notes(search)


def _figure(result: CellResult | None) -> Figure | None:
    if result is None or result.change.faster_pct is None:
        return None
    low, high = result.change.interval_pct or (None, None)
    interval = None if low is None or high is None else (round(low, 4), round(high, 4))
    return Figure(round(result.change.faster_pct, 4), interval)


def _labelled(rule: Rule, label_of: Callable[[str], str]) -> list[Line]:
    return [Line(line.where, label_of(line.candidate)) for line in rule.lines]


def _simpler(rule: Rule, search: Search, label_of: Callable[[str], str]) -> SimplerRule:
    assert search.confirmation
    choices = [(search.standings[shape], rule.choice(shape.cell)) for shape in search.planned]
    worst = rule.worst_shape(search.standings)
    return SimplerRule(
        rule.form,
        _labelled(rule, label_of),
        winners=sum(own.beats_base(name) for own, name in choices),
        losers=sum(own.loses(name) for own, name in choices),
        worst=worst.cell,
        at_worst=_figure(search.confirmation.results.get((worst, rule.choice(worst.cell)))),
    )


def _notes(search: Search) -> list[str]:
    notes = []
    if search.ran_out_of_time:
        notes.append("The budget ran out. The same command goes on from here, and so does a larger --budget.")
    unproven = (
        len(search.rules[-1].lines) - len(search.proven.lines if search.proven else ()) if search.rules else 0
    )
    if unproven and search.ran_out_of_time:
        notes.append(f"Base stays for {counted(unproven, 'line')} of the rule that it left unproved.")
    elif unproven:
        notes.append(
            f"Fresh launches did not bear out {counted(unproven, 'line')} of the rule, so base stays there."
        )
    return notes
