"""Runs the canaries through pyhip, in a process of its own: a call to a faulty GPU may never return.

    python -m kerneldelta.hardware.hip_child DEVICE_INDEX

Each stage is announced before it starts, so that the parent knows where a hang or a crash happened.
No other module uses pyhip.
"""

import ctypes
import json
import sys
from typing import Any

import numpy as np

from .canary_kernels import GROUP_SIZE, KERNELS, CanaryKernel, source
from .hip_libraries import import_pyhip

_TIMED_LAUNCHES = 5
_NAN_BYTE = 0xFF
_LONGEST_ERROR_MESSAGE = 2000


class _Arguments(ctypes.Structure):
    _fields_ = (
        ("input", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("count", ctypes.c_uint),
        ("rounds", ctypes.c_uint),
    )


def compile_canaries(arch: str) -> bytes:
    """Returns the code object of all the canaries for one architecture."""
    from pyhip import hiprtc

    program = hiprtc.hiprtcCreateProgram(source(), "canary.hip", [], [])
    try:
        hiprtc.hiprtcCompileProgram(program, [f"--offload-arch={arch}", "-O3"])
    except hiprtc.hiprtcError as error:
        log = hiprtc.hiprtcGetProgramLog(program).strip("\0 \n")
        raise RuntimeError(log or repr(error)) from error
    return bytes(hiprtc.hiprtcGetCode(program))


def _check(index: int) -> None:
    _tell(stage="load")
    import_pyhip()
    from pyhip import hip

    _tell(stage="find", runtime=hip.hipRuntimeGetVersion())
    devices = [hip.hipGetDeviceProperties(ordinal) for ordinal in range(hip.hipGetDeviceCount())]
    _tell(devices=[_described(device) for device in devices])
    if index >= len(devices):
        return
    hip.hipSetDevice(index)
    _tell(stage="compile")
    code = compile_canaries(devices[index].gcnArchName)
    module = hip.hipModuleLoadData(code)
    _tell(stage="launch")
    results = []
    for kernel in KERNELS:
        function = hip.hipModuleGetFunction(module, kernel.name)
        results.append(_run(hip, function, kernel, devices[index].warpSize))
        _tell(results=results)
    _tell(stage="done")


def _described(device: Any) -> dict[str, object]:
    arch = device.gcnArchName.partition(":")[0]
    return {"name": device.name, "arch": arch, "wave": device.warpSize, "bytes": device.totalGlobalMem}


def _run(hip: Any, function: object, kernel: CanaryKernel, wave: int) -> dict[str, object]:
    """Runs one canary, and returns the fields of its `canary.Result`."""
    values = kernel.input()
    output = np.empty_like(values)
    device_input = hip.hipMalloc(values.nbytes)
    device_output = hip.hipMalloc(values.nbytes)
    hip.hipMemcpy_htod(device_input, values.ctypes.data, values.nbytes)
    hip.hipMemset(device_output, _NAN_BYTE, values.nbytes)
    arguments = _Arguments(
        input=device_input, output=device_output, count=kernel.threads, rounds=kernel.rounds
    )
    milliseconds = _fastest_launch(hip, function, kernel.threads // GROUP_SIZE, arguments)
    hip.hipMemcpy_dtoh(output.ctypes.data, device_output, values.nbytes)
    hip.hipFree(device_input)
    hip.hipFree(device_output)
    expected = kernel.expected(values, kernel.rounds, wave)
    work = kernel.threads * kernel.rounds * kernel.work_per_round
    return {
        "name": kernel.name,
        "wrong": int(np.count_nonzero(output != expected)),
        "rate": work / max(milliseconds, 1e-6) / 1e6,
        "unit": kernel.unit,
    }


def _fastest_launch(hip: Any, function: object, groups: int, arguments: _Arguments) -> float:
    """Launches the kernel a few times, and returns the shortest time in milliseconds."""
    start = hip.hipEventCreate()
    stop = hip.hipEventCreate()
    milliseconds: list[float] = []
    for _ in range(_TIMED_LAUNCHES):
        hip.hipEventRecord(start)
        hip.hipModuleLaunchKernel(function, groups, 1, 1, GROUP_SIZE, 1, 1, 0, None, arguments)
        hip.hipEventRecord(stop)
        hip.hipEventSynchronize(stop)
        milliseconds.append(hip.hipEventElapsedTime(start, stop))
    return min(milliseconds)


def _tell(**facts: object) -> None:
    """Prints fields of `canary.Health` for the parent to read."""
    print(f"\n@kd {json.dumps(facts)}", flush=True)


def _tell_error(error: Exception) -> None:
    """Reports the error with its type, since pyhip's errors carry their meaning in their names."""
    error_type = type(error).__name__
    room = _LONGEST_ERROR_MESSAGE - len(f"{error_type}: ")
    _tell(error_type=error_type, error_detail=str(error).rstrip(": ")[:room])


if __name__ == "__main__":
    try:
        _check(int(sys.argv[1]))
    except Exception as error:
        _tell_error(error)
