// MUL: each row times one row of gains, as after a norm.
#pragma once

#include "../chain.hpp"

inline Step mul(const Rows & rows) {
    const auto build = [](ggml_context * context, ggml_tensor * x, ggml_tensor * gain) { return ggml_mul(context, x, gain); };
    return with_operand(rows.operand({rows.k}, "gain"), build, std::multiplies<double>());
}

static const ChainStep mul_step("MUL", mul);
