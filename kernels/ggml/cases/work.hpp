// What a node does, as far as that can be told for any operation.
#pragma once

#include <string>

#include "ggml.h"

inline bool computes(const ggml_tensor * node) {
    for (const ggml_op op : {GGML_OP_NONE, GGML_OP_VIEW, GGML_OP_RESHAPE, GGML_OP_PERMUTE, GGML_OP_TRANSPOSE}) {
        if (node->op == op) return false;
    }
    return ggml_nelements(node) > 0;
}

// By name, since operations come and go.
inline bool is_named(const ggml_tensor * node, const char * start) {
    return std::string(ggml_op_name(node->op)).rfind(start, 0) == 0;
}

// 0 for an operation whose time follows from its bytes.
inline double flops_of(const ggml_tensor * node) {
    const double outputs = double(ggml_nelements(node));
    const ggml_tensor * first = node->src[0];
    if (is_named(node, "MUL_MAT")) return 2 * outputs * first->ne[0];
    if (is_named(node, "OUT_PROD")) return 2 * outputs * first->ne[1];
    if (is_named(node, "FLASH_ATTN")) return 4 * outputs * node->src[1]->ne[1];
    if (is_named(node, "CONV_")) return 2 * outputs * first->ne[0] * first->ne[1] * first->ne[2];
    return 0;
}

inline double bytes_moved_by(const ggml_tensor * node) {
    double bytes = double(ggml_row_size(node->type, ggml_nelements(node)));
    for (const ggml_tensor * source : node->src) {
        if (source) bytes += double(ggml_row_size(source->type, ggml_nelements(source)));
    }
    return bytes;
}
