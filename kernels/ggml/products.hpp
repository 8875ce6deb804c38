// What the matrix products share: their activations, their weights' place and their limits.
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
        : k_(extents.front()), basis_(random_values(rank * k_, seed)), mixtures_(element_count(extents) / k_) {
        kd::Random random(seed + 1);
        std::vector<float> values(element_count(extents));
        for (size_t column = 0; column < mixtures_.size(); column++) {
            float shares[rank];
            for (int part = 0; part < rank; part++) {
                shares[part] = random.uniform(0.25f, 0.75f) * (random.below(2) ? 1 : -1);
                mixtures_[column][part] = shares[part];
            }
            static_assert(rank == 4);
            const float *a = &basis_[0], *b = a + k_, *c = b + k_, *d = c + k_;
            float * out = &values[column * k_];
            for (int64_t i = 0; i < k_; i++) out[i] = shares[0] * a[i] + shares[1] * b[i] + shares[2] * c[i] + shares[3] * d[i];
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

// Builds a product of some weights with activations of some width, for the device to accept or decline.
using TrialProduct = std::function<ggml_tensor *(ggml_context *, ggml_tensor * weights, int64_t width)>;

// As llama.cpp chooses: the first extra buffer type that supports the product at a prompt's width.
inline ggml_backend_buffer_type_t buffer_type_for(const Device & device, const WeightSpec & spec,
                                                  const TrialProduct & build) {
    for (const auto type : device.extra_buffer_types()) {
        const Tensors trial(4);
        ggml_tensor * weights = ggml_new_tensor_3d(trial, spec.type, spec.k, spec.m, spec.layers);
        ggml_tensor * product = build(trial, weights, 512);
        weights->buffer = ggml_backend_buft_alloc_buffer(type, 0);
        const bool supported = ggml_backend_dev_supports_op(device.handle, product);
        ggml_backend_buffer_free(weights->buffer);
        if (supported) return type;
    }
    return device.default_buffer_type();
}

struct Product {
    int64_t m, n, k;
    Rotation rotation;
    WeightSpec spec;
    double limit;

    Product(const Device & device, const kd::Cell & cell, int64_t experts, int matrices, const TrialProduct & trial)
        : m(size(cell, "m")), n(size(cell, "n")), k(size(cell, "k")), rotation(device, cell, n),
          spec{"weights", type_named(cell.text("type")), k, m, experts} {
        spec.copies = rotation.pieces(spec.bytes() * matrices);
        spec.buffer_type = buffer_type_for(device, spec, trial);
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
