"""Time and memory of `kerneldelta inspect` on 5,000 kernels a side, beside disassembling them all.

    python benchmarks/inspect_kernels.py

Needs clang++-19 and llvm-objdump-19. One source of 100 kernels is compiled for each side; its bundle is
repeated under 50 names, as in a library of 50 source files. Head changes 5 kernels in one of them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES, KERNELS_A_FILE, CHANGED = 50, 100, 5
SOURCE = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
static __attribute__((device)) const float table[256] = {1, 2, 3};
template <int N> __attribute__((global)) void file00(volatile float * x, long a, long b, long c, long d) {
    const int thread = __builtin_amdgcn_workitem_id_x();
    float sum = table[thread & 255] + a + b + c + d + __builtin_amdgcn_workgroup_size_x();
#pragma unroll
    for (int i = 0; i < 384; i++) sum = sum * (N + i + (N < CHANGED)) + x[thread + i];
    x[thread] = sum;
}
"""


def compile_kernels(output: Path, changed: int, *options: str) -> bytes:
    uses = "".join(
        f"template __attribute__((global)) void file00<{n}>(volatile float *, long, long, long, long);"
        for n in range(KERNELS_A_FILE)
    )
    command = ["clang++-19", "-x", "hip", "-O2", "-nogpuinc", "-nogpulib", "--offload-arch=gfx1151", "-c"]
    command += ["--cuda-device-only", f"-DCHANGED={changed}", *options, "-", "-o", str(output)]
    subprocess.run(command, input=SOURCE + uses, text=True, check=True)
    return output.read_bytes()


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    started = time.monotonic()
    with output.open("wb") as file:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=file).pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.monotonic() - started, usage.ru_maxrss / 1024


def main(folder: Path) -> None:
    plain, edited = compile_kernels(folder / "plain", 0), compile_kernels(folder / "edited", CHANGED)
    compile_kernels(folder / "bare", 0, "--no-gpu-bundle-output")
    for side, last in (("base", plain), ("head", edited)):
        with (folder / side).open("wb") as library:
            for index, bundle in enumerate([plain] * (FILES - 1) + [last]):
                library.write(bundle.replace(b"file00", b"file%02d" % index))
    inspect = [sys.executable, "-m", "kerneldelta", "inspect", str(folder / "base"), str(folder / "head")]
    seconds, megabytes = measure([*inspect, "--format", "json"], folder / "report")
    found = len(json.loads((folder / "report").read_text())["kernels"])
    if found != CHANGED:
        sys.exit(f"inspect found {found} changed kernels, not {CHANGED}")
    stock, _ = measure(["llvm-objdump-19", "-d", *[str(folder / "bare")] * (2 * FILES)], Path(os.devnull))
    print(f"{FILES * KERNELS_A_FILE:,} kernels and {(folder / 'base').stat().st_size / 1e6:.0f} MB a side")
    print(f"kerneldelta inspect: {seconds:.1f} s, {megabytes:.0f} MB, {found} changed kernels found")
    print(f"llvm-objdump -d of both sides: {stock:.1f} s, {stock / seconds:.1f}× as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
