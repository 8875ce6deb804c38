"""Keeps one verdict label on a pull request."""

from urllib.parse import quote

from github.PullRequest import PullRequest

from ..config.github import VERDICT_FIELD
from ..judge.results import WORST_FIRST, Verdict
from .client import with_retries


def follow(pull: PullRequest, pattern: str, verdict: Verdict | None) -> None:
    """Sets the label of the verdict, and removes those of the others. With no verdict, all go."""
    names = {word: pattern.replace(VERDICT_FIELD, word) for word in WORST_FIRST}

    def attempt() -> None:
        present = {label.name.casefold() for label in pull.get_labels()}
        for word, name in names.items():
            if word != verdict and name.casefold() in present:
                # PyGithub's remove_from_labels leaves a slash in the name as it is.
                pull.requester.requestJsonAndCheck(
                    "DELETE", f"{pull.issue_url}/labels/{quote(name, safe='')}"
                )
        if verdict and names[verdict].casefold() not in present:
            # PyGithub's add_to_labels sends a bare list, which GitHub's description has no schema for.
            pull.requester.requestJsonAndCheck(
                "POST", f"{pull.issue_url}/labels", input={"labels": [names[verdict]]}
            )

    if pattern:
        with_retries(attempt, "set the label", "pull-requests: write")
