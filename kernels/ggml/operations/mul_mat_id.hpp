// MUL_MAT_ID: each token times the weights of the experts that it is routed to.
#pragma once

#include "../products.hpp"

// For each token, all experts in order of preference, as an argsort leaves them. Skewed routing
// follows Zipf's law: a few experts get most of the tokens, and some get none.
inline std::vector<int32_t> route(int64_t experts, int64_t used, int64_t tokens, bool skewed, uint64_t seed) {
    kd::Random random(seed);
    std::vector<int32_t> ids(element_count({experts, tokens}));
    const int64_t favourite = random.below(uint32_t(experts));
    for (int64_t token = 0; token < tokens; token++) {
        int32_t * order = &ids[token * experts];
        for (int64_t i = 0; i < experts; i++) order[i] = int32_t((favourite + i) % experts);
        for (int64_t slot = 0; slot < used; slot++) {
            const int64_t left = experts - slot;
            const int64_t pick = skewed ? int64_t(std::pow(left + 1.0, random.uniform(0, 1))) - 1 : random.below(uint32_t(left));
            std::rotate(order + slot, order + slot + pick, order + slot + pick + 1);
        }
    }
    return ids;
}

inline Workload mul_mat_id(const Device & device, const kd::Cell & cell) {
    const int64_t experts = size(cell, "experts"), used = size(cell, "used");
    if (used > experts) throw kd::Unsupported("used must not exceed experts");
    const bool skewed = choice(cell, "routing", {"uniform", "skewed"}) == "skewed";
    // The up and gate products share a token's input. In the down product each expert has its own.
    const int64_t inputs = choice(cell, "inputs", {"shared", "own"}) == "own" ? used : 1;
    const auto trial = [used](ggml_context * context, ggml_tensor * weights, int64_t width) {
        ggml_tensor * input = ggml_new_tensor_3d(context, GGML_TYPE_F32, weights->ne[0], used, width);
        return ggml_mul_mat_id(context, weights, input, ggml_new_tensor_2d(context, GGML_TYPE_I32, used, width));
    };
    const Product product(device, cell, experts, 1, trial);
    const auto weights = Weights::get(device, product.spec);
    const auto x = std::make_shared<Activations>(device, Extents{product.k, inputs, product.n}, cell.seed());
    Workload workload = product.workload(double(std::min(experts, used * product.n)), double(used));
    workload.variants = std::max<int64_t>(product.rotation.pieces(workload.bytes), 2);
    std::vector<SharedInput<int32_t>> routes;
    for (int64_t i = 0; i < workload.variants; i++) {
        const auto ids = route(experts, used, product.n, skewed, cell.seed() + 2 + i);
        routes.push_back(upload(device, GGML_TYPE_I32, {experts, product.n}, ids));
    }
    workload.build = [=](ggml_context * context, int64_t execution) {
        ggml_tensor * order = routes[execution % routes.size()]->tensor;
        ggml_tensor * ids = ggml_view_2d(context, order, used, product.n, order->nb[1], 0);
        return Outputs{ggml_mul_mat_id(context, weights->copy_for(execution), x->alias(context), ids)};
    };
    workload.check = [=](const Outputs & outputs, int64_t execution) {
        const auto out = download<float>(outputs[0]);
        const auto rows = x->project(*weights, product.m * experts);
        const auto & ids = routes[execution % routes.size()]->values;
        kd::ErrorMeter meter;
        for (int64_t token = 0, i = 0; token < product.n; token++) {
            for (int64_t slot = 0; slot < used; slot++) {
                const int64_t first = ids[token * experts + slot] * product.m, column = token * inputs + slot % inputs;
                for (int64_t row = 0; row < product.m; row++) meter.add(out[i++], x->expected(rows[first + row], column));
            }
        }
        return kd::Check{meter.error(), product.limit, "", weights->pool.note};
    };
    return workload;
}

static const Operation mul_mat_id_operation("MUL_MAT_ID", mul_mat_id);
