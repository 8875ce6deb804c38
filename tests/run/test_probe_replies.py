"""Replies that are odd but right are understood, and those that cannot be right are the probe's fault."""

import random

import pytest

from kerneldelta.measure.pacing import find_speed, grows_with_count

JSON = ("--format", "json")
COUNT = "int(words[0])"


def edited(project, *changes):
    probe = (project.root / "probe.py").read_text()
    for old, new in changes:
        assert old in probe
        probe = probe.replace(old, new)
    return {"probe.py": probe}


@pytest.mark.parametrize("field", ["failed=None", "unsupported=None", "failed=False", "unsupported=''"])
def test_an_empty_refusal_does_not_skip_the_check(project, judge_head, field):
    project.commit(files=edited(project, ("json.dumps(fields)", f"json.dumps(dict({field}) | fields)")))
    assert judge_head({"n=64": "wrong"}).json["verdict"] == "broken"


def test_a_refusal_needs_no_reason(project, judge_head):
    result = judge_head({"n=64": "busy"}, files=edited(project, ('"the device is busy"', '""')))
    assert result.json["verdict"] == "inconclusive"


@pytest.mark.parametrize("reply", ["ok=True", "protocol=1", "limit=1 if"])
def test_a_lone_surrogate_in_a_reply(kd, project, judge_head, tmp_path, reply):
    odd = r'details={"\udce9": "\ud800"}, note="\udce9", digest="\udce9"'
    assert (
        judge_head({}, "--out", tmp_path / "out", files=edited(project, (reply, f"{odd}, {reply}"))).code == 0
    )
    assert kd("report", tmp_path / "out").code == 0


@pytest.mark.parametrize(("base", "head"), [(4, 3), (7, 11)])
def test_each_arm_is_asked_for_whole_batches(project, judge_head, base, head):
    batched = ("ok=True", f"ok=True, batch={base}"), (COUNT, f"({COUNT} // {base} * {base})")
    rebatched = ("ok=True", f"ok=True, batch={head}"), (COUNT, f"({COUNT} // {head} * {head})")
    head_files = edited(project, *rebatched)
    project.commit(files=edited(project, *batched))
    assert judge_head({}, files=head_files).json["verdict"] == "same"


@pytest.mark.parametrize("executions", ["0.001", "1", "500"])
def test_a_time_that_ignores_the_count_is_a_broken_probe(project, judge_head, executions):
    result = judge_head({}, files=edited(project, (COUNT, executions)))
    assert result.json["verdict"] == "broken"
    assert "does not grow with N" in result.json["checks"][0]["detail"]
    assert result.cells("faster") == set()


def test_a_base_that_ignores_the_count_blames_no_head(project, judge_head):
    mended = edited(project)
    project.commit(files=edited(project, (COUNT, "0.001")))
    assert judge_head({}, files=mended).cells("slower") == set()


def seems_to_grow(overhead_ns, execution_ns, seed):
    noise = random.Random(seed)

    def time(count):
        interruption = 3e6 if execution_ns and noise.random() < 0.2 else 0
        return round((overhead_ns + count * execution_ns) * noise.lognormvariate(0, 0.1) + interruption)

    return grows_with_count(time, 1, find_speed(time, 1))


@pytest.mark.parametrize("overhead_ns", [0, 1e4, 5e6, 1e8])
@pytest.mark.parametrize("execution_ns", [5, 1e4, 1e8])
def test_neither_overhead_nor_noise_hides_growth(overhead_ns, execution_ns):
    assert all(seems_to_grow(overhead_ns, execution_ns, seed) for seed in range(200))


@pytest.mark.parametrize("ns", [100, 1e5, 5e6])
def test_noise_does_not_pass_for_growth(ns):
    assert not any(seems_to_grow(ns, 0, seed) for seed in range(200))
