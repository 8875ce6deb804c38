// Asks a loaded library which functions it takes from others.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <string_view>

// Whether the library that holds this address has the function among its dynamic symbols.
inline bool library_imports(const void * address, const std::string & function) {
    Dl_info found;
    link_map * library = nullptr;
    if (!address || !dladdr1(address, &found, (void **) &library, RTLD_DL_LINKMAP)) return false;
    const char * names = nullptr;
    size_t length = 0;
    for (const auto * entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) names = (const char *) entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) length = entry->d_un.d_val;
    }
    return names && std::string_view(names, length).find('\0' + function + '\0') != std::string_view::npos;
}
