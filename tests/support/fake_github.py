"""A GitHub that remembers what it is told. Its commits are those of a real repository.

Each method under "operations" has GitHub's own name for the operation, such as issues/create-comment.
Every OWNER/NAME serves the same commits and pull requests, and only REPOSITORY can be written to.
"""

import base64
import itertools
import socket
import subprocess
import threading
from contextlib import contextmanager

from . import openapi
from .fake_settings import Settings
from .fake_statuses import Statuses
from .github_server import Refusal, serve
from .project import git

REPOSITORY = "example/kernels"
TOKEN = "a-token-with-every-permission"
BOT = "github-actions[bot]"
_MAX_TEXT_BYTES = 65_535
_NEEDS = {"repos": "contents", "git": "contents", "pulls": "pull-requests", "reactions": "issues"}


@contextmanager
def fake_github(root, monkeypatch):
    """Also sets the variables of a job, and fails the test if a request or a reply broke the description."""
    openapi.description()
    listener = socket.create_server(("127.0.0.1", 0))
    github = FakeGitHub(root, listener.getsockname()[1])
    server = serve(github, listener)
    for name, value in github.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("kerneldelta.github.client.pause", github.pauses.append)
    try:
        yield github
    finally:
        server.shutdown()
        server.server_close()
    assert not github.violations, github.violations[0]


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _found(value):
    if value is None:
        raise Refusal(404, "Not Found")
    return value


def _limited(text):
    if len((text or "").encode()) > _MAX_TEXT_BYTES:
        raise Refusal(422, "Validation Failed: too long")
    return text


