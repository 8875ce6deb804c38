// Prints what the device reaches at best: floating-point operations a second in f32, bytes a second from its
// memory, and the bytes of its last cache. It builds with hipcc, with nvcc, and for one core of a CPU.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

template <typename Work> static double best_seconds(Work work) {
    double best = 1e9;
    for (const double begun = now(); best == 1e9 || now() < begun + 0.1;) {
        const double start = now();
        work();
        if (now() - start < best) best = now() - start;
    }
    return best;
}

constexpr int chains = 12;  // independent sums, so that none waits for another

#if defined(__HIPCC__) || defined(__CUDACC__)
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

constexpr int steps = 4096, blocks = 8192, threads = 256;

__global__ void multiply_and_add(float * out, float factor) {
    float sums[chains], total = 0;
    for (int i = 0; i < chains; i++) sums[i] = threadIdx.x + i;
#pragma unroll 32
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < chains; i++) sums[i] = fmaf(sums[i], factor, factor);
    }
    for (int i = 0; i < chains; i++) total += sums[i];
    if (total < 0) *out = total;
}

__global__ void read_all(float4 * values, size_t count) {
    float total = 0;
    for (size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
        const float4 value = values[i];
        total += value.x + value.y + value.z + value.w;
    }
    if (total < 0) values->x = total;
}

int main(int, char ** arguments) {
    const size_t bytes = size_t(1) << 30;
    const int device = atoi(arguments[1]);
    int cache_bytes = 0;
    float4 * values;
    if (GPU(SetDevice)(device) || GPU(Malloc)((void **) &values, bytes) || GPU(Memset)(values, 1, bytes)) return 1;
#ifdef __HIPCC__
    (void) hipDeviceGetAttribute(&cache_bytes, hipDeviceAttributeL2CacheSize, device);
#else
    cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, device);
#endif
    bool failed = false;
    const auto wait = [&] { failed |= GPU(GetLastError)() || GPU(DeviceSynchronize)(); };
    const double computing = best_seconds([&] { multiply_and_add<<<blocks, threads>>>((float *) values, 0.5f), wait(); });
    const double reading = best_seconds([&] {
        for (int i = 0; i < 8; i++) read_all<<<blocks, threads>>>(values, bytes / sizeof *values);
        wait();
    });
    printf("%g %g %d\n", 2.0 * chains * steps * blocks * threads / computing, 8 * bytes / reading, cache_bytes);
    return failed;
}
#else
#if defined(__AVX512F__)
typedef float Vector __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef float Vector __attribute__((vector_size(32)));
#else
typedef float Vector __attribute__((vector_size(16)));
#endif

static volatile float factor = 0.5f, sink;
constexpr int steps = 1 << 20;

static void multiply_and_add() {
    Vector sums[chains], by = Vector{} + float(factor);
    for (int i = 0; i < chains; i++) sums[i] = by + float(i);
    for (int step = 0; step < steps; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < chains; i++) sums[i] = sums[i] * by + by;
    }
    for (int i = 0; i < chains; i++) sink = sums[i][0] + sums[i][sizeof(Vector) / sizeof(float) - 1];
}

// From four places at once, since one stream does not keep a core's loads busy.
static void read_all(const Vector * values, size_t count) {
    Vector sums[4] = {};
    for (size_t i = 0; i < count / 4; i++) {
        for (size_t part = 0; part < 4; part++) sums[part] += values[part * (count / 4) + i];
    }
    const Vector total = sums[0] + sums[1] + sums[2] + sums[3];
    for (size_t i = 0; i < sizeof(Vector) / sizeof(float); i++) sink = total[i];
}

int main() {
    long cache_bytes = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
    cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    const size_t bytes = cache_bytes > 1 << 25 ? 1 << 28 : 1 << 26;
    Vector * values = (Vector *) aligned_alloc(64, bytes);
    if (!values) return 1;
    memset(values, 1, bytes);
    const double computing = best_seconds(multiply_and_add);
    const double reading = best_seconds([&] { read_all(values, bytes / sizeof(Vector)); });
    printf("%g %g %ld\n", 2.0 * chains * steps * (sizeof(Vector) / sizeof(float)) / computing, bytes / reading, cache_bytes > 0 ? cache_bytes : 0);
}
#endif
