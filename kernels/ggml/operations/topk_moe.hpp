// The nodes with which llama.cpp picks each token's experts and their normalised weights.
#pragma once

#include <numeric>

#include "../graph.hpp"

inline Workload top_k_moe(const Device & device, const kd::Cell & cell) {
    const int64_t experts = size(cell, "experts"), used = size(cell, "used"), n = size(cell, "n");
    if (used > experts) throw kd::Unsupported("used must not exceed experts");
    // Each token's logits are a shuffle of the same well-spaced values, so there are no ties.
    const auto logit = [experts](int64_t rank) { return 4.0f - 8.0f * rank / experts; };
    kd::Random random(cell.seed());
    std::vector<float> values(element_count({experts, n}));
    for (int64_t i = 0; i < experts * n; i++) {
        values[i] = logit(i % experts);
        std::swap(values[i], values[i - random.below(uint32_t(i % experts + 1))]);
    }
    const auto logits = upload(device, GGML_TYPE_F32, {experts, n}, values);

    Workload workload;
    workload.bytes = 4.0 * experts * n;
    workload.build = [=](ggml_context * context, int64_t) {
        ggml_tensor * chances = ggml_soft_max(context, logits->tensor);
        ggml_tensor * order = ggml_argsort(context, chances, GGML_SORT_ORDER_DESC);
        ggml_tensor * chosen = ggml_view_2d(context, order, used, n, order->nb[1], 0);
        ggml_tensor * weights = ggml_get_rows(context, ggml_reshape_3d(context, chances, 1, experts, n), chosen);
        weights = ggml_reshape_2d(context, weights, used, n);
        ggml_tensor * total = ggml_clamp(context, ggml_sum_rows(context, weights), 6.103515625e-5f, INFINITY);
        return Outputs{ggml_reshape_3d(context, ggml_div(context, weights, total), 1, used, n), order};
    };
    workload.check = [=](const Outputs & outputs, int64_t) {
        const auto weights = download<float>(outputs[0]);
        const auto ids = download<int32_t>(outputs[1]);
        const double limit = 1e-6;
        double total = 0;
        for (int64_t rank = 0; rank < used; rank++) total += std::exp(logit(rank));
        kd::ErrorMeter meter;
        for (int64_t token = 0; token < n; token++) {
            for (int64_t rank = 0; rank < used; rank++) {
                const int32_t id = ids[token * experts + rank];
                if (id < 0 || id >= experts || logits->values[token * experts + id] != logit(rank)) {
                    return kd::Check{1, limit, "", "a wrong expert was chosen"};
                }
                meter.add(weights[token * used + rank], std::exp(logit(rank)) / total);
            }
        }
        return kd::Check{meter.error(), limit};
    };
    return workload;
}

static const Operation top_k_moe_operation("TOPK_MOE", top_k_moe);
