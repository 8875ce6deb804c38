// RMS_NORM: scales each row to a mean square of one.
#pragma once

#include "../chain.hpp"

inline Step rms_norm(const Rows &) {
    static constexpr float epsilon = 1e-6f;
    return {[](ggml_context * context, ggml_tensor * x) { return ggml_rms_norm(context, x, epsilon); },
            [](Row & row, int64_t) {
                const double mean = std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / row.size();
                const double scale = 1 / std::sqrt(mean + epsilon);
                for (double & value : row) value *= scale;
            }};
}

static const ChainStep rms_norm_step("RMS_NORM", rms_norm);
