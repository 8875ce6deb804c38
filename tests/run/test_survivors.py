"""No child outlives a killed run, even one that has cleared its environment."""

import psutil
import pytest
from support.processes import start, wait_until, working_under


def sleepers(folder):
    found = [process.info for process in psutil.process_iter(["name", "cwd"])]
    return sum(info["name"] == "sleep" and str(info["cwd"]).startswith(str(folder)) for info in found)


@pytest.mark.parametrize("helper", ["env -i sleep 90 &", "(env -i setsid sleep 90 &);"])
def test_a_child_without_our_variables_is_ended(project, tmp_path, helper):
    builds = tmp_path / "the cache/builds"
    project.commit(files={"build.sh": f"{helper} sleep 91"})
    with start("run") as process:
        wait_until(lambda: sleepers(builds) == 2)
        process.kill()
    wait_until(lambda: not working_under(builds), seconds=20)
