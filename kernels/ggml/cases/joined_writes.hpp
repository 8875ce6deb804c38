// The harness fills some tensors row by row. Each write waits for its turn on a GPU, so neighbours are sent as one.
#pragma once

#include <string>
#include <utility>

#include "ggml-backend.h"

class JoinedWrites {
  public:
    void add(ggml_tensor * tensor, const void * data, size_t offset, size_t size) {
        if (tensor != tensor_ || offset != offset_ + bytes_.size()) {
            flush();
            tensor_ = tensor;
            offset_ = offset;
        }
        bytes_.append((const char *) data, size);
    }

    void flush() {
        ggml_tensor * tensor = std::exchange(tensor_, nullptr);
        if (!bytes_.empty()) ggml_backend_tensor_set(tensor, bytes_.data(), offset_, bytes_.size());
        bytes_.clear();
    }

  private:
    ggml_tensor * tensor_ = nullptr;
    size_t offset_ = 0;
    std::string bytes_;
};
