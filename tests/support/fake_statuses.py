"""The fake GitHub's commit statuses, and what its merge box makes of them and of check runs."""

from collections import Counter, defaultdict
from urllib.parse import parse_qsl, urlsplit

from .github_server import Refusal

_PASSING = ("success", "neutral", "skipped")


class Statuses:
    def __init__(self):
        self.statuses = defaultdict(list)  # by commit, oldest first
        self.suites = Counter()  # by commit: one for each pull_request run of the workflow

    def merge_box(self, head):
        """What a rule that requires `kerneldelta` says: expected, pending, failure or success.

        A check run joins the commit's oldest suite, and only the newest is shown. Where a status has
        its name, both must pass.
        """
        states = [each["state"].replace("error", "failure") for each in self.statuses[head][-1:]]
        check = self.check_run(head, "kerneldelta")
        if check and self.suites[head] <= 1:
            ended = "success" if check.get("conclusion") in _PASSING else "failure"
            states.append(ended if check["status"] == "completed" else "pending")
        return min(states, key=["failure", "pending", "success"].index, default="expected")

    def status_as_check(self, head):
        if not self.statuses[head]:
            return None
        status = self.statuses[head][-1]
        conclusion = dict(parse_qsl(urlsplit(status["target_url"]).query)).get("conclusion")
        assert (status["state"] == "success") == (conclusion in _PASSING)
        assert (status["state"] == "pending") == (conclusion in (None, "action_required"))
        report = self.check_run(head, "kerneldelta report") or {"annotations": [], "output": {}}
        return {
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "annotations": report["annotations"],
            "output": report["output"] | {"title": status["description"]},
        }

    def repos_create_commit_status(self, sha, body):
        if len(body["description"]) > 140:
            raise Refusal(422, "Validation Failed: description is too long (maximum is 140 characters)")
        if any(ord(character) > 0xFFFF for character in body["description"]):
            raise Refusal(422, "Validation Failed: description doesn't accept 4-byte Unicode")
        assert body["context"] == "kerneldelta"
        self.statuses[sha].append(body)
        return body

    def repos_list_commit_statuses_for_ref(self, sha, _):
        others = [{"context": "another service", "state": "success", "target_url": "https://example.invalid"}]
        return others + self.statuses[sha][::-1]
