import pytest
from support.hip_builds import build

from kerneldelta.binaries.compare import compare_builds


@pytest.fixture
def compare_sources(tmp_path):
    """The two are built in folders whose names differ in length, as two checkouts may."""

    def run(base, head, name="kernels.o", **settings):
        sides = (("base", base), ("head of the branch", head))
        return compare_builds(*(build(tmp_path / side / name, text, **settings) for side, text in sides))

    return run
