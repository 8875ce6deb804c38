// The tracer is preloaded into an untimed process. It tells the bot which GPU kernels the process launches,
// and which of the changed host functions it enters. It needs no vendor's header. docs/tracing.md is the guide.
#pragma once

#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define EXPORTED __attribute__((visibility("default")))

// symbols.c

// The C library's own dlsym.
void * find_in(void * library, const char * name);
// The function that one of ours stands in for; null if no loaded library has it.
void * find_next(const char * name);

// launches.c

typedef struct { unsigned x, y, z; } Size;
typedef enum { HIP, CUDA } Vendor;

typedef struct {
    Vendor vendor;
    const char * name;
    Size grid, block;
    size_t shared_bytes;
    void * stream;
} Launch;

// What a launch needs between `begin_launch` and `end_launch`.
typedef struct {
    struct Tally * tally;
    void *start, *stop, *stream;
} Timing;

Timing begin_launch(Launch launch);
int end_launch(Timing timing, int status);
void note_replay(void);
// Writes the launches since the last report, and forgets them.
void report_launches(FILE * out);
void forget_launches_after_fork(void);

// runtimes.c

// The wrapper for a function that a program has looked up by name; otherwise the function itself.
void * wrapper_for(const char * name, void * function, bool per_thread_stream);
bool is_wrapped(const char * name);

// breakpoints.c

void read_watch_list(const char * path);
// Says whether the process has loaded any binary of the arm.
bool arm_breakpoints(void);
void report_functions(FILE * out);
// Writes the watched functions that some thread is inside of just now.
void report_stacks(FILE * out);
