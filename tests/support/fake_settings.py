"""What the fake GitHub's Settings pages say. At first, all is as the manual asks."""

from .github_server import Refusal


def machine(*labels, status="online"):
    return {"name": "the machine", "status": status, "labels": [{"name": label} for label in labels]}


class Settings:
    def __init__(self):
        self.has_issues, self.is_admin, self.owner_type = True, True, "User"
        self.absent, self.private, self.access = set(), set(), "none"  # the first two by OWNER/NAME
        self.actions = {"enabled": True, "allowed_actions": "all"}
        self.approval = "all_external_contributors"
        self.machines, self.shared_machines = [machine("self-hosted", "Linux", "gfx1151")], []
        self.pages, self.variables = "workflow", {"KERNELDELTA_PAGES": "true"}
        self.ruleset, self.protection = ["kerneldelta"], []

    def _for_admins(self, value):
        if not self.is_admin:
            raise Refusal(403, "Must have admin rights to Repository.")
        if value is None:
            raise Refusal(404, "Not Found")
        return value

    def actions_get_github_actions_permissions_repository(self, _):
        return self._for_admins(self.actions)

    def actions_get_workflow_access_to_repository(self, _):
        return self._for_admins({"access_level": self.access})

    def actions_get_fork_pr_contributor_approval_permissions_repository(self, _):
        return self._for_admins({"approval_policy": self.approval})

    def actions_list_self_hosted_runners_for_repo(self, _):
        return self._for_admins({"total_count": len(self.machines), "runners": self.machines})

    def actions_list_self_hosted_runners_for_org(self):
        return self._for_admins({"total_count": len(self.shared_machines), "runners": self.shared_machines})

    def actions_get_repo_variable(self, name, _):
        return self._for_admins(
            {"name": name, "value": self.variables[name]} if name in self.variables else None
        )

    def repos_get_pages(self, _):
        return self._for_admins(self.pages and {"build_type": self.pages})

    def repos_get_branch(self, name, _):
        return {"name": name, "protection": {"required_status_checks": {"contexts": self.protection}}}

    def repos_get_branch_rules(self, *_):
        checks = [{"context": name} for name in self.ruleset]
        return [{"type": "required_status_checks", "parameters": {"required_status_checks": checks}}]
