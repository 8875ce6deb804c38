// ADD: the rows plus a residual of their own shape.
#pragma once

#include "../chain.hpp"

inline Step add(const Rows & rows) {
    const auto build = [](ggml_context * context, ggml_tensor * x, ggml_tensor * other) { return ggml_add(context, x, other); };
    return with_operand(rows.operand(rows.extents(), "residual"), build, std::plus<double>());
}

static const ChainStep add_step("ADD", add);
