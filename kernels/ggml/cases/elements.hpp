// Fills and reads tensors of any type and layout.
#pragma once

#include "../pool.hpp"

// Every input of a case is drawn from this, which is seeded from the cell.
inline kd::Random case_random(0);

inline bool is_integer(ggml_type type) {
    return type == GGML_TYPE_I8 || type == GGML_TYPE_I16 || type == GGML_TYPE_I32 || type == GGML_TYPE_I64;
}

inline std::vector<char> bytes_in(const ggml_tensor * tensor) {
    std::vector<char> bytes(ggml_nbytes(tensor));
    if (!bytes.empty()) ggml_backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
    return bytes;
}

inline void set_bytes(ggml_tensor * tensor, std::string_view bytes) {
    if (!bytes.empty()) ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size());
}

inline void fill_from_pool(ggml_tensor * tensor) {
    const Pool & pool = Pool::of(tensor->type);
    const size_t chunk = ggml_row_size(tensor->type, Pool::longest_chunk);
    std::vector<char> bytes(ggml_row_size(tensor->type, ggml_nelements(tensor)));
    for (size_t at = 0; at < bytes.size(); at += chunk) {
        std::memcpy(&bytes[at], &pool.bytes[case_random.below(Pool::chunks) * chunk], std::min(chunk, bytes.size() - at));
    }
    set_bytes(tensor, bytes_of(bytes));
}

// Integers get the bits of such floats, as they do in test-backend-ops.
inline void fill_uniformly(ggml_tensor * tensor, float low, float high) {
    const ggml_type type = tensor->type;
    const bool is_plain = type == GGML_TYPE_F32 || is_integer(type);
    if (!is_plain && low == -1 && high == 1 && ggml_get_type_traits(type)->to_float) return fill_from_pool(tensor);
    const int64_t count = ggml_nelements(tensor), block = ggml_blck_size(type);
    const size_t size = ggml_row_size(type, count);
    std::vector<float> values(is_plain ? (size + 3) / 4 : count);
    for (float & value : values) value = case_random.uniform(low, high);
    if (is_plain) return set_bytes(tensor, {(const char *) values.data(), size});
    std::vector<char> bytes(size);
    const std::vector<float> importance(block, 1);
    ggml_quantize_chunk(type, values.data(), bytes.data(), 0, count / block, block,
                        ggml_quantize_requires_imatrix(type) ? importance.data() : nullptr);
    set_bytes(tensor, bytes_of(bytes));
}

template <typename Integer> void convert_integers(const char * bytes, float * values, int64_t count) {
    std::copy_n((const Integer *) bytes, count, values);
}

inline void convert_to_floats(ggml_type type, const char * bytes, float * values, int64_t count) {
    switch (type) {
        case GGML_TYPE_F32: return void(std::memcpy(values, bytes, count * sizeof(float)));
        case GGML_TYPE_I8:  return convert_integers<int8_t>(bytes, values, count);
        case GGML_TYPE_I16: return convert_integers<int16_t>(bytes, values, count);
        case GGML_TYPE_I32: return convert_integers<int32_t>(bytes, values, count);
        case GGML_TYPE_I64: return convert_integers<int64_t>(bytes, values, count);
        default: break;
    }
    const auto to_float = ggml_get_type_traits(type)->to_float;
    if (!to_float) throw kd::Unsupported(std::string(ggml_type_name(type)) + " cannot be decoded");
    to_float(bytes, values, count);
}

// In the order of their indexes, without the gaps of a view.
inline std::vector<float> values_in(const ggml_tensor * tensor) {
    const std::vector<char> bytes = bytes_in(tensor);
    std::vector<float> values(ggml_nelements(tensor));
    const auto & [ne, nb] = std::tie(tensor->ne, tensor->nb);
    const int64_t block = ggml_blck_size(tensor->type);
    const int64_t run = nb[0] == ggml_type_size(tensor->type) ? ne[0] : block;
    for (int64_t row = 0; !values.empty() && row < ggml_nrows(tensor); row++) {
        const char * start = &bytes[row % ne[1] * nb[1] + row / ne[1] % ne[2] * nb[2] + row / ne[1] / ne[2] * nb[3]];
        for (int64_t i = 0; i < ne[0]; i += run) {
            convert_to_floats(tensor->type, start + i / block * nb[0], &values[row * ne[0] + i], run);
        }
    }
    return values;
}

// A quick digest, a word at a time. It tells inputs apart; it is no defence.
inline uint64_t digest_of(std::string_view bytes, uint64_t digest = 1) {
    for (size_t at = 0; at < bytes.size(); at += 8) {
        uint64_t word = 0;
        if (bytes.size() - at >= 8) {
            std::memcpy(&word, &bytes[at], 8);
        } else {
            std::memcpy(&word, &bytes[at], bytes.size() - at);
        }
        digest = (digest ^ word) * 0x9e3779b97f4a7c15ull;
        digest ^= digest >> 32;
    }
    return digest;
}
