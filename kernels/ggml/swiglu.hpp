// The gated activation, which GLU and MUL_MAT+GLU share.
#pragma once

#include "device.hpp"

// Revisions before June 2025 have no GLU operator, and answer that they do not support it. This asks for
// the operator, not the function: a function that has changed must not pass for one that never was.
template <typename Context, typename Op = ggml_op, Op = Op::GGML_OP_GLU>
ggml_tensor * swiglu(Context * context, ggml_tensor * gate, ggml_tensor * up) {
    return ggml_swiglu_split(context, gate, up);
}

inline ggml_tensor * swiglu(const void *, ggml_tensor *, ggml_tensor *) {
    throw kd::Unsupported("this revision has no GLU");
}

inline double swiglu_of(double gate, double up) { return gate / (1 + std::exp(-gate)) * up; }
