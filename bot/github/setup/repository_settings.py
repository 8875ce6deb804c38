"""Checks what a repository's Settings pages must say."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from ...doctor.findings import Finding
from ..gate import NAME
from ..statuses import REPORT_CHECK
from .reader import Reader

_GENERAL = "Settings → Actions → General"
_OUR_OTHER_CHECKS = re.compile(rf"plan|report|{REPORT_CHECK}|\S+ / report|(\S+ / )?bench-\S+-\d+")


def check_actions(reader: Reader) -> Iterator[Finding]:
    policy = reader.get("actions/permissions")
    if not policy["enabled"]:
        yield Finding("actions", "problem", "Actions are off", f"Allow them under {_GENERAL}")
    elif policy.get("allowed_actions") == "local_only":
        detail = "only the owner's own actions may run, and the workflows use GitHub's too"
        yield Finding("actions", "problem", detail, f"Allow actions created by GitHub under {_GENERAL}")
    elif policy.get("allowed_actions") == "selected":
        fix = f"Under {_GENERAL}, see that the list has GitHub's actions and your copy of kerneldelta"
        yield Finding("actions", "warning", "only selected actions may run", fix)
    else:
        yield Finding("actions", "ok", "allowed")


def check_approval(reader: Reader) -> Iterator[Finding]:
    if reader.repository.private:
        yield Finding("approval", "skipped", "the repository is private")
    elif (
        reader.get("actions/permissions/fork-pr-contributor-approval")["approval_policy"]
        == "all_external_contributors"
    ):
        yield Finding("approval", "ok", "every outside contributor's workflows need approval")
    else:
        detail = "an outside contributor can run a workflow of their own on your runner, unapproved"
        fix = f"Under {_GENERAL}, require approval for all external contributors"
        yield Finding("approval", "problem", detail, fix)


def check_issues(reader: Reader) -> Iterator[Finding]:
    if reader.repository.has_issues:
        yield Finding("issues", "ok", "on")
    else:
        detail = "off, so nightly regressions and reports on other repositories go to the job summary"
        yield Finding("issues", "warning", detail, "Turn them on under Settings → General → Features")


def check_pages(reader: Reader) -> Iterator[Finding]:
    variable = reader.find("actions/variables/KERNELDELTA_PAGES")
    site = reader.find("pages")
    fix = "Under Settings → Pages, choose GitHub Actions as the source"
    if not variable or variable["value"].casefold() != "true":
        fix += ", and set the repository variable KERNELDELTA_PAGES to true"
        yield Finding("pages", "warning", "the dashboard is built, but not published", fix)
    elif not site or site.get("build_type") != "workflow":
        yield Finding("pages", "problem", "Pages does not deploy from Actions", fix)
    else:
        yield Finding("pages", "ok", "the dashboard is published")


def check_branch_rule(reader: Reader) -> Iterator[Finding]:
    required = _required_checks(reader)
    mistaken = sorted(filter(_OUR_OTHER_CHECKS.fullmatch, required))
    if mistaken:
        detail = f"it requires '{mistaken[0]}', which is not the gate and says nothing certain of the verdict"
        yield Finding("branch rule", "problem", detail, f"Require only `{NAME}`")
    elif NAME in required:
        yield Finding("branch rule", "ok", f"requires {NAME}")
    else:
        fix = f"Under Settings → Rules, require the status check `{NAME}`"
        yield Finding("branch rule", "warning", "a bad verdict does not block a merge", fix)


def _required_checks(reader: Reader) -> set[str]:
    """Gives those of the rulesets and of the classic protection."""
    branch = quote(reader.repository.default_branch, safe="")
    protection = reader.get(f"branches/{branch}").get("protection") or {}
    required = set((protection.get("required_status_checks") or {}).get("contexts") or ())
    for rule in reader.get(f"rules/branches/{branch}", per_page=100):
        if rule["type"] == "required_status_checks":
            required.update(check["context"] for check in rule["parameters"]["required_status_checks"])
    return required
