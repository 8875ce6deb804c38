"""Where a real probe and the bot are allowed to run."""

import os

import pytest
from support.programs import missing, require

SOURCE = """
#include <unistd.h>
#include <fstream>
#include "probe.hpp"
void note(const char * moment) {
    cpu_set_t own, bot;
    sched_getaffinity(0, sizeof own, &own);
    sched_getaffinity(getppid(), sizeof bot, &bot);
    const bool shared = CPU_COUNT(&own) == 1 && CPU_EQUAL(&own, &bot);
    const bool free = CPU_COUNT(&own) > 1 && CPU_COUNT(&bot) > 1;
    const std::string place = shared ? " shared\\n" : free ? " free\\n" : " mixed\\n";
    std::ofstream(getenv("PLACES"), std::ios::app) << moment + place;
}
int main() {
    kd::Probe probe{"test", [](const kd::Cell & cell) {
        note("prepare");
        kd::Kernel kernel;
        kernel.run = [crashes = cell.text("n") == "1"] {
            note("run");
            usleep(1000);
            cpu_set_t own;
            sched_getaffinity(0, sizeof own, &own);
            if (crashes && CPU_COUNT(&own) == 1) abort();
        };
        kernel.check = [] { return note("check"), kd::Check{0, 1}; };
        return kernel;
    }};
    probe.feeds_gpu = getenv("FEEDS_GPU");
    return kd::serve(probe);
}
"""
CONFIG = """
threshold = 90
inspect = false
build.steps = ["c++ -std=c++17 -I${KERNELDELTA_INCLUDE} probe.cpp -o probe"]
suite = [{ name = "places", command = "./probe", op = "SLEEP", grid = { n = [1, 2] } }]
"""


@pytest.fixture
def places(kd, project, tmp_path, monkeypatch):
    require("c++")
    if len(allowed := os.sched_getaffinity(0)) < 2:
        missing("needs two cores")
    monkeypatch.setenv("PLACES", str(tmp_path / "places"))
    project.commit(files={"probe.cpp": SOURCE, "kerneldelta.toml": CONFIG})

    def run(*options):
        (tmp_path / "places").write_text("")
        kd("run", *options)
        assert os.sched_getaffinity(0) == allowed
        return set((tmp_path / "places").read_text().splitlines())

    return run


def test_only_probes_that_both_feed_a_gpu_share_the_bot_s_core_and_only_for_their_turns(places):
    free = {"prepare free", "run free", "check free"}
    assert places("--base-env", "FEEDS_GPU=1", "--head-env", "FEEDS_GPU=1") == free | {"run shared"}
    assert places("--head-env", "FEEDS_GPU=1") == free
