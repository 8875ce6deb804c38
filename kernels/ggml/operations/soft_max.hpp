// SOFT_MAX, with a scale and a mask, as in attention's scores.
#pragma once

#include "../chain.hpp"

inline Step soft_max(const Rows & rows) {
    static constexpr float scale = 3;
    const auto mask = rows.operand({rows.k, rows.n}, "mask");
    return {[=](ggml_context * context, ggml_tensor * x) { return ggml_soft_max_ext(context, x, mask->tensor, scale, 0); },
            [=](Row & row, int64_t index) {
                const float * bias = &mask->values[index * row.size() % mask->values.size()];
                double total = 0;
                for (size_t i = 0; i < row.size(); i++) total += row[i] = std::exp(row[i] * scale + bias[i]);
                for (double & value : row) value /= total;
            },
            1e-6};
}

static const ChainStep soft_max_step("SOFT_MAX", soft_max);
