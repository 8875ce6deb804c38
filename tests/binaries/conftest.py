import pytest
from support.hip_builds import build

from kerneldelta.binaries.compare import compare_builds


@pytest.fixture
def compare_sources(tmp_path):
    """Builds two sources and compares them. Their folders' names differ in length, as two checkouts' may."""

    def run(base, head, name="kernels.o", **settings):
        base_binary = build(tmp_path / "base" / name, base, **settings)
        head_binary = build(tmp_path / "head of the branch" / name, head, **settings)
        return compare_builds(base_binary, head_binary)

    return run
