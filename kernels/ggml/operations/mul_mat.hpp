// MUL_MAT: one matrix of weights, times the activations of n tokens.
#pragma once

#include "../products.hpp"

inline ggml_tensor * plain_product(ggml_context * context, ggml_tensor * weights, int64_t width) {
    return ggml_mul_mat(context, weights, ggml_new_tensor_2d(context, GGML_TYPE_F32, weights->ne[0], width));
}

inline Workload mul_mat(const Device & device, const kd::Cell & cell) {
    const Product product(device, cell, 1, 1, plain_product);
    const auto weights = Weights::get(device, product.spec);
    const auto x = std::make_shared<Activations>(device, Extents{product.k, product.n}, cell.seed());
    Workload workload = product.workload(1, 1);
    workload.build = [=](ggml_context * context, int64_t execution) {
        return Outputs{ggml_mul_mat(context, weights->copy_for(execution), x->alias(context))};
    };
    workload.check = [=](const Outputs & outputs, int64_t) {
        const auto out = download<float>(outputs[0]);
        const auto rows = x->project(*weights, product.m);
        kd::ErrorMeter meter;
        for (int64_t column = 0; column < product.n; column++) {
            for (int64_t row = 0; row < product.m; row++) {
                meter.add(out[column * product.m + row], x->expected(rows[row], column));
            }
        }
        return kd::Check{meter.error(), product.limit, "", weights->pool.note};
    };
    return workload;
}

static const Operation mul_mat_operation("MUL_MAT", mul_mat);
