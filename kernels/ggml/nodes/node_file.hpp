// One node of a model's graph with its inputs, as the recorder writes it and the probe reads it.
// Operations and types go by name, since their numbers differ between revisions.
#pragma once

#include <array>
#include <cstdint>
#include <iomanip>
#include <sstream>
#include <string>
#include <vector>

#include "ggml.h"

using Dimensions = std::array<int64_t, GGML_MAX_DIMS>;

inline std::ostream & operator<<(std::ostream & out, const Dimensions & dimensions) {
    for (const int64_t value : dimensions) out << value << ' ';
    return out;
}

inline std::istream & operator>>(std::istream & in, Dimensions & dimensions) {
    for (int64_t & value : dimensions) in >> value;
    return in;
}

// A tensor that owns its memory.
struct Storage {
    std::string type;
    Dimensions extents;
    bool holds_weights = false;
    float low = -1, high = 1;  // its values are drawn from this range, unless it has `bytes`
    std::string bytes;
};

// The node's result or one of its sources: a whole storage, or a view of one.
struct Operand {
    static constexpr int result = -1;
    int slot;
    size_t storage;
    bool is_view;
    Dimensions extents, strides;
    size_t offset = 0;
};

struct NodeFile {
    std::string op;
    std::vector<int32_t> parameters;
    std::vector<Storage> storages;
    std::vector<Operand> operands;  // the result first

    // Equal for nodes that run the same kernel on the same shapes. Of an offset, only the alignment matters.
    std::string layout() const {
        std::ostringstream text;
        text << op << ' ' << parameters.size() << ' ' << storages.size() << ' ' << operands.size() << '\n';
        for (const int32_t parameter : parameters) text << parameter << ' ';
        for (const Storage & each : storages) text << '\n' << each.type << ' ' << each.extents << each.holds_weights;
        for (const Operand & each : operands) {
            text << '\n' << each.slot << ' ' << each.storage << ' ' << each.is_view << ' ' << each.extents << each.strides
                 << each.offset % 128;
        }
        return text.str() + '\n';
    }

    void write(std::ostream & file) const {
        file << layout() << std::setprecision(9);
        for (const Operand & each : operands) file << each.offset << ' ';
        for (const Storage & each : storages) file << '\n' << each.low << ' ' << each.high << ' ' << each.bytes.size() << ' ' << each.bytes;
    }

    // Says whether the file was whole.
    bool read(std::istream & file) {
        size_t parameter_count = 0, storage_count = 0, operand_count = 0;
        if (!(file >> op >> parameter_count >> storage_count >> operand_count)) return false;
        parameters.resize(parameter_count), storages.resize(storage_count), operands.resize(operand_count);
        for (int32_t & parameter : parameters) file >> parameter;
        for (Storage & each : storages) file >> each.type >> each.extents >> each.holds_weights;
        for (Operand & each : operands) file >> each.slot >> each.storage >> each.is_view >> each.extents >> each.strides >> each.offset;
        for (Operand & each : operands) file >> each.offset;
        for (Storage & each : storages) {
            size_t size = 0;
            file >> each.low >> each.high >> size;
            each.bytes.resize(size);
            file.ignore().read(each.bytes.data(), size);
        }
        return bool(file);
    }
};
