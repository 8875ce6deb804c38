import pytest

from kerneldelta.hardware.device_lock import physical_device
from kerneldelta.hardware.reading import SensorReading
from kerneldelta.hardware.sensors import find_sensor

NOT_SUPPORTED = "3"
GPU_IS_LOST = "15"


@pytest.mark.parametrize("old_driver", [False, True])
def test_a_reading_is_in_plain_units(nvidia, old_driver):
    nvidia(watts=412, reasons=0x04, pid=4242, old_driver=old_driver)
    sensor = find_sensor("1", "sm_90")
    watts = pytest.approx(412, abs=0.01)
    assert sensor.read() == SensorReading(
        watts, 41, 1980, 99, ("power limit",), used_bytes=2**30, total_bytes=80 * 2**30
    )
    assert sensor.users() == {4242}
    assert find_sensor("0", "cuda").users() == set()


@pytest.mark.parametrize(
    ("watts", "reasons", "named"),
    [
        (300, 0x01 | 0x02 | 0x10 | 0x100, ()),  # idle, and clocks that someone chose
        (70, 0x04, ()),
        (300, 0x20, ("temperature",)),
        (300, 0x08 | 0x80, ("power limit", "hardware slowdown")),
    ],
)
def test_only_a_limit_that_holds_work_back_is_throttling(nvidia, watts, reasons, named):
    nvidia(watts, reasons)
    assert find_sensor("1", "cuda").read().throttling == named


@pytest.mark.parametrize("error", [NOT_SUPPORTED, GPU_IS_LOST])
def test_a_failing_query_is_a_missing_figure(nvidia, monkeypatch, error):
    nvidia(300, 0x04, 4242)
    monkeypatch.setenv("STAND_IN_ERROR", error)
    sensor = find_sensor("1", "cuda")
    assert sensor.read() == SensorReading()
    assert sensor.users() == set()


def test_the_card_is_found_by_index_or_uuid_even_beside_a_withheld_one(nvidia, monkeypatch):
    nvidia()
    monkeypatch.setenv("STAND_IN_WITHHELD", "1")
    assert physical_device("CUDA0", {"CUDA_VISIBLE_DEVICES": "GPU-bbbb"}) == "1"
    assert find_sensor("1", "").index == 1
    for card in ("0", "2", "GPU-cccc", "MIG-bbbb"):
        assert find_sensor(card, "cuda") is None
    for arch in ("cpu", "gfx906"):
        assert find_sensor("1", arch) is None
