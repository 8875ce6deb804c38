"""llama-bench's peak memory and time to load."""

from pathlib import Path

import pytest
from support.project import SCRIPTED_LLAMA_BENCH

from kerneldelta.ggml.tools.llama_bench_rows import seconds_to_load
from kerneldelta.hardware import host
from kerneldelta.hardware.amdgpu import AmdSensor
from kerneldelta.hardware.monitor import Monitor
from kerneldelta.hardware.reading import SensorReading

MIB = 2**20
CONFIG = f"""
models = ["model.gguf"]
[[suite]]
name = "bench"
kind = "llama-bench"
command = "{SCRIPTED_LLAMA_BENCH}"
grid = {{ prompt = [32], generate = [8] }}
"""
AMD_CARD = "sys/class/drm/renderD128/device"
# Takes VRAM on the made-up card for a while, as its driver would show it, and then is the scripted tool.
ON_THE_CARD = """
used() {{ echo $(($1 << 20)) > '{card}/new'; mv '{card}/new' '{card}/mem_info_vram_used'; }}
sleep 0.03; used $((500 + VRAM)); sleep 0.1; "$@"; used 500
"""


@pytest.fixture
def run_bench(kd):
    Path("model.gguf").touch()

    def run(*options, config=CONFIG):
        Path("kerneldelta.toml").write_text(config)
        return kd("run", "--base-dir", ".", "--head-dir", ".", "--format", "json", "--out", "out", *options)

    return run


@pytest.fixture
def amd_card(machine):
    properties = "gfx_target_version 110000\ndrm_render_minor 128\n"
    machine(
        {
            "sys/class/kfd/kfd/topology/nodes/1/properties": properties,
            f"{AMD_CARD}/hwmon/hwmon0/name": "amdgpu",
            f"{AMD_CARD}/mem_info_vram_used": f"{500 * MIB}\n",
            f"{AMD_CARD}/mem_info_gtt_used": f"{20 * MIB}\n",
        }
    )
    return host.ROOT / AMD_CARD


@pytest.mark.alone
def test_a_heavier_head_that_starts_later_is_reported_at_the_same_speed(run_bench, monkeypatch):
    monkeypatch.setenv("GPU_INFO", "")
    monkeypatch.setenv("LOAD_SECONDS", "0.05")
    result = run_bench("--head-env", "MEBIBYTES=100", "--head-env", "LOAD_SECONDS=0.5")
    assert result.json["verdict"] == "same"
    assert {grown["of"] for grown in result.json["growth"]} == {"memory_bytes", "load_seconds"}
    memory = result.json["cells"][0]["memory_bytes"]
    assert memory["head"] - memory["base"] == pytest.approx(100 * MIB, rel=0.1)
    report = Path("out/report.md").read_text()
    assert "head needs more memory and more time to load" in report.splitlines()[0]
    assert "s longer to start on pp32" in report


@pytest.mark.alone
def test_on_a_gpu_the_memory_is_the_card_s_over_what_it_holds_when_idle(run_bench, amd_card, monkeypatch):
    monkeypatch.setattr("kerneldelta.hardware.monitor._INTERVAL", 0.01)
    Path("on-card.sh").write_text(ON_THE_CARD.format(card=amd_card))
    config = CONFIG.replace('command = "', 'launches = 4\ncommand = "sh on-card.sh ')
    config += 'cells = [{ where = { op = ["tg8"] }, mute = "muted cells do not count" }]'
    result = run_bench("--base-env", "VRAM=4000", "--head-env", "VRAM=4300", config=config)
    assert result.json["cells"][0]["memory_bytes"] == {"base": 4000 * MIB, "head": 4300 * MIB}
    assert result.json["cells"][0]["host_memory_bytes"]["head"] < 100 * MIB
    assert [grown["op"] for grown in result.json["growth"] if grown["of"] == "memory_bytes"] == ["pp32"]


def test_a_test_that_head_has_no_memory_for_is_broken(run_bench):
    result = run_bench("--head-env", "TOO_LONG=32")
    assert result.code == 1
    (check,) = result.json["checks"]
    assert (check["op"], check["status"]) == ("pp32", "broken")
    assert "ROCm error: out of memory" in check["detail"]


@pytest.mark.parametrize(
    ("row", "argv", "expected"),
    [
        ({"n_prompt": 512, "samples_ns": [3e9, 2e9, 2e9]}, [], 11),
        ({"n_prompt": 512, "samples_ns": [3e9, 2e9, 2e9]}, ["--no-warmup"], 13),
        ({"n_gen": 100, "samples_ns": [5e9, 5e9]}, [], 9.95),
        ({"n_gen": 100, "n_depth": 4096, "samples_ns": [5e9, 5e9]}, [], None),
    ],
)
def test_the_time_to_load_leaves_out_the_first_test_s_work(row, argv, expected):
    assert seconds_to_load(row, 20, argv) == expected


def test_an_amd_card_s_memory_includes_what_is_mapped_from_the_host(amd_card):
    assert AmdSensor.find("0", host.ROOT).read().used_bytes == 520 * MIB


@pytest.mark.parametrize(
    ("used", "expected"), [([900, 900, 100, 400, 500, 100], 400), ([900, 100, 100], None)]
)
def test_memory_that_the_last_process_has_yet_to_give_back_is_not_counted(used, expected):
    monitor = Monitor()
    for figure in used:
        monitor._note(SensorReading(used_bytes=figure))
    assert monitor.peak_bytes(0, float("inf")) == expected
