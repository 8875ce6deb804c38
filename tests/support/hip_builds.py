"""Real AMD code objects, made by clang alone: no ROCm, and no GPU."""

import subprocess

from .programs import require

ARCHITECTURES = ("gfx906", "gfx942", "gfx1151", "gfx1201")
PRELUDE = """\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define CALLED __device__ __attribute__((noinline))
#define THREAD __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"""
_REDUCE = """
__device__ float shuffled(float value, int distance) {
    int moved = __builtin_amdgcn_ds_bpermute((THREAD ^ distance) * 4, __builtin_bit_cast(int, value));
    return __builtin_bit_cast(float, moved);
}
template <int control> __device__ float by_dpp(float value) {
    int moved = __builtin_amdgcn_update_dpp(0, __builtin_bit_cast(int, value), control, 15, 15, true);
    return __builtin_bit_cast(float, moved);
}
__global__ void reduce(float * values) {
    float sum = values[THREAD];
    STEPS
    values[THREAD] = sum + shuffled(sum, 16);
}
"""
SHUFFLE_REDUCTION = _REDUCE.replace("STEPS", "for (int d = 1; d < 16; d *= 2) sum += shuffled(sum, d);")
DPP_REDUCTION = _REDUCE.replace(
    "STEPS", " ".join(f"sum += by_dpp<{control}>(sum);" for control in ("0xB1", "0x4E", "0x141", "0x140"))
)


def tile(width, name="tile", threads=1024):
    """A kernel that keeps `width` values in registers, or spills them."""
    return f"""
__global__ __attribute__((amdgpu_flat_work_group_size(1, {threads}))) void {name}(volatile float * values) {{
    __shared__ volatile float staged[64];
    float held[{width}];
    _Pragma("unroll") for (int i = 0; i < {width}; i++) held[i] = values[THREAD + i];
    staged[THREAD] = held[0];
    _Pragma("unroll") for (int i = 0; i < {width}; i++) values[THREAD + i] = held[i];
}}
"""


def build(output, *sources, architectures=("gfx1151",), options=()):
    """A `.so` is linked from all the sources, a `.o` is an object, a `.co` is a bare code object."""
    output.parent.mkdir(parents=True, exist_ok=True)
    files = [output.with_name(f"source{index}.hip") for index in range(len(sources))]
    for file, source in zip(files, sources, strict=True):
        file.write_text(PRELUDE + source)
    command = [require("clang++-19"), "-O3", "-fPIC", "-nogpuinc", "-nogpulib", *options]
    command += [f"--offload-arch={','.join(architectures)}", "-x", "hip", *map(str, files), "-o", str(output)]
    command += {
        ".o": ["-c"],
        ".co": ["-c", "--cuda-device-only", "--no-gpu-bundle-output"],
        ".hipfb": ["-c", "--cuda-device-only"],
    }.get(output.suffix, ["-shared", "-no-hip-rt"])
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    output.with_name("compiler.log").write_text(result.stderr)
    return output
