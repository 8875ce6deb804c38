// Stands in for the calls that launch a kernel, in HIP's runtime and in CUDA's runtime and driver.
#include "tracer.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void * found_once(void ** function, const char * name) {
    if (!*function) *function = find_next(name);
    return *function;
}

// Each wrapper keeps the function that it stands in for.
#define WRAPPER(name, ...)     \
    static void * real_##name; \
    EXPORTED int name(__VA_ARGS__)
#define CALL_REAL(name, ...) ((__typeof__(&name)) found_once(&real_##name, #name))(__VA_ARGS__)
#define TRACED(launch, name, ...)                     \
    const Timing timing = begin_launch(launch);       \
    return end_launch(timing, CALL_REAL(name, __VA_ARGS__))

// A runtime knows a kernel by the address of its stub on the host, which is registered with its name.

typedef struct {
    const void * handle;
    const char * name;
} Named;

static void * registered;
static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;

static int by_handle(const void * one, const void * other) { return memcmp(one, other, sizeof(void *)); }

static void remember(const void * handle, const char * name) {
    Named * named = malloc(sizeof *named);
    *named = (Named){handle, name};
    pthread_mutex_lock(&registering);
    (*(Named **) tsearch(named, &registered, by_handle))->name = name;
    pthread_mutex_unlock(&registering);
}

static const char * registered_name(const void * handle) {
    pthread_mutex_lock(&registering);
    Named ** found = tfind(&handle, &registered, by_handle);
    pthread_mutex_unlock(&registering);
    return found ? (*found)->name : NULL;
}

#define REGISTER(name)                                                                                            \
    WRAPPER(name, void * module, const void * stub, char * symbol, const char * kernel, int limit, void * thread, \
            void * group, void * block, void * grid, int * wave) {                                                \
        remember(stub, kernel);                                                                                   \
        return CALL_REAL(name, module, stub, symbol, kernel, limit, thread, group, block, grid, wave);            \
    }
REGISTER(__hipRegisterFunction)
REGISTER(__cudaRegisterFunction)

// CUDA 13 turns the stub into a handle, and launches that.
WRAPPER(__cudaGetKernel, void ** handle, const void * stub) {
    const int status = CALL_REAL(__cudaGetKernel, handle, stub);
    if (status == 0) remember(*handle, registered_name(stub));
    return status;
}

// A kernel that was loaded from a module has a name that only the runtime or the driver knows.
static const char * name_of(Vendor vendor, const void * kernel) {
    static const char * (*hip_name)(const void *);
    static int (*function_name)(const char **, const void *), (*kernel_name)(const char **, const void *);
    const char * name = NULL;
    if (vendor == HIP) {
        if (!hip_name) hip_name = find_next("hipKernelNameRef");
        return hip_name ? hip_name(kernel) : NULL;
    }
    if (!function_name) function_name = find_next("cuFuncGetName"), kernel_name = find_next("cuKernelGetName");
    if (function_name && function_name(&name, kernel) != 0 && kernel_name) kernel_name(&name, kernel);
    return name;
}

// The functions whose names end in _spt or _ptsz take no stream to mean the thread's own.
static void * stream_in(const char * function, void * stream) {
    const bool per_thread = strstr(function, "_spt") || strstr(function, "_ptsz");
    return !stream && per_thread ? (void *) 2 : stream;
}

