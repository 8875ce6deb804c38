// Learns exactly which of the watched functions are entered: each has a breakpoint that fires once.
// Sampling could show that a function ran, but never that it did not.
#include "tracer.h"

#include <dirent.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { BREAKPOINT = 0xcc, MOST_FRAMES = 64, PATIENCE_MS = 200 };

typedef struct {
    dev_t device;
    ino_t inode;
} Binary;

typedef struct {
    size_t binary, offset, size;
    volatile unsigned char * entry;  // once its binary is loaded
    unsigned char first_byte;
    atomic_bool entered, on_a_stack;
} Function;

static Binary * binaries;
static Function * functions;
static size_t binary_count, function_count;
// The armed functions, hashed by their entries. It only grows, so a handler may read it at any moment.
static Function * volatile * by_entry;
static size_t slot_count, slots_taken;
static bool could_not_arm;
static atomic_int stacks_read;

// The two counts; a path a line; then each function's binary, address and size.
void read_watch_list(const char * path) {
    FILE * file = fopen(path, "r");
    size_t listed_binaries = 0, listed_functions = 0;
    if (!file) return;
    if (fscanf(file, "%zu %zu\n", &listed_binaries, &listed_functions) == 2) {
        binaries = calloc(listed_binaries, sizeof *binaries);
        functions = calloc(listed_functions, sizeof *functions);
        slot_count = 4 * listed_functions + 1;
        by_entry = calloc(slot_count, sizeof *by_entry);
    }
    for (char name[4096]; binary_count < listed_binaries && fgets(name, sizeof name, file); binary_count++) {
        struct stat status;
        name[strcspn(name, "\n")] = 0;
        if (stat(name, &status) == 0) binaries[binary_count] = (Binary){status.st_dev, status.st_ino};
    }
    for (; function_count < listed_functions; function_count++) {
        Function * each = &functions[function_count];
        if (fscanf(file, "%zu %zu %zu", &each->binary, &each->offset, &each->size) != 3) break;
    }
    fclose(file);
}

static void read_own_stack(void) {
    void * frames[MOST_FRAMES];
    const int depth = backtrace(frames, MOST_FRAMES);
    for (Function * each = functions; each < functions + function_count; each++) {
        for (int i = 0; each->entry && i < depth; i++) {
            if ((uintptr_t) frames[i] - (uintptr_t) each->entry <= each->size) each->on_a_stack = true;
        }
    }
    stacks_read++;
}

static size_t first_slot(uintptr_t entry) { return entry * 0x9e3779b97f4a7c15ull % slot_count; }

// Says whether the breakpoint was ours. The thread then goes on with the instruction that it had replaced.
static bool take_breakpoint(ucontext_t * context) {
    bool ours = false;
#ifdef __x86_64__
    greg_t * next_instruction = &context->uc_mcontext.gregs[REG_RIP];
    for (size_t slot = first_slot(*next_instruction - 1); by_entry[slot]; slot = (slot + 1) % slot_count) {
        Function * each = by_entry[slot];
        if ((greg_t) each->entry != *next_instruction - 1) continue;
        *each->entry = each->first_byte;
        each->entered = ours = true;
    }
    *next_instruction -= ours;
#endif
    return ours;
}

static void on_trap(int number, siginfo_t * cause, void * context) {
    if (cause->si_code == SI_TKILL) {
        read_own_stack();
    } else if (!take_breakpoint(context)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void arm(Function * function, uintptr_t load_address) {
    if (!function->entry) {
        unsigned char * entry = (unsigned char *) (load_address + function->offset);
        void * page = (void *) ((uintptr_t) entry & -(uintptr_t) getpagesize());
        if (slots_taken + 1 == slot_count || mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
            could_not_arm = true;
            return;
        }
        function->first_byte = *entry;
        function->entry = entry;
        size_t slot = first_slot((uintptr_t) entry);
        while (by_entry[slot]) slot = (slot + 1) % slot_count;
        by_entry[slot] = function;
        slots_taken++;
    }
    if (*function->entry != BREAKPOINT) *function->entry = BREAKPOINT;
}

static int arm_library(struct dl_phdr_info * library, size_t size, void * found) {
    struct stat status;
    if (stat(*library->dlpi_name ? library->dlpi_name : "/proc/self/exe", &status) != 0) return 0;
    for (size_t binary = 0; binary < binary_count; binary++) {
        if (binaries[binary].device != status.st_dev || binaries[binary].inode != status.st_ino) continue;
        *(bool *) found = true;
        for (Function * each = functions; each < functions + function_count; each++) {
            if (each->binary != binary) continue;
            // It has been unloaded and loaded again.
            if ((uintptr_t) each->entry != library->dlpi_addr + each->offset) each->entry = NULL;
            arm(each, library->dlpi_addr);
        }
    }
    return 0;
}

bool arm_breakpoints(void) {
    bool found = false;
    if (function_count) {
        const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
        sigaction(SIGTRAP, &action, NULL);
    }
    dl_iterate_phdr(arm_library, &found);
    return found && !could_not_arm;
}

void report_functions(FILE * out) {
    for (size_t i = 0; i < function_count; i++) {
        if (atomic_exchange(&functions[i].entered, false)) fprintf(out, "entered %zu\n", i);
    }
}

// A function that never returns, such as a loop that waits for requests, does its work without being entered.
void report_stacks(FILE * out) {
    void * frame;
    backtrace(&frame, 1);  // loads the unwinder, which a signal's handler must not
    DIR * threads = function_count ? opendir("/proc/self/task") : NULL;
    if (!threads) return;
    int asked = 0;
    stacks_read = 0;
    for (const struct dirent * entry; (entry = readdir(threads));) {
        const long thread = atol(entry->d_name);
        if (thread > 0 && thread != syscall(SYS_gettid)) asked += syscall(SYS_tgkill, getpid(), thread, SIGTRAP) == 0;
    }
    closedir(threads);
    for (int waited = 0; stacks_read < asked && waited < PATIENCE_MS; waited++) usleep(1000);
    for (size_t i = 0; i < function_count; i++) {
        if (functions[i].on_a_stack) fprintf(out, "inside %zu\n", i);
    }
}
