// MUL_MAT+GLU: a feed-forward layer's gate and up, with their activation.
#pragma once

#include "../swiglu.hpp"
#include "mul_mat.hpp"

inline Workload gate_up_glu(const Device & device, const kd::Cell & cell) {
    Product product(device, cell, 1, 2, plain_product);
    const auto gate = Weights::get(device, product.spec);
    product.spec.role = "up";
    const auto up = Weights::get(device, product.spec);
    const auto x = std::make_shared<Activations>(device, Extents{product.k, product.n}, cell.seed());
    Workload workload = product.workload(2, 2);
    workload.build = [=](ggml_context * context, int64_t execution) {
        ggml_tensor * input = x->alias(context);
        return Outputs{swiglu(context, ggml_mul_mat(context, gate->copy_for(execution), input),
                              ggml_mul_mat(context, up->copy_for(execution), input))};
    };
    workload.check = [=](const Outputs & outputs, int64_t) {
        const auto out = download<float>(outputs[0]);
        const auto gates = x->project(*gate, product.m), ups = x->project(*up, product.m);
        kd::ErrorMeter meter;
        for (int64_t column = 0; column < product.n; column++) {
            for (int64_t row = 0; row < product.m; row++) {
                const double expected = swiglu_of(x->expected(gates[row], column), x->expected(ups[row], column));
                meter.add(out[column * product.m + row], expected);
            }
        }
        return kd::Check{meter.error(), 4 * product.limit, "", gate->pool.note};
    };
    return workload;
}

static const Operation gate_up_glu_operation("MUL_MAT+GLU", gate_up_glu);
