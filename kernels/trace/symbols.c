// Finds the functions that ours stand in for, and hands ours to programs that look theirs up by name.
// A runtime that is linked statically, as in cuBLAS or by nvcc's default, reaches the driver that way.
#include "tracer.h"

#include <dlfcn.h>
#include <link.h>

typedef void * (*Lookup)(void * library, const char * name);

static Lookup real_dlsym(void) {
    static Lookup found;
    const char * versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++) found = (Lookup) dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

void * find_in(void * library, const char * name) {
    void * volatile found = real_dlsym()(library, name);  // no jump, so that RTLD_NEXT counts from this library
    return found;
}

static bool is_ours(const void * function) {
    Dl_info its, ours;
    return dladdr(function, &its) && dladdr((void *) is_ours, &ours) && its.dli_fbase == ours.dli_fbase;
}

// RTLD_NEXT misses a runtime that was loaded with RTLD_LOCAL, as a plugin's is.
void * find_next(const char * name) {
    void * found = find_in(RTLD_NEXT, name);
    for (const struct link_map * each = _r_debug.r_map; each && !found; each = each->l_next) {
        void * library = dlopen(each->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (!library) continue;
        found = find_in(library, name);
        if (found && is_ours(found)) found = NULL;
        dlclose(library);
    }
    return found;
}

// The C library learns from the return address who is asking, so the last call must compile to a jump.
EXPORTED void * dlsym(void * library, const char * name) {
    if (library != RTLD_NEXT && is_wrapped(name)) {
        void * function = find_in(library, name);
        if (function && is_ours(function)) return find_next(name) ? function : NULL;
        return wrapper_for(name, function, false);
    }
    return real_dlsym()(library, name);
}
