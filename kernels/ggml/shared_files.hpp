// The folder in which base leaves inputs and references, so that head cannot move its own.
#pragma once

#include <fstream>
#include <string_view>

#include "device.hpp"

// Empty if the probe was started without such a folder.
inline std::string shared_path(const std::string & name) {
    const std::string folder = variable("KERNELDELTA_INPUTS");
    return folder.empty() ? "" : folder + "/" + name;
}

inline bool may_share() { return variable("KERNELDELTA_ARM") == "base" && !variable("KERNELDELTA_INPUTS").empty(); }

template <typename Value> std::string_view bytes_of(const std::vector<Value> & values) {
    return {(const char *) values.data(), values.size() * sizeof(Value)};
}

// A reader sees the whole file or none.
inline void save_whole(const std::string & path, const std::vector<std::string_view> & parts) {
    const std::string draft = path + "." + std::to_string(getpid());
    std::ofstream file(draft, std::ios::binary);
    for (const auto part : parts) file.write(part.data(), part.size());
    file.close();
    if (!file || std::rename(draft.c_str(), path.c_str()) != 0) throw kd::Failed("cannot write " + path);
}
