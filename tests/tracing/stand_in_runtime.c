// Stands in for HIP's runtime. It executes no kernel, but keeps a clock that each launch advances: by a
// microsecond a block, and ten times that for a kernel with `slow` in its name.
#include <stdlib.h>
#include <string.h>

typedef struct { unsigned x, y, z; } dim3;

double stand_in_ns;
static struct { const void * stub; const char * name; } kernels[64];
static int kernel_count, capturing;
static double graph_ns;
static struct { dim3 grid, block; size_t shared; void * stream; } pushed;

static int launch(const char * name, dim3 grid) {
    *(capturing ? &graph_ns : &stand_in_ns) += 1e3 * grid.x * (strstr(name, "slow") ? 10 : 1);
    return 0;
}

void ** __hipRegisterFatBinary(const void * code) { static void * module; return &module; }
void __hipUnregisterFatBinary(void ** module) {}

void __hipRegisterFunction(void ** module, const void * stub, char * symbol, const char * name) {
    kernels[kernel_count].stub = stub, kernels[kernel_count++].name = name;
}

int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void * stream) {
    pushed.grid = grid, pushed.block = block, pushed.shared = shared, pushed.stream = stream;
    return 0;
}

int __hipPopCallConfiguration(dim3 * grid, dim3 * block, size_t * shared, void ** stream) {
    *grid = pushed.grid, *block = pushed.block, *shared = pushed.shared, *stream = pushed.stream;
    return 0;
}

int hipLaunchKernel(const void * stub, dim3 grid) {
    for (int i = 0; i < kernel_count; i++) {
        if (kernels[i].stub == stub) return launch(kernels[i].name, grid);
    }
    return 98;
}

// A module's function is its own name.
const char * hipKernelNameRef(const void * function) { return function; }
int hipModuleLaunchKernel(const char * function, unsigned x) { return launch(function, (dim3){x}); }
int hipExtModuleLaunchKernel(const char * function, unsigned x, unsigned y, unsigned z, unsigned width) {
    return launch(function, (dim3){x / width});
}

int hipStreamBeginCapture() { return graph_ns = 0, capturing = 1, 0; }
int hipStreamEndCapture() { return capturing = 0; }
int hipStreamIsCapturing(void * stream, int * status) { return *status = capturing, 0; }
int hipGraphLaunch() { return stand_in_ns += graph_ns, 0; }

int hipEventCreateWithFlags(double ** event) { return *event = malloc(sizeof(double)), 0; }
int hipEventRecord(double * event) { return capturing ? abort() : (void) 0, *event = stand_in_ns, 0; }
int hipEventSynchronize() { return 0; }
int hipEventElapsedTime(float * ms, double * start, double * stop) { return *ms = (*stop - *start) / 1e6, 0; }
int hipEventDestroy(double * event) { return free(event), 0; }
