"""Reads the parts of GitHub's API that tell a repository's set-up."""

import base64
from dataclasses import dataclass
from typing import Any

from github.Repository import Repository

from ..client import GitHubError, with_retries

_PAGE = 100


@dataclass(frozen=True)
class Reader:
    repository: Repository

    def get(self, path: str, **query: object) -> Any:
        """Reads a path under the repository, or from the API's root if it begins with a slash."""
        url = path if path.startswith("/") else f"{self.repository.url}/{path}"
        request = self.repository.requester.requestJsonAndCheck
        return with_retries(lambda: request("GET", url, query or None)[1], f"read {path}", "")

    def find(self, path: str, **query: object) -> Any:
        """Gives None where there is no such thing, or none that this token can see."""
        try:
            return self.get(path, **query)
        except GitHubError as error:
            if error.status != 404:
                raise
            return None

    def runners(self, path: str) -> list[dict[str, Any]]:
        runners: list[dict[str, Any]] = []
        while True:
            page = self.get(path, per_page=_PAGE, page=len(runners) // _PAGE + 1)["runners"]
            runners += page
            if len(page) < _PAGE:
                return runners

    def workflow(self, name: str) -> str | None:
        """Gives the text of a workflow on the default branch."""
        file = self.find(f"contents/.github/workflows/{name}", ref=self.repository.default_branch)
        return file and base64.b64decode(file["content"]).decode(errors="replace")
