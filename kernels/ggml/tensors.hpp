// Owns ggml contexts and buffers, and moves values to and from them.
#pragma once

#include <memory>

#include "ggml-alloc.h"
#include "types.hpp"

// A positive parameter of the cell, small enough that products of a few cannot overflow unnoticed.
inline int64_t size(const kd::Cell & cell, const std::string & key, std::optional<int64_t> otherwise = {}) {
    const int64_t value = cell.integer(key, otherwise);
    if (value < 1 || value > 1 << 20) throw kd::Unsupported(key + " must be from 1 to 1048576");
    return value;
}

// A parameter with a few valid values, of which the first is the default.
inline std::string choice(const kd::Cell & cell, const std::string & key, const std::vector<std::string> & valid) {
    const std::string value = cell.text(key, valid[0]);
    if (std::count(valid.begin(), valid.end(), value)) return value;
    throw kd::Unsupported(key + "=" + value + " is not one of " + kd::detail::json(valid));
}

// Refuses before anything is allocated: the system would promise the memory, then kill the process.
inline void require_room(double bytes) {
    if (bytes > double(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGE_SIZE) / 3) {
        throw kd::Failed("needs " + std::to_string(int64_t(bytes / 1e6)) + " MB, over a third of this machine's memory");
    }
}

class Tensors {
  public:
    // Frees what is kept from one cell to the next. Whoever keeps something sets it.
    static inline void (*release_kept)() = [] {};
    static inline double bytes_held = 0;  // by all of them together

    explicit Tensors(size_t count, size_t extra_bytes = 0)
        : context_(ggml_init({count * ggml_tensor_overhead() + extra_bytes, nullptr, /*no_alloc=*/true}), ggml_free) {}

    operator ggml_context *() const { return context_.get(); }
    ggml_backend_buffer_t buffer() const { return buffer_.get(); }

    std::vector<ggml_tensor *> all() const {
        std::vector<ggml_tensor *> tensors;
        for (auto * each = ggml_get_first_tensor(*this); each; each = ggml_get_next_tensor(*this, each)) {
            tensors.push_back(each);
        }
        return tensors;
    }

    void allocate(ggml_backend_buffer_type_t type) {
        double bytes = 0;
        for (const ggml_tensor * tensor : all()) bytes += tensor->view_src ? 0 : ggml_nbytes(tensor);
        if (ggml_backend_buft_is_host(type)) require_room(bytes);
        buffer_.reset(ggml_backend_alloc_ctx_tensors_from_buft(*this, type));
        if (!buffer_) throw kd::Failed(std::string("out of memory in ") + ggml_backend_buft_name(type));
        bytes_held += ggml_backend_buffer_get_size(buffer());
    }

    // Puts each tensor where its counterpart is, as llama.cpp reuses one buffer for all its layers.
    void share_memory_with(const Tensors & first) {
        const auto own = all(), theirs = first.all();
        for (size_t i = 0; i < own.size(); i++) {
            if (own[i]->view_src) {
                ggml_backend_view_init(own[i]);
            } else {
                ggml_backend_tensor_alloc(theirs[i]->buffer, own[i], theirs[i]->data);
            }
        }
    }

  private:
    std::unique_ptr<ggml_context, void (*)(ggml_context *)> context_;
    std::unique_ptr<ggml_backend_buffer, void (*)(ggml_backend_buffer_t)> buffer_{nullptr, release};

    static void release(ggml_backend_buffer_t buffer) {
        bytes_held -= ggml_backend_buffer_get_size(buffer);
        ggml_backend_buffer_free(buffer);
    }
};

using Extents = std::vector<int64_t>;

inline size_t element_count(const Extents & extents) {
    double count = 1;
    for (const int64_t extent : extents) count *= extent;
    require_room(count * sizeof(float));
    return size_t(count);
}

// A tensor on the device, with the values that it was given.
template <typename Value> struct Input {
    std::vector<Value> values;
    Tensors owner{1};
    ggml_tensor * tensor;

    Input(const Device & device, ggml_type type, const Extents & extents, std::vector<Value> content)
        : values(std::move(content)), tensor(ggml_new_tensor(owner, type, int(extents.size()), extents.data())) {
        owner.allocate(device.default_buffer_type());
        ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor));
    }
};

template <typename Value> using SharedInput = std::shared_ptr<const Input<Value>>;

template <typename Value>
SharedInput<Value> upload(const Device & device, ggml_type type, const Extents & extents, std::vector<Value> values) {
    return std::make_shared<Input<Value>>(device, type, extents, std::move(values));
}

inline SharedInput<float> random_input(const Device & device, const Extents & extents, uint64_t seed,
                                       float magnitude = 1) {
    return upload(device, GGML_TYPE_F32, extents, random_values(element_count(extents), seed, magnitude));
}

template <typename Value> std::vector<Value> download(const ggml_tensor * tensor) {
    std::vector<Value> values(ggml_nbytes(tensor) / sizeof(Value));
    ggml_backend_tensor_get(tensor, values.data(), 0, ggml_nbytes(tensor));
    return values;
}
