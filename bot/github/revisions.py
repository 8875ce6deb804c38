"""Pins the commits to compare, and tells whose code they are."""

import re

from github.Commit import Commit
from github.PullRequest import PullRequest
from github.Repository import Repository

from ..errors import InputError
from .client import unless_missing, with_retries
from .plan_output import Revisions

_DEPENDABOT = "dependabot[bot]"  # its branches hold strangers' code, and its token cannot write


def is_repository_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII))


def get_pull(repository: Repository, number: int) -> PullRequest:
    doing = f"read pull request {number} of {repository.full_name}"
    return with_retries(lambda: repository.get_pull(number), doing, "pull-requests: read")


def from_outside(pull: PullRequest) -> bool:
    source = pull.head.repo  # none once a fork is deleted
    return not source or source.full_name != pull.base.repo.full_name or pull.user.login == _DEPENDABOT


def may_command(repository: Repository, login: str) -> bool:
    permission = with_retries(
        lambda: unless_missing(lambda: repository.get_collaborator_permission(login)),
        f"read the permission of {login}",
        "contents: read",
    )
    return permission in ("admin", "write")


def changed_files(pull: PullRequest) -> list[str] | None:
    """Lists the changed paths, a moved file under both names. None for more than GitHub lists."""
    files = with_retries(lambda: list(pull.get_files()), "list the changed files", "pull-requests: read")
    if len(files) < pull.changed_files:
        return None
    return [name for file in files for name in (file.filename, file.previous_filename) if name]


def commit_of(repository: Repository, name: str) -> str:
    commit = with_retries(
        lambda: unless_missing(lambda: repository.get_commit(name).sha), f"look up '{name}'", "contents: read"
    )
    if commit is None:
        raise InputError(f"no branch, tag or commit '{name}' in {repository.full_name}")
    return commit


def unread_commit(repository: Repository, sha: str) -> Commit:
    """Gives a commit to hang requests on, without the request that would read it."""
    return Commit(
        repository.requester, {}, {"sha": sha, "url": f"{repository.url}/commits/{sha}"}, completed=True
    )


def tree_of(repository: Repository, sha: str) -> str:
    return with_retries(lambda: repository.get_git_commit(sha).tree.sha, f"read {sha[:8]}", "contents: read")


def of_pull(repository: Repository, pull: PullRequest) -> Revisions:
    target = commit_of(repository, pull.base.ref) if pull.state == "open" else pull.base.sha
    return Revisions(
        url=repository.clone_url,
        base=_merge_base(repository, target, pull.head.sha),
        head=pull.head.sha,
        untrusted=from_outside(pull),
        pull=pull.number,
    )


def of_one_commit(repository: Repository, commit: str) -> Revisions:
    return Revisions(url=repository.clone_url, base=commit, head=commit, untrusted=False)


def of_names(repository: Repository, base_name: str, head_name: str) -> Revisions:
    """Pins two named revisions. Without a base, that is where head left the default branch."""
    head, tip = commit_of(repository, head_name), commit_of(repository, repository.default_branch)
    base = commit_of(repository, base_name) if base_name else _merge_base(repository, tip, head)
    if not base_name and base == head:
        raise InputError(f"'{head_name}' is part of {repository.default_branch}: give a base as well")
    ours = _is_own(repository, base_name, base, tip) and _is_own(repository, head_name, head, tip)
    return Revisions(url=repository.clone_url, base=base, head=head, untrusted=not ours)


def _merge_base(repository: Repository, first: str, second: str) -> str:
    return with_retries(
        lambda: repository.compare(first, second).merge_base_commit.sha,
        f"find the merge-base of {first[:8]} and {second[:8]}",
        "contents: read",
    )


def _is_own(repository: Repository, name: str, commit: str, tip: str) -> bool:
    """Whether a commit is on the default branch, or is the tip of the branch or tag that was named.

    GitHub serves any fork's commit under the repository's own name, so a bare SHA proves nothing.
    """

    def exists(ref: str) -> bool:
        found = unless_missing(lambda: repository.get_git_ref(ref).object.sha)
        return found is not None and repository.get_commit(f"refs/{ref}").sha == commit

    refs = (f"heads/{name}", f"tags/{name}") if name else ()
    named = with_retries(lambda: any(map(exists, refs)), f"look up '{name}'", "contents: read")
    return named or _merge_base(repository, tip, commit) == commit
