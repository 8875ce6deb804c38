// ggml's element types, and values to fill tensors with.
#pragma once

#include "device.hpp"

inline std::vector<ggml_type> weight_types() {
    std::vector<ggml_type> types;
    for (int index = 0; index < GGML_TYPE_COUNT; index++) {
        const auto * traits = ggml_get_type_traits(ggml_type(index));
        // Retired types have no size, and those made only for activations cannot be decoded.
        if (traits->blck_size > 0 && traits->type_size > 0 && (traits->to_float || index == GGML_TYPE_F32)) {
            types.push_back(ggml_type(index));
        }
    }
    return types;
}

inline ggml_type type_named(const std::string & name) {
    for (const ggml_type type : weight_types()) {
        if (lower_case(ggml_type_name(type)) == lower_case(name)) return type;
    }
    throw kd::Unsupported("this revision has no type " + name);
}

inline std::vector<float> decode(ggml_type type, const void * bytes, size_t count) {
    std::vector<float> values(count);
    if (type == GGML_TYPE_F32) {
        std::memcpy(values.data(), bytes, count * sizeof(float));
    } else {
        ggml_get_type_traits(type)->to_float(bytes, values.data(), int64_t(count));
    }
    return values;
}

inline std::vector<float> random_values(size_t count, uint64_t seed, float magnitude = 1) {
    kd::Random random(seed);
    std::vector<float> values(count);
    for (float & value : values) value = random.uniform(-magnitude, magnitude);
    return values;
}
