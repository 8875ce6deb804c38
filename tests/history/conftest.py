import functools
from datetime import UTC, datetime, timedelta

import pytest
from support.project import git

from kerneldelta.history import night


@pytest.fixture(autouse=True)
def quick_comparisons(monkeypatch, no_probe_processes):
    monkeypatch.setattr("kerneldelta.build.toolchain._PROGRAMS", ())


class Calendar:
    def __init__(self):
        self.time = datetime(2026, 3, 1, 1, tzinfo=UTC)

    def now(self):
        self.time += timedelta(milliseconds=1)
        return self.time

    def wait(self, days):
        self.time += timedelta(days)


@pytest.fixture
def calendar(monkeypatch):
    monkeypatch.setattr(night, "now", (made := Calendar()).now)
    return made


@pytest.fixture
def history(tmp_path):
    return tmp_path / "the history"


@pytest.fixture
def nightly(kd, calendar, history):
    def run(*options):
        calendar.wait(1)
        return kd("nightly", "--history", history, "--format", "json", *options)

    return run


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def publish(kd, history, remote):
    return functools.partial(kd, "nightly", "publish", "--history", history, "--remote", remote)
