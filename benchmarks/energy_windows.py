"""Checks the joules that a run reports against an NVIDIA card's own energy counter, which it never reads.

python benchmarks/energy_windows.py demo        (or any other command line of kerneldelta)
"""

import contextlib
import os
import statistics
import sys
import threading
import time

import pynvml

from kerneldelta.cli.main import main
from kerneldelta.hardware.device_lock import physical_device
from kerneldelta.hardware.monitor import Monitor


def count(card, steps):
    """The counter is right only at the moment when it moves."""
    while True:
        joules = pynvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1000
        if not steps or joules != steps[-1][1]:
            steps.append((time.monotonic(), joules))
        time.sleep(0.03)


def compare(windows, steps):
    print("\nseconds  reported W  counted W  ratio", file=sys.stderr)
    ratios = []
    for start, end, joules in windows:
        inside = [step for step in steps if start <= step[0] <= end]
        if joules and len(inside) > 2:
            reported, counted = (
                joules / (end - start),
                statistics.linear_regression(*zip(*inside, strict=True)).slope,
            )
            ratios.append(reported / counted)
            print(f"{end - start:7.2f}  {reported:10.1f}  {counted:9.1f}  {ratios[-1]:5.3f}", file=sys.stderr)
    errors = [abs(ratio - 1) for ratio in ratios] or [float("nan")]
    summary = f"median error {statistics.median(errors):.1%}, worst {max(errors):.1%}"
    print(f"{len(ratios)} of {len(windows)} windows compared: {summary}", file=sys.stderr)


def run():
    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(int(physical_device("CUDA0", os.environ)))
    windows, steps, joules = [], [], Monitor.joules

    def noting(monitor, start, end):
        windows.append((start, end, joules(monitor, start, end)))
        return windows[-1][2]

    Monitor.joules = noting
    threading.Thread(target=count, args=(card, steps), daemon=True).start()
    with contextlib.suppress(SystemExit):
        main()
    compare(windows, steps)


if __name__ == "__main__":
    run()
