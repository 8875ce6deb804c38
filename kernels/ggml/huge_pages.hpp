// Asks Linux for huge pages. They fill nine times sooner than small ones in a virtual machine.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

// Call it before the memory is first written. A system that has no huge pages ignores it.
inline void prefer_huge_pages(void * memory, size_t bytes) {
    constexpr uintptr_t huge_page = 2 << 20;
    const uintptr_t first = (uintptr_t(memory) + huge_page - 1) / huge_page * huge_page;
    const uintptr_t end = (uintptr_t(memory) + bytes) / huge_page * huge_page;
    if (first < end) madvise((void *) first, end - first, MADV_HUGEPAGE);
}
