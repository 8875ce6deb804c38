// CPY: from f32 to the cell's type, as into the KV cache.
#pragma once

#include "../chain.hpp"

// The limit is a few times the rounding error.
inline Step copy(const Rows & rows) {
    const ggml_type type = type_named(rows.cell.text("type", "f16"));
    if (rows.k % ggml_blck_size(type)) throw kd::Unsupported("k must be a multiple of the type's block");
    const double bits = 8.0 * ggml_type_size(type) / ggml_blck_size(type);
    const double limit = type == GGML_TYPE_F32 ? 0 : type == GGML_TYPE_F16 ? 1e-6 : bits >= 8 ? 1e-4 : 3e-2;
    if (bits < 4) throw kd::Unsupported("no cache has a type of under 4 bits");
    return {[=](ggml_context * context, ggml_tensor * x) {
                return ggml_cpy(context, x, ggml_new_tensor(context, type, GGML_MAX_DIMS, x->ne));
            },
            [](Row &, int64_t) {}, limit};
}

static const ChainStep copy_step("CPY", copy);
