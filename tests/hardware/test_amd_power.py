"""An APU's power, which its firmware filters and which includes the CPU's."""

import math
import struct

import pytest
from support import records

from kerneldelta.hardware import host
from kerneldelta.hardware.amdgpu import AmdSensor
from kerneldelta.hardware.monitor import Monitor, mean_watts
from kerneldelta.hardware.reading import SensorReading
from kerneldelta.judge.verdict import judge
from kerneldelta.record import Pair
from kerneldelta.report import markdown

CARD = "sys/class/drm/renderD128/device"


@pytest.fixture
def sensor_of(machine):
    def find(version, metrics=b""):
        properties = f"gfx_target_version {version}\ndrm_render_minor 128\n"
        machine({"sys/class/kfd/kfd/topology/nodes/1/properties": properties, f"{CARD}/gpu_metrics": metrics})
        machine({f"{CARD}/hwmon/hwmon0/power1_input": "20000000"})
        return AmdSensor.find("0", host.ROOT)

    return find


@pytest.mark.parametrize(("before", "during"), [(10, 100), (120, 60), (80, 80)])
def test_the_true_power_is_recovered_from_a_reading_that_is_still_on_its_way(before, during):
    readings = []
    for step in range(10):
        when = 1.1 + step / 10
        watts = during + (before - during) * math.exp(-when)
        readings.append((when, SensorReading(watts, filter_seconds=1)))
    assert mean_watts(readings) == pytest.approx(during, rel=0.01)


def test_the_filter_s_time_constant_comes_from_the_firmware(sensor_of):
    assert sensor_of(110501).read().filter_seconds == 1
    assert sensor_of(110501, struct.pack("<H2B252xI4x", 264, 3, 0, 500_000)).read().filter_seconds == 0.5
    assert sensor_of(110000).read().filter_seconds == 0


@pytest.mark.parametrize(("version", "expected"), [(110501, True), (110000, False)])
def test_the_report_says_when_the_energy_is_the_whole_socket_s(sensor_of, version, expected):
    with Monitor(sensor_of(version)).watching() as conditions:
        cell = records.cell_record(1.2, n=64)
    cell.joules = [Pair(1.0, 1.2), Pair(1.0, 1.21)]
    report = markdown.render(judge(records.run(records.part([cell], conditions=conditions))))
    assert ("for the whole socket, CPU included" in report) == expected
