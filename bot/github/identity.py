"""Who the bot is on GitHub. Anybody can paste its markers, so it knows its own words by their author."""

from functools import cache

from github.Issue import Issue
from github.Repository import Repository
from github.Requester import Requester

from .client import unless_refused

JOB_LOGIN = "github-actions[bot]"  # that of GITHUB_TOKEN


@cache
def login_of(requester: Requester) -> str:
    """Only a person's token may ask the REST API who it is. An App's must ask through GraphQL."""
    person = unless_refused(lambda: requester.requestJsonAndCheck("GET", "/user")[1]["login"])
    if person:
        return str(person)
    reply = unless_refused(lambda: requester.graphql_query("query { viewer { login } }", {})[1])
    app = ((reply or {}).get("data") or {}).get("viewer")
    return f"{app['login'].removesuffix('[bot]')}[bot]" if app else JOB_LOGIN


def is_ours(author: str, requester: Requester) -> bool:
    """What the job's own token wrote stays ours after a move to another token."""
    return author == JOB_LOGIN or author == login_of(requester)


def own_issues(repository: Repository, state: str) -> list[Issue]:
    logins = dict.fromkeys([JOB_LOGIN, login_of(repository.requester)])
    return [issue for login in logins for issue in repository.get_issues(state=state, creator=login)]
