// CUDA loads this through CUDA_INJECTION64_PATH. It writes each kernel that CUPTI saw to CUPTI_LOG: when it
// started, its grid, its block, its dynamic shared memory, its nanoseconds and its name.
#include <cupti.h>

#include <cstdio>
#include <cstdlib>

static FILE * out;

static void give_buffer(uint8_t ** buffer, size_t * size, size_t * most_records) {
    *buffer = (uint8_t *) aligned_alloc(8, *size = 1 << 22);
    *most_records = 0;
}

static void take_buffer(CUcontext, uint32_t, uint8_t * buffer, size_t, size_t used) {
    for (CUpti_Activity * record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        const auto * k = (CUpti_ActivityKernel9 *) record;  // later versions only add to its end
        fprintf(out, "%lu %d %d %d %d %d %d %d %lu %s\n", k->start, k->gridX, k->gridY, k->gridZ, k->blockX, k->blockY,
                k->blockZ, k->dynamicSharedMemory, k->end - k->start, k->name);
    }
    fflush(out);
    free(buffer);
}

extern "C" int InitializeInjection() {
    out = fopen(getenv("CUPTI_LOG"), "a");
    cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    atexit([] { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
    return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}
