// Two cards behind NVML's C interface. Like an H100's, their power is the last second's average, renewed
// every 100 ms. Card 1 draws what the file $STAND_IN_CARD says: "watts reasons pid". Card 0 is idle.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, INSUFFICIENT_SIZE = 7,
       DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15 };
enum { IDLE_WATTS = 70, STEPS = 10 };

typedef struct { volatile double watts, average, counted; volatile unsigned reasons, pid; } Card;
typedef struct { unsigned gpu, memory; } Utilization;
typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { unsigned pid; unsigned long long memory; unsigned gpu_instance, compute_instance; } Process;

static Card cards[2] = {{IDLE_WATTS, IDLE_WATTS}, {IDLE_WATTS, IDLE_WATTS}};
static char path[4096];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int look(Card * card) {
    double watts;
    unsigned reasons, pid;
    FILE * file = fopen(path, "r");
    if (!file) return 0;
    if (fscanf(file, "%lf %x %u", &watts, &reasons, &pid) == 3) card->watts = watts, card->reasons = reasons, card->pid = pid;
    fclose(file);
    return 1;
}

static void * draw(void * unused) {
    Card * card = &cards[1];
    double joules = 1e6, last = now(), times[STEPS], totals[STEPS];
    for (int i = 0; i < STEPS; i++) times[i] = last - (STEPS - i) * 0.1, totals[i] = joules - (last - times[i]) * card->watts;
    for (long tick = 0; look(card); tick++) {
        usleep(10000);
        const double then = last;
        joules += ((last = now()) - then) * card->watts;
        if (tick % 10) continue;
        const int oldest = tick / 10 % STEPS;
        card->average = (joules - totals[oldest]) / (last - times[oldest]);
        card->counted = totals[oldest] = joules, times[oldest] = last;
    }
    return unused;
}

static int fault(void) { return getenv("STAND_IN_ERROR") ? atoi(getenv("STAND_IN_ERROR")) : SUCCESS; }

int nvmlInitWithFlags(unsigned flags) {
    pthread_t thread;
    if (!getenv("STAND_IN_CARD")) return DRIVER_NOT_LOADED;
    if (*path) return SUCCESS;
    snprintf(path, sizeof path, "%s", getenv("STAND_IN_CARD"));
    look(&cards[1]);
    cards[1].average = cards[1].watts;
    return pthread_create(&thread, NULL, draw, NULL);
}
const char * nvmlErrorString(int error) { return "stand-in"; }
int nvmlDeviceGetCount_v2(unsigned * count) { return *count = 2, SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card ** card) {
    if (index == 0 && getenv("STAND_IN_WITHHELD")) return NO_PERMISSION;
    return index > 1 ? INVALID_ARGUMENT : (*card = &cards[index], SUCCESS);
}
int nvmlDeviceGetUUID(Card * card, char * uuid, unsigned length) {
    snprintf(uuid, length, "GPU-%s-0000-4000-8000-000000000000", card == cards ? "aaaa0000" : "bbbb1111");
    return SUCCESS;
}
int nvmlDeviceGetPowerUsage(Card * card, unsigned * milliwatts) { return *milliwatts = card->average * 1000, fault(); }
int nvmlDeviceGetTotalEnergyConsumption(Card * card, unsigned long long * millijoules) {
    return *millijoules = card->counted * 1000, fault();
}
int nvmlDeviceGetTemperature(Card * card, int sensor, unsigned * celsius) {
    return *celsius = 41, sensor == 0 ? fault() : INVALID_ARGUMENT;
}
int nvmlDeviceGetClockInfo(Card * card, int clock, unsigned * megahertz) { return *megahertz = clock == 1 ? 1980 : 1, fault(); }
int nvmlDeviceGetUtilizationRates(Card * card, Utilization * rates) {
    return *rates = (Utilization){card->watts > IDLE_WATTS ? 99 : 0, 3}, fault();
}
int nvmlDeviceGetMemoryInfo(Card * card, Memory * memory) {
    const unsigned long long total = 80ull << 30, used = card->pid ? 1 << 30 : 0;
    return *memory = (Memory){total, total - used, used}, fault();
}
#ifdef OLD_DRIVER
int nvmlDeviceGetCurrentClocksThrottleReasons
#else
int nvmlDeviceGetCurrentClocksEventReasons
#endif
    (Card * card, unsigned long long * reasons) { return *reasons = card->reasons, fault(); }
int nvmlDeviceGetComputeRunningProcesses_v3(Card * card, unsigned * count, Process * processes) {
    const unsigned room = *count, pid = card->pid;
    *count = pid != 0;
    if (fault() || !pid) return fault();
    return room ? (*processes = (Process){pid, 1 << 30, -1u, -1u}, SUCCESS) : INSUFFICIENT_SIZE;
}
