// GLU: the rows as a gate for a second operand.
#pragma once

#include "../chain.hpp"
#include "../swiglu.hpp"

inline Step glu(const Rows & rows) {
    const auto build = [](ggml_context * context, ggml_tensor * gate, ggml_tensor * up) { return swiglu(context, gate, up); };
    return with_operand(rows.operand(rows.extents(), "up"), build, swiglu_of);
}

static const ChainStep glu_step("GLU", glu);
