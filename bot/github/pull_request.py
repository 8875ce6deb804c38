"""All that the bot shows on a pull request: its comment, its gate and its label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from github.PullRequest import PullRequest

from ..config.github import GitHubSettings
from . import actions, bot_comment, labels, wording
from .annotations import annotations
from .bot_comment import Acceptance, Result, State
from .gate import Gate, Outcome, conclusion_of
from .plan_output import PlanOutput, now

if TYPE_CHECKING:  # the plan job lacks the packages that a report needs
    from .findings import Findings

_BAD = ("broken", "slower")
_EARLIER_RUNS = 5
_NOT_MEASURED = ("skipped", "action_required", "cancelled")
_BEFORE_ANY_RUN = "0"


@dataclass(frozen=True)
class Display:
    gate: Gate
    pull: PullRequest
    settings: GitHubSettings

    def announce(self, plan_output: PlanOutput, runners: Sequence[str]) -> None:
        head = plan_output.revisions.head
        banner = wording.say("under_way", head, list(runners), actions.run_url())
        state = self._set_banner(plan_output.started, banner, create=True)
        if not plan_output.partial:
            self._set_gate(state, head, plan_output.started, Outcome(None, "Measuring", banner))

    def pass_unrelated(self) -> None:
        self._not_measured("skipped", "No measured file changed", "unrelated")

    def ask_for_command(self) -> None:
        self._wait(f"To measure, comment /bench {self.pull.head.sha}", "needs_command")

    def hold_back(self, until: str) -> None:
        self._wait(f"Not measured until {until}", "held_back", until)

    def refuse_config(self, error: str) -> None:
        conclusion = conclusion_of("unmeasured", self.settings.blocking)
        self._not_measured(conclusion, "The config cannot be used", "bad_config", error)

    def close_abandoned(self, run_url: str, was_to_set_the_gate: bool) -> None:
        """Ends the wait for a run that has ended without a report, or even without a plan."""
        head = self.pull.head.sha
        banner = wording.say("abandoned", head, run_url)

        def change(state: State) -> None:
            if f"({run_url})" in state.banner:
                state.banner = banner

        state = self._revise(change, create=False)
        standing = self.gate.standing(head)
        is_left_open = was_to_set_the_gate
        if standing:
            is_left_open = not standing.conclusion and standing.url == run_url
        if is_left_open:
            conclusion = "cancelled" if self.settings.blocking else "neutral"
            outcome = Outcome(conclusion, "Not tested: the run ended without a result", banner)
            self._set_gate(state, head, standing.started if standing else _BEFORE_ANY_RUN, outcome)

    def reuse(self, earlier: Result) -> None:
        """Lets a result stand for a head with the same files, and its acceptance with it."""
        head, started = self.pull.head.sha, now()

        def change(state: State) -> None:
            state.shown = earlier.model_copy(update={"head": head, "started": started})
            state.newest = started
            if head != earlier.head:
                state.banner = wording.say("reused", head)
            accepted = state.acceptance_of(earlier.head)
            if accepted:
                state.accepted = accepted.model_copy(update={"head": head})

        state = self._revise(change)
        outcome = Outcome(conclusion_of(earlier.verdict, self.settings.blocking), earlier.title, state.report)
        if self._set_gate(state, head, started, outcome):
            labels.follow(self.pull, self.settings.label, earlier.verdict)

    def accept(self, acceptance: Acceptance) -> None:
        def record(state: State) -> None:
            verdicts = [result.verdict for result in state.results if result.head == acceptance.head]
            acceptance.of_broken = "broken" in verdicts
            state.accepted = acceptance

        state = self._revise(record)
        self._set_gate(state, acceptance.head, now(), Outcome("success", "", ""))

    def deliver(self, plan_output: PlanOutput, findings: "Findings") -> None:
        """Shows a run's findings. The pull request must have been read just now: its head may have moved."""
        judgement = findings.judgement
        verdict = judgement.verdict
        head = plan_output.revisions.head
        report, title = findings.report(), findings.title
        result = Result(
            started=plan_output.started,
            head=head,
            verdict=verdict,
            title=title,
            url=actions.run_url(),
            command=plan_output.partial,
            fingerprint=plan_output.fingerprint if findings.is_whole else "",
        )
        current = self.pull.head.sha
        state = self._revise(lambda state: _take_in(state, result, report, findings, current))
        if plan_output.partial and verdict not in _BAD:
            return
        if findings.settled:
            conclusion = conclusion_of(verdict, self.settings.blocking and findings.may_block)
            outcome = Outcome(conclusion, title, report, annotations(judgement.run))
        else:
            outcome = Outcome(None, f"So far: {title}", report)
        # No later check has looked at a partial run's shapes, or at what undid an acceptance.
        outranks_later_checks = plan_output.partial or state.overruled == plan_output.started
        is_final = findings.settled and current == head
        started = now() if is_final and outranks_later_checks else plan_output.started
        written = self._set_gate(state, head, started, outcome)
        if written and is_final:
            labels.follow(self.pull, self.settings.label, verdict)

    def _wait(self, title: str, message: str, *details: str) -> None:
        self._not_measured(
            "action_required" if self.settings.blocking else "neutral", title, message, *details
        )

    def _not_measured(self, conclusion: str, title: str, message: str, *details: str) -> None:
        """Says why head is not measured, unless a command was quicker or a push went back to one that is."""
        head = self.pull.head.sha
        started = now()
        banner = wording.say(message, head, *details)
        standing = self.gate.standing(head)
        shown = bot_comment.read(self.pull).shown
        is_under_way = standing is not None and not standing.conclusion
        if not is_under_way and not (shown and shown.head == head):
            self._set_banner(started, banner, create=False)
            labels.follow(self.pull, self.settings.label, None)
        if standing is None or (standing.conclusion in _NOT_MEASURED and standing.conclusion != conclusion):
            self.gate.write(head, started, Outcome(conclusion, title, banner))

    def _set_gate(self, state: State, head: str, started: str, outcome: Outcome) -> bool:
        accepted = state.acceptance_of(head)
        if accepted:
            summary = f"{wording.say('accepted', accepted)}\n\n{outcome.summary}".strip()
            outcome = Outcome("success", f"Accepted by {accepted.by}: {accepted.reason}"[:200], summary)
        return self.gate.write(head, started, outcome)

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


def _take_in(state: State, result: Result, report: str, findings: "Findings", current_head: str) -> None:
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


def _update_alert(state: State, result: Result, findings: "Findings") -> None:
    accepted = state.acceptance_of(result.head)
    if accepted and result.verdict == "broken" and not accepted.of_broken:
        state.accepted, state.overruled = None, result.started
    if result.verdict in _BAD:
        state.alerted = True
    elif not (findings.awaited or result.command or result.verdict == "unmeasured"):
        state.alerted = False
