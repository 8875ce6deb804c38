"""Reaches GitHub's API, and keeps trying through the faults that pass."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

import httpx
from github import Auth, Github, GithubException
from github.Repository import Repository
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from ..errors import InputError

T = TypeVar("T")

GONE = 410  # the answer to a new issue where Issues are off
_ATTEMPTS = 6
_LONGEST_WAIT = 3700  # seconds; the hourly limit is always renewed sooner
# The errors of `requests`, which PyGithub uses, are OSErrors.
_FAULTS = (GithubException, OSError, httpx.RequestError)


class GitHubError(InputError):
    """GitHub refused, or stayed out of reach."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def variable(name: str) -> str:
    value = os.environ.get(name)
    if not value:
        raise InputError(f"{name} is not set; this command is a step of a GitHub Actions workflow")
    return value


def connect(name: str | None = None, token: str | None = None) -> Repository:
    """Gives the repository OWNER/NAME, by default the workflow's own."""
    name = name or variable("GITHUB_REPOSITORY")
    client = Github(
        auth=Auth.Token(token or variable("GITHUB_TOKEN")),
        base_url=os.environ.get("GITHUB_API_URL") or "https://api.github.com",
        per_page=100,
        timeout=30,
        retry=None,  # its own retries would send a stored write again
        seconds_between_requests=None,
        seconds_between_writes=None,
    )
    return with_retries(lambda: client.get_repo(name), f"read the repository {name}", "contents: read")


def with_retries(operation: Callable[[], T], doing: str, permission: str) -> T:
    """Runs the operation until it works. One that writes must first look for what an earlier try wrote.

    `doing` and `permission` go into the error, if it never does.
    """
    retrying = Retrying(
        retry=retry_if_exception(_may_pass),
        wait=_seconds_to_wait,
        stop=stop_after_attempt(_ATTEMPTS),
        sleep=pause,
        reraise=True,
    )
    try:
        return retrying(operation)
    except _FAULTS as error:
        status = error.status if isinstance(error, GithubException) else None
        raise GitHubError(f"could not {doing}: {_explain(error, permission)}", status) from error


def unless_missing(operation: Callable[[], T]) -> T | None:
    """Gives the result, or None where GitHub has no such thing. It answers 422 for an unknown commit."""
    try:
        return operation()
    except GithubException as error:
        if error.status in (404, 422):
            return None
        raise


def unless_refused(operation: Callable[[], T]) -> T | None:
    """Gives the result, or None where the token may not ask. A fault that may pass is still raised."""
    try:
        return operation()
    except GithubException as error:
        if _may_pass(error):
            raise
        return None


def pause(seconds: float) -> None:
    time.sleep(seconds)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, GithubException):
        return error.status >= 500 or _rate_limited(error)
    return isinstance(error, _FAULTS)


def _headers(error: GithubException) -> dict[str, str]:
    return {name.lower(): str(value) for name, value in (error.headers or {}).items()}


def _message(error: GithubException) -> str:
    message = error.data.get("message") if isinstance(error.data, dict) else error.data
    return str(message or "")[:200]


def _rate_limited(error: GithubException) -> bool:
    headers = _headers(error)
    signs = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    return error.status == 429 or (error.status == 403 and (signs or "rate limit" in _message(error).lower()))


def _seconds_to_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    growth = 2.0 ** (state.attempt_number - 1)
    if not isinstance(error, GithubException) or not _rate_limited(error):
        return growth
    headers = _headers(error)
    seconds = headers.get("retry-after", "")
    if seconds.isdecimal():
        return min(int(seconds), _LONGEST_WAIT)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return min(max(int(reset) - time.time(), 0) + 1, _LONGEST_WAIT)
    return 60 * growth


def _explain(error: BaseException, permission: str) -> str:
    if not isinstance(error, GithubException):
        return f"no answer from GitHub in {_ATTEMPTS} tries ({type(error).__name__})"
    answer = f"GitHub answered {error.status} {_message(error)}".strip()
    if _may_pass(error):
        return f"{answer}, {_ATTEMPTS} times"
    if error.status == 403:
        return f"{answer}. The job needs `{permission}` under `permissions`"
    if error.status == 404:
        return f"{answer}. It does not exist, or the job lacks `{permission}` under `permissions`"
    return answer
