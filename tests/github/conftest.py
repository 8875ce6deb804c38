import pytest
from support.fake_github import fake_github


@pytest.fixture
def github(project, monkeypatch):
    with fake_github(project.root, monkeypatch) as fake:
        yield fake