#define BY_STUB(vendor, name, grid, block, shared, stream) \
    ((Launch){vendor, registered_name(kernel), grid, block, shared, stream_in(#name, stream)})
#define BY_HANDLE(vendor, name, grid, block, shared, stream) \
    ((Launch){vendor, name_of(vendor, kernel), grid, block, shared, stream_in(#name, stream)})

#define PLAIN_LAUNCH(vendor, name, Bytes)                                                                         \
    WRAPPER(name, const void * kernel, Size grid, Size block, void ** arguments, Bytes shared, void * stream) {   \
        TRACED(BY_STUB(vendor, name, grid, block, shared, stream), name, kernel, grid, block, arguments, shared, stream); \
    }
PLAIN_LAUNCH(HIP, hipLaunchKernel, size_t)
PLAIN_LAUNCH(HIP, hipLaunchKernel_spt, size_t)
PLAIN_LAUNCH(HIP, hipLaunchCooperativeKernel, unsigned)
PLAIN_LAUNCH(HIP, hipLaunchCooperativeKernel_spt, unsigned)
PLAIN_LAUNCH(CUDA, cudaLaunchKernel, size_t)
PLAIN_LAUNCH(CUDA, cudaLaunchKernel_ptsz, size_t)
PLAIN_LAUNCH(CUDA, __cudaLaunchKernel, size_t)
PLAIN_LAUNCH(CUDA, __cudaLaunchKernel_ptsz, size_t)
PLAIN_LAUNCH(CUDA, cudaLaunchCooperativeKernel, size_t)
PLAIN_LAUNCH(CUDA, cudaLaunchCooperativeKernel_ptsz, size_t)

WRAPPER(hipExtLaunchKernel, const void * kernel, Size grid, Size block, void ** arguments, size_t shared, void * stream,
        void * start, void * stop, int flags) {
    TRACED(BY_STUB(HIP, hipExtLaunchKernel, grid, block, shared, stream), hipExtLaunchKernel, kernel, grid, block,
           arguments, shared, stream, start, stop, flags);
}

// Both configurations go on with attributes, which do not matter here.
typedef struct { Size grid, block; size_t shared; void * stream; } RuntimeConfig;
typedef struct { Size grid, block; unsigned shared; void * stream; } DriverConfig;

#define CONFIGURED_LAUNCH(vendor, name)                                                                           \
    WRAPPER(name, const RuntimeConfig * config, const void * kernel, void ** arguments) {                         \
        TRACED(BY_STUB(vendor, name, config->grid, config->block, config->shared, config->stream), name, config,  \
               kernel, arguments);                                                                                \
    }
CONFIGURED_LAUNCH(HIP, hipLaunchKernelExC)
CONFIGURED_LAUNCH(CUDA, cudaLaunchKernelExC)
CONFIGURED_LAUNCH(CUDA, cudaLaunchKernelExC_ptsz)

#define CONFIGURED_MODULE_LAUNCH(vendor, name)                                                                    \
    WRAPPER(name, const DriverConfig * config, const void * kernel, void ** arguments, void ** extra) {           \
        TRACED(BY_HANDLE(vendor, name, config->grid, config->block, config->shared, config->stream), name, config, \
               kernel, arguments, extra);                                                                         \
    }
CONFIGURED_MODULE_LAUNCH(HIP, hipDrvLaunchKernelEx)
CONFIGURED_MODULE_LAUNCH(CUDA, cuLaunchKernelEx)
CONFIGURED_MODULE_LAUNCH(CUDA, cuLaunchKernelEx_ptsz)

// A cooperative launch has no `extra`, and ignores what stands in its place.
#define MODULE_LAUNCH(vendor, name)                                                                               \
    WRAPPER(name, const void * kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,       \
            unsigned depth, unsigned shared, void * stream, void ** arguments, void ** extra) {                   \
        const Size grid = {x, y, z}, block = {width, height, depth};                                              \
        TRACED(BY_HANDLE(vendor, name, grid, block, shared, stream), name, kernel, x, y, z, width, height, depth, \
               shared, stream, arguments, extra);                                                                 \
    }
MODULE_LAUNCH(HIP, hipModuleLaunchKernel)
MODULE_LAUNCH(HIP, hipModuleLaunchCooperativeKernel)
MODULE_LAUNCH(CUDA, cuLaunchKernel)
MODULE_LAUNCH(CUDA, cuLaunchKernel_ptsz)
MODULE_LAUNCH(CUDA, cuLaunchCooperativeKernel)
MODULE_LAUNCH(CUDA, cuLaunchCooperativeKernel_ptsz)

static unsigned blocks_for(unsigned items, unsigned block) { return block ? (items + (uint64_t) block - 1) / block : 0; }

// This one counts work-items, not blocks. HIP 5 has it only under its C++ name.
#define LAUNCH_BY_ITEMS(name)                                                                                     \
    WRAPPER(name, const void * kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,       \
            unsigned depth, size_t shared, void * stream, void ** arguments, void ** extra, void * start,         \
            void * stop, unsigned flags) {                                                                        \
        const Size grid = {blocks_for(x, width), blocks_for(y, height), blocks_for(z, depth)};                    \
        const Size block = {width, height, depth};                                                                \
        TRACED(BY_HANDLE(HIP, name, grid, block, shared, stream), name, kernel, x, y, z, width, height, depth,    \
               shared, stream, arguments, extra, start, stop, flags);                                             \
    }
LAUNCH_BY_ITEMS(hipExtModuleLaunchKernel)
LAUNCH_BY_ITEMS(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j)

// A graph's kernels pass through the wrappers only while it is captured.
#define GRAPH_LAUNCH(name)                        \
    WRAPPER(name, void * graph, void * stream) {  \
        note_replay();                            \
        return CALL_REAL(name, graph, stream);    \
    }
GRAPH_LAUNCH(hipGraphLaunch)
GRAPH_LAUNCH(hipGraphLaunch_spt)
GRAPH_LAUNCH(cudaGraphLaunch)
GRAPH_LAUNCH(cudaGraphLaunch_ptsz)
GRAPH_LAUNCH(cuGraphLaunch)
GRAPH_LAUNCH(cuGraphLaunch_ptsz)

// The first cuGetProcAddress has no `result`, and ignores what stands in its place.
#define LOOKUP(name)                                                                                    \
    WRAPPER(name, const char * symbol, void ** function, int version, uint64_t flags, void * result) {  \
        const int status = CALL_REAL(name, symbol, function, version, flags, result);                   \
        const bool is_newer_lookup = !strcmp(symbol, "cuGetProcAddress") && version >= 12000;           \
        if (status == 0) *function = wrapper_for(is_newer_lookup ? "cuGetProcAddress_v2" : symbol, *function, flags & 2); \
        return status;                                                                                  \
    }
LOOKUP(hipGetProcAddress)
LOOKUP(cuGetProcAddress)
LOOKUP(cuGetProcAddress_v2)

#define ENTRY(name) {#name, (void *) name, &real_##name}
static const struct Entry {
    const char * name;
    void *wrapper, **real;
} looked_up[] = {
    ENTRY(hipGetProcAddress), ENTRY(hipModuleLaunchKernel), ENTRY(hipModuleLaunchCooperativeKernel),
    ENTRY(hipExtModuleLaunchKernel), ENTRY(hipDrvLaunchKernelEx), ENTRY(hipGraphLaunch),
    ENTRY(cuGetProcAddress), ENTRY(cuGetProcAddress_v2), ENTRY(cuGraphLaunch), ENTRY(cuGraphLaunch_ptsz),
    ENTRY(cuLaunchKernel), ENTRY(cuLaunchKernel_ptsz), ENTRY(cuLaunchKernelEx), ENTRY(cuLaunchKernelEx_ptsz),
    ENTRY(cuLaunchCooperativeKernel), ENTRY(cuLaunchCooperativeKernel_ptsz),
};

static const struct Entry * entry_for(const char * name, const char * ending) {
    const size_t length = strlen(name);
    for (size_t i = 0; i < sizeof looked_up / sizeof *looked_up; i++) {
        if (!strncmp(looked_up[i].name, name, length) && !strcmp(looked_up[i].name + length, ending)) return &looked_up[i];
    }
    return NULL;
}

bool is_wrapped(const char * name) { return entry_for(name, ""); }

void * wrapper_for(const char * name, void * function, bool per_thread_stream) {
    const struct Entry * entry = per_thread_stream ? entry_for(name, "_ptsz") : NULL;
    if (!entry) entry = entry_for(name, "");
    if (!entry || !function || function == entry->wrapper) return function;
    *entry->real = function;
    return entry->wrapper;
}
