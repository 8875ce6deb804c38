// Makes large host buffers cheaper to get. Fresh pages cost more than filling them, most of all in a virtual machine.
#pragma once

#include <sys/mman.h>

#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#endif

// Call it before the memory is first written. A system that has no huge pages ignores it.
inline void prefer_huge_pages(void * memory, size_t bytes) {
    constexpr uintptr_t huge_page = 2 << 20;
    const uintptr_t first = (uintptr_t(memory) + huge_page - 1) / huge_page * huge_page;
    const uintptr_t end = (uintptr_t(memory) + bytes) / huge_page * huge_page;
    if (first < end) madvise((void *) first, end - first, MADV_HUGEPAGE);
}

// Lets one cell's inputs and results reuse the pages of the last one's.
inline void keep_freed_memory() {
#ifdef __GLIBC__
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    // Grows the heap ahead, in huge pages. None is taken from the system until it is written.
    constexpr size_t usual_most = size_t(1) << 30;
    if (void * volatile heap = std::malloc(usual_most)) {
        prefer_huge_pages(heap, usual_most);
        std::free(heap);
    }
#endif
}
