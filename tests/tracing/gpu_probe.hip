// A real HIP program that speaks the probe protocol, with the stand-in runtime's clock for its times.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "settings.h"

extern "C" double stand_in_ns;

template <int width> __global__ void tile(float * x) { x[threadIdx.x] *= width + TILE_EDIT; }
template <int width> __global__ void slow_tile(float * x) { x[threadIdx.x] += width; }
__global__ void quantise(float * x) { x[threadIdx.x] = 1; }
__global__ void norm(float * x) { x[threadIdx.x] -= 3 + NORM_EDIT; }

__attribute__((noinline)) void product(int n) {
    quantise<<<1, 64>>>(nullptr);
    if (n >= SLOW_FROM) slow_tile<64><<<n, 256, 512>>>(nullptr);
    else if (n == 7) tile<7><<<n, 64>>>(nullptr);
    else tile<32><<<dim3(n * BLOCKS, 2), 128, 256>>>(nullptr);
}

__attribute__((noinline)) void normalise(int n) { norm<<<n * NORM_BLOCKS, 32>>>(nullptr); }

// As a library of precompiled kernels, or Triton, launches them.
__attribute__((noinline)) void from_modules(int n) {
    (void) hipModuleLaunchKernel((hipFunction_t) "gemm", n, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr);
    using Launch = int(const char *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t, void *, void *, void *, void *, void *, unsigned);
    static Launch * const by_items = (Launch *) dlsym(dlopen("libamdhip64.so", RTLD_NOW), "hipExtModuleLaunchKernel");
    by_items("by_items", 3 * n * 64, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr, nullptr, nullptr, 0);
}

__attribute__((noinline)) void capture(int n) {
    (void) hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal);
    normalise(n);
    (void) hipStreamEndCapture(nullptr, nullptr);
}

int main() {
    char line[200], op[40];
    int n = 0;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (getenv("CAPTURE_AT_START")) capture(4);
    puts(R"(@kd {"protocol": 1})");
    while (fgets(line, sizeof line, stdin)) {
        long count = 0;
        if (sscanf(line, "prepare %39s n=%d", op, &n) == 2) {
            if (!strcmp(op, "GRAPH") && !getenv("CAPTURE_AT_START")) capture(n);
            puts(R"(@kd {"ok": true})");
        } else if (sscanf(line, "time %ld", &count) == 1) {
            const double start = stand_in_ns;
            if (!strcmp(op, "PRODUCT")) product(n);
            if (!strcmp(op, "NORM")) normalise(n);
            if (!strcmp(op, "MODULES")) from_modules(n);
            if (!strcmp(op, "GRAPH")) (void) hipGraphLaunch(nullptr, nullptr);
            if (getenv("SLOW_MACHINE") && !strcmp(getenv("KERNELDELTA_ARM"), "head")) count *= 2;
            printf("@kd {\"ns\": %.0f}\n", (stand_in_ns - start) * count * (1 + rand() % 100 / 1e5));
        } else {
            puts(R"(@kd {"error": 0, "limit": 1})");
        }
    }
    return 0;
}
