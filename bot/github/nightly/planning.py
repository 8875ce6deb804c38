"""The nightly workflow's plan job."""

import contextlib
import json

from ...config.settings import Settings
from ...engine.plan import Job, make_jobs
from ...engine.request import Request
from ...errors import InputError
from .. import actions, client

ISSUES_ARE_OFF = "Issues are off in this repository, so regressions are told in the job summary"


def plan(settings: Settings) -> None:
    actions.set_output("matrix", json.dumps(actions.matrix(nightly_jobs(settings))))
    with contextlib.suppress(InputError):  # the night is worth measuring even if GitHub does not answer
        if not client.connect().has_issues:
            actions.warn(ISSUES_ARE_OFF)


def nightly_jobs(settings: Settings) -> list[Job]:
    return make_jobs(settings, Request(nightly=True, shards=1))