class FakeGitHub(Statuses, Settings):
    def __init__(self, root, port):
        Statuses.__init__(self)
        Settings.__init__(self)
        self.root, self.port, self.url = root, port, f"http://127.0.0.1:{port}"
        self.api = f"{self.url}/repos/{REPOSITORY}"
        self.lock, self._ids = threading.RLock(), itertools.count(1000)
        self.tokens = {TOKEN: None}  # each one's `permissions`; none is all
        self.login = BOT  # whose the tokens are
        self.roles = {"maintainer": "write", "owner": "admin"}
        self.issues, self.pulls, self.comments, self.checks = {}, {}, {}, {}
        self.jobs, self.artifacts = {}, {}  # by name: a status or a conclusion; a zip
        self.reactions, self.faults, self.requests, self.violations, self.pauses = [], [], [], [], []
        self.environment = {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_RUN_ID": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    # What people do

    def open_pull(
        self, head, *, fork=False, author="contributor", base="main", title="Tune the tiles", draft=False
    ):
        number = self.open_issue(title, author=author)
        source = f"{author}/kernels" if fork else REPOSITORY
        self.pulls[number] = {"source": source, "base": base, "base_sha": self._commit(base), "merged": None}
        self.pulls[number]["draft"] = draft
        self.push(number, head)
        return number

    def push(self, number, head):
        git(self.root, "update-ref", f"refs/pull/{number}/head", head)

    def head(self, number):
        return self._commit(f"refs/pull/{number}/head")

    def merge(self, number, commit):
        self.pulls[number]["merged"] = commit
        self.issues[number]["state"] = "closed"

    def open_issue(self, title, body="", labels=(), author=BOT):
        number = len(self.issues) + 1
        fields = {"title": title, "body": body, "labels": list(labels), "state": "open", "author": author}
        self.issues[number] = fields
        return number

    def comment(self, number, body, author="maintainer"):
        identity = next(self._ids)
        self.comments[identity] = {"issue": number, "body": body, "author": author}
        return identity

    def said(self, number):
        """The texts of the bot's comments."""
        return [
            each["body"]
            for each in self.comments.values()
            if (each["issue"], each["author"]) == (number, self.login)
        ]

    def check(self, head):
        """The gate in the words of a check run, even if it is a status."""
        return self.status_as_check(head) or self.check_run(head, "kerneldelta")

    def check_run(self, head, name):
        newest_first = reversed(self.checks.values())
        return next((each for each in newest_first if (each["head_sha"], each["name"]) == (head, name)), None)

    # Plumbing

    def perform(self, operation, token, values, given):
        if token not in self.tokens:
            raise Refusal(401, "Bad credentials")
        area, _, verb = operation.partition("/")
        if area == "users":
            return self.users_get_authenticated()
        if operation.endswith("-for-org"):
            return self.actions_list_self_hosted_runners_for_org()
        writes = not verb.startswith(("get", "list", "compare", "download"))
        self.addressed, values = "/".join(values[:2]), values[2:]
        on_pull = area == "issues" and ("comment" in verb or "label" in verb) and self._about_pull(values[0])
        granted = self.tokens[token]
        needed = "statuses" if "commit-status" in verb else _NEEDS.get(area, area)
        level = "write" if granted is None else granted.get("pull-requests" if on_pull else needed)
        if area == "checks" and writes and not self.login.endswith("[bot]"):
            raise Refusal(403, "You must authenticate via a GitHub App.")
        if level is None or (writes and (level != "write" or self.addressed != REPOSITORY)):
            raise Refusal(403, "Resource not accessible by integration")
        return getattr(self, operation.replace("/", "_").replace("-", "_"))(*values, given)

    def _about_pull(self, identity):
        return self.comments.get(int(identity), {"issue": int(identity)})["issue"] in self.pulls

    def _git(self, *arguments):
        try:
            return git(self.root, *arguments)
        except subprocess.CalledProcessError:
            raise Refusal(404, "Not Found") from None

    def _commit(self, ref):
        return self._git("rev-parse", "--verify", f"{ref}^{{commit}}")

    def _issue(self, number):
        issue = _found(self.issues.get(int(number)))
        return {key: issue[key] for key in ("title", "body", "state")} | {
            "number": int(number),
            "url": f"{self.api}/issues/{number}",
            "html_url": f"{self.url}/{REPOSITORY}/issues/{number}",
            "user": _user(issue["author"]),
            "labels": [{"name": name} for name in issue["labels"]],
        }

    def _pull(self, number):
        pull = _found(self.pulls.get(int(number)))
        head = self.head(number)
        return self._issue(number) | {
            "url": f"{self.url}/repos/{self.addressed}/pulls/{number}",
            "html_url": f"{self.url}/{self.addressed}/pull/{number}",
            "issue_url": f"{self.url}/repos/{self.addressed}/issues/{number}",
            "head": {"sha": head, "ref": "topic", "repo": {"full_name": pull["source"]}},
            "base": {"sha": pull["base_sha"], "ref": pull["base"], "repo": self.repos_get(None)},
            "draft": pull["draft"],
            "merged_at": pull["merged"] and "2026-01-01T00:00:00Z",
        }

    def _comment(self, identity):
        comment = _found(self.comments.get(int(identity)))
        url = f"{self.api}/issues/comments/{identity}"
        return {"id": int(identity), "url": url, "body": comment["body"], "user": _user(comment["author"])}

    def _check(self, identity):
        check = self.checks[int(identity)]
        output = {**check["output"], "annotations_count": len(check["annotations"])}
        kept = {key: check.get(key) for key in ("name", "head_sha", "status", "conclusion", "external_id")}
        kept["details_url"] = check.get("details_url")
        kept["check_suite"] = {"id": 1}
        return kept | {"id": int(identity), "url": f"{self.api}/check-runs/{identity}", "output": output}

    # Operations

    def users_get_authenticated(self):
        if self.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return {"login": self.login}

    def graphql(self, query):
        assert query == "query { viewer { login } }"
        return {"data": {"viewer": {"login": self.login}}}

    def repos_get(self, _):
        if self.addressed in self.absent:
            raise Refusal(404, "Not Found")
        url, page = f"{self.url}/repos/{self.addressed}", f"{self.url}/{self.addressed}"
        names = {"full_name": self.addressed, "name": self.addressed.split("/")[1], "default_branch": "main"}
        names["owner"] = {"login": self.addressed.split("/")[0], "type": self.owner_type}
        names |= {"has_issues": self.has_issues, "private": self.addressed in self.private}
        return names | {"url": url, "html_url": page, "clone_url": f"{page}.git"}

    def repos_get_commit(self, ref, _):
        return {"sha": (sha := self._commit(ref)), "url": f"{self.api}/commits/{sha}"}

    def repos_get_content(self, path, query):
        content = base64.b64encode(self._git("show", f"{query['ref']}:{path}").encode()).decode()
        return {"type": "file", "encoding": "base64", "path": path, "content": content}

    def repos_compare_commits_with_basehead(self, both, _):
        files = [{"filename": name} for name in self._git("diff", "--name-only", both).splitlines()]
        return {"merge_base_commit": {"sha": self._git("merge-base", *both.split("..."))}, "files": files}

    def repos_get_collaborator_permission_level(self, login, _):
        return {"permission": self.roles.get(login, "read")}

    def repos_list_pull_requests_associated_with_commit(self, sha, _):
        heads = {number: self.head(number) for number in self.pulls}
        return [self._pull(n) for n, pull in self.pulls.items() if sha in (pull["merged"], heads[n])]

    def git_get_commit(self, sha, _):
        return {"sha": sha, "tree": {"sha": self._git("rev-parse", f"{sha}^{{tree}}")}}

    def git_get_ref(self, ref, _):
        return {
            "ref": f"refs/{ref}",
            "object": {"sha": self._git("show-ref", "--verify", "-s", f"refs/{ref}")},
        }

    def pulls_get(self, number, _):
        return self._pull(number) | {"changed_files": len(self._changes(number))}

    def pulls_list(self, query):
        owner = query["head"].partition(":")[0]
        numbers = [n for n, pull in self.pulls.items() if pull["source"].startswith(f"{owner}/")]
        return [self._pull(n) for n in numbers if self.issues[n]["state"] == query.get("state", "open")]

    def _changes(self, number):
        span = f"{self.pulls[int(number)]['base']}...refs/pull/{number}/head"
        return [line.split("\t")[1:] for line in self._git("diff", "--name-status", span).splitlines()]

    def pulls_list_files(self, number, _):
        return [
            {"filename": names[-1]} | ({"previous_filename": names[0]} if names[1:] else {})
            for names in self._changes(number)[:3000]
        ]

    def issues_list_for_repo(self, query):
        labels = set(filter(None, query.get("labels", "").split(",")))
        return [
            self.issues_get(number, None)
            for number, issue in reversed(self.issues.items())
            if query.get("state", "open") in ("all", issue["state"])
            and labels <= set(issue["labels"])
            and query.get("creator", issue["author"]) == issue["author"]
        ]

    def issues_get(self, number, _):
        issue = self._issue(number) | {"state_reason": self.issues[int(number)].get("state_reason")}
        return issue | ({"pull_request": {}} if int(number) in self.pulls else {})

    def issues_create(self, body):
        if not self.has_issues:
            raise Refusal(410, "Issues has been disabled in this repository.")
        text = _limited(body.get("body"))
        return self._issue(self.open_issue(body["title"], text, body.get("labels", ()), self.login))

    def issues_update(self, number, body):
        _limited(body.get("body"))
        _found(self.issues.get(int(number))).update(body)
        return self._issue(number)

    def issues_list_comments(self, number, _):
        return [self._comment(key) for key, each in self.comments.items() if each["issue"] == int(number)]

    def issues_get_comment(self, identity, _):
        return self._comment(identity)

    def issues_create_comment(self, number, body):
        return self._comment(self.comment(int(number), _limited(body["body"]), self.login))

    def issues_update_comment(self, identity, body):
        _found(self.comments.get(int(identity)))["body"] = _limited(body["body"])
        return self._comment(identity)

    def issues_delete_comment(self, identity, _):
        _found(self.comments.pop(int(identity), None))

    def issues_list_labels_on_issue(self, number, _):
        return self._issue(number)["labels"]

    def issues_add_labels(self, number, body):
        labels = self.issues[int(number)]["labels"]
        labels += [name for name in body["labels"] if name not in labels]
        return self._issue(number)["labels"]

    def issues_remove_label(self, number, name, _):
        labels = self.issues[int(number)]["labels"]
        labels.remove(_found(name if name in labels else None))
        return self._issue(number)["labels"]

    def reactions_create_for_issue_comment(self, identity, body):
        self.reactions.append((int(identity), body["content"]))
        return body

    def checks_create(self, body):
        self.checks[identity := next(self._ids)] = {"status": "queued", "annotations": [], "output": {}}
        return self.checks_update(identity, body)

    def checks_update(self, identity, body):
        check, output = self.checks[int(identity)], body.get("output", {})
        annotations = output.pop("annotations", [])
        if len(annotations) > 50:
            raise Refusal(422, "Validation Failed: too many annotations")
        _limited(output.get("summary"))
        check["annotations"] += annotations
        check.update(body)
        return self._check(identity)

    def checks_list_for_ref(self, sha, query):
        found = [
            key
            for key, each in self.checks.items()
            if (each["head_sha"], each["name"]) == (sha, query["check_name"])
        ]
        found = found if query.get("filter") == "all" else found[-1:]
        return {"total_count": len(found), "check_runs": [self._check(key) for key in reversed(found)]}

    def actions_get_workflow_run(self, run, _):
        url = f"{self.api}/actions/runs/{run}"
        return {"id": int(run), "url": url, "jobs_url": f"{url}/jobs", "artifacts_url": f"{url}/artifacts"}

    def actions_list_jobs_for_workflow_run(self, *_):
        jobs = [
            {"name": name, "status": state}
            if state in ("queued", "in_progress")
            else {"name": name, "status": "completed", "conclusion": "cancelled"}
            if state == "expired"  # after 24 hours in the queue
            else {"name": name, "status": "completed", "conclusion": state, "runner_name": "a machine"}
            for name, state in self.jobs.items()
        ]
        return {"total_count": len(jobs), "jobs": jobs}

    def actions_list_workflow_run_artifacts(self, *_):
        artifacts = [
            {"id": key, "name": name, "size_in_bytes": len(content)}
            | {"archive_download_url": f"{self.api}/actions/artifacts/{key}/zip"}
            for key, (name, content) in enumerate(self.artifacts.items())
        ]
        return {"total_count": len(artifacts), "artifacts": artifacts}

    def actions_download_artifact(self, key, *_):
        raise Refusal(302, headers={"Location": f"{self.url}/_artifacts/{list(self.artifacts)[int(key)]}"})
