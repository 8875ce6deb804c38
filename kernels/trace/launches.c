// Counts the distinct launches, and times the first few of each with a pair of events.
#include "tracer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TALLIES = 4000, TIMINGS = 3, COMPUTE_MAJOR = 75, COMPUTE_MINOR = 76 };

typedef struct Tally {
    Launch launch;
    bool captured;  // into a graph, and so not yet executed
    long count;
    float least_ms;
} Tally;

// HIP's runtime and CUDA's driver have these alike.
typedef struct {
    const char * names[6];
    int (*is_capturing)(void * stream, int * status);
    int (*create)(void ** event, unsigned flags);
    int (*record)(void * event, void * stream);
    int (*wait)(void * event);
    int (*elapsed)(float * ms, void * start, void * stop);
    int (*destroy)(void * event);
    bool looked_up;
} Events;

static Events events_of[] = {
    [HIP] = {{"hipStreamIsCapturing", "hipEventCreateWithFlags", "hipEventRecord", "hipEventSynchronize", "hipEventElapsedTime", "hipEventDestroy"}},
    [CUDA] = {{"cuStreamIsCapturing", "cuEventCreate", "cuEventRecord", "cuEventSynchronize", "cuEventElapsedTime", "cuEventDestroy_v2"}},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Tally tallies[MOST_TALLIES];
static int tally_count, cuda_arch;
static bool replayed, overflowed;
static _Thread_local int depth;  // a runtime's launch calls the driver's

static const Events * events_for(Vendor vendor) {
    Events * events = &events_of[vendor];
    if (!events->looked_up) {
        events->is_capturing = find_next(events->names[0]);
        events->create = find_next(events->names[1]);
        events->record = find_next(events->names[2]);
        events->wait = find_next(events->names[3]);
        events->elapsed = find_next(events->names[4]);
        events->destroy = find_next(events->names[5]);
        events->looked_up = true;
    }
    return events;
}

static void find_cuda_arch(void) {
    int (*current_device)(int *) = find_next("cuCtxGetDevice");
    int (*attribute)(int *, int, int) = find_next("cuDeviceGetAttribute");
    int device, major, minor;
    const bool known = current_device && attribute && !current_device(&device) &&
                       !attribute(&major, COMPUTE_MAJOR, device) && !attribute(&minor, COMPUTE_MINOR, device);
    cuda_arch = known ? 10 * major + minor : -1;
}

static bool is_same(const Launch * one, const Launch * other) {
    return !memcmp(&one->grid, &other->grid, sizeof(Size)) && !memcmp(&one->block, &other->block, sizeof(Size)) &&
           one->shared_bytes == other->shared_bytes && !strcmp(one->name, other->name);
}

static Tally * tally_for(Launch launch, bool captured) {
    for (Tally * each = tallies; each < tallies + tally_count; each++) {
        if (each->captured == captured && is_same(&each->launch, &launch)) return each;
    }
    overflowed |= tally_count == MOST_TALLIES;
    if (overflowed) return NULL;
    launch.name = strdup(launch.name);  // its module may be gone by the next report
    tallies[tally_count] = (Tally){launch, captured};
    return &tallies[tally_count++];
}

// Both are made beforehand, so that nothing but the launch lies between their records.
static void start_timing(const Events * events, Timing * timing) {
    const bool can_time = events->create && events->record && events->wait && events->elapsed && events->destroy;
    if (!can_time || events->create(&timing->stop, 0) != 0) return;
    if (events->create(&timing->start, 0) == 0) {
        events->record(timing->start, timing->stream);
    } else {
        timing->start = NULL;
        events->destroy(timing->stop);
    }
}

Timing begin_launch(Launch launch) {
    Timing timing = {.stream = launch.stream};
    if (depth++) return timing;
    pthread_mutex_lock(&lock);
    const Events * events = events_for(launch.vendor);
    int capturing = 0;
    if (events->is_capturing) events->is_capturing(launch.stream, &capturing);
    if (!launch.name) launch.name = "?";
    // A whole test suite has too many shapes to tell apart.
    const bool only_names = getenv("KERNELDELTA_TRACE_ONLY_NAMES");
    if (only_names) launch = (Launch){launch.vendor, launch.name};
    timing.tally = tally_for(launch, capturing);
    const bool is_timed = timing.tally && timing.tally->count++ < TIMINGS && !capturing && !only_names;
    pthread_mutex_unlock(&lock);
    if (is_timed) start_timing(events, &timing);
    return timing;
}

int end_launch(Timing timing, int status) {
    depth--;
    Tally * tally = timing.tally;
    if (tally && tally->launch.vendor == CUDA && !cuda_arch) find_cuda_arch();
    if (!timing.start) return status;
    const Events * events = &events_of[tally->launch.vendor];
    events->record(timing.stop, timing.stream);
    float ms = 0;
    if (!events->wait(timing.stop) && !events->elapsed(&ms, timing.start, timing.stop)) {
        if (!tally->least_ms || ms < tally->least_ms) tally->least_ms = ms;
    }
    events->destroy(timing.stop);
    events->destroy(timing.start);
    return status;
}

void note_replay(void) { replayed = true; }

void report_launches(FILE * out) {
    pthread_mutex_lock(&lock);
    for (Tally * each = tallies; each < tallies + tally_count; each++) {
        const Launch * launch = &each->launch;
        fprintf(out, "%s %u %u %u %u %u %u %zu %ld %ld %s\n", each->captured ? "captured" : "launched", launch->grid.x,
                launch->grid.y, launch->grid.z, launch->block.x, launch->block.y, launch->block.z, launch->shared_bytes,
                each->count, (long) (each->least_ms * 1e6), launch->name);
        free((char *) launch->name);
    }
    if (replayed) fputs("replayed\n", out);
    if (overflowed) fputs("overflowed\n", out);
    if (cuda_arch > 0) fprintf(out, "arch %d\n", cuda_arch);
    tally_count = replayed = overflowed = 0;
    pthread_mutex_unlock(&lock);
}

void forget_launches_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    tally_count = replayed = overflowed = 0;
}
