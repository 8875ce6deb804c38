// Answers HIP's device calls on the CPU. It is compiled against HIP's real header, so pyhip's idea of
// each signature and of the device struct is checked. STAND_IN_GPU names a fault.
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

namespace {
bool fault(const char * name) { return std::getenv("STAND_IN_GPU") == std::string(name); }
int wave() { return std::getenv("STAND_IN_ARCH")[3] == '9' ? 64 : 32; }
struct Arguments {
    const float * in;
    float * out;
    unsigned count, rounds;
};
}  // namespace

hipError_t hipDriverGetVersion(int * version) { return *version = 60342134, hipSuccess; }
hipError_t hipRuntimeGetVersion(int * version) { return hipDriverGetVersion(version); }
hipError_t hipGetDeviceCount(int * count) { return *count = 1, fault("absent") ? hipErrorNoDevice : hipSuccess; }
hipError_t hipGetDeviceProperties(hipDeviceProp_t * device, int) {
    std::strcpy(device->name, "Stand-in");
    std::strcpy(device->gcnArchName, std::getenv("STAND_IN_ARCH"));
    device->warpSize = wave();
    device->totalGlobalMem = 16ull << 30;
    return hipSuccess;
}
hipError_t hipMalloc(void ** memory, size_t size) {
    return *memory = std::malloc(size), fault("full") ? hipErrorOutOfMemory : hipSuccess;
}
hipError_t hipFree(void * memory) { return std::free(memory), hipSuccess; }
hipError_t hipMemset(void * to, int value, size_t size) { return std::memset(to, value, size), hipSuccess; }
hipError_t hipMemcpy(void * to, const void * from, size_t size, hipMemcpyKind) {
    return std::memcpy(to, from, size), hipSuccess;
}
hipError_t hipEventSynchronize(hipEvent_t) {
    if (fault("hangs")) pause();
    if (fault("crashes")) std::abort();
    return hipSuccess;
}
hipError_t hipEventElapsedTime(float * milliseconds, hipEvent_t, hipEvent_t) { return *milliseconds = 1, hipSuccess; }
hipError_t hipModuleLoadData(hipModule_t *, const void * image) {
    return std::memcmp(image, "\177ELF", 4) ? hipErrorInvalidImage : hipSuccess;
}
hipError_t hipModuleGetFunction(hipFunction_t * function, hipModule_t, const char * name) {
    return *function = (hipFunction_t) new std::string(name), hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned groups, unsigned, unsigned, unsigned threads,
                                 unsigned, unsigned, unsigned, hipStream_t, void **, void ** extra) {
    const std::string & name = *(std::string *) function;
    const auto [in, out, count, rounds] = *(Arguments *) extra[1];
    if (*(size_t *) extra[3] != sizeof(Arguments) || groups * threads != count) return hipErrorInvalidValue;
    if (fault("idle")) return hipSuccess;
    if (name == "copy_memory") return std::memcpy(out, in, count * 16), hipSuccess;
    for (unsigned first = 0, lanes = wave(); first < count; first += lanes) {
        float sum = 0, total = 0;
        for (unsigned lane = 0; lane < lanes; lane++) sum += in[first + lane];
        for (unsigned round = 0; round < rounds && name[0] == 's'; round++) total += sum + lanes * round;
        for (unsigned i = first; i < first + lanes; i++) out[i] = name[0] == 's' ? total : in[i] * 4 * rounds + 6;
    }
    if (fault("wrong") && name == "sum_by_dpp") out[count - 1] += 1;
    return hipSuccess;
}
