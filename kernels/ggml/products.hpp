// MUL_MAT, MUL_MAT_ID, and gate and up with their GLU.
#pragma once

#include <array>

#include "graph.hpp"
#include "weights.hpp"

// Each column is its own mixture of a few random vectors. A row's products with those give every
// element of the output a reference in double precision, at a small part of the cost of computing it.
class Activations {
  public:
    static constexpr int rank = 4;
    using Mixture = std::array<double, rank>;

    Activations(const Device & device, const Extents & extents, uint64_t seed)
        : k_(extents.front()), basis_(random_values(rank * k_, seed)), mixtures_(extents.back()) {
        kd::Random random(seed + 1);
        std::vector<float> values(element_count(extents));
        for (size_t column = 0; column < mixtures_.size(); column++) {
            float * out = &values[column * k_];
            for (int part = 0; part < rank; part++) {
                const float share = random.uniform(0.25f, 0.75f) * (random.below(2) ? 1 : -1);
                mixtures_[column][part] = share;
                for (int64_t i = 0; i < k_; i++) out[i] += share * basis_[part * k_ + i];
            }
        }
        input_ = upload(device, GGML_TYPE_F32, extents, std::move(values));
    }

    // One for each execution: the Vulkan backend does not quantise a tensor again that it has just seen.
    ggml_tensor * alias(ggml_context * context) const { return ggml_view_tensor(context, input_->tensor); }

    std::vector<Mixture> project(const Weights & weights, int64_t rows) const {
        std::vector<Mixture> projections(rows);
        for (int part = 0; part < rank; part++) {
            const auto products = weights.products_with(&basis_[part * k_]);
            for (int64_t row = 0; row < rows; row++) projections[row][part] = weights.row_product(row, products);
        }
        return projections;
    }

    double expected(const Mixture & projection, int64_t column) const {
        return std::inner_product(projection.begin(), projection.end(), mixtures_[column].begin(), 0.0);
    }

  private:
    int64_t k_;
    std::vector<float> basis_;
    std::vector<Mixture> mixtures_;
    SharedInput<float> input_;
};

// As llama.cpp chooses: the first extra buffer type that supports the product at a prompt's width.
inline ggml_backend_buffer_type_t buffer_type_for(const Device & device, const WeightSpec & spec, int64_t used) {
    const int64_t width = 512;
    for (const auto type : device.extra_buffer_types()) {
        const Tensors trial(4);
        ggml_tensor * weights = ggml_new_tensor_3d(trial, spec.type, spec.k, spec.m, spec.layers);
        ggml_tensor * product =
            used ? ggml_mul_mat_id(trial, weights, ggml_new_tensor_3d(trial, GGML_TYPE_F32, spec.k, used, width),
                                   ggml_new_tensor_2d(trial, GGML_TYPE_I32, used, width))
                 : ggml_mul_mat(trial, weights, ggml_new_tensor_2d(trial, GGML_TYPE_F32, spec.k, width));
        weights->buffer = ggml_backend_buft_alloc_buffer(type, 0);
        const bool supported = ggml_backend_dev_supports_op(device.handle, product);
        ggml_backend_buffer_free(weights->buffer);
        if (supported) return type;
    }
    return device.default_buffer_type();
}

// What the three operations share. `used` is the number of experts for a token, or 0 without experts.
struct Product {
    int64_t m, n, k;
    Rotation rotation;
    WeightSpec spec;
    double limit;

    Product(const Device & device, const kd::Cell & cell, int64_t experts, int64_t used, int matrices)
        : m(size(cell, "m")), n(size(cell, "n")), k(size(cell, "k")), rotation(device, cell, n),
          spec{"weights", type_named(cell.text("type")), k, m, experts} {
        spec.copies = rotation.pieces(spec.bytes() * matrices);
        spec.buffer_type = buffer_type_for(device, spec, used);
        // The limits of ggml's own tests. Blackwell rounds the activations to 4 bits as well.
        const bool fp4 = cell.text("type").find("fp4") != std::string::npos;
        limit = fp4 && device.has_feature("BLACKWELL_NATIVE_FP4") ? 2e-2 : 5e-4;
    }

    Workload workload(double matrices_read, double products) const {
        Workload workload;
        workload.variants = spec.copies;
        workload.flops = 2.0 * m * n * k * products;
        workload.bytes = spec.bytes() / spec.layers * matrices_read + 4.0 * n * (k + m * products);
        workload.details = {{"buffer type", ggml_backend_buft_name(spec.buffer_type)}, {"cache", rotation.name()}};
        return workload;
    }
};

inline Workload mul_mat(const Device & device, const kd::Cell & cell) {
    const Product product(device, cell, 1, 0, 1);
    const auto weights = Weights::get(product.spec);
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

inline Workload gate_up_glu(const Device & device, const kd::Cell & cell) {
    Product product(device, cell, 1, 0, 2);
    const auto gate = Weights::get(product.spec);
    product.spec.role = "up";
    const auto up = Weights::get(product.spec);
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
    const Product product(device, cell, experts, used, 1);
    const auto weights = Weights::get(product.spec);
    const auto x = std::make_shared<Activations>(device, Extents{product.k, 1, product.n}, cell.seed());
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
                const int64_t first = ids[token * experts + slot] * product.m;
                for (int64_t row = 0; row < product.m; row++) meter.add(out[i++], x->expected(rows[first + row], token));
            }
        }
        return kd::Check{meter.error(), product.limit, "", weights->pool.note};
    };
    return workload;
}
