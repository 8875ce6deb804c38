"""All that the bot shows on a pull request: its comment, its check and its label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from github.PullRequest import PullRequest
from github.Repository import Repository

from ..config.github import GitHubSettings
from ..judge.results import Judgement
from ..report import headline
from . import actions, bot_comment, checks, labels, wording
from .bot_comment import Acceptance, Result, State
from .checks import Status
from .plan_output import PlanOutput, now

_BAD = ("broken", "slower")
_EARLIER_RUNS = 5


@dataclass(frozen=True)
class Findings:
    judgement: Judgement
    notes: Sequence[str] = ()
    awaited: Sequence[str] = ()  # runners that may yet report
    settled: bool = True  # the check need not wait for them


@dataclass(frozen=True)
class Display:
    repository: Repository
    pull: PullRequest
    settings: GitHubSettings

    def announce(self, plan_output: PlanOutput, runners: Sequence[str]) -> None:
        head = plan_output.revisions.head
        banner = wording.say("under_way", head, list(runners), actions.run_url())
        state = self._set_banner(plan_output.started, banner, create=True)
        if not plan_output.partial:
            self._write_check(state, head, plan_output.started, Status(None, "Measuring", banner))

    def pass_unrelated(self) -> None:
        self._not_measured("skipped", "No measured file changed", "unrelated")

    def ask_for_command(self) -> None:
        conclusion = "action_required" if self.settings.blocking else "neutral"
        self._not_measured(conclusion, f"To measure, comment /bench {self.pull.head.sha}", "needs_command")

    def refuse_config(self, error: str) -> None:
        conclusion = checks.conclusion_of("unmeasured", self.settings.blocking)
        self._not_measured(conclusion, "The config cannot be used", "bad_config", error)

    def accept(self, acceptance: Acceptance) -> None:
        def record(state: State) -> None:
            verdicts = [result.verdict for result in state.results if result.head == acceptance.head]
            acceptance.of_broken = "broken" in verdicts
            state.accepted = acceptance

        state = self._revise(record)
        self._write_check(state, acceptance.head, now(), Status("success", "", ""))

    def deliver(self, plan_output: PlanOutput, findings: Findings) -> None:
        """Shows a run's findings. The pull request must have been read just now: its head may have moved."""
        judgement = findings.judgement
        verdict = judgement.verdict
        head = plan_output.revisions.head
        report = wording.report(judgement, findings.notes)
        title = headline.title(judgement)
        result = Result(
            started=plan_output.started,
            head=head,
            verdict=verdict,
            title=title,
            url=actions.run_url(),
            command=plan_output.partial,
        )
        current = self.pull.head.sha
        state = self._revise(lambda state: _take_in(state, result, report, findings, current))
        if plan_output.partial and verdict not in _BAD:
            return
        if findings.settled:
            only_optional = not any(runner.planned.required for runner in judgement.runners)
            blocking = self.settings.blocking and (verdict in _BAD or not only_optional)
            conclusion = checks.conclusion_of(verdict, blocking)
            status = Status(conclusion, title, report, checks.annotations(judgement))
        else:
            status = Status(None, f"So far: {title}", report)
        # No later check has looked at a partial run's shapes, or at what undid an acceptance.
        outranks_later_checks = plan_output.partial or state.overruled == plan_output.started
        is_final = findings.settled and current == head
        started = now() if is_final and outranks_later_checks else plan_output.started
        written = self._write_check(state, head, started, status)
        if written and is_final:
            labels.follow(self.pull, self.settings.label, verdict)

    def _not_measured(self, conclusion: str, title: str, message: str, *details: str) -> None:
        """Says why head is not measured, unless a command was quicker or a push went back to one that is."""
        head = self.pull.head.sha
        started = now()
        banner = wording.say(message, head, *details)
        standing = checks.standing(self.repository, head)
        shown = bot_comment.read(self.pull).shown
        if standing != "in_progress" and not (shown and shown.head == head):
            self._set_banner(started, banner, create=False)
            labels.follow(self.pull, self.settings.label, None)
        if standing in (None, "skipped") and standing != conclusion:
            checks.write(self.repository, head, started, Status(conclusion, title, banner))

    def _write_check(self, state: State, head: str, started: str, status: Status) -> bool:
        accepted = state.acceptance_of(head)
        if accepted:
            summary = f"{wording.say('accepted', accepted)}\n\n{status.summary}".strip()
            status = Status("success", f"Accepted by {accepted.by}: {accepted.reason}"[:200], summary)
        return checks.write(self.repository, head, started, status)

    def _set_banner(self, started: str, banner: str, create: bool) -> State:
        def change(state: State) -> None:
            if started >= state.newest:
                state.newest, state.banner = started, banner

        return self._revise(change, create)

    def _revise(self, change: Callable[[State], None], create: bool = True) -> State:
        def new_text(state: State) -> str:
            change(state)
            return wording.comment(state, self.settings.notify)

        return bot_comment.revise(self.pull, new_text, create)


def _take_in(state: State, result: Result, report: str, findings: Findings, current_head: str) -> None:
    """Adds a result to the comment. One that is late, or is for a head that has gone, is only listed."""
    by_start = {known.started: known for known in (*state.results, result)}
    shown = state.shown if state.shown and state.shown.head == current_head else None
    for_current = result.head == current_head
    if for_current:
        superseded = _is_superseded(result, state.results)
        bad_news = result.verdict in _BAD and not superseded and not (shown and shown.verdict in _BAD)
        if shown is None or result.started >= shown.started or bad_news:
            state.shown, state.report = result, report
        if not superseded:
            _update_alert(state, result, findings)
    newest_first = [by_start[started] for started in sorted(by_start, reverse=True)]
    state.earlier = [known for known in newest_first if known is not state.shown][:_EARLIER_RUNS]
    if result.started >= state.newest:
        state.newest, state.banner = result.started, ""
        if not for_current and shown is None:
            state.banner = wording.say("moved", current_head)
        elif for_current and findings.awaited:
            state.banner = wording.say("so_far", list(findings.awaited), result.url)


def _is_superseded(result: Result, known: Sequence[Result]) -> bool:
    """Whether a later, whole run has judged the same head. It does not cover a command's own shapes."""
    if result.command and result.verdict in _BAD:
        return False
    later = [other for other in known if other.started > result.started and other.head == result.head]
    return any(not other.command for other in later)


def _update_alert(state: State, result: Result, findings: Findings) -> None:
    accepted = state.acceptance_of(result.head)
    if accepted and result.verdict == "broken" and not accepted.of_broken:
        state.accepted, state.overruled = None, result.started
    if result.verdict in _BAD:
        state.alerted = True
    elif not (findings.awaited or result.command or result.verdict == "unmeasured"):
        state.alerted = False
