"""The only user of pyhip. It is a process of its own, since a call to a sick GPU may never return.

    python -m kerneldelta.hardware.hip_child DEVICE_INDEX

Each stage is announced before it starts, so that the parent knows where a hang or a crash happened.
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


class _Arguments(ctypes.Structure):
    _fields_ = (
        ("input", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("count", ctypes.c_uint),
        ("rounds", ctypes.c_uint),
    )


def compile_canaries(arch: str) -> bytes:
    from pyhip import hiprtc

    program = hiprtc.hiprtcCreateProgram(source(), "canary.hip", [], [])
    try:
        hiprtc.hiprtcCompileProgram(program, [f"--offload-arch={arch}", "-O3"])
    except hiprtc.hiprtcError as error:
        raise RuntimeError(hiprtc.hiprtcGetProgramLog(program).strip("\0 \n") or repr(error)) from error
    return bytes(hiprtc.hiprtcGetCode(program))


def _check(index: int) -> None:
    _tell(stage="load")
    import_pyhip()
    from pyhip import hip

    _tell(stage="find", runtime=hip.hipRuntimeGetVersion())
    devices = [hip.hipGetDeviceProperties(each) for each in range(hip.hipGetDeviceCount())]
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
    values = kernel.input()
    output = np.empty_like(values)
    buffers = hip.hipMalloc(values.nbytes), hip.hipMalloc(values.nbytes)
    hip.hipMemcpy_htod(buffers[0], values.ctypes.data, values.nbytes)
    hip.hipMemset(buffers[1], _NAN_BYTE, values.nbytes)
    arguments = _Arguments(*buffers, kernel.threads, kernel.rounds)
    start, stop = hip.hipEventCreate(), hip.hipEventCreate()
    milliseconds = []
    for _ in range(_TIMED_LAUNCHES):
        hip.hipEventRecord(start)
        hip.hipModuleLaunchKernel(
            function, kernel.threads // GROUP_SIZE, 1, 1, GROUP_SIZE, 1, 1, 0, None, arguments
        )
        hip.hipEventRecord(stop)
        hip.hipEventSynchronize(stop)
        milliseconds.append(hip.hipEventElapsedTime(start, stop))
    hip.hipMemcpy_dtoh(output.ctypes.data, buffers[1], values.nbytes)
    for buffer in buffers:
        hip.hipFree(buffer)
    work = kernel.threads * kernel.rounds * kernel.work_a_round
    return {
        "name": kernel.name,
        "wrong": int(np.count_nonzero(output != kernel.expected(values, kernel.rounds, wave))),
        "rate": work / max(min(milliseconds), 1e-6) / 1e6,
        "unit": kernel.unit,
    }


def _tell(**facts: object) -> None:
    print(f"\n@kd {json.dumps(facts)}", flush=True)


if __name__ == "__main__":
    try:
        _check(int(sys.argv[1]))
    except Exception as error:  # pyhip's errors carry their meaning in their names
        _tell(error=f"{type(error).__name__}: {error}".rstrip(": ")[:2000])
