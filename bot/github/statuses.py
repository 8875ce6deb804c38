"""The gate as a commit status.

A check run that GITHUB_TOKEN makes joins the commit's oldest Actions suite, which the merge box hides
once that workflow runs again. A status belongs to no suite.
"""

from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode

from github.CommitStatus import CommitStatus
from github.PaginatedList import PaginatedList
from github.Repository import Repository

from . import actions
from .checks import CheckRuns
from .client import GitHubError, with_retries
from .gate import NAME, Gate, GateKind, Outcome, Standing
from .revisions import unread_commit

REPORT_CHECK = f"{NAME} report"
# Any other conclusion passes.
_STATES = {None: "pending", "action_required": "pending", "failure": "failure", "cancelled": "error"}
_LONGEST_DESCRIPTION = 140


def open_gate(repository: Repository, kind: GateKind) -> Gate:
    return Statuses(repository) if kind == "status" else CheckRuns(repository)


@dataclass(frozen=True)
class Statuses:
    repository: Repository

    def standing(self, head: str) -> Standing | None:
        known = with_retries(lambda: self._newest_first(head), "read the status", "statuses: read")
        return _standing(_deciding(known)) if known else None

    def write(self, head: str, started: str, outcome: Outcome) -> bool:
        is_written = with_retries(
            lambda: self._post(head, started, outcome), "set the status", "statuses: write"
        )
        if is_written and outcome.conclusion:
            self._write_checks(head, started, outcome)
        return is_written

    def _post(self, head: str, started: str, outcome: Outcome) -> bool:
        commit = unread_commit(self.repository, head)
        known = self._newest_first(head)
        standing = _standing(_deciding(known)) if known else None
        if standing and standing.started > started:
            return False
        if standing and standing.started == started and standing.conclusion and not outcome.conclusion:
            return True
        # A status has no field of our own, so its link carries what the next job must know.
        url = f"{actions.run_url()}?{urlencode({'started': started, 'conclusion': outcome.conclusion or ''})}"
        commit.create_status(
            _STATES.get(outcome.conclusion, "success"), url, _description(outcome.title), NAME
        )
        # GitHub shows the last one written, and a later run may have written just before this one.
        known = self._newest_first(head)
        if known and _deciding(known) is not known[0]:
            later = _deciding(known)
            commit.create_status(later.state, later.target_url, later.description, NAME)
            return False
        return True

    def _write_checks(self, head: str, started: str, outcome: Outcome) -> None:
        try:
            # An earlier workflow's check of the gate's name must pass as well, so it is kept in step.
            earlier = CheckRuns(self.repository)
            if earlier.standing(head):
                earlier.write(head, started, Outcome(outcome.conclusion, outcome.title, outcome.summary))
            if outcome.conclusion in ("success", "neutral", "failure"):
                CheckRuns(self.repository, REPORT_CHECK).write(head, started, outcome)
        except GitHubError as error:  # a person's token cannot write checks
            actions.warn(f"The status is set, but there are no annotations: {error}")

    def _newest_first(self, head: str) -> list[CommitStatus]:
        # PyGithub's get_statuses takes a legacy route.
        url = f"{self.repository.url}/commits/{head}/statuses"
        listed = PaginatedList(CommitStatus, self.repository.requester, url, None)
        return [status for status in listed if status.context == NAME]


def _deciding(newest_first: list[CommitStatus]) -> CommitStatus:
    """Gives the last word of the run that started last."""
    return max(newest_first, key=lambda status: _standing(status).started)


def _standing(status: CommitStatus) -> Standing:
    url, _, query = (status.target_url or "").partition("?")
    fields = {name: values[0] for name, values in parse_qs(query).items()}
    return Standing(fields.get("started", ""), fields.get("conclusion"), url)


def _description(title: str) -> str:
    """GitHub refuses characters of four bytes there, as most emoji are."""
    text = "".join(character for character in title if ord(character) <= 0xFFFF).strip()
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[: _LONGEST_DESCRIPTION - 1]}…"
