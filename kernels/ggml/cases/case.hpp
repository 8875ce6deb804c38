// A small graph that somebody else has defined: a case of test-backend-ops.
#pragma once

#include <string>
#include <vector>

#include "ggml-backend.h"
#include "ggml.h"

// The size that a model would give a row-wise operation.
struct Resize {
    int64_t row_length = 0, rows = 0;

    explicit operator bool() const { return row_length > 0; }
};

struct BuiltCase {
    std::string op;
    ggml_tensor * output = nullptr;
    std::vector<ggml_tensor *> compared;  // with the reference
    std::vector<ggml_tensor *> guards;    // lie between the others, and nothing may write to them
    double flops = 0;                     // 0 if the case does not know
};

class Case {
  public:
    virtual ~Case() = default;

    // May be called again, which ends the use of what it built before.
    virtual BuiltCase build(ggml_context * context, ggml_context * weights) = 0;
    virtual void fill(ggml_context * context) = 0;
    virtual double error(const std::vector<float> & actual, const std::vector<float> & expected) = 0;
    virtual double limit(ggml_backend_t backend) = 0;
};
