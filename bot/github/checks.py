"""Check runs on head. Each run has one of its own, since a finished one cannot be reopened."""

from dataclasses import dataclass
from typing import Any

from github.CheckRun import CheckRun
from github.Repository import Repository

from . import actions
from .client import with_retries
from .gate import NAME, Outcome, Standing
from .revisions import unread_commit


@dataclass(frozen=True)
class CheckRuns:
    repository: Repository
    name: str = NAME

    def standing(self, head: str) -> Standing | None:
        known = with_retries(lambda: self._list(head), "read the check", "checks: read")
        if not known:
            return None
        newest = max(known, key=_started)
        return Standing(_started(newest), newest.conclusion, newest.details_url)

    def write(self, head: str, started: str, outcome: Outcome) -> bool:
        """Also cancels the checks of earlier runs."""

        def attempt() -> bool:
            known = self._list(head)
            if any(_started(check) > started for check in known):
                return False
            own = next((check for check in known if _started(check) == started), None)
            for check in known:
                if check is not own and check.status != "completed":
                    check.edit(status="completed", conclusion="cancelled")
            output: dict[str, Any] = {"title": outcome.title, "summary": outcome.summary}
            is_annotated = own is not None and own.output.annotations_count
            if outcome.annotations and not is_annotated:  # GitHub appends them
                output["annotations"] = outcome.annotations
            state: dict[str, Any] = {"status": "in_progress"}
            if outcome.conclusion:
                state = {"status": "completed", "conclusion": outcome.conclusion}
            if own is None:
                self.repository.create_check_run(
                    self.name, head, actions.run_url(), started, output=output, **state
                )
            elif outcome.conclusion or own.status != "completed":
                own.edit(output=output, **state)
            return True

        return with_retries(attempt, "write the check", "checks: write")

    def _list(self, head: str) -> list[CheckRun]:
        return list(unread_commit(self.repository, head).get_check_runs(check_name=self.name, filter="all"))


def _started(check: CheckRun) -> str:
    return check.external_id or ""
