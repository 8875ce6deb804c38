import pytest
from support.workflow import Workflow


@pytest.fixture
def gate():
    """A test that holds for the first release's workflows too takes `check` as a parameter."""
    return "status"


@pytest.fixture
def workflow(github, kd, monkeypatch, tmp_path, gate):
    return Workflow(github, kd, monkeypatch, tmp_path, gate)


@pytest.fixture
def propose(project):
    """Commits a change to a branch off main, and gives its SHA. Changes to the config go to main first."""

    def commit(behaviour=None, files=None):
        if project.git("status", "--porcelain"):
            project.commit()
        project.git("switch", "--force-create", "topic")
        head = project.commit(behaviour, files or {"src/mmq.cuh": str(next(counter))})
        project.git("switch", "main")
        return head

    counter = iter(range(1000))
    return commit
